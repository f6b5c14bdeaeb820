"""The result of `check` or `convert` as JSON."""

import json
from dataclasses import asdict

from torchferry.conversion import Conversion

VERSION = 1


def render(result: Conversion) -> str:
    total = result.total
    content = {
        "version": VERSION,
        "target": result.target,
        "findings": [asdict(finding) for finding in result.findings],
        "files": result.files,
        "changed": result.changed,
        "sites": {
            "direct": total.direct,
            "support": total.support,
            "manual": total.manual,
            "native": total.native,
        },
        "usage": [asdict(usage) for usage in result.usage],
        "libraries": [asdict(library) for library in result.libraries],
    }
    return json.dumps(content | ({"diff": result.diff} if result.diff else {}), indent=1)
