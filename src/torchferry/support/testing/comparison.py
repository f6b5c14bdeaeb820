"""Assertions about tensors, for a project's own tests."""

from collections import abc
from typing import Any, Iterator, Optional, Tuple

import numpy as np

from .. import _backend as B
from .._core import views
from .._core.arguments import count_of, is_tensor
from .._core.promotion import promote
from .._ops.closeness import isclose
from .._ops.creation import tensor
from .._ops.reductions import amax
from .._ops.reductions import sum as _sum
from .._ops.shorthand import choose, dtype_name, scalar_of

# PyTorch's defaults: relative, then absolute. Other dtypes are compared exactly.
_TOLERANCES = {
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
    "float32": (1.3e-6, 1e-5),
    "float64": (1e-7, 1e-7),
    "complex64": (1.3e-6, 1e-5),
    "complex128": (1e-7, 1e-7),
}
_NUMBERS = (bool, int, float, complex, np.generic)


def _pairs(actual: Any, expected: Any, path: str) -> Iterator[Tuple[Any, Any, str]]:
    if isinstance(actual, abc.Mapping) and isinstance(expected, abc.Mapping):
        keys, is_alike = list(actual), actual.keys() == expected.keys()
    elif isinstance(actual, (list, tuple)) and isinstance(expected, (list, tuple)):
        keys, is_alike = list(range(len(actual))), len(actual) == len(expected)
    else:
        yield actual, expected, path
        return
    if not is_alike:
        raise AssertionError(f"The keys or lengths of the containers{path and ' at '}{path} differ")
    for key in keys:
        yield from _pairs(actual[key], expected[key], f"{path}[{key!r}]")


def _as_tensors(actual: Any, expected: Any, allow_subclasses: bool) -> Any:
    if allow_subclasses or type(actual) is type(expected):
        if is_tensor(actual) and is_tensor(expected):
            return actual, expected
        if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
            return tensor(actual), tensor(expected)
        if isinstance(actual, _NUMBERS) and isinstance(expected, _NUMBERS):
            return tensor(np.array(actual)), tensor(np.array(expected))
    raise TypeError(f"cannot compare a {type(actual).__name__} with a {type(expected).__name__}")


def _value_difference(x: B.Tensor, y: B.Tensor, rtol: Any, atol: Any, equal_nan: bool) -> Any:
    if rtol is None:
        rtol, atol = map(max, zip(*[_TOLERANCES.get(dtype_name(t), (0, 0)) for t in (x, y)]))
    x, y = promote(B.detach(x), B.detach(y))
    close = isclose(x, y, rtol, atol, equal_nan)
    mismatches = scalar_of(_sum(~close))
    if not mismatches:
        return None
    greatest = scalar_of(amax(choose(close, 0, B.absolute(x * 1.0 - y * 1.0))))
    return (
        f"Tensor-likes are not close!\n\nMismatched elements: {mismatches} / {count_of(x)}\n"
        f"Greatest absolute difference: {greatest} (rtol={rtol}, atol={atol})"
    )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: Optional[float] = None,
    atol: Optional[float] = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: Any = None,
) -> None:
    """Layouts always agree, since every tensor of a port is dense."""
    if (rtol is None) != (atol is None):
        raise ValueError("Both 'rtol' and 'atol' must be either specified or omitted")
    attributes = [
        ("shape", B.shape, True),
        ("dtype", dtype_name, check_dtype),
        ("device", B.device_of, check_device),
        ("stride()", lambda x: views.layout_of(x)[0], check_stride),
    ]
    for first, second, path in _pairs(actual, expected, ""):
        if first is None and second is None:
            continue
        x, y = _as_tensors(first, second, allow_subclasses)
        differences = (
            f"The values for attribute '{name}' do not match: {read(x)} != {read(y)}."
            for name, read, is_checked in attributes
            if is_checked and read(x) != read(y)
        )
        problem = next(differences, None) or _value_difference(x, y, rtol, atol, equal_nan)
        if problem:
            problem += f"\n\nThe failure occurred for item {path}" if path else ""
            raise AssertionError(msg(problem) if callable(msg) else problem if msg is None else msg)
