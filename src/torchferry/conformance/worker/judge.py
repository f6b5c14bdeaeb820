"""Finds the first difference between PyTorch's observation of a sample and the target's."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...workers import compare
from ...workers.wire import Array
from .samples import Sample
from .unspecified import RULES

# Relative, then absolute. The absolute part scales with the typical element, above 1.
TOLERANCES = {
    "float64": (1e-7, 1e-7),
    "complex128": (1e-7, 1e-7),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float16": (4e-3, 2e-3),
    "bfloat16": (3e-2, 2e-2),
}
KOLMOGOROV_LIMIT = 2.7  # Two samples of one distribution exceed this once in a million.
MOMENT_LIMIT = 5.5  # In standard errors.


def difference(sample: Sample, seen: dict[str, Any], narrowed: bool = False) -> str:
    """An empty string for a match. `narrowed` says that the target warned of using float32."""
    expected, seen = dict(sample.expected), dict(seen)
    # An optimizer skips a weight that has no gradient, and decays one whose gradient is zero.
    for label in seen:
        if label.endswith(".grad") and label not in expected:
            return f"{label} is set, and PyTorch leaves it None"
    for label, value in expected.items():
        if label not in seen:
            return f"{label} is missing"
        if _kind(seen[label]) != _kind(value):
            return f"{label} is {_kind(seen[label])}, not {_kind(value)}"
    reduce = RULES[sample.rule].reduce
    if reduce:
        reduce(expected, sample)
        try:
            reduce(seen, sample)
        except (IndexError, np.linalg.LinAlgError) as error:
            return f"result is not a valid answer: {error}"
    dtypes = [array.dtype for call in sample.calls for array in call] + ["float32"] * narrowed
    for label, value in expected.items():
        if not isinstance(value, (Array, float, complex)):
            found = ""
        elif RULES[sample.rule].statistical:
            found = _distributions(_array(seen[label]), _array(value))
        else:
            rounding = sample.rounding.get(label, 0.0)
            found = values_differ(_array(seen[label]), _array(value), dtypes, rounding)
        if found or _kind(seen.get(label)) != _kind(value):
            return f"{label} {found or 'is ' + _kind(seen.get(label))}"
    return ""


def values_differ(actual: Array, wanted: Array, dtypes: list[str], rounding: float = 0.0) -> str:
    """Integers are exact. Floats get the tolerance of the narrowest dtype that took part."""
    if wanted.dtype not in TOLERANCES or actual == wanted:
        return compare.difference(wanted, actual)
    relative, absolute = max(TOLERANCES.get(dtype, (0, 0)) for dtype in [wanted.dtype, *dtypes])
    absolute = absolute * typical(compare.widened(wanted.values)) + rounding
    return compare.difference(wanted, actual, relative, absolute)


def typical(values: Any) -> float:
    """The median magnitude, unlike the largest, lets no huge element excuse the small ones."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    return max(1.0, float(np.sort(sizes)[(sizes.size - 1) // 2])) if sizes.size else 1.0


def _array(value: Any) -> Array:
    return value if isinstance(value, Array) else Array(value)


def _kind(value: Any) -> str:
    """All of a value that must be exactly equal."""
    if isinstance(value, (float, complex)):
        return f"a Python {type(value).__name__}"
    return str(value) if isinstance(value, Array) else repr(value)


def _distributions(actual: Array, wanted: Array) -> str:
    got, want = (np.sort(x.values.astype("float64").ravel()) for x in (actual, wanted))
    if not want.size:
        return ""
    if not np.isfinite(got).all():
        return "has values that are not finite"
    slack = 1e-5 * float(abs(want).max())  # Discrete values may differ by rounding.
    gap = max(
        (np.arange(1, one.size + 1) - np.searchsorted(other, one + slack, "right")).max()
        for one, other in ((got, want), (want, got))
    )
    # A handful of elements is no draw, but a figure that the sample worked out.
    limit = KOLMOGOROV_LIMIT * np.sqrt(2 * want.size) if want.size > 100 else 0
    moments = [
        abs(x.mean() - y.mean()) - slack**power - 1e-4 * abs(y.mean())
        > MOMENT_LIMIT * np.sqrt((x.var() + y.var()) / y.size)
        for power, x, y in ((1, got, want), (2, got**2, want**2))
    ]
    if gap <= limit and not any(moments):
        return ""
    return f"is distributed with {_summary(got)}, not {_summary(want)}"


def _summary(ordered: Any) -> str:
    extent = f"[{ordered[0]:.4g}, {ordered[-1]:.4g}]"
    return f"mean {ordered.mean():.4g} std {ordered.std():.4g} in {extent}"
