"""The geometry of a line chart, which the page draws as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 360, 220
LEFT, RIGHT, TOP, BOTTOM = 44, 346, 10, 184
MOST_POINTS = 200

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    """Everything in SVG units. A tick is its position and its text."""

    title: str
    x_label: str
    lines: dict[str, Points]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def line_chart(title: str, x_label: str, series: Mapping[str, Points], percent: str = "") -> Chart | None:
    """Both axes start at 0, and those named in `percent` end at 100. None when there is nothing to draw."""
    finite = {name: [point for point in points if math.isfinite(point[1])] for name, points in series.items()}
    lines = {name: _thinned(points) for name, points in finite.items() if points}
    if not lines:
        return None
    xs, ys = zip(*(point for points in lines.values() for point in points), strict=True)
    x_ticks = _ticks(100 if "x" in percent else max(5, *xs))
    y_ticks = _ticks(100 if "y" in percent else max(ys))

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * x / x_ticks[-1], 1)

    def up(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * y / y_ticks[-1], 1)

    return Chart(
        title,
        x_label,
        {name: [(across(x), up(y)) for x, y in points] for name, points in lines.items()},
        [(across(x), f"{x:,.10g}") for x in x_ticks],
        [(up(y), f"{y:.4g}") for y in y_ticks],
    )


def _ticks(largest: float) -> list[float]:
    """At most five round steps from 0 that reach `largest`."""
    largest = largest if largest > 0 else 1
    unit = 10.0 ** math.floor(math.log10(largest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 5 >= largest)
    return [step * number for number in range(math.ceil(round(largest / step, 9)) + 1)]


def _thinned(points: Points) -> Points:
    """The means of neighbouring points, so that a long run draws as clearly as a short one."""
    stride = math.ceil(len(points) / MOST_POINTS)
    parts = (points[start : start + stride] for start in range(0, len(points), stride))
    return [(sum(x for x, _ in part) / len(part), sum(y for _, y in part) / len(part)) for part in parts]
