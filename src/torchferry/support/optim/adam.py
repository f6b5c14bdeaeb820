"""Adam and its variants."""

import math
from typing import Any, Optional, Tuple

import numpy as np

from .. import _backend as B
from .._core.kernels import kernel
from .._core.views import can_be_fused
from .._ops.pointwise import maximum
from ._rule import (
    Options,
    State,
    UpdateRule,
    counter,
    filled_like,
    mean_square,
    number,
    towards,
    with_decay,
)
from .optimizer import ParamsT, StateDict

# Kernels work out 1 - beta in float32, which costs a beta near 1 some of its digits.
_MAX_BETA_ERROR = 2e-5


def _moments(parameter: B.Tensor) -> State:
    return {"exp_avg": filled_like(parameter), "exp_avg_sq": filled_like(parameter)}


def _advance(value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> Tuple[Any, Any]:
    """Updates both moments. Gives the parameter and the gradient after weight decay."""
    if not options.decoupled_weight_decay:
        grad = with_decay(grad, value, options)
    elif options.weight_decay:
        value = value * (1 - options.lr * options.weight_decay)
    state["exp_avg"] = towards(state["exp_avg"], grad, 1 - options.betas[0])
    state["exp_avg_sq"] = mean_square(state["exp_avg_sq"], grad, options.betas[1])
    return value, grad


def _corrections(state: State, options: Options) -> Tuple[float, float]:
    return 1 - options.betas[0] ** state["step"], 1 - options.betas[1] ** state["step"]


@kernel
def _fused_adam(
    written: Any, grad: B.Tensor, rate: float, betas: Any, eps: float, shrink: float
) -> bool:
    """Whether a kernel has updated the parameter `p` and the moments `m` and `v`, in place.

    There is no bias correction: `p = p * (1 - shrink) - rate * m / (sqrt(v) + eps)`.
    """
    return False


class Adam(UpdateRule):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1e-3,
        betas: Any = (0.9, 0.999),
        eps: Any = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: Optional[bool] = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: Optional[bool] = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "amsgrad": amsgrad,
                "maximize": maximize,
                "foreach": foreach,
                "capturable": capturable,
                "differentiable": differentiable,
                "fused": fused,
                "decoupled_weight_decay": decoupled_weight_decay,
            },
        )

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        largest = {"max_exp_avg_sq": filled_like(parameter)} if options.amsgrad else {}
        return {**_moments(parameter), **largest}

    def _fused(self, parameter: B.Tensor, grad: B.Tensor, state: State, options: Options) -> bool:
        written = [parameter, state["exp_avg"], state["exp_avg_sq"]]
        betas = np.array(options.betas, np.float32).tolist()
        exact = all(abs(a - b) <= _MAX_BETA_ERROR * (1 - b) for a, b in zip(betas, options.betas))
        if (
            options.amsgrad
            or options.maximize
            or not (exact and options.lr and can_be_fused(written))
        ):
            return False
        first, second = (1 - beta ** number(state["step"]) for beta in betas)
        shrink = options.lr * options.weight_decay if options.decoupled_weight_decay else 0.0
        grad = grad if options.decoupled_weight_decay else with_decay(grad, parameter, options)
        root = math.sqrt(second)
        return _fused_adam(
            written, grad, options.lr * root / first, betas, options.eps * root, shrink
        )

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        value, _ = _advance(value, grad, state, options)
        first, second = _corrections(state, options)
        square = state["exp_avg_sq"]
        if options.amsgrad:
            state["max_exp_avg_sq"] = square = maximum(state["max_exp_avg_sq"], square)
        spread = B.sqrt(square) / math.sqrt(second) + options.eps
        return value - state["exp_avg"] * (options.lr / first) / spread


class AdamW(Adam):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1e-3,
        betas: Any = (0.9, 0.999),
        eps: Any = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: Optional[bool] = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: Optional[bool] = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            foreach=foreach,
            maximize=maximize,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def __setstate__(self, state: StateDict) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True


class Adamax(UpdateRule):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 2e-3,
        betas: Any = (0.9, 0.999),
        eps: Any = 1e-8,
        weight_decay: float = 0,
        foreach: Optional[bool] = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "foreach": foreach,
                "maximize": maximize,
                "differentiable": differentiable,
                "capturable": capturable,
            },
        )

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        return {"exp_avg": filled_like(parameter), "exp_inf": filled_like(parameter)}

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        grad = with_decay(grad, value, options)
        state["exp_avg"] = towards(state["exp_avg"], grad, 1 - options.betas[0])
        state["exp_inf"] = maximum(
            state["exp_inf"] * options.betas[1], B.absolute(grad) + options.eps
        )
        rate = options.lr / _corrections(state, options)[0]
        return value - state["exp_avg"] * rate / state["exp_inf"]


class NAdam(UpdateRule):
    _counters = ("mu_product",)

    def __init__(
        self,
        params: ParamsT,
        lr: Any = 2e-3,
        betas: Any = (0.9, 0.999),
        eps: Any = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: Optional[bool] = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "momentum_decay": momentum_decay,
                "decoupled_weight_decay": decoupled_weight_decay,
                "maximize": maximize,
                "foreach": foreach,
                "capturable": capturable,
                "differentiable": differentiable,
            },
        )

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        return {"mu_product": counter(1), **_moments(parameter)}

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        value, grad = _advance(value, grad, state, options)
        now, following = (
            options.betas[0] * (1 - 0.5 * 0.96 ** (step * options.momentum_decay))
            for step in (state["step"], state["step"] + 1)
        )
        state["mu_product"] = product = number(counter(state["mu_product"]) * now)
        spread = B.sqrt(state["exp_avg_sq"] / _corrections(state, options)[1]) + options.eps
        value = value - grad * (options.lr * (1 - now) / (1 - product)) / spread
        rate = options.lr * following / (1 - product * following)
        return value - state["exp_avg"] * rate / spread


class RAdam(UpdateRule):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1e-3,
        betas: Any = (0.9, 0.999),
        eps: Any = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: Optional[bool] = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "maximize": maximize,
                "foreach": foreach,
                "capturable": capturable,
                "decoupled_weight_decay": decoupled_weight_decay,
                "differentiable": differentiable,
            },
        )

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        return _moments(parameter)

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        value, _ = _advance(value, grad, state, options)
        first, second = _corrections(state, options)
        move = state["exp_avg"] / first * options.lr
        # The length of the simple average that the second moment amounts to, and its limit.
        limit = 2 / (1 - options.betas[1]) - 1
        length = limit - 2 * state["step"] * options.betas[1] ** state["step"] / second
        if length <= 5:
            return value - move
        ratio = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        spread = B.sqrt(state["exp_avg_sq"]) + options.eps
        return value - move * math.sqrt(second * ratio) / spread
