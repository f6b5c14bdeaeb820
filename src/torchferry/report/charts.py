"""The geometry of the small charts that pages draw as inline SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# The plot's corners inside a view box of 900 by 280.
LEFT, RIGHT, TOP, BOTTOM = 70, 885, 10, 250
TICKS = 5
# Error bars span these powers of ten.
SMALLEST, LARGEST = -9, 0


@dataclass(frozen=True)
class LineChart:
    """`paths` holds SVG path data by name. Ticks are (position, label)."""

    paths: dict[str, str]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marker: float | None
    box: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)


def lines(
    series: Mapping[str, Sequence[float | None]], marker: int | None, logarithmic: bool = False
) -> LineChart | None:
    """Values by step, from step 1. What cannot be drawn leaves a gap; None if nothing can."""
    points = {
        name: {
            step: math.log10(value) if logarithmic else value
            for step, value in enumerate(values, 1)
            if value is not None and math.isfinite(value) and (value > 0 or not logarithmic)
        }
        for name, values in series.items()
    }
    heights = [height for line in points.values() for height in line.values()]
    if not heights:
        return None
    last = max(2, *map(len, series.values()))
    stride = _stride(max(heights) - min(heights), whole=logarithmic)
    low = math.floor(min(heights) / stride)
    high = max(math.ceil(max(heights) / stride), low + 1)

    def x(step: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * (step - 1) / (last - 1), 1)

    def y(height: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (height / stride - low) / (high - low), 1)

    def path(line: dict[int, float]) -> str:
        # A segment of no length draws a lone point as a dot.
        return "".join(
            f"L{x(step)} {y(height)}" if step - 1 in line else f"M{x(step)} {y(height)}h0"
            for step, height in line.items()
        )

    every = int(_stride(last, whole=True))
    levels = [tick * stride for tick in range(low, high + 1)]
    return LineChart(
        {name: path(line) for name, line in points.items()},
        [(x(step), str(step)) for step in sorted({1, *range(every, last + 1, every)})],
        [(y(level), f"1e{level:.0f}" if logarithmic else f"{level:.4g}") for level in levels],
        x(min(marker, last)) if marker else None,
    )


def _stride(span: float, whole: bool) -> float:
    """A round distance between ticks."""
    rough = max(span / TICKS, 1.0 if whole else 0.0) or 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)


def bar_length(error: float | None) -> float:
    """In percent, on a logarithmic scale."""
    if not error:
        return 0
    exponent = min(max(math.log10(error), SMALLEST), LARGEST)
    return round(100 * (exponent - SMALLEST) / (LARGEST - SMALLEST), 1)
