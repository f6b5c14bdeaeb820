"""The suite must notice each kind of fault, planted here in samples that run on Paddle."""

from dataclasses import replace
from importlib.util import find_spec

import pytest
from click.testing import CliRunner

from torchferry.conformance import store
from torchferry.conformance.__main__ import main
from torchferry.conformance.runner import Runner

pytestmark = pytest.mark.skipif(not find_spec("paddle"), reason="paddle is not installed")

GRID = "a=float32[20,20]"
FAULTS = [
    # The name, text that picks its sample, the faulty body, and what the report says.
    ("torch.sin", GRID, "return torch.sin(a) * 1.001", "result has"),
    ("torch.sin", GRID, "return torch.sin(a).double()", "result is float64[20,20]"),
    ("torch.sin", GRID, "return torch.sin(a)[None]", "result is float32[1,20,20]"),
    ("torch.sin", GRID, "return torch.sin(a).tolist()", "result is 'a sequence"),
    ("torch.sin", GRID, "return torch.sin(a).detach()", "a.grad is missing"),
    ("torch.sign", GRID, "return torch.sign(a).detach()", "a.grad is missing"),
    ("torch.sin", GRID, "y = torch.sin(a)\nreturn 2 * y - y.detach()", "a.grad has"),
    ("torch.sin", GRID, "y = torch.sin(a * 1)\na.data.zero_()\nreturn y", "a afterwards"),
    ("torch.Tensor.sin_", GRID, "return a.sin()", "returns its receiver"),
    ("torch.Tensor.sin_", GRID, "return a.sin_().clone()", "returns its receiver"),
    ("torch.max", "torch.max(a, 1)  #", "return tuple(torch.max(a, 1))", "fields is missing"),
    (
        "torch.topk",
        "torch.topk(a, 3)  #",
        "r = torch.topk(a, 3)\nreturn type(r)(r[0], r[1] * 0)",
        "result[1]",
    ),
    ("torch.empty_like", "a=float32[5,5]", "return torch.zeros(3)", "result is float32[3]"),
    ("torch.rand", "(100, 200,", "return torch.rand(100, 200) * 1.1", "is distributed with"),
    ("torch.rand", "(100, 200,", "torch.seed()\nreturn torch.rand(100, 200)", "does not repeat"),
    (
        "torch.rand",
        "(100, 200,",
        "torch.manual_seed(5)\nreturn torch.rand(100, 200)",
        "another seed",
    ),
    (
        "torch.nn.Linear",
        "Linear(10, 8); ",
        "layer.weight.requires_grad_(False)\nreturn layer(a)",
        "layer.weight.grad",
    ),
    (
        "torch.nn.BatchNorm1d",
        "layer = torch.nn.BatchNorm1d(10); ",
        "layer(a.detach())\nreturn layer(a)",
        "state running_mean",
    ),
]
PERMITTED = [
    ("torch.empty_like", "a=float32[5,5]", "return torch.ones(5, 5)"),
    ("torch.rand", "(100, 200,", "return 1 - torch.rand(100, 200)"),
    (
        "torch.linalg.svd",
        "full_matrices=False)  # a=float32[5,3]",
        "r = torch.linalg.svd(a, False)\nreturn type(r)(-r[0], r[1], -r[2])",
    ),
]


@pytest.fixture(scope="module")
def runner():
    names = {case[0] for case in FAULTS + PERMITTED}
    store.fill(store.missing([(name, "float32", None) for name in names]), jobs=1)
    with Runner("paddle") as started:
        yield started


def pick(name, text):
    samples, _ = store.read(name, "float32")
    return next(s for s in samples if s.form not in ("keyword", "out") and text in s.describe())


def judge(runner, sample, *bodies):
    return runner.run_samples("", "float32", [replace(sample, body=body) for body in bodies])


@pytest.mark.parametrize(("name", "text", "body", "report"), FAULTS)
def test_a_fault_is_wrong(runner, name, text, body, report):
    sample = pick(name, text)
    sound, faulty = judge(runner, sample, sample.body, body)
    assert (sound.outcome, faulty.outcome) == ("match", "wrong"), (sound, faulty)
    assert report in faulty.detail


def test_a_gradient_of_zeros_where_pytorch_has_none(runner):
    sample = pick("torch.sign", GRID)
    expected = {label: value for label, value in sample.expected.items() if label != "a.grad"}
    bodies = "return torch.sign(a).detach()", sample.body
    sound, faulty = judge(runner, replace(sample, expected=expected), *bodies)
    assert (sound.outcome, faulty.detail) == ("match", "a.grad is set, and PyTorch leaves it None")


def test_a_gradient_that_is_wrong_only_beside_a_frozen_weight(runner):
    sample = pick("torch.nn.Linear", "Linear(10, 8); ")
    body = "return layer(a if layer.weight.requires_grad else a.detach())"
    assert judge(runner, sample, body)[0].outcome == "match"
    with Runner("paddle", lone_gradients=True) as stricter:
        sound, faulty = judge(stricter, sample, sample.body, body)
    assert (sound.outcome, faulty.outcome) == ("match", "wrong"), (sound, faulty)
    assert "frozen" in faulty.detail


def test_lone_gradients_are_refused_where_none_are_compared():
    done = CliRunner().invoke(main, ["--to", "mindspore", "--set", "native", "--lone-gradients"])
    assert done.exit_code == 2 and "compares no gradients" in done.output


@pytest.mark.parametrize(("name", "text", "body"), PERMITTED)
def test_another_permitted_answer_matches(runner, name, text, body):
    (result,) = judge(runner, pick(name, text), body)
    assert result.outcome == "match", result.detail


def test_errors_are_told_apart_and_a_dead_worker_restarts(runner):
    sample = pick("torch.sin", GRID)
    results = judge(
        runner,
        sample,
        "return torch.fx.Graph()",
        "import ferry\nraise ferry.UnsupportedError('not here')",
        "raise KeyError(1)",
        "import os\nos.abort()",
        "import sys\nreturn sys.modules['torch'].sin(a)",
        sample.body,
    )
    assert [r.outcome for r in results] == ["refused"] * 2 + ["crash"] * 3 + ["match"]
    assert "died" in results[3].detail


def test_a_hang_is_a_crash(runner):
    sample = pick("torch.sin", GRID)
    with Runner("paddle", timeout=0.5) as impatient:
        (result,) = judge(impatient, sample, "import threading\nthreading.Event().wait()")
    assert (result.outcome, result.detail) == ("crash", "the process hung")
