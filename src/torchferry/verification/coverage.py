"""Sums up which lines of the port have run."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from torchferry.verification.result import Coverage


def add_lines(
    coverage: Coverage, loaded: Mapping[str, Sequence[tuple[int, bool]]], files: Iterable[str]
) -> None:
    """`loaded` gives each statement's line and whether it ran. `files` are all of the user's."""
    for path, lines in sorted(loaded.items()):
        coverage.lines += len(lines)
        coverage.lines_run += sum(ran for _, ran in lines)
        for ran, group in itertools.groupby(lines, key=lambda line: line[1]):
            if not ran:
                numbers = [number for number, _ in group]
                coverage.never_ran.setdefault(path, []).append([numbers[0], numbers[-1]])
    coverage.never_imported = sorted(set(files) - set(loaded))
