"""What the `verify` and `export` commands share."""

from collections.abc import Callable
from typing import Any

import click

from torchferry.cli import COULD_NOT_RUN
from torchferry.verification.result import Verification

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: _Decorator) -> _Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


model_options = _together(
    click.option("--model", metavar="MODULE:CALL", help="As in net:build or 'net:Net(width=8)'."),
    click.option(
        "--input",
        "inputs",
        metavar="SPEC",
        multiple=True,
        help="One argument of the model: 'float32[B,3,H,W]', 'int64[B,T]:0..99', "
        "'mask=bool[B,T]' or FILE.npz. Letters are axes that take several sizes.",
    ),
    click.option("--axis", "axes", metavar="H=32,47", multiple=True, help="The sizes of one axis."),
    click.option("--weights", metavar="FILE", help="A checkpoint to load into the model."),
)
process_options = _together(
    click.option("--source-python", metavar="PATH", help="The interpreter that runs the original."),
    click.option("--python", metavar="PATH", help="The interpreter that runs the port."),
    click.option(
        "--tolerance", type=float, metavar="X", help="Replace the tolerance of every dtype."
    ),
    click.option(
        "--timeout", type=float, metavar="SECONDS", help="The silence that counts as a hang."
    ),
)


def exit_status(result: Verification) -> int:
    return COULD_NOT_RUN if result.status == "failed" else int(not result.ok)
