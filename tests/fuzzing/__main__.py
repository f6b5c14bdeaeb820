"""Search for silent differences between PyTorch and a port, with seeded random programs.

    cd tests && python -m fuzzing --to paddle --programs 5000

Prints each fault as the shortest program that still shows it, and exits with 1 if there is any.
"""

import argparse
import collections
import sys

from targets_under_test import TARGETS, interpreter

from .comparing import FAULTS, Port
from .programs import program

BATCH = 250


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--to", choices=TARGETS, action="append", required=True)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--shrink", type=int, default=5, help="how many faults to shrink")
    parser.add_argument("--seeds", type=int, nargs="+", help="run only these programs")
    options = parser.parse_args()
    seeds = options.seeds or range(options.first, options.first + options.programs)
    programs, has_faults = [program(seed) for seed in seeds], False
    for target in options.to:
        with Port(target, interpreter(target)) as port:
            batches = [programs[at : at + BATCH] for at in range(0, len(programs), BATCH)]
            verdicts = [verdict for batch in batches for verdict in port.compare(batch)]
            results = zip(seeds, programs, verdicts, strict=True)
            faults = [result for result in results if result[2].kind in FAULTS]
            shrunk = port.shrink([fault[1:] for fault in faults[: options.shrink]])
        for (seed, *_), (lines, verdict) in zip(faults, shrunk, strict=False):
            print(f"Program {seed} {verdict.kind}:", *lines, verdict.detail, sep="\n    ")
        counts = collections.Counter(verdict.kind for verdict in verdicts)
        print(f"{target}:", ", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
        if faults:
            has_faults = True
            print("Seeds of the faults:", *(seed for seed, _, _ in faults), flush=True)
    return int(has_faults)


sys.exit(main())
