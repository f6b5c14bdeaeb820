import sys
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

from torchferry.conformance.names import SETS
from torchferry.conformance.probing import probe
from torchferry.conformance.runner import DEVICES, DTYPES, TARGETS
from torchferry.conformance.tally import figures


@click.command("probe")
@click.option("--to", type=click.Choice(TARGETS), required=True, help="The target.")
@click.option("--device", type=click.Choice(DEVICES), default="cpu", show_default=True)
@click.option("-o", "--output", metavar="FILE", help="The table.  [default: TARGET-DEVICE.tsv]")
@click.option("--markdown", metavar="FILE", help="The Markdown page.  [default: beside the table]")
@click.option("--set", "names", type=click.Choice(SETS), default="all", help="Which names.")
@click.option("--only", multiple=True, metavar="GLOB", help="Names, or their ends. Repeats.")
@click.option("--dtype", default=",".join(DTYPES), show_default=True, help="A comma list.")
@click.option("--resume", is_flag=True, help="Measure only what the table lacks.")
@click.option("--python", metavar="PATH", help="The interpreter that has the target.")
@click.option("-j", "--jobs", type=click.IntRange(1), help="Processes.  [default: one per core]")
def command(output: str | None, markdown: str | None, dtype: str, **options: Any) -> None:
    """Measure what works on this machine's target and device, against PyTorch.

    Exits 1 if any sample gives a wrong answer.
    """
    output = output or f"{options['to']}-{options['device']}.tsv"
    markdown = markdown or str(Path(output).with_suffix(".md"))
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)
            # A log gets a line for each tenth of a long stage.
            if bars.disable and total >= 100 and done * 10 // total > (done - 1) * 10 // total:
                console.print(f"{stage}: {done}/{total}", highlight=False)

        rows = probe(
            output=output, markdown=markdown, dtypes=dtype.split(","), progress=advance, **options
        )
    for line in figures(rows):
        click.echo(line)
    click.echo(f"Wrote {output} and {markdown}. Use the table with: check --table {output}")
    sys.exit(any(row.wrong for row in rows))
