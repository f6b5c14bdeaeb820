"""`einsum`, as a chain of batched matrix products."""

import string
from typing import Any, Dict, List, NamedTuple, Sequence, Set, Tuple

from .. import _backend as B
from .._core.arguments import product
from .._core.operations import operation
from .._core.promotion import promote
from .arithmetic import mul
from .products import matmul
from .reductions import sum as _sum
from .reshaping import permute
from .shorthand import merged_last, permuted

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_Label = Any  # A letter, or a negative number for an axis under the ellipsis.


class _Term(NamedTuple):
    tensor: B.Tensor
    labels: List[_Label]

    def sizes(self) -> Dict[_Label, int]:
        return dict(zip(self.labels, B.shape(self.tensor)))

    def grouped(self, *groups: Sequence[_Label]) -> B.Tensor:
        """The tensor with one axis for each group of labels."""
        order = [self.labels.index(label) for group in groups for label in group]
        sizes = self.sizes()
        shape = [product(sizes[label] for label in group) for group in groups]
        return B.reshape(permuted(self.tensor, order), shape)


def _labels(subscripts: str, hidden: int) -> List[_Label]:
    before, ellipsis, after = subscripts.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise RuntimeError(f"einsum: invalid subscripts {subscripts!r}")
    return [*before, *range(-hidden if ellipsis else 0, 0), *after]


def _parse(equation: str, ranks: Sequence[int]) -> Tuple[List[List[_Label]], List[_Label]]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks)]
    inputs = [_labels(term, count) for term, count in zip(terms, hidden)]
    if len(terms) != len(ranks) or list(map(len, inputs)) != list(ranks):
        raise RuntimeError(f"einsum: {equation!r} does not fit operands with {ranks} dimensions")
    if not arrow:
        right = "..." + "".join(letter for letter in _LETTERS if left.count(letter) == 1)
    output = _labels(right, max(hidden))
    if len(set(output)) != len(output) or not set(output) <= set().union(*inputs):
        raise RuntimeError(f"einsum: the output of {equation!r} repeats or invents a subscript")
    return inputs, output


def _without_repeats(term: _Term) -> _Term:
    """A repeated label selects a diagonal."""
    for second, label in enumerate(term.labels):
        first = term.labels.index(label)
        if first != second:
            size = B.shape(term.tensor)[first]
            if size != B.shape(term.tensor)[second]:
                raise RuntimeError(f"einsum: the repeated subscript {label} has unequal sizes")
            pairs = merged_last(term.tensor, [first, second])
            line = B.take(pairs, B.ndim(pairs) - 1, B.arange(size, pairs) * (size + 1))
            rest = [each for axis, each in enumerate(term.labels) if axis not in (first, second)]
            return _without_repeats(_Term(line, [*rest, label]))
    return term


def _keeping(term: _Term, wanted: Set[_Label]) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in wanted]
    if not axes:
        return term
    kept = [label for label in term.labels if label in wanted]
    return _Term(_sum(term.tensor, axes), kept)


def _without_broadcasts(term: _Term, other: _Term) -> _Term:
    """An axis of length 1 that the other side has in full says nothing."""
    own, theirs = term.sizes(), other.sizes()
    kept = [label for label in term.labels if own[label] != 1 or theirs.get(label, 1) == 1]
    if len(kept) == len(own):
        return term
    return _Term(B.reshape(term.tensor, [own[label] for label in kept]), kept)


def _contract(left: _Term, right: _Term, needed: Set[_Label]) -> _Term:
    left, right = _without_broadcasts(left, right), _without_broadcasts(right, left)
    left = _keeping(left, needed | set(right.labels))
    right = _keeping(right, needed | set(left.labels))
    sizes = {**right.sizes(), **left.sizes()}
    if not B.is_traced(left.tensor) and any(sizes[k] != n for k, n in right.sizes().items()):
        raise RuntimeError("einsum: the operands disagree on the size of a subscript")
    batch = [label for label in left.labels if label in right.labels and label in needed]
    summed = [label for label in left.labels if label not in needed]
    rows = [label for label in left.labels if label not in right.labels]
    columns = [label for label in right.labels if label not in left.labels]
    result = (matmul if summed else mul)(
        *promote(left.grouped(batch, rows, summed), right.grouped(batch, summed, columns))
    )
    labels = batch + rows + columns
    return _Term(B.reshape(result, [sizes[label] for label in labels]), labels)


def _from_sublists(arguments: Sequence[Any]) -> Tuple[str, Sequence[B.Tensor]]:
    def spelled(sublist: Sequence[Any]) -> str:
        return "".join("..." if item is Ellipsis else _LETTERS[item] for item in sublist)

    equation = ",".join(map(spelled, arguments[1::2]))
    if len(arguments) % 2:
        return f"{equation}->{spelled(arguments[-1])}", arguments[:-1:2]
    return equation, arguments[::2]


@operation(composite=True)
def einsum(*args: Any) -> B.Tensor:
    if len(args) < 2:
        raise ValueError("einsum needs an equation and at least one operand")
    equation, operands = (args[0], args[1:]) if isinstance(args[0], str) else _from_sublists(args)
    if isinstance(operands[0], (tuple, list)):
        operands = operands[0]
    inputs, output = _parse(equation, [B.ndim(x) for x in operands])
    terms = [_without_repeats(_Term(x, labels)) for x, labels in zip(promote(*operands), inputs)]
    result = terms[0]
    for position in range(1, len(terms)):
        result = _contract(result, terms[position], set(output).union(*inputs[position + 1 :]))
    if len(terms) == 1 and len(inputs[0]) == len(output):
        return permute(operands[0], [inputs[0].index(label) for label in output])
    result = _keeping(result, set(output))
    return B.compact(permuted(result.tensor, [result.labels.index(label) for label in output]))
