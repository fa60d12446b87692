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
from curation.images import MAX_PIXELS, UnreadableImage
from curation.listing import Listing, Name, pair
from curation.settings import SourceSettings

# A playlist under a clip's name would make FFmpeg open other files and addresses.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf,flv"}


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
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", container_options=_CONTAINERS) as container:
            if not container.streams.video:
                raise UnreadableImage("no video in it")
            stream = container.streams.video[0]
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            duration_s = (container.duration or 0) / av.time_base
            step_s = max(1 / settings.frames_per_second, duration_s / settings.frames_per_clip)
            # AVI keeps no presentation times, and those that FFmpeg guesses for it come out of order.
            counted = container.format.name == "avi"
            rate, start_s, due, taken = float(stream.guessed_rate or 25), None, 0, 0
            for number, frame in enumerate(container.decode(stream)):
                time_s = number / rate if counted or frame.time is None else frame.time
                start_s = time_s if start_s is None else start_s
                if (
                    step := int((time_s - start_s) / step_s + 1e-6)
                ) >= due and taken < settings.frames_per_clip:
                    due, taken = step + 1, taken + 1
                    yield number, time_s - start_s, frame.to_image().rotate(frame.rotation, expand=True)
            if not taken:
                raise UnreadableImage("no frames in it")
    except (av.FFmpegError, OSError) as error:
        raise UnreadableImage(f"not a video, or a damaged one ({error.strerror})") from None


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
