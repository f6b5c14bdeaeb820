import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from torchferry.cli.comparing import exit_status, model_options, process_options
from torchferry.errors import TorchferryError
from torchferry.report import verification as reports
from torchferry.verification.api import verify
from torchferry.verification.inputs import parse_axes
from torchferry.verification.result import Step


@click.command("verify", options_metavar="", short_help="Compare a port with its original.")
@click.argument("source", metavar="SRC")
@click.argument("port", metavar="OUT [OPTIONS]")
@click.argument("arguments", metavar="[-- ARGS]", nargs=-1)
@model_options
@click.option("--script", metavar="FILE", help="A training script. It is given ARGS.")
@click.option("--steps", type=int, metavar="N", help="Stop the script after N training steps.")
@click.option(
    "--link",
    metavar="PATH",
    multiple=True,
    help="Large data that the script only reads, to link into its scratch copy.",
)
@click.option("--cwd", metavar="DIR", help="The folder of SRC that the script runs in.")
@process_options
@click.option(
    "--report", metavar="FILE.html", type=click.Path(dir_okay=False), help="Write a page."
)
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def command(axes: tuple[str, ...], report: str | None, style: str, **options: Any) -> None:
    """Run the PyTorch code in SRC and its port in OUT, and compare their numbers.

    \b
      torchferry verify SRC OUT --model net:build --input 'float32[B,3,H,W]'
      torchferry verify SRC OUT --script train.py --steps 100 -- --lr 0.01
    """
    if report is not None and not Path(report).absolute().parent.is_dir():
        raise TorchferryError(f"--report: there is no folder {Path(report).parent}")
    with _progress() as on_step:
        result = verify(axes=parse_axes(axes), on_step=on_step, **options)
    click.echo(reports.as_json(result) if style == "json" else reports.as_text(result))
    if report is not None:
        Path(report).write_text(reports.as_html(result), encoding="utf-8")
    sys.exit(exit_status(result))


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[Step], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status("Running both sides") as status:
        yield lambda step: status.update(f"Compared step {step.step}")
