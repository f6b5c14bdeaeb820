"""Connectionist temporal classification."""

import functools
import math
from typing import Any, List, Sequence

import numpy as np

from ... import _backend as B
from ..._core import dtypes
from ..._core.arguments import count_of, is_tensor
from ..._core.operations import operation
from ..._core.promotion import cast
from ..._ops import gathering, reductions
from ..._ops.comparison import where
from .._reduction import get_enum
from ._shared import check_range, require_floating, table
from .losses import _reduced
from .padding import pad

# Stands for the logarithm of zero, and keeps the gradient of unreachable states finite.
_NEVER = -1e30


def _lengths(lengths: Any, batch: int, name: str) -> List[int]:
    listed = np.ravel(B.to_numpy(lengths) if is_tensor(lengths) else [int(n) for n in lengths])
    if len(listed) != batch or listed.dtype.kind not in "iu" or (listed < 0).any():
        raise RuntimeError(f"{name} must hold one length for each of the {batch} sequences")
    return listed.tolist()


def _states(targets: B.Tensor, lengths: Sequence[int], blank: int) -> B.Tensor:
    """Each sequence's labels, with a blank before, between and after them."""
    if B.ndim(targets) == 2:
        starts, fits = (
            np.arange(len(lengths)) * B.shape(targets)[1],
            max(lengths) <= B.shape(targets)[1],
        )
    else:
        starts, fits = np.cumsum([0, *lengths[:-1]]), sum(lengths) == count_of(targets)
    if not fits:
        raise RuntimeError(f"target_lengths {lengths} do not fit targets of {B.shape(targets)}")
    places = np.arange(2 * max(lengths) + 1)
    is_label = (places % 2 == 1) & (places // 2 < np.array(lengths)[:, None])
    labels = pad(B.reshape(cast(targets, dtypes.int64), (count_of(targets),)), (1, 0), value=blank)
    return labels[table(np.where(is_label, starts[:, None] + places // 2 + 1, 0), device=targets)]


def _log_sum(*terms: B.Tensor) -> B.Tensor:
    top = B.detach(terms[0])
    for term in map(B.detach, terms[1:]):
        top = B.where(term > top, term, top)
    return B.log(functools.reduce(B.add, [B.exp(term - top) for term in terms])) + top


def _log_likelihood(
    log_probs: B.Tensor, states: B.Tensor, durations: Sequence[int], lengths: Sequence[int]
) -> B.Tensor:
    steps, (batch, width) = max(durations), B.shape(states)
    emitted = gathering.gather(
        log_probs[:steps], 2, B.broadcast_to(states[None], (steps, batch, width))
    )
    emitted = where(emitted < _NEVER, _NEVER, emitted)
    may_skip = states != pad(states, (2, 0), value=-1)[:, :width]
    running = table(
        np.arange(steps)[:, None, None] < np.array(durations)[:, None],
        dtypes.bool_,
        device=log_probs,
    )
    # Before the first step, all paths wait in the leading blank.
    paths = table(
        np.where(np.arange(width) == 0, 0, np.full((batch, 1), _NEVER)),
        B.dtype(emitted),
        device=emitted,
    )
    for step in range(steps):
        shifted = pad(paths, (2, 0), value=_NEVER)
        skipped = where(may_skip, shifted[:, :width], _NEVER)
        arrived = _log_sum(paths, shifted[:, 1:-1], skipped) + emitted[step]
        paths = B.where(running[step], arrived, paths)
    ends = table(2 * np.array(lengths)[:, None] + np.arange(2), device=log_probs)
    last = gathering.gather(pad(paths, (1, 0), value=_NEVER), 1, ends)
    return _log_sum(last[:, 0], last[:, 1])


@operation(autocast="float32 on cpu")
def ctc_loss(
    log_probs: B.Tensor,
    targets: B.Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> B.Tensor:
    single = B.ndim(require_floating(log_probs, "ctc_loss")) == 2
    scores = log_probs[:, None] if single else log_probs
    steps, batch, classes = B.shape(scores)
    durations = _lengths(input_lengths, batch, "input_lengths")
    lengths = _lengths(target_lengths, batch, "target_lengths")
    if max(durations) > steps or not 0 <= blank < classes:
        raise RuntimeError(f"input_lengths or blank exceed log_probs of {list(B.shape(scores))}")
    states = _states(targets, lengths, blank)
    check_range(states, classes, "a target is not among the classes of log_probs")
    loss = -_log_likelihood(scores, states, durations, lengths)
    if B.requires_grad(scores):
        # PyTorch's gradient includes that of a log_softmax: it adds each frame's probabilities.
        live = table(
            np.arange(steps)[:, None] < np.array(durations), dtypes.bool_, device=log_probs
        )
        mass = reductions.sum(B.exp(where(live[:, :, None], scores, -math.inf)), (0, 2))
        loss = loss + (mass - B.detach(mass))
    impossible = loss > -_NEVER / 2
    loss = where(impossible, 0, loss) if zero_infinity else loss * where(impossible, math.inf, 1.0)
    if get_enum(reduction) == 1:
        loss = loss / table(np.maximum(lengths, 1), B.dtype(loss), device=loss)
    return _reduced(B.reshape(loss, ()) if single else loss, reduction)
