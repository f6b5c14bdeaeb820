"""Results that PyTorch leaves partly unspecified, and the part of each that is compared.

Shapes and dtypes are always compared as they are. A rule then rewrites each side's observation
of one call, so that all permitted answers become the same and no other answer does.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Dict

import numpy as np

from ...workers.wire import Array
from .samples import Sample

Seen = Dict[str, Any]


@dataclass(frozen=True)
class Rule:
    reason: str
    reduce: Callable[[Seen, Sample], None] | None = None
    through: int | None = None  # The only output whose gradient is specified.
    unordered: bool = False  # The order of the outputs is free, so they get equal weights.
    random: bool = False  # It must repeat under one seed.
    statistical: bool = False  # Its distribution is compared.

    def differentiates(self, position: int) -> bool:
        return self.through is None or position == self.through


def _forget_values(seen: Seen, sample: Sample) -> None:
    for label in [label for label, value in seen.items() if isinstance(value, Array)]:
        name = label.rsplit(": ", 1)[-1].replace(" afterwards", "")
        if name not in sample.parameters or name in sample.written:
            del seen[label]


def _keep_old_elements(seen: Seen, sample: Sample) -> None:
    kept = sample.calls[0][0].values.size
    for label in ("result", "a afterwards"):
        seen[label] = Array(seen[label].values.ravel()[:kept], seen[label].dtype)


def _follow_indices(seen: Seen, sample: Sample) -> None:
    if "result[1]" not in seen:
        return
    source, dim = np.atleast_1d(sample.calls[0][0].values), sample.options.get("dim", -1)
    values, indices = seen["result[0]"].values, seen["result[1]"].values
    if indices.ndim < source.ndim:
        values, indices = np.expand_dims(values, dim), np.expand_dims(indices, dim)
    if indices.size == 0:
        return
    chosen = np.take_along_axis(source, indices, dim)
    if not sample.options.get("sorted", True):
        values, chosen = np.sort(values, dim), np.sort(chosen, dim)
    seen["result[0]"] = Array(values, seen["result[0]"].dtype)
    seen["result[1]"] = Array(chosen, seen["result[0]"].dtype)
    seen["indices are valid"] = bool(
        (indices >= 0).all() and np.diff(np.sort(indices, dim), axis=dim).all()
    )
    if "a.grad" in seen:  # It lands on one of the tied elements, so add it up over equal values.
        gradient = seen["a.grad"]
        _, groups = np.unique(source.ravel(), return_inverse=True)
        totals = np.bincount(groups, gradient.values.ravel())
        seen["a.grad"] = Array(totals, gradient.dtype)


def _follow_order(seen: Seen, sample: Sample) -> None:
    source, dim = np.atleast_1d(sample.calls[0][0].values), sample.options.get("dim", -1)
    order = np.atleast_1d(seen["result"].values)
    seen["positions"] = Array(np.sort(order, dim))
    seen["result"] = Array(np.take_along_axis(source, order, dim), sample.calls[0][0].dtype)


def _adjoint(matrix: Any) -> Any:
    return np.swapaxes(matrix, -1, -2).conj()


def _factors(seen: Seen) -> list[Any]:
    labels = [f"result[{index}]" for index in range(3) if f"result[{index}]" in seen]
    return [seen[label].values * np.ones((1,), "float64") for label in labels]


def _replace(seen: Seen, index: int, values: Any) -> None:
    label = f"result[{index}]"
    seen[label] = Array(values, seen[label].dtype)


def _svd(seen: Seen, sample: Sample) -> None:
    left, values, right = _factors(seen)
    if seen["result fields"][2] == "Vh":
        right = _adjoint(right)
    rank = values.shape[-1]
    product = (left[..., :rank] * values[..., None, :]) @ _adjoint(right[..., :rank])
    seen["product of the factors"] = Array(product, seen["result[1]"].dtype)
    _replace(seen, 0, _adjoint(left) @ left)
    _replace(seen, 2, _adjoint(right) @ right)


def _eigh(seen: Seen, sample: Sample) -> None:
    values, vectors = _factors(seen)
    product = (vectors * values[..., None, :]) @ _adjoint(vectors)
    seen["product of the factors"] = Array(product, seen["result[0]"].dtype)
    _replace(seen, 1, _adjoint(vectors) @ vectors)


def _spectrum(array: Array) -> Array:
    values = array.values
    return Array([np.sort(values.real), np.sort(values.imag), np.sort(abs(values))], array.dtype)


def _eig(seen: Seen, sample: Sample) -> None:
    if isinstance(seen["result"], Array):
        seen["result"] = _spectrum(seen["result"])
        return
    values, vectors = _factors(seen)
    product = (vectors * values[..., None, :]) @ np.linalg.inv(vectors)
    seen["product of the factors"] = Array(product, seen["result[0]"].dtype)
    seen["result[0]"] = _spectrum(seen["result[0]"])
    _replace(seen, 1, np.linalg.norm(vectors, axis=-2))


def _qr(seen: Seen, sample: Sample) -> None:
    q, r = _factors(seen)
    if q.ndim == r.ndim:  # Mode "r" returns no Q.
        seen["product of the factors"] = Array(q @ r, seen["result[1]"].dtype)
        _replace(seen, 0, _adjoint(q) @ q)
    _replace(seen, 1, abs(r))


NO_OUTPUT = -1
RULES = {
    "": Rule("Everything is specified."),
    "uninitialised": Rule("The memory is not initialised.", _forget_values),
    "resized": Rule("Elements beyond the old ones are not initialised.", _keep_old_elements),
    "ties": Rule("Any of several equal elements may be chosen.", _follow_indices),
    "unstable": Rule("Equal elements come in any order.", _follow_order),
    "unsorted": Rule("The elements come in any order.", _follow_indices, unordered=True),
    "svd": Rule("Singular vectors have any sign.", _svd, through=1),
    "eigh": Rule("Eigenvectors have any sign.", _eigh, through=0),
    "eig": Rule("Eigenvalues come in any order.", _eig, through=0, unordered=True),
    "qr": Rule("The rows of R have any sign.", _qr, through=NO_OUTPUT),
    "random": Rule("Each framework has its own stream of numbers.", _forget_values, random=True),
    "distribution": Rule("The same, with enough draws to compare.", random=True, statistical=True),
    "unseeded": Rule(
        "The same, for a native call with its own rules of seeding.", statistical=True
    ),
}
