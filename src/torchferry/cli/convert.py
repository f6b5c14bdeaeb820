from typing import Any

import click

from torchferry.cli.porting import finish, progress_bar, shared_options
from torchferry.conversion import convert


@click.command("convert")
@shared_options
@click.option("-o", "--output", metavar="OUT", type=click.Path(), help="The folder for the port.")
@click.option("--diff", is_flag=True, help="Show the edits, and write nothing.")
@click.option("--force", is_flag=True, help="Overwrite files that were edited in OUT.")
def command(path: str, style: str, diff: bool, **options: Any) -> None:
    """Port PATH, a file or a tree, to a target. The input is never changed."""
    with progress_bar() as progress:
        result = convert(path, diff=diff, progress=progress, **options)
    if style == "text":
        click.echo(result.diff.encode(errors="surrogateescape"), nl=False)
    finish(result, style, with_usage=False, to_stderr=diff)
