"""What a clip shows when, and which of its frames are sampled."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from curation.class_names import NO_FIRE, meaning
from curation.media.frames import Decoder, Frame, opened_video
from curation.media.images import UnreadableImage
from curation.media.listing import Name
from curation.settings import SourceSettings
from curation.sources.survey import Statement, Survey

# A start and an end in seconds, and the `meaning` of that time's label.
Span = tuple[float, float, frozenset[str]]

# However short a labelled span is beside its clip, it gets this many frames if the settings allow.
_FRAMES_PER_SPAN = 10
_EPSILON_S = 1e-6


@dataclass(slots=True)
class ClipLabels:
    """`spans` come from a CSV or the folder. `frames` has boxes by frame number, and `boxed` their runs."""

    spans: list[Span] = field(default_factory=list)
    frames: dict[int, list[Statement]] = field(default_factory=dict)
    boxed: list[Span] = field(default_factory=list)

    def at(self, time_s: float) -> frozenset[str]:
        return frozenset().union(*(meant for start, end, meant in self.spans if start <= time_s <= end))


def labels_of(survey: Survey, name: Name) -> ClipLabels:
    clip = ClipLabels(frames=defaultdict(list))
    for statement in survey.statements.get(name, ()):
        if (annotation := statement.annotation).frame is not None:
            clip.frames[annotation.frame].append(statement)
        elif annotation.span_s:
            clip.spans.append((*annotation.span_s, meaning(annotation.tags[0], survey.settings)))
    # A label that was set aside may have said when the fire of a clip in fire/ begins.
    if not clip.spans and name not in survey.doubted and (said := survey.folders[name.parent].classes):
        clip.spans.append((0.0, math.inf, said))
    for burning, run in groupby(
        sorted(clip.frames), lambda n: any(x.annotation.boxes for x in clip.frames[n])
    ):
        numbers, period_s = list(run), survey.timing(name)[1]
        meant = frozenset({"fire" if burning else NO_FIRE})
        clip.boxed.append((numbers[0] * period_s, (numbers[-1] + 1) * period_s, meant))
    return clip


def timeline(survey: Survey, name: Name) -> list[Span]:
    """All that is known of a clip, by time alone. Nothing is, if one of its labels was set aside."""
    clip = labels_of(survey, name)
    rest = [(0.0, math.inf, frozenset({NO_FIRE}))] if survey.takes_no_fire(name) else []
    return [] if name in survey.doubted else (clip.boxed or clip.spans) + rest


def due_times(clip: ClipLabels, length_s: float, settings: SourceSettings) -> list[float]:
    """Even steps over the clip, some of which give way to frames of labelled spans that they step over."""
    most = settings.frames_per_clip
    step_s = max(1 / settings.frames_per_second, length_s / most if length_s < math.inf else 0)
    even = [number * step_s for number in range(most) if number * step_s <= length_s]
    # Fire first, should there be more spans than frames.
    spans = sorted(clip.spans + clip.boxed, key=lambda span: "fire" not in span[2])[:most]
    share = min(_FRAMES_PER_SPAN, most // (2 * len(spans) or 1))
    added: list[float] = []
    for start, end, _ in spans:
        end = min(end, length_s)
        wanted = max(1, int(min(share, (end - start) * settings.frames_per_second)))
        inside = even[bisect_left(even, start) : bisect_right(even, end)]
        if len(inside) < wanted:
            added += np.linspace(start, end, wanted, endpoint=False).tolist()
        elif len(inside) <= 2 * wanted:
            added += inside[:: len(inside) // wanted][:wanted]
    rest = sorted(set(even).difference(added))
    kept = np.linspace(0, len(rest) - 1, max(0, min(len(rest), most - len(set(added))))).round().astype(int)
    return sorted({*added, *(rest[index] for index in kept)})


def sample(path: Path, due_s: Sequence[float]) -> Iterator[Frame]:
    """The first frame from each of these times on."""
    with opened_video(path) as container:
        decoder, passed = Decoder(container), 0
        for frame in decoder:
            if decoder.damaged:  # frames are numbered as they come, so later boxes would be on the wrong ones
                break
            if (reached := bisect_right(due_s, frame.time_s + _EPSILON_S)) > passed:
                passed = reached
                yield frame
        if decoder.damaged:
            raise UnreadableImage("not a video, or a damaged one")
        if not passed:
            raise UnreadableImage("no frames in it")
