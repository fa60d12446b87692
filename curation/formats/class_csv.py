"""A CSV of `file,label`, which for clips may go on with `start_s,end_s`."""

import math
import re

from curation.formats.annotations import Annotation, Document, Span, numbers
from curation.formats.parsing.label_file import LabelFile
from curation.media.images import IMAGE_SUFFIXES
from curation.media.listing import Name

# The columns for each time, in letters only.
_TIMES = {
    side: [word + unit for word in words for unit in ("s", "", "sec", "seconds", "time", "times")]
    for side, words in {
        "start": ("start", "from", "begin"),
        "end": ("end", "to", "stop", "until"),
        "duration": ("duration", "length"),
    }.items()
}
_ANOTHER_TIME = re.compile(r"^(start|begin|end|stop|onset)|(start|end)s?$")
# Shorter than any frame. A spreadsheet that saves times as fractions of a day gives such numbers.
_INSTANT_S = 0.01


def read(file: LabelFile) -> Document | None:
    rows = file.rows("file", "label")
    return Document([_annotation(line, row) for line, row in rows]) if rows else None


def _annotation(line: int, row: dict[str, str]) -> Annotation:
    annotation = Annotation(row["file"], boxed=False, tags=[row["label"]], line=line)
    try:
        annotation.span_s = None if Name(row["file"]).suffix.lower() in IMAGE_SUFFIXES else _span(row)
    except ValueError as error:
        annotation.fault = str(error)
    return annotation


def _span(row: dict[str, str]) -> Span:
    """An empty time is the clip's start or end, unless it may stand in a column that we do not know."""
    columns = {side: next((name for name in names if name in row), "") for side, names in _TIMES.items()}
    complete = columns["start"] and (columns["end"] or columns["duration"])
    for name in sorted(row.keys() - {"", "file", "label", *columns.values()}):
        if any(map(str.isdigit, row[name])) and (not complete or _ANOTHER_TIME.search(name)):
            raise ValueError(f"the column {name!r} is unknown: times must be under start_s and end_s")
    start, end, duration = (row[name] if name else "" for name in columns.values())
    if end and duration and not start:
        raise ValueError("has an end and a duration, but no start")
    start_s = _seconds(start) if start else 0.0
    end_s = _seconds(end) if end else start_s + _seconds(duration) if duration else math.inf
    if 0 < end_s < _INSTANT_S:
        raise ValueError(f"ends at {end_s:g} s, within the first frame: write seconds, or minutes:seconds")
    if end_s < start_s:
        raise ValueError(f"ends at {end}, before it starts at {start}")
    return start_s, end_s


def _seconds(text: str) -> float:
    parts = numbers(text.split(":"))
    if not parts or min(parts) < 0:
        raise ValueError(f"{text!r} is not a time: write seconds, or minutes:seconds")
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))
