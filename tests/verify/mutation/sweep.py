"""The mutation test of `verify`: python tests/verify/mutation/sweep.py --to paddle

A subject that defines `Net` is verified as a model, and any other as a script.
"""

import compileall
import contextlib
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
from mutants import mutants_of

import torchferry
from torchferry.conversion import convert_source
from torchferry.verification.servers import standing

HERE = Path(__file__).parent
NEEDED = 0.98


def subjects():
    return {path.stem: path.read_text() for path in sorted((HERE / "subjects").glob("*.py"))}


def telling_mutants(seed, count, tally):
    """The first `count` mutants, in a seeded order, that run on PyTorch and give other results."""
    sources = subjects()
    mutants = [mutant for name, text in sources.items() for mutant in mutants_of(name, text)]
    random.Random(seed).shuffle(mutants)
    command, chosen = [sys.executable, HERE / "oracle.py"], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        with run.stdin:
            json.dump([[sources[each.subject], each.source] for each in mutants], run.stdin)
        for mutant, answer in zip(mutants, run.stdout, strict=False):
            tally[f"on PyTorch: {answer.strip()}"] += 1
            chosen += [mutant] * (answer.strip() == "differs")
            if len(chosen) == count:
                break
        run.kill()
    assert len(chosen) == count, f"the subjects give only {len(chosen)} such mutants"
    return chosen


@contextlib.contextmanager
def verifier(target):
    """Gives a function that verifies the port of one source against another source."""
    with tempfile.TemporaryDirectory() as scratch, standing(target):
        source, port = Path(scratch, "trees", "source"), Path(scratch, "trees", "port")
        source.mkdir(parents=True)
        # All the subjects together, so that the runtime has whatever any of them needs.
        (source / "main.py").write_text("\n".join(subjects().values()))
        torchferry.convert(source, to=target, output=port)
        compileall.compile_dir(port / "ferry", quiet=2)

        def verify(original, ported):
            (source / "main.py").write_text(original)
            (port / "main.py").write_text(convert_source(ported, target)[0])
            if "class Net(" in original:
                return torchferry.verify(source, port, model="main:Net", inputs=["float32[B,8]"])
            return torchferry.verify(source, port, script="main.py")

        yield verify


@click.command(help=__doc__)
@click.option("--to", "target", type=click.Choice(["paddle", "mindspore"]), required=True)
@click.option("--count", type=click.IntRange(1), default=300, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(target, count, seed):
    sources, tally = subjects(), Counter()
    mutants = telling_mutants(seed, count, tally)
    with verifier(target) as verify:
        for name, text in sources.items():
            if (status := verify(text, text).status) != "match":
                tally["false alarms"] += 1
                click.echo(f"false alarm\t{name} gets {status!r}")
        for mutant in mutants:
            result = verify(sources[mutant.subject], mutant.source)
            tally[result.status] += 1
            if result.status != "mismatch":
                click.echo(f"survivor\t{mutant} gets {result.status!r}")
    click.echo(f"{target}: {tally['mismatch']} of {count} mutants fail verify; {dict(tally)}")
    sys.exit(int(tally["mismatch"] < NEEDED * count or tally["false alarms"] > 0))


if __name__ == "__main__":
    main()
