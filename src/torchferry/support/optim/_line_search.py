"""A step that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6).

The constants and safeguards are those that PyTorch's L-BFGS uses, so that both try the same steps.
"""

import math
from typing import Any, Callable, NamedTuple, Optional, Tuple

_DECREASE, _CURVATURE, _SMALLEST_MOVE = 1e-4, 0.9, 1e-9


class Point(NamedTuple):
    step: float
    loss: float
    slope: float
    grad: Any


def _cubic_minimum(a: Point, b: Point, bounds: Optional[Tuple[float, float]] = None) -> float:
    low, high = bounds or sorted((a.step, b.step))
    if a.step > b.step:
        a, b = b, a
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
    square = bend * bend - a.slope * b.slope
    span = b.slope - a.slope + 2 * math.sqrt(square) if square >= 0 else 0
    if not span:
        return (low + high) / 2
    best = b.step - (b.step - a.step) * (b.slope + math.sqrt(square) - bend) / span
    return min(max(best, low), high)


class WolfeSearch:
    """`reach` is the largest element of the direction, and `limit` the number of retries."""

    def __init__(
        self, evaluate: Callable[[float], Point], start: Point, reach: float, limit: int
    ) -> None:
        self._evaluate, self._start, self._reach, self._limit = evaluate, start, reach, limit
        self.evaluations = 0

    def _try(self, step: float) -> Point:
        self.evaluations += 1
        return self._evaluate(step)

    def _too_high(self, point: Point) -> bool:
        return point.loss > self._start.loss + _DECREASE * point.step * self._start.slope

    def _is_flat(self, point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * self._start.slope

    def run(self, step: float) -> Point:
        previous, point = self._start, self._try(step)
        while self.evaluations <= self._limit:
            if self._too_high(point) or (self.evaluations > 2 and point.loss >= previous.loss):
                return self._zoom(previous, point)
            if self._is_flat(point):
                return point
            if point.slope >= 0:
                return self._zoom(previous, point)
            bounds = point.step + 0.01 * (point.step - previous.step), point.step * 10
            previous, point = point, self._try(_cubic_minimum(previous, point, bounds))
        return self._start if self._start.loss <= point.loss else point

    def _zoom(self, first: Point, second: Point) -> Point:
        best, other = (first, second) if first.loss <= second.loss else (second, first)
        stalled = False
        while self.evaluations <= self._limit:
            low, high = sorted((best.step, other.step))
            if (high - low) * self._reach < _SMALLEST_MOVE:
                break
            step, margin = _cubic_minimum(best, other), 0.1 * (high - low)
            # A step close to an end is tried once; the next such is pushed inwards.
            near_end = min(high - step, step - low) < margin
            if near_end and (stalled or not low < step < high):
                step = high - margin if high - step < step - low else low + margin
                near_end = False
            stalled, point = near_end, self._try(step)
            if self._too_high(point) or point.loss >= best.loss:
                best, other = (best, point) if best.loss <= point.loss else (point, best)
            elif self._is_flat(point):
                return point
            else:
                best, other = point, best if point.slope * (other.step - best.step) >= 0 else other
        return best
