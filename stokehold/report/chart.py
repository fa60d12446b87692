"""The page's line charts."""

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay distinct with colour blindness.
COLOURS = ("#d55e00", "#2b8fd0", "#009e73", "#cc79a7", "#e69f00", "#8a8a8a")
GREY = "#7a8490"  # legible on the light page and on the dark one
MOST_MARKERS = 20

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    """Both axes start at 0, and those named in `percent` end at 100. The page adds the title and legend."""

    title: str
    x_label: str
    lines: Mapping[str, Points]
    percent: str

    def figure(self, colours: Sequence[int]) -> Figure:
        """`colours` has each line's place among COLOURS."""
        figure = Figure((3.6, 2.2))
        axes = figure.add_axes((0.12, 0.18, 0.83, 0.78), frame_on=False)
        for points, colour in zip(self.lines.values(), colours, strict=True):
            marker = "o" if len(points) <= MOST_MARKERS else ""
            xs, ys = zip(*points, strict=True)
            axes.plot(
                xs, ys, color=COLOURS[colour], linewidth=1.3, marker=marker, markersize=3, clip_on=False
            )
        axes.set_xlim(0, 100 if "x" in self.percent else None)
        axes.set_ylim(0, 100 if "y" in self.percent else None)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        axes.set_xlabel(self.x_label, color=GREY, size=8)
        axes.tick_params(length=0, labelcolor=GREY, labelsize=8)
        axes.grid(axis="y", color=GREY, alpha=0.3, clip_on=False)
        return figure

    def data_url(self, colours: Sequence[int]) -> str:
        svg = BytesIO()
        # Without a fixed salt and date, the same scores would give another page each time.
        with matplotlib.rc_context({"svg.hashsalt": "chart"}):
            self.figure(colours).savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def line_chart(title: str, x_label: str, series: Mapping[str, Points], percent: str = "") -> Chart | None:
    """None when there is nothing to draw."""
    finite = {name: [point for point in points if math.isfinite(point[1])] for name, points in series.items()}
    lines = {name: points for name, points in finite.items() if points}
    return Chart(title, x_label, lines, percent) if lines else None
