"""The result of `check` or `convert` as one page."""

from collections import Counter

from torchferry.conversion import Conversion
from torchferry.report.pages import render_page
from torchferry.report.text import grouped
from torchferry.targets import load_target


def render(result: Conversion) -> str:
    page = render_page(
        "check.html",
        result=result,
        target=load_target(result.target).title,
        groups=grouped(result),
        levels=Counter(finding.severity for finding in result.findings),
        usage=sorted(result.usage, key=lambda each: (-each.manual, -each.support, -each.direct)),
    )
    # Character references survive whatever encoding standard output has.
    return page.encode("ascii", "xmlcharrefreplace").decode()
