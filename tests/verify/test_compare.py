"""The measure of a difference, and the inputs that it is taken on."""

import numpy as np
import pytest

from torchferry import TorchferryError
from torchferry.verification.compare import TOLERANCES, Ruler
from torchferry.verification.inputs import Inputs, parse_axes
from torchferry.verification.randomness import starting_gaps
from torchferry.verification.worker.values import sketch
from torchferry.workers.wire import Array

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("original", "port", "dtype", "exceeded"),
    [
        ([1, 100], [1.005, 100], "float32", False),
        ([1, 100], [1.02, 100], "float32", True),
        ([1, 100], [1.005, 100], "float64", True),
        ([1e-9, 2e-9], [1e-9, 3e-9], "float32", True),
        ([0, 0], [0, 1e-9], "float32", True),
        ([NAN, -INF, 1], [NAN, -INF, 1], "float32", False),
        ([1, 2], [1, NAN], "float32", True),
        ([INF, 2], [-INF, 2], "float32", True),
        ([-1e9, 1], [-1e9, 2], "float32", True),
        ([10**6], [10**6 + 1], "int64", True),
        ([2**60], [2**60 + 1], "int64", True),
        ([1j], [-1j], "complex64", True),
        ([True], [False], "bool", True),
        ([], [], "float32", False),
        (1, [1], "float32", True),
    ],
)
def test_gap(original, port, dtype, exceeded):
    arrays = (Array(np.array(values, dtype)) for values in (original, port))
    assert Ruler(TOLERANCES, None, "paddle").gap(*arrays).exceeded is exceeded


def test_fluid_may_give_a_scalar_one_axis():
    ruler = Ruler(TOLERANCES, None, "fluid")
    assert not ruler.gap(Array(np.array(1.0)), Array(np.array([1.0]))).exceeded
    assert ruler.gap(Array(np.array(1.0)), Array(np.array([2.0]))).exceeded


def test_sketch_sees_a_transposition():
    values = np.random.RandomState(0).standard_normal((64, 64))
    sketches = [sketch(Array(each), 251) for each in (values, values.T)]
    assert sketches[0].values.shape == (251,)
    assert Ruler(TOLERANCES, None, "paddle").gap(*sketches).error > 0.1


@pytest.mark.parametrize("spec", ["int64[B, 500]:3..7", "long[B,500]=3:8"])
def test_integer_range(spec):
    values = Inputs([spec], {}).arrays({"B": 2}, 0)["0"].values
    assert (values.shape, values.dtype, set(values.flat)) == ((2, 500), "int64", {3, 4, 5, 6, 7})


def test_open_axes_take_several_unequal_sizes():
    inputs = Inputs(["float32[B,3,H,W]", "float32[B,T]"], parse_axes(["H=32,47"]))
    rounds = [next(inputs.candidates(number)) for number in range(inputs.wanted_rounds)]
    assert [sizes["H"] for sizes in rounds] == [32, 47, 32]
    assert all(len(set(sizes.values())) == 4 for sizes in rounds)
    assert all(len({sizes[axis] for sizes in rounds}) > 1 for axis in "BWT")


@pytest.mark.parametrize(
    ("spec", "axes", "message"),
    [
        ("float32(2,3)", [], "expected an .npz file or"),
        ("real[2]", [], "the dtypes are"),
        ("float32[2,-1]", [], "each size is"),
        ("int64[2]:5..1", [], "empty"),
        ("uint8[2]:0..300", [], "does not fit"),
        ("int64[2]{5}", [], "LOW..HIGH"),
        ("missing.npz", [], "cannot read"),
        ("float32[B]", ["H=2"], "no --input has an axis"),
        ("float32[B]", ["B=two"], "expected a name and sizes"),
        ("float32[B]", ["B=2", "B=3"], "twice"),
    ],
)
def test_bad_input(spec, axes, message):
    with pytest.raises(TorchferryError, match=message):
        Inputs([spec], parse_axes(axes))


def test_tolerance_follows_the_dtype_that_a_result_was_computed_in():
    ruler, port = Ruler(TOLERANCES, None, "paddle"), Array(np.float32([1.01]))
    assert not ruler.gap(Array(np.float32([1]), computed_in="bfloat16"), port).exceeded
    assert ruler.gap(Array(np.float32([1])), port).exceeded


def test_a_small_value_is_judged_on_its_own_scale_unless_rounding_moves_it():
    ruler = Ruler(TOLERANCES, None, "paddle")
    original, port, steady, shaky = (
        Array(np.float32([[640, small], [320, 0.002]]))
        for small in (1e-3, 2e-3, 1.00001e-3, 1.2e-3)
    )
    gap = ruler.value_gap(original, port)
    assert gap.beside(ruler.value_gap(original, steady)).exceeded
    assert not gap.beside(ruler.value_gap(original, shaky)).exceeded


@pytest.mark.parametrize(
    ("count", "draw", "exceeded"),
    [
        (32, lambda same, stream: stream.standard_normal(32), False),
        (2, lambda same, stream: stream.standard_normal(2) * 50, False),
        (32, lambda same, stream: stream.standard_normal(32) * 10, True),
        (4, lambda same, stream: same * 1.1, True),
        (8192, lambda same, stream: stream.uniform(-1, 1, 8192) * 3**0.5, True),
    ],
)
def test_starting_weights_of_another_initialiser(count, draw, exceeded):
    stream = np.random.RandomState(0)
    values = stream.standard_normal(count)
    sides = [
        {"state": {"w": Array(each)}, "fresh": {"w": "initialiser"}}
        for each in (values, draw(values, stream))
    ]
    [(_, gap)] = starting_gaps(Ruler(TOLERANCES, None, "paddle"), *sides, True)
    assert gap.exceeded is exceeded
