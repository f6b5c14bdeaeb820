import subprocess
import sys

import numpy as np
import pytest

from torchferry.catalog import tables
from torchferry.conformance import store, tally, written
from torchferry.conformance.expected import ExpectedFailure
from torchferry.conformance.names import name_set, select
from torchferry.conformance.runner import Result
from torchferry.conformance.worker.judge import values_differ
from torchferry.errors import TorchferryError
from torchferry.workers.wire import Array


def recorded(requests):
    store.fill(store.missing(requests), jobs=1)
    return {request[0]: store.read(*request) for request in requests}


def test_every_core_name_has_samples():
    assert [len(name_set(s)) for s in ("core", "fluid_table", "mindspore_tables")] == [
        484,
        343,
        266,
    ]
    found = recorded([(name, "float32", 2) for name in name_set("core")])
    assert [name for name, (samples, _) in found.items() if not samples] == []


RECORD_WRITTEN = """
from torchferry.conformance import written
from torchferry.conformance.reference.record import record
for name in written.entries_by_name():
    for sample in written.samples(name, "float32"):
        print(sample.describe())
        record(sample)
"""


def test_pytorch_takes_every_written_sample():
    # In its own process, since some samples set PyTorch's threads.
    done = subprocess.run([sys.executable, "-c", RECORD_WRITTEN], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-300:] + done.stderr[-1000:]
    assert done.stdout.count("\n") > len(written.entries_by_name())


def test_every_row_of_the_mindspore_tables_has_a_native_call():
    rows = tables.shipped("mindspore-2.0-func").rows + tables.shipped("mindspore-2.3-nn").rows
    assert name_set("native") == sorted(row["api"] for row in rows)
    assert len(rows) == 287


def test_each_form_is_rendered():
    names = ["torch.add", "torch.Tensor.add_", "torch.Tensor.__iadd__", "torch.nn.BatchNorm2d"]
    found = recorded([(name, "float32", None) for name in names])
    samples = [sample for samples, _ in found.values() for sample in samples]
    assert {
        "return torch.add(a, b)",
        "return torch.add(input=a, other=b)",
        "return a.add_(b, alpha=2)",
        "a += b\nreturn a",
    } <= {sample.body for sample in samples}
    assert {(), (0, 1, 3)} <= {sample.calls[0][0].shape for sample in samples}
    layers = found["torch.nn.BatchNorm2d"][0]
    assert {sample.training for sample in layers} == {True, False}
    (reused,) = [sample for sample in layers if len(sample.calls) > 1]
    assert len({call[0].shape for call in reused.calls}) == len(reused.calls)


def test_a_slice_is_the_same_whether_or_not_the_whole_is_cached(tmp_path, monkeypatch):
    whole, _ = recorded([("torch.add", "float32", None)])["torch.add"]
    monkeypatch.setattr(store, "folder", lambda: tmp_path)
    part, _ = recorded([("torch.add", "float32", 3)])["torch.add"]
    assert part == whole[:3]


@pytest.mark.parametrize(
    ("got", "want", "differs"),
    [
        ([1.00001], [1.0], False),
        ([1.001], [1.0], True),
        ([1e8, 2.0], [1e8, 1.0], True),
        ([np.nan], [np.nan], False),
        ([0.0], [np.nan], True),
        ([-np.inf], [np.inf], True),
    ],
)
def test_float32_tolerance(got, want, differs):
    assert bool(values_differ(Array(np.float32(got)), Array(np.float32(want)), [])) is differs


def test_large_integers_are_exact():
    assert values_differ(Array(2**60 + 1), Array(2**60), [])


def test_patterns_match_the_end_of_a_name():
    names = ["torch.abs", "torch.Tensor.abs", "torch.Tensor.abs_"]
    assert select(names, ["abs"]) == ["torch.Tensor.abs", "torch.abs"]
    with pytest.raises(TorchferryError, match="Did you mean torch.abs"):
        select(names, ["abss"])


def result(outcome, description="f(a)", shape=(2,), reused=False):
    return Result("torch.f", "float32", "op_db", description, (shape,), reused, outcome, outcome)


def test_an_expected_failure_excuses_only_its_samples_and_must_fail():
    known = [ExpectedFailure("torch.f", ("float32",), "dim=", "a reason")]
    excused, other = result("wrong", "f(a, dim=1)"), result("crash")
    assert tally.unexpected([excused, other, result("refused")], known) == [other]
    assert tally.now_passing([excused], known) == []
    assert tally.now_passing([result("match", "f(a, dim=1)"), other], known) != []


@pytest.mark.parametrize(
    ("results", "dynamic"),
    [
        ([result("match")], ""),
        ([result("match"), result("match", shape=(3,))], "yes"),
        ([result("match"), result("crash", shape=(3,))], "no"),
        ([result("match"), result("match", shape=(3,)), result("wrong", reused=True)], "no"),
    ],
)
def test_dynamic_shapes(results, dynamic):
    assert tally.measurement(results, "paddle", "3", "cpu").dynamic_shapes == dynamic
