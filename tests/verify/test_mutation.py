"""A slice of the mutation test. `mutation/sweep.py` runs all of it."""

import importlib
from collections import Counter
from pathlib import Path


def test_mutants_that_change_pytorchs_results_fail(monkeypatch, servers):
    monkeypatch.syspath_prepend(Path(__file__).with_name("mutation"))
    sweep = importlib.import_module("sweep")
    sources, mutants = sweep.subjects(), sweep.telling_mutants(0, 8, Counter())
    with sweep.verifier("paddle") as verify:
        right = sources[mutants[0].subject]
        assert verify(right, right).status == "match"
        statuses = {str(m): verify(sources[m.subject], m.source).status for m in mutants}
    assert statuses == dict.fromkeys(statuses, "mismatch")
