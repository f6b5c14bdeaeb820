"""Optimizers that use a parameter's rows and columns."""

import math
from typing import Any, Optional

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import count_of
from .._core.promotion import cast
from .._ops.conversion import finfo
from .._ops.pointwise import maximum
from .._ops.products import addmm
from ._rule import Options, State, UpdateRule, filled_like, number, require, towards
from .optimizer import ParamsT


def _mean(x: B.Tensor, axis: int) -> B.Tensor:
    return B.reduce_sum(x, [B.ndim(x) + axis], True) / B.shape(x)[axis]


def _length(x: B.Tensor) -> B.Tensor:
    return B.sqrt(B.reduce_sum(B.reshape(x * x, (count_of(x),)), [0], False))


def _root_mean_square(x: B.Tensor) -> float:
    return number(_length(x)) / math.sqrt(count_of(x))


def _at_least(x: B.Tensor, floor: float) -> B.Tensor:
    return maximum(x, B.full((), floor, B.dtype(x), x))


class Adafactor(UpdateRule):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1e-2,
        beta2_decay: float = -0.8,
        eps: Any = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: Optional[bool] = None,
        maximize: bool = False,
    ) -> None:
        require(beta2_decay <= 0, "beta2_decay", beta2_decay)
        require((eps[0] or 0) >= 0 and eps[1] >= 0, "eps", eps)
        require(d >= 1, "d", d)
        super().__init__(
            params,
            {
                "lr": lr,
                "beta2_decay": beta2_decay,
                "eps": eps,
                "d": d,
                "weight_decay": weight_decay,
                "foreach": foreach,
                "maximize": maximize,
            },
        )

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        if dtypes.kind_of(parameter) == dtypes.COMPLEX:
            raise RuntimeError("Adafactor does not support complex parameters")
        if B.ndim(parameter) < 2:
            return {"variance": filled_like(parameter)}
        return {
            "row_var": filled_like(_mean(parameter, -1)),
            "col_var": filled_like(_mean(parameter, -2)),
        }

    def _step_one(self, parameter: B.Tensor, grad: B.Tensor, options: Options) -> None:
        options.floor = finfo(B.dtype(parameter)).eps if options.eps[0] is None else options.eps[0]
        super()._step_one(parameter, grad, options)

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        weight, square = state["step"] ** options.beta2_decay, grad * grad
        rate = min(options.lr, state["step"] ** -0.5) * max(
            options.eps[1], _root_mean_square(value)
        )
        if "variance" in state:
            state["variance"] = variance = towards(state["variance"], square, weight)
        else:
            state["row_var"] = rows = towards(state["row_var"], _mean(square, -1), weight)
            state["col_var"] = columns = towards(state["col_var"], _mean(square, -2), weight)
            variance = rows * columns / _at_least(_mean(rows, -2), options.floor)
        move = grad / B.sqrt(_at_least(variance, options.floor**2))
        rate /= max(1.0, _root_mean_square(move) / options.d)
        return value * (1 - options.lr * options.weight_decay) - move * rate


def _orthogonalized(x: B.Tensor, options: Options) -> B.Tensor:
    """By Newton-Schulz iteration, in bfloat16 as in PyTorch."""
    if B.shape(x)[0] > B.shape(x)[1]:
        return B.permute(_orthogonalized(B.permute(x, (1, 0)), options), (1, 0))
    linear, cubic, quintic = options.ns_coefficients
    x = cast(x, dtypes.bfloat16)
    x = x / _at_least(cast(_length(cast(x, dtypes.float32)), dtypes.bfloat16), options.eps)
    for _ in range(options.ns_steps):
        gram = x @ B.permute(x, (1, 0))
        x = addmm(x, addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x


class Muon(UpdateRule):
    _counts_steps = False

    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: Any = (3.4445, -4.775, 2.0315),
        eps: Any = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: Optional[str] = None,
    ) -> None:
        require(adjust_lr_fn in (None, "original", "match_rms_adamw"), "adjust_lr_fn", adjust_lr_fn)
        super().__init__(
            params,
            {
                "lr": lr,
                "weight_decay": weight_decay,
                "momentum": momentum,
                "nesterov": nesterov,
                "ns_coefficients": ns_coefficients,
                "eps": eps,
                "ns_steps": ns_steps,
                "adjust_lr_fn": adjust_lr_fn,
            },
        )
        if any(B.ndim(parameter) != 2 for parameter in self._parameters_of_groups()):
            raise ValueError("Muon only supports 2D parameters")

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        if B.ndim(grad) != 2:
            raise RuntimeError("Muon only supports real 2D parameters")
        velocity = state["momentum_buffer"] if state else filled_like(grad)
        state["momentum_buffer"] = velocity = towards(velocity, grad, 1 - options.momentum)
        direction = towards(grad, velocity, options.momentum) if options.nesterov else velocity
        rows, columns = B.shape(value)
        if options.adjust_lr_fn == "match_rms_adamw":
            rate = options.lr * 0.2 * math.sqrt(max(rows, columns))
        else:
            rate = options.lr * math.sqrt(max(1, rows / columns))
        move = cast(_orthogonalized(direction, options), B.dtype(value))
        return value * (1 - options.lr * options.weight_decay) - move * rate
