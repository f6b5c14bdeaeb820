"""A short run of the fuzzer. `python -m fuzzing` in `tests/` runs as many programs as you like."""

import functools

import pytest
from fuzzing.comparing import FAULTS, Port
from fuzzing.programs import program
from targets_under_test import interpreter


@functools.cache
def programs():
    return [program(seed) for seed in range(200)]


@pytest.mark.parametrize("target", ["paddle", "mindspore"])
def test_random_programs_match_pytorch(target):
    with Port(target, interpreter(target)) as port:
        verdicts = port.compare(programs())
    faults = {seed: verdict for seed, verdict in enumerate(verdicts) if verdict.kind in FAULTS}
    assert faults == {}
    assert sum(verdict.kind == "same" for verdict in verdicts) >= 190
