"""Forward plus backward of converted models, against the same models written by hand.

    python benchmarks/model_speed.py --to paddle

Each side has a process of its own, so that the hand-written one runs on an untouched framework.
They take turns, one step at a time while the other is stopped, and the figure is the median
ratio of neighbouring steps.
"""

import argparse
import contextlib
import importlib
import multiprocessing
import os
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import torchferry

MODELS = Path(__file__).parent / "models"
WARM_UP_STEPS = 3
_random = np.random.default_rng(0)
INPUTS = {
    "ResNet": _random.standard_normal((8, 3, 128, 128), dtype="float32"),
    "Transformer": _random.integers(0, 1000, (8, 128)),
}


def serve_steps(pipe, target, name, port):
    sys.path.insert(0, str(MODELS))
    by_hand = source = importlib.import_module(f"by_hand_{target}")
    if port is not None:
        sys.path.insert(0, port)
        source = importlib.import_module("networks")
    step = by_hand.training_step(getattr(source, name)(), INPUTS[name])
    while pipe.recv():
        start = time.perf_counter()
        step()
        pipe.send(time.perf_counter() - start)


@contextlib.contextmanager
def paused(process):
    os.kill(process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process.pid, signal.SIGCONT)


def compare(target, name, port, rounds):
    context = multiprocessing.get_context("spawn")
    pipes, processes = [], []
    for folder in (None, port):
        ours, theirs = context.Pipe()
        arguments = (theirs, target, name, folder)
        processes.append(context.Process(target=serve_steps, args=arguments, daemon=True))
        processes[-1].start()
        theirs.close()
        pipes.append(ours)
    times = [[], []]
    for turn in range(WARM_UP_STEPS + rounds):
        for side in (0, 1) if turn % 2 else (1, 0):
            pipes[side].send(True)
            # The threads of an idle MindSpore spin, and would take the other side's cores.
            with paused(processes[1 - side]):
                times[side].append(pipes[side].recv())
    for pipe in pipes:
        pipe.send(False)
    by_hand, converted = (each[WARM_UP_STEPS:] for each in times)
    ratio = statistics.median(c / h for c, h in zip(converted, by_hand, strict=True))
    print(
        f"{target} {name}: by hand {statistics.median(by_hand) * 1000:.0f} ms, "
        f"converted {statistics.median(converted) * 1000:.0f} ms, ratio {ratio:.3f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--to", choices=["paddle", "mindspore"], required=True)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        port = str(Path(scratch, "port"))
        torchferry.convert(MODELS / "networks.py", to=options.to, output=port)
        for name in INPUTS:
            compare(options.to, name, port, options.rounds)


if __name__ == "__main__":
    main()
