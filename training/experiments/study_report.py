"""The study's result, as a table and a plot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from training.experiments.runs import Row
from training.experiments.study import ARMS

SCORES = {"ap50": "AP50", "fire_found": "Fire images found"}
# What each arm is held against.
_BASELINES = {"both": "real", "synthetic": "real", "few-synthetic": "few"}


def estimate(rows: Sequence[Row], source: str, arm: str, score: str) -> tuple[float, float] | None:
    """The mean over seeds and the half width of its 95% interval, which is NaN for one seed."""
    values = [row[score] for row in rows if (row["source"], row["arm"]) == (source, arm) and score in row]
    if len(values) < 2:
        return (values[0], np.nan) if values else None
    return float(np.mean(values)), float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def table(rows: Sequence[Row], false_alarm_rate: float) -> str:
    lines = [
        "Means over seeds, in percent, with 95% intervals. Fire images are counted at "
        f"{100 * false_alarm_rate:g}% false alarms. Added is the change from the same real images without "
        "synthetic ones; for synthetic only, from real only."
    ]
    for source in _in_order(rows, "source"):
        lines += [
            "",
            f"## {source}",
            "",
            "| Trained on | AP50 | Added | Fire images found | Added |",
            "|---" * 5 + "|",
        ]
        for arm in _in_order(rows, "arm"):
            cells = [ARMS[arm].title]
            for score in SCORES:
                own, base = (estimate(rows, source, name, score) for name in (arm, _BASELINES.get(arm, "")))
                cells.append(
                    f"{own[0]:.1f}" + ("" if np.isnan(own[1]) else f" ± {own[1]:.1f}") if own else ""
                )
                cells.append(f"{own[0] - base[0]:+.1f}" if own and base else "")
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def plot(rows: Sequence[Row], path: Path) -> None:
    sources, arms = _in_order(rows, "source"), _in_order(rows, "arm")
    figure = Figure((9, len(sources) * (0.9 + 0.32 * len(arms))), layout="constrained")
    for panels, source in zip(
        figure.subplots(len(sources), 2, sharey=True, squeeze=False), sources, strict=True
    ):
        for axes, (score, title) in zip(panels, SCORES.items(), strict=True):
            for position, arm in enumerate(arms):
                if found := estimate(rows, source, arm, score):
                    colour = "#e8710a" if ARMS[arm].backgrounds else "#7d8590"
                    axes.barh(position, found[0], xerr=np.nan_to_num(found[1]), color=colour)
            axes.set(xlim=(0, 100), ylim=(len(arms) - 0.4, -0.6), title=f"{source}: {title}, %")
            axes.set_yticks(range(len(arms)), [ARMS[arm].title for arm in arms])
            axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _in_order(rows: Sequence[Row], column: str) -> list[str]:
    return list(dict.fromkeys(row[column] for row in rows))
