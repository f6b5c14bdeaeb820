"""The command line. Each command is a module that parses arguments and calls the Python API."""

import importlib
import sys

import click

from torchferry import __version__
from torchferry.errors import TorchferryError

# Summaries live here so that `--help` imports no command.
COMMANDS = {
    "check": "Say what will work on a target, and write nothing.",
    "convert": "Port a file or a tree to a target.",
    "run": "Run a script or a module on a target, with no port to keep.",
    "verify": "Run the original and the port, and compare their numbers.",
    "export": "Write a model in the target's inference format, and compare it.",
    "weights": "Convert a checkpoint to another format.",
    "lookup": "Show an API's counterpart and support on each target.",
    "probe": "Measure the support table on this machine.",
}
COULD_NOT_RUN = 2


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a pager closes.
        except (TorchferryError, OSError) as error:
            click.echo(f"torchferry: {error}", err=True)
        except KeyboardInterrupt:
            click.echo("torchferry: interrupted", err=True)
        sys.exit(COULD_NOT_RUN)


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="torchferry")
def main() -> None:
    """Port PyTorch projects to PaddlePaddle, MindSpore and Ascend, and prove the port.

    Exit status: 0 clean, 1 error findings or a mismatch, 2 the command could not run.
    """
