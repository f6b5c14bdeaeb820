"""Optimizers that divide the gradient by a running measure of its size."""

from typing import Any, Optional

from .. import _backend as B
from .._core import dtypes
from ._rule import (
    Options,
    State,
    UpdateRule,
    filled_like,
    mean_square,
    require,
    towards,
    with_decay,
)
from .optimizer import ParamsT


class RMSprop(UpdateRule):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1e-2,
        alpha: float = 0.99,
        eps: Any = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: Optional[bool] = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "momentum": momentum,
                "alpha": alpha,
                "eps": eps,
                "centered": centered,
                "weight_decay": weight_decay,
                "capturable": capturable,
                "foreach": foreach,
                "maximize": maximize,
                "differentiable": differentiable,
            },
        )

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        wanted = {
            "square_avg": True,
            "momentum_buffer": options.momentum > 0,
            "grad_avg": options.centered,
        }
        return {name: filled_like(parameter) for name, kept in wanted.items() if kept}

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        grad = with_decay(grad, value, options)
        state["square_avg"] = square = mean_square(state["square_avg"], grad, options.alpha)
        if options.centered:
            state["grad_avg"] = mean = towards(state["grad_avg"], grad, 1 - options.alpha)
            square = square - mean * mean
        move = grad / (B.sqrt(square) + options.eps)
        if options.momentum > 0:
            state["momentum_buffer"] = move = state["momentum_buffer"] * options.momentum + move
        return value - move * options.lr


class Adagrad(UpdateRule):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: Any = 1e-10,
        foreach: Optional[bool] = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: Optional[bool] = None,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "lr_decay": lr_decay,
                "eps": eps,
                "weight_decay": weight_decay,
                "initial_accumulator_value": initial_accumulator_value,
                "foreach": foreach,
                "maximize": maximize,
                "differentiable": differentiable,
                "fused": fused,
            },
        )
        # The only optimizer whose state exists before its first step.
        for parameter in self._parameters_of_groups():
            self._state_of(parameter, Options())

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        start = self.defaults["initial_accumulator_value"]
        start = complex(start, start) if dtypes.kind_of(parameter) == dtypes.COMPLEX else start
        return {"sum": filled_like(parameter, start)}

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        grad = with_decay(grad, value, options)
        state["sum"] = state["sum"] + grad * grad
        rate = options.lr / (1 + (state["step"] - 1) * options.lr_decay)
        return value - grad * rate / (B.sqrt(state["sum"]) + options.eps)


class Adadelta(UpdateRule):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1.0,
        rho: float = 0.9,
        eps: Any = 1e-6,
        weight_decay: float = 0,
        foreach: Optional[bool] = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        require(rho <= 1, "rho", rho)
        super().__init__(
            params,
            {
                "lr": lr,
                "rho": rho,
                "eps": eps,
                "weight_decay": weight_decay,
                "maximize": maximize,
                "capturable": capturable,
                "foreach": foreach,
                "differentiable": differentiable,
            },
        )

    def _start(self, parameter: B.Tensor, options: Options) -> State:
        return {"square_avg": filled_like(parameter), "acc_delta": filled_like(parameter)}

    def _updated(self, value: B.Tensor, grad: B.Tensor, state: State, options: Options) -> B.Tensor:
        grad = with_decay(grad, value, options)
        state["square_avg"] = mean_square(state["square_avg"], grad, options.rho)
        spread = B.sqrt(state["square_avg"] + options.eps)
        move = B.sqrt(state["acc_delta"] + options.eps) / spread * grad
        state["acc_delta"] = mean_square(state["acc_delta"], move, options.rho)
        return value - move * options.lr
