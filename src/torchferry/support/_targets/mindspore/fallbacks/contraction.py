"""The fallback for `einsum`."""

import math
import string
from typing import Any, Dict, List, Sequence, Tuple

import numpy as np
from mindspore import ops

from ._shared import positions
from .devices import fills

# A letter, or a negative number that counts the axes of `...` from their end.
Labels = List[Any]
Term = Tuple[Any, Labels]


def _from_sublists(arguments: Sequence[Any]) -> Tuple[str, Sequence[Any]]:
    letters = string.ascii_uppercase + string.ascii_lowercase

    def spelled(labels: Sequence[Any]) -> str:
        return "".join("..." if label is Ellipsis else letters[label] for label in labels)

    equation = ",".join(map(spelled, arguments[1::2]))
    if len(arguments) % 2:
        return f"{equation}->{spelled(arguments[-1])}", arguments[:-1:2]
    return equation, arguments[::2]


def _labels(text: str, hidden: int) -> Labels:
    before, dots, after = text.partition("...")
    if not set(before + after) <= set(string.ascii_letters):
        raise ValueError(f"{text!r} may hold only letters and one '...'")
    return [*before, *range(-hidden if dots else 0, 0), *after]


def _arranged(term: Term, *groups: Labels) -> Any:
    """The tensor, with one axis for each group of labels."""
    x, labels = term
    sizes = tuple(math.prod(x.shape[labels.index(n)] for n in group) for group in groups)
    order = tuple(labels.index(label) for group in groups for label in group)
    return ops.reshape(ops.transpose(x, order) if order else x, sizes)


def _without_repeats(x: Any, labels: Labels) -> Term:
    for label in dict.fromkeys(labels):
        axes = [axis for axis, each in enumerate(labels) if each == label]
        if len(axes) > 1:
            size, others = x.shape[axes[0]], [n for n in range(x.ndim) if n not in axes]
            if any(x.shape[axis] != size for axis in axes):
                raise ValueError(f"the axes labelled {label!r} differ in size")
            rows = _arranged((x, list(range(x.ndim))), axes, *[[n] for n in others])
            step = sum(size**power for power in range(len(axes)))
            x = ops.gather(rows, positions(np.arange(size) * step), 0)
            labels = [label, *[labels[n] for n in others]]
    return x, labels


def _summed(term: Term, needed: Labels) -> Term:
    x, labels = term
    axes = tuple(axis for axis, label in enumerate(labels) if label not in needed)
    kept = [label for label in labels if label in needed]
    return (ops.cast(ops.sum(x, axes), x.dtype) if axes else x), kept


def _contracted(left: Term, right: Term, needed: Labels, sizes: Dict[Any, int]) -> Term:
    left, right = _summed(left, needed + right[1]), _summed(right, needed + left[1])
    batch = [label for label in left[1] if label in right[1] and label in needed]
    inner = [label for label in left[1] if label in right[1] and label not in needed]
    rows, columns = ([n for n in a[1] if n not in b[1]] for a, b in ((left, right), (right, left)))
    product = ops.bmm(_arranged(left, batch, rows, inner), _arranged(right, batch, inner, columns))
    labels = batch + rows + columns
    return ops.reshape(product, tuple(sizes[label] for label in labels)), labels


@fills("Ascend", "CPU")
def einsum(equation: Any, *operands: Any) -> Any:
    tensors: Sequence[Any] = operands
    if not isinstance(equation, str):
        equation, tensors = _from_sublists((equation, *operands))
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    if len(inputs.split(",")) != len(tensors):
        raise ValueError(f"{equation!r} does not name {len(tensors)} operands")
    terms: List[Term] = []
    sizes: Dict[Any, int] = {}
    for text, x in zip(inputs.split(","), tensors):
        labels = _labels(text, x.ndim - len(text.replace("...", "")))
        if len(labels) != x.ndim:
            raise ValueError(f"{text!r} does not fit an operand of shape {x.shape}")
        terms.append(_without_repeats(x, labels))
        for label, size in zip(labels, x.shape):
            if size != 1 and sizes.get(label, 1) not in (1, size):
                raise ValueError(f"the axes labelled {label!r} differ in size")
            sizes[label] = sizes.get(label, 1) if size == 1 else size
    if not arrow:
        output = "..." + "".join(sorted(n for n in inputs if n.isalpha() and inputs.count(n) == 1))
    wanted = _labels(output, sum(isinstance(label, int) for label in sizes))
    if len(set(wanted)) != len(wanted) or not set(wanted) <= set(sizes):
        raise ValueError(f"each label of the output {output!r} must be an input's, and appear once")
    if 0 in sizes.values():
        zeros = ops.zeros((1, *[sizes[label] for label in wanted]), tensors[0].dtype)
        return ops.reshape(zeros, zeros.shape[1:])
    for n, (x, labels) in enumerate(terms):
        shape = tuple(sizes[label] for label in labels)
        terms[n] = (x if x.shape == shape else ops.broadcast_to(x, shape)), labels
    result = terms[0]
    for n, term in enumerate(terms[1:], 2):
        needed = wanted + [label for _, labels in terms[n:] for label in labels]
        result = _contracted(result, term, needed, sizes)
    return _arranged(_summed(result, wanted), *[[label] for label in wanted])
