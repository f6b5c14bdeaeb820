"""Whether a port's resident memory stays flat over many steps of training and of decoding.

    python benchmarks/steady_memory.py --to paddle

Prints the resident memory after each fifth of the steps, and the growth after the first fifth,
by when allocators and caches have filled. Linux only.
"""

import argparse
import importlib
import mmap
import sys
import tempfile
from pathlib import Path

import torchferry


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def watch(name, step, steps):
    fifth, readings = steps // 5, []
    for number in range(5 * fifth):
        step(number)
        if (number + 1) % fifth == 0:
            readings.append(resident_bytes())
    listed = ", ".join(f"{reading / 2**20:.1f}" for reading in readings)
    growth = (readings[-1] - readings[0]) / (4 * fifth)
    print(f"{name}: {listed} MiB, {growth:.0f} bytes a step", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--to", choices=["paddle", "mindspore"], required=True)
    parser.add_argument("--steps", type=int, default=20_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as port:
        torchferry.convert(Path(__file__).parent / "models/tiny.py", to=options.to, output=port)
        sys.path.insert(0, port)
        tiny = importlib.import_module("tiny")
        for name in ("training", "decoding"):
            watch(f"{options.to} {name}", getattr(tiny, name)(), options.steps)


if __name__ == "__main__":
    main()
