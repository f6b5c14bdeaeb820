import sys
from typing import Any

import click

from torchferry.cli.comparing import exit_status, model_options, process_options
from torchferry.exporting.api import export
from torchferry.report import export as reports
from torchferry.verification.inputs import parse_axes


@click.command("export")
@click.argument("source", metavar="SRC")
@click.argument("port", metavar="OUT")
@click.option("-o", "--output", required=True, metavar="FOLDER/NAME", help="Without a suffix.")
@model_options
@process_options
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def command(axes: tuple[str, ...], style: str, **options: Any) -> None:
    """Write a model of the port in OUT in the target's inference format, with its named axes
    dynamic. The files are written only if they match the PyTorch code in SRC at several sizes.

    \b
      torchferry export SRC OUT --model net:build --input 'float32[B,3,H,W]' -o deploy/net
    """
    if options["model"] is None:
        raise click.UsageError("Missing option '--model'.")
    result = export(axes=parse_axes(axes), **options)
    click.echo(reports.as_json(result) if style == "json" else reports.as_text(result))
    sys.exit(exit_status(result.verification))
