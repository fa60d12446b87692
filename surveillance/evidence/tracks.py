"""Links the detections of successive frames into tracks, by the overlap of their boxes."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_LEAST_OVERLAP, _SAME_SIZE = 0.4, 6.0  # overlap as a share of the smaller box, and the ratio of their areas
_MOST_BOXES = 12  # tracked in one frame, of each class
_GROWTH_S = 10.0  # how long a track's size is remembered

ScoredBoxes = Sequence[tuple[np.ndarray, float]]


class Observation(NamedTuple):
    """`scores` has the best score there in each pass of the model, the plain one first."""

    time_s: float
    scores: tuple[float, ...]
    area: float


@dataclass(eq=False)
class Track:
    """`box` follows the detections slowly, and `latest` is the last of them."""

    label: str
    box: np.ndarray
    latest: np.ndarray
    since_s: float
    observations: deque[Observation] = field(default_factory=deque)
    held_s: float = 0.0
    alarm: int | None = None  # its number

    @property
    def area(self) -> float:
        return _area(self.box)

    def areas(self) -> tuple[float, float]:
        """Typical areas in its first and its last third. Medians, since a flame pulses."""
        areas = [observation.area for observation in self.observations]
        third = max(1, len(areas) // 3)
        return float(np.median(areas[:third])), float(np.median(areas[-third:]))

    def adjoins(self, other: "Track") -> bool:
        """Whether both are of one class, and within half of their size of each other."""
        boxes = self.box, other.box
        grown = [box + np.tile(box[2:] - box[:2], 2) * (-0.5, -0.5, 0.5, 0.5) for box in boxes]
        return self.label == other.label and _shared(*grown) > 0

    def within(self, width: int, height: int) -> bool:
        """Whether at least half of it is in the picture."""
        return _shared(self.box, np.array((0, 0, width, height))) >= self.area / 2

    def move(self, moved: np.ndarray) -> None:
        """With the camera. `moved` (3, 3) maps the last picture to this one."""
        self.box, self.latest = _moved(self.box, moved), _moved(self.latest, moved)


def associate(tracks: list[Track], label: str, passes: Sequence[ScoredBoxes], time_s: float) -> None:
    """Each track takes the best box of any pass that is about where it is; the others start new tracks."""
    seen = sorted((pair for each in passes for pair in each if _area(pair[0]) > 0), key=lambda pair: -pair[1])
    for box, score in seen[:_MOST_BOXES]:
        # Oldest first: of two tracks that have come together, the younger starves.
        track = next((each for each in tracks if each.label == label and _same(each.box, box)), None)
        if track is None:
            tracks.append(track := Track(label, box, box, time_s))
        elif track.observations[-1].time_s < time_s:
            share = score / (score + 2 * max(track.observations[-1].scores))
            track.box, track.latest = track.box + share * (box - track.box), box
        else:
            continue
        scores = (max((s for each, s in found if _same(track.box, each)), default=0.0) for found in passes)
        track.observations.append(Observation(time_s, tuple(scores), _area(box)))
        while track.observations[0].time_s < time_s - _GROWTH_S:
            track.observations.popleft()


def _area(box: np.ndarray) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def _shared(one: np.ndarray, other: np.ndarray) -> float:
    across, down = (min(one[n + 2], other[n + 2]) - max(one[n], other[n]) for n in (0, 1))
    return max(0.0, across) * max(0.0, down)


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    smaller, larger = sorted((_area(one), _area(other)))
    return larger <= _SAME_SIZE * smaller and _shared(one, other) >= _LEAST_OVERLAP * smaller


def _moved(box: np.ndarray, moved: np.ndarray) -> np.ndarray:
    centre, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2 * np.linalg.norm(moved[:2, :2], axis=1)
    centre = moved[:2] @ (*centre, 1)
    return np.concatenate([centre - half, centre + half])
