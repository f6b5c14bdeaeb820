"""A seeded slice of every name, on each installed target. A name that `ferry` gains is in it."""

import importlib.util
import zlib

import pytest

from torchferry.catalog.measured import read_table, shipped_tables
from torchferry.conformance import store, tally
from torchferry.conformance.expected import expected_failures
from torchferry.conformance.names import name_set
from torchferry.conformance.runner import DTYPES, TARGETS, Runner, interpreter


@pytest.fixture(scope="module", params=TARGETS)
def runner(request):
    target = request.param
    if not interpreter(target):
        pytest.skip("Paddle 1.8 needs TORCHFERRY_FLUID_PYTHON, or .venv-fluid/bin/python")
    if target != "fluid" and not importlib.util.find_spec(target):
        pytest.skip(f"{target} is not installed")
    with Runner(target) as started:
        yield started


def describe(results):
    return "\n".join(f"{r.name} {r.outcome}: {r.detail}\n    {r.description}" for r in results)


def test_no_sample_crashes_is_wrong_or_is_newly_refused(runner):
    # Paddle 1.8 promises its table, which is among the core names.
    names = name_set("core" if runner.target == "fluid" else "all")
    requests = [(name, "float32", 2) for name in names]
    requests += [(name, DTYPES[1 + zlib.crc32(name.encode()) % 3], 1) for name in name_set("core")]
    results = [result for batch in runner.run(requests) for result in batch]

    failures = tally.unexpected(results, expected_failures(runner.target))
    assert not failures, describe(failures)
    claimed = {
        (row.name, row.dtype)
        for table in shipped_tables(runner.target)
        for row in read_table(table)
        if not row.refused
    }
    refused = [r for r in results if r.outcome == "refused" and (r.name, r.dtype) in claimed]
    assert not refused, describe(refused)
    assert {"torch.add", "torch.nn.Linear"} <= {r.name for r in results if r.outcome == "match"}


def test_expected_failures_still_fail(runner):
    known = expected_failures(runner.target)
    assert {entry.name for entry in known} <= set(name_set("all"))
    cases = [(entry, dtype) for entry in known for dtype in entry.dtypes]
    store.fill(store.missing(list({(entry.name, dtype, None) for entry, dtype in cases})), jobs=1)
    passing = []
    for entry, dtype in cases:
        samples, _ = store.read(entry.name, dtype)
        covered = [s for s in samples if entry.covers(entry.name, dtype, s.describe())]
        results = runner.run_samples(entry.name, dtype, covered)
        if not any(result.outcome in ("wrong", "crash") for result in results):
            passing.append(f"{entry.name} {dtype} {entry.when}")
    assert not passing, "Remove these from the expected failures:\n" + "\n".join(passing)
