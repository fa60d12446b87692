"""Clips, labelled by a CSV of `file,label,start_s,end_s` or by FURG's XML with boxes for each frame."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from curation.class_names import UNREADABLE, meaning
from curation.formats import markup, table
from curation.formats.labels import Annotation, Labels, RawBox, declared_size, from_corner_and_size, numbers
from curation.frames import Decoder, opened_video
from curation.images import UnreadableImage
from curation.listing import Listing, Name, pair
from curation.settings import SourceSettings


@dataclass(slots=True)
class Clip:
    """`spans` are (start_s, end_s, what they show); `frames` holds boxes by frame number."""

    spans: list[tuple[float, float, frozenset[str]]] = field(default_factory=list)
    frames: dict[int, Annotation] = field(default_factory=dict)

    def at(self, time_s: float) -> frozenset[str]:
        return frozenset().union(*(meant for start, end, meant in self.spans if start <= time_s <= end))


def read(listing: Listing, settings: SourceSettings, labels: Labels) -> dict[Name, Clip]:
    """What is said of each clip. Problems go to `labels`."""
    clips: dict[Name, Clip] = defaultdict(Clip)
    for file in listing.with_suffix(".csv", ".tsv"):
        try:
            rows = list(table.rows(listing.text(file), "file", "label"))
        except (OSError, ValueError) as error:
            labels.lose(file, error)
            continue
        if not rows:
            labels.lose(file, "no rows under a header of file,label,start_s,end_s")
        for line, row in rows:
            if (video := listing.find(row["file"], file)) is None:
                labels.set_aside(
                    file, f"{row['file']}: the clip is missing, or more than one has that name", line
                )
                continue
            try:
                clips[video].spans.append(_span(row, settings))
            except ValueError as error:
                # Any part of the clip may show what this row meant, so none of it may pass for no fire.
                clips[video].spans.append((0, math.inf, frozenset({UNREADABLE})))
                labels.set_aside(file, error, line)
    for file, video in pair(listing.with_suffix(".xml"), listing.videos).items():
        try:
            clips[video].frames = _furg(markup.parse(listing.text(file)), file)
        except (OSError, ValueError) as error:
            labels.set_aside(file, error)
    return clips


def sample(path: Path, settings: SourceSettings) -> Iterator[tuple[int, float, Image.Image]]:
    """(frame number, seconds from the start, upright picture), evenly over the clip."""
    with opened_video(path) as container:
        decoder, due, taken = Decoder(container), 0, 0
        duration_s = (container.duration or 0) / 1e6
        step_s = max(1 / settings.frames_per_second, duration_s / settings.frames_per_clip)
        for frame in decoder:
            if decoder.damaged:  # frames are numbered as they come, so later boxes would be on the wrong ones
                break
            if (step := int(frame.time_s / step_s + 1e-6)) >= due and taken < settings.frames_per_clip:
                due, taken = step + 1, taken + 1
                yield frame.number, frame.time_s, Image.fromarray(frame.rgb())
        if decoder.damaged:
            raise UnreadableImage("not a video, or a damaged one")
        if not taken:
            raise UnreadableImage("no frames in it")


def _span(row: dict[str, str], settings: SourceSettings) -> tuple[float, float, frozenset[str]]:
    if not (meant := meaning(row["label"], settings)):
        raise ValueError(f"unknown label {row['label']!r}: write fire, smoke or no-fire, or use --rename")
    start, end = (row.get(f"{side}s", row.get(side)) for side in ("start", "end"))
    if start is None and any(column.startswith(("start", "end")) for column in row):
        raise ValueError("times must be in columns named start_s and end_s")
    start_s, end_s = _seconds(start) if start else 0.0, _seconds(end) if end else math.inf
    if end_s < start_s:
        raise ValueError(f"ends at {end}, before it starts at {start}")
    return start_s, end_s, meant


def _seconds(text: str) -> float:
    parts = numbers(text.split(":"))
    if not parts or min(parts) < 0:
        raise ValueError(f"{text!r} is not a time: write seconds, or minutes:seconds")
    return sum(part * 60**place for place, part in enumerate(reversed(parts)))


def _furg(root: markup.Element, file: Name) -> dict[int, Annotation]:
    size = declared_size(root.value("framewidth"), root.value("frameheight"))
    frames = {
        int(frame.value("framenumber")): Annotation(
            [
                RawBox("fire", from_corner_and_size(box.text.split()), str(file), box.line)
                for box in frame.all("annotations", "_")
            ],
            size,
        )
        for frame in root.all("frames", "_")
    }
    if not frames:
        raise ValueError("not FURG's XML: it lists no frames")
    return frames
