from typing import Any

import click

from torchferry.cli.porting import finish, progress_bar, shared_options
from torchferry.conversion import convert
from torchferry.settings import RUNTIMES


@click.command("convert")
@shared_options
@click.option("-o", "--output", metavar="OUT", type=click.Path(), help="The folder for the port.")
@click.option("--diff", is_flag=True, help="Show the edits, and write nothing.")
@click.option(
    "--runtime",
    type=click.Choice(RUNTIMES),
    help="Copy the runtime into OUT (the default), or use the installed torchferry's.",
)
@click.option("--force", is_flag=True, help="Overwrite edits in OUT, instead of merging.")
def command(path: str, style: str, diff: bool, **options: Any) -> None:
    """Port PATH, a file or a tree, to a target. The input is never changed."""
    with progress_bar() as progress:
        result = convert(path, diff=diff, progress=progress, **options)
    if style == "text":
        click.echo(result.diff.encode(errors="surrogateescape"), nl=False)
    finish(result, style, with_usage=False, to_stderr=diff)
