import os
from typing import Any

import click

from torchferry.running.api import prepare
from torchferry.settings import TARGETS, Given


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--to", type=click.Choice(TARGETS), help="The target.")
@click.option("-m", "is_module", is_flag=True, help="PROGRAM is a module, as in `python -m`.")
@click.option("--python", metavar="PATH", help="The interpreter that has the target.")
@click.option("--project", metavar="DIR", help="The folder to convert. By default, the nearest.")
@click.option("--exclude", metavar="GLOB", multiple=True, help="Do not convert these. Repeats.")
@click.option("--source-python", metavar="PATH", help="The interpreter whose libraries are read.")
@click.option("--leave", metavar="LIBRARY", multiple=True, help="Do not carry it. Repeats.")
@click.option("--carry", metavar="LIBRARY", multiple=True, help="Carry it in any case. Repeats.")
@click.argument("program")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def command(
    program: str,
    args: tuple[str, ...],
    is_module: bool,
    python: str | None,
    project: str | None,
    **options: Any,
) -> None:
    """Run PROGRAM, a script or a module, on a target. The project is converted into a cache.

    Everything after PROGRAM is passed to it, and the exit status is the program's.
    """
    given = Given(None, None, None, None, None, None, ())._replace(**options)
    launch = prepare(program, args, is_module, python, project, given)
    click.echo(launch.remark, err=True, nl=False)
    # The program takes this process's place, and with it the streams and signals.
    os.execve(launch.command[0], launch.command, launch.environment)
