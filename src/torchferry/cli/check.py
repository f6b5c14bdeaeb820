from typing import Any

import click

from torchferry.cli.porting import finish, progress_bar, shared_options
from torchferry.conversion import check


@click.command("check")
@shared_options
def command(path: str, style: str, **options: Any) -> None:
    """Say what in PATH, a file or a tree, will work on a target. Writes nothing."""
    with progress_bar() as progress:
        result = check(path, progress=progress, **options)
    finish(result, style, with_usage=True)
