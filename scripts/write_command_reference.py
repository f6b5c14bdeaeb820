"""Prints docs/commands.md, from the commands' own help."""

import click

from torchferry.cli import COMMANDS, main

INTRODUCTION = """\
# Commands

| Exit status | Meaning |
|---|---|
| 0 | Clean |
| 1 | Error findings, or a mismatch. `convert` still writes everything that it can |
| 2 | The command could not run |

Each command is also a typed function of the same name in the `torchferry` package, which raises
`TorchferryError` where the command exits with 2. This page is the output of
`python scripts/write_command_reference.py`.
"""


def page():
    settings = {**main.context_settings, "terminal_width": 100, "max_content_width": 100}
    root = click.Context(main, info_name="torchferry", **settings)
    sections = [INTRODUCTION]
    for name in COMMANDS:
        command = main.get_command(root, name)
        text = command.get_help(click.Context(command, root, name))
        sections.append(f"## {name}\n\n```text\n{text}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(), end="")
