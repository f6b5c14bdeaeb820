"""The catalog as one searchable page."""

from collections.abc import Sequence

from torchferry.catalog.answers import Answer
from torchferry.report.pages import render_page


def render(answers: Sequence[Answer]) -> str:
    targets = list(dict.fromkeys(each.target for answer in answers for each in answer.targets))
    # Thousands of rows repeat a few hundred sentences, so the page holds each once.
    numbers: dict[str, int] = {}

    def number(text: str) -> int:
        return numbers.setdefault(text, len(numbers))

    rows = [
        [
            answer.api,
            {
                each.target: [
                    each.status,
                    each.emitted,
                    each.counterpart,
                    [[number(f.text), number(f.evidence)] for f in each.facts],
                ]
                for each in answer.targets
            },
        ]
        for answer in answers
    ]
    statuses = sorted({each.status for answer in answers for each in answer.targets})
    return render_page(
        "matrix.html", targets=targets, statuses=statuses, rows=rows, sentences=list(numbers)
    )
