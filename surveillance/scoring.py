"""Scores alarms on labelled clips: fires caught, seconds to alarm, and false alarms an hour."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from tqdm import tqdm

from curation.class_names import NO_FIRE, ignored
from curation.settings import SourceSettings
from curation.sources.clips import ClipLabels, timeline
from curation.sources.survey import Survey
from surveillance.camera import DetectorLike, Event, Snapshot
from surveillance.feeds.addresses import Address
from surveillance.settings import WatchSettings
from surveillance.watching import watch

DEADLINES_S = (5, 10)

_AFTERMATH_S = 5.0  # an alarm this soon after a fire ends rests on that fire
_TICK_S = 0.1


@dataclass(frozen=True)
class LabelledClip:
    name: str
    path: Path
    labels: ClipLabels

    def fires(self) -> list[tuple[float, float]]:
        """When each starts and ends. Spans that run together are one fire."""
        merged: list[tuple[float, float]] = []
        for start, end in sorted(span[:2] for span in self.labels.spans if "fire" in span[2]):
            if merged and start <= merged[-1][1] + _AFTERMATH_S:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return merged

    def calm(self, time_s: float) -> bool:
        """Whether it is known that nothing burns or smokes."""
        burning = any(start <= time_s <= end + _AFTERMATH_S for start, end in self.fires())
        return not burning and self.labels.at(time_s) == {NO_FIRE}


def labelled_clips(folder: Path, settings: SourceSettings) -> tuple[list[LabelledClip], list[str]]:
    """The clips that a folder, a CSV or FURG's XML labels, and what is wrong with the others."""
    survey = Survey(folder, settings)
    clips, problems = [], [str(problem) for problem in survey.problems if survey.media.videos]
    for name in survey.media.videos:
        if ignored(name, settings):
            continue
        if spans := timeline(survey, name):
            clips.append(LabelledClip(str(name), folder / name, ClipLabels(spans)))
        else:
            problems.append(f"{name}: it has no label that can be used")
    return clips, problems


def score(
    clips: Sequence[LabelledClip],
    detector: DetectorLike,
    settings: WatchSettings,
    snapshot: Snapshot | None = None,
) -> dict[str, Any]:
    """Watch each clip as `stokehold watch` does. Gives the `scores` of all, and a row for each in `clips`."""
    rows = [
        outcome(clip, watch([Address(clip.name, "file", str(clip.path))], detector, settings, None, snapshot))
        for clip in tqdm(clips, "Watching", unit="clip", delay=2, mininterval=2, leave=False)
    ]
    return {"scores": summary(rows), "clips": rows}


def outcome(clip: LabelledClip, events: Iterable[Event]) -> dict[str, Any]:
    """`delays_s` has an entry for each fire, None if it was missed, as is one that damage hides."""
    *earlier, last = events
    alarms = [event for event in earlier if event["event"] == "alarm"]
    fires = [(start, end) for start, end in clip.fires() if start <= last["time_s"] or "reason" in last]
    delays = [
        next(
            (round(t - start, 2) for each in alarms if start <= (t := each["time_s"]) <= end + _AFTERMATH_S),
            None,
        )
        for start, end in fires
    ]
    ticks = [(tick + 0.5) * _TICK_S for tick in range(round(last["time_s"] / _TICK_S))]
    blind = _blind_spans(earlier)
    watched = [tick for tick in ticks if not any(start <= tick < end for start, end in blind)]
    return {
        "clip": clip.name,
        "seconds": last["time_s"],
        "calm_s": round(_TICK_S * sum(map(clip.calm, watched)), 1),
        "blind_s": round(_TICK_S * (len(ticks) - len(watched)), 1),
        "delays_s": delays,
        "false_alarms_s": [each["time_s"] for each in alarms if clip.calm(each["time_s"])],
        "alarms": alarms,
        "error": last.get("reason"),
    }


def summary(rows: Sequence[dict[str, Any]]) -> dict[str, float]:
    """A score that the clips cannot give, such as a delay without any fire caught, is left out."""
    delays = [delay for row in rows for delay in row["delays_s"]]
    caught = [delay for delay in delays if delay is not None]
    calm_s, false = sum(row["calm_s"] for row in rows), sum(len(row["false_alarms_s"]) for row in rows)
    scores: dict[str, float] = {"clips": len(rows), "fires": len(delays), "caught": len(caught)}
    scores |= {f"caught_in_{limit}_s": sum(delay <= limit for delay in caught) for limit in DEADLINES_S}
    if caught:
        scores |= {"median_s_to_alarm": round(median(caught), 2), "longest_s_to_alarm": max(caught)}
    scores |= {"no_fire_minutes": round(calm_s / 60, 2), "false_alarms": false}
    if calm_s:
        scores["false_alarms_an_hour"] = round(false / calm_s * 3600, 1)
    if blind_s := sum(row["blind_s"] for row in rows):
        scores["blind_minutes"] = round(blind_s / 60, 2)
    return scores


def _blind_spans(events: Iterable[Event]) -> list[tuple[float, float]]:
    """When the camera could not see, from the start of each fault."""
    changes = [event for event in events if event["event"] in ("online", "offline", "frozen", "blind")]
    ends = [*(event["time_s"] for event in changes[1:]), math.inf]
    return [
        (event["since_s" if "since_s" in event else "time_s"], end)
        for event, end in zip(changes, ends, strict=False)
        if event["event"] != "online"
    ]
