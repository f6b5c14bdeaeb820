import click

from torchferry.checkpoints.conversion import weights


@click.command("weights")
@click.argument("path", type=click.Path())
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(),
    help="The file to write: .safetensors, .pdparams, .ckpt, .npz or .pt.",
)
@click.option("--key", metavar="NAME", help="Convert only this part, such as model or state_dict.")
def command(path: str, output: str, key: str | None) -> None:
    """Convert the checkpoint PATH to another format, without running any code in it.

    PATH is a .pt, .pth, .bin or .safetensors file, an index of shards, or their folder.
    """
    result = weights(path, output, key=key)
    count = len(result.names)
    click.echo(
        f"Wrote {count} tensor{'s' * (count != 1)} to {click.format_filename(result.output)}"
    )
    for note in result.notes:
        click.echo(f"note: {note}")
