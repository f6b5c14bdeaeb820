"""Limited-memory BFGS."""

from typing import Any, Callable, List, Optional, Tuple

from .. import _backend as B
from .._core import views
from .._core.arguments import count_of
from .._core.grad_mode import enable_grad, no_grad
from .._ops.joining import cat
from ._line_search import Point, WolfeSearch
from ._rule import State, filled_like, number, require, working_form
from .optimizer import Optimizer, ParamsT


def _dot(a: B.Tensor, b: B.Tensor) -> B.Tensor:
    return B.reduce_sum(a * b, [0], False)


def _largest(x: B.Tensor) -> float:
    return number(B.reduce_max(B.absolute(x), [0], False))


def _remember(state: State, change: B.Tensor, size: int) -> None:
    """Adds the last move, and the change of gradient that it made, if they show curvature."""
    move = state["d"] * state["t"]
    curvature = _dot(change, move)
    if number(curvature) > 1e-10:
        for name, value in (("old_dirs", change), ("old_stps", move), ("ro", 1.0 / curvature)):
            state[name] = [*state[name], value][-size:]
        state["H_diag"] = curvature / _dot(change, change)


def _direction(state: State, grad: B.Tensor) -> B.Tensor:
    """The two-loop recursion."""
    history = list(zip(state["old_dirs"], state["old_stps"], state["ro"]))
    direction = -grad
    weights: List[B.Tensor] = []
    for change, move, scale in reversed(history):
        weights.insert(0, _dot(move, direction) * scale)
        direction = direction - change * weights[0]
    direction = direction * state["H_diag"]
    for (change, move, scale), weight in zip(history, weights):
        direction = direction + move * (weight - _dot(change, direction) * scale)
    return direction


class LBFGS(Optimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: Any = 1,
        max_iter: int = 20,
        max_eval: Optional[int] = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: Optional[str] = None,
    ) -> None:
        require(number(lr) >= 0, "lr", lr)
        super().__init__(
            params,
            {
                "lr": lr,
                "max_iter": max_iter,
                "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
                "tolerance_grad": tolerance_grad,
                "tolerance_change": tolerance_change,
                "history_size": history_size,
                "line_search_fn": line_search_fn,
            },
        )
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS doesn't support per-parameter options (parameter groups)")

    def _evaluate(self, closure: Callable[[], Any]) -> Tuple[Any, B.Tensor]:
        """The closure's result, and all gradients as one vector."""
        with enable_grad():
            loss = closure()
        parts = []
        for parameter in self._parameters_of_groups():
            grad = B.get_grad(parameter)
            real = working_form(B.dtype(parameter))[0](
                filled_like(parameter) if grad is None else grad
            )
            parts.append(B.reshape(real, (count_of(real),)))
        return loss, cat(parts)

    def _values(self) -> List[B.Tensor]:
        return [B.clone(B.detach(parameter)) for parameter in self._parameters_of_groups()]

    def _move(self, origins: List[B.Tensor], move: B.Tensor) -> None:
        start = 0
        for parameter, origin in zip(self._parameters_of_groups(), origins):
            enter, leave = working_form(B.dtype(parameter))
            value = enter(origin)
            part = B.take_range(move, 0, start, start + count_of(value))
            views.write(parameter, leave(value + B.reshape(part, B.shape(value))), True)
            start += count_of(value)

    def _search(self, closure: Any, state: State, start: Point, limit: int) -> Tuple[Point, int]:
        origins, direction = self._values(), state["d"]

        def evaluate(step: float) -> Point:
            self._move(origins, direction * step)
            loss, grad = self._evaluate(closure)
            return Point(step, float(number(loss)), number(_dot(grad, direction)), grad)

        search = WolfeSearch(evaluate, start, _largest(direction), limit)
        found = search.run(state["t"])
        self._move(origins, direction * found.step)
        return found, search.evaluations

    def _choose_step(self, state: State, loss: float, grad: B.Tensor) -> None:
        group = self.param_groups[0]
        state["n_iter"] += 1
        if state["n_iter"] == 1:
            length = number(B.reduce_sum(B.absolute(grad), [0], False))
            step = min(1.0, 1.0 / length) * number(group["lr"])
            state.update(d=-grad, t=step, old_dirs=[], old_stps=[], ro=[], H_diag=1)
        else:
            _remember(state, grad - state["prev_flat_grad"], group["history_size"])
            state.update(d=_direction(state, grad), t=number(group["lr"]))
        state.update(prev_flat_grad=grad, prev_loss=loss)

    @no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:
        group = self.param_groups[0]
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError("only 'strong_wolfe' is supported")
        state = self.state[group["params"][0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        first, grad = self._evaluate(closure)
        loss, evaluations, tolerance = float(number(first)), 1, group["tolerance_change"]
        for iteration in range(1, group["max_iter"] + 1):
            if _largest(grad) <= group["tolerance_grad"]:
                break
            self._choose_step(state, loss, grad)
            slope = number(_dot(grad, state["d"]))
            if slope > -tolerance:
                break
            if group["line_search_fn"]:
                limit = group["max_eval"] - evaluations
                found, count = self._search(closure, state, Point(0, loss, slope, grad), limit)
                state["t"], loss, grad = found.step, found.loss, found.grad
                evaluations += count
            else:
                self._move(self._values(), state["d"] * state["t"])
                if iteration < group["max_iter"]:
                    result, grad = self._evaluate(closure)
                    loss, evaluations = float(number(result)), evaluations + 1
            stuck = _largest(state["d"] * state["t"]) <= tolerance
            if (
                stuck
                or evaluations >= group["max_eval"]
                or abs(loss - state["prev_loss"]) < tolerance
            ):
                break
        state["func_evals"] += evaluations
        return first
