import json
import textwrap
from dataclasses import asdict
from itertools import groupby

import click

from torchferry.catalog.answers import Answer
from torchferry.catalog.search import lookup
from torchferry.settings import TARGETS

JSON_VERSION = 1
_COLOURS = {"unsupported": "red", "unverified": "yellow", "some chips": "yellow"}


@click.command("lookup")
@click.argument("name", required=False)
@click.option("--to", type=click.Choice(TARGETS), help="Show only this target.")
@click.option(
    "--format",
    "style",
    type=click.Choice(("text", "json", "html")),
    default="text",
    help="The answer's form.",
)
def command(name: str | None, to: str | None, style: str) -> None:
    """Show an API's counterpart and support on each target.

    NAME is PyTorch's, MindSpore's, Paddle's or fluid's: torch.split, mindspore.ops.sort,
    fluid.layers.pad2d. With no NAME, --format html writes the whole catalog as one page.
    """
    if name is None and style == "text":
        raise click.UsageError("Give a NAME, or --format html for the whole catalog.")
    answers = lookup(name, to=to)
    if style == "json":
        click.echo(
            json.dumps(
                {"version": JSON_VERSION, "apis": [asdict(each) for each in answers]}, indent=1
            )
        )
    elif style == "html":
        from torchferry.report.matrix import render

        click.echo(render(answers).encode())
    else:
        click.echo("\n\n".join(map(_as_text, answers)))


def _as_text(answer: Answer) -> str:
    lines = [click.style(answer.api, bold=True)]
    if not answer.api.startswith("torch"):
        lines.append("  No PyTorch counterpart is known.")
    for support in answer.targets:
        status = click.style(support.status, fg=_COLOURS.get(support.status, "green"))
        lines += ["", f"  {click.style(support.target, bold=True)}: {status}"]
        lines += [f"    convert writes  {support.emitted}"] if support.emitted else []
        label = "published as" if support.target == "fluid" else "counterpart"
        lines += [f"    {label:16}{support.counterpart}"] if support.counterpart else []
        for evidence, facts in groupby(support.facts, lambda fact: fact.evidence):
            lines += [
                textwrap.fill(fact.text, 100, initial_indent="    - ", subsequent_indent=" " * 6)
                for fact in facts
            ]
            lines.append(click.style(f"      [{evidence}]", dim=True))
    return "\n".join(lines)
