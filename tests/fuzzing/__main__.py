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


def _options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--to", choices=TARGETS, required=True)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--seeds", type=int, nargs="+", help="run only these programs")
    parser.add_argument("--shrink", type=int, default=5, help="how many faults to shrink")
    return parser.parse_args()


def main():
    options, counts, faults = _options(), collections.Counter(), {}
    seeds = options.seeds or range(options.first, options.first + options.programs)
    with Port(options.to, interpreter(options.to)) as port:
        for start in range(0, len(seeds), BATCH):
            programs = {seed: program(seed) for seed in seeds[start : start + BATCH]}
            for seed, verdict in zip(programs, port.compare(list(programs.values())), strict=True):
                counts[verdict.kind] += 1
                if verdict.kind in FAULTS:
                    faults[seed] = programs[seed], verdict
            listed = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
            print(f"{counts.total()} programs: {listed}. Faults: {list(faults)}", flush=True)
        shrunk = port.shrink(list(faults.values())[: options.shrink])
    for seed, (lines, verdict) in zip(faults, shrunk, strict=False):
        print(f"Program {seed} {verdict.kind}:", *lines, verdict.detail, sep="\n    ")
    return int(bool(faults))


sys.exit(main())
