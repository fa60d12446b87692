"""Turns one camera's detections into alarms, by evidence over time in one place."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from surveillance import flicker, sparks, steadying
from surveillance.settings import WatchSettings
from surveillance.zones import Zones
from training.detections import Detections

_FAINTEST = 0.25  # of the support that is asked for: a lower score is not even followed
_MOST_SUPPORT = 1.5  # thresholds that one look counts for, so that a few sure looks cannot stand for all
_STRONG, _FLARING = 1.4, 2.0  # the support and the ratio of areas of a fire that flares up
_MOST_PLACES = 12  # new ones in one look, of each class
_SAME_PLACE, _SAME_SIZE = 0.4, 6.0  # overlap as a share of the smaller box, and the ratio of their areas
_LONGEST_STEP_S = 1.0  # the most that one look counts for
_LONGEST_GAP_S = 5.0  # after this, earlier looks say nothing of the next
_UNCHANGED = 6  # grey levels, within which a frame repeats the last
_SMOKE_DRIFT = 2.5  # grey levels
_GROWTH_S, _GROWING, _GROWN = 10.0, 1.3, 3.0  # over how long; ratios of area for growing, and for a new event


@dataclass(frozen=True)
class Finding:
    """An "alarm", or later its "growing" or "clear". `growth` is a ratio of areas."""

    event: str
    number: int
    label: str
    box: np.ndarray
    score: float
    growth: float
    since_s: float

    @property
    def growing(self) -> bool:
        return self.growth >= _GROWING


class _Sighting(NamedTuple):
    time_s: float
    score: float
    area: float


@dataclass
class _Look:
    """`pose` maps it to the latest picture, and `step_s` is the time that it stands for."""

    time_s: float
    step_s: float
    pixels: np.ndarray
    pose: np.ndarray


@dataclass(eq=False)
class _Place:
    """`box` follows the detections slowly, and `latest` is the last of them."""

    label: str
    box: np.ndarray
    latest: np.ndarray
    sightings: deque[_Sighting] = field(default_factory=deque)
    held_s: float = 0.0
    since_s: float = 0.0
    alarm: "_Alarm | None" = None

    def areas(self) -> tuple[float, float]:
        """Typical areas in the first and the last third of the sightings. Medians, since a flame pulses."""
        areas = [sighting.area for sighting in self.sightings]
        third = max(1, len(areas) // 3)
        return float(np.median(areas[:third])), float(np.median(areas[-third:]))


@dataclass(eq=False)
class _Alarm:
    """One fire, which may be seen as several places. `told_area` is its size at its last event."""

    number: int
    place: _Place
    since_s: float
    told_area: float
    quiet_s: float = 0.0

    def finding(self, event: str, place: _Place) -> Finding:
        first, last = place.areas()
        growth = last / (self.told_area if event == "growing" else first)
        self.told_area = last
        score = max(sighting.score for sighting in place.sightings)
        return Finding(event, self.number, place.label, place.latest, score, growth, self.since_s)


class Sentry:
    """A place alarms when the model keeps finding fire there, and it flickers as no lamp does."""

    def __init__(
        self, thresholds: Mapping[str, float], settings: WatchSettings, zones: Zones | None = None
    ) -> None:
        self.thresholds, self.settings, self.zones = thresholds, settings, zones or Zones()
        self._looks: deque[_Look] = deque()
        self._outline, self._found = np.empty((0, 0)), Detections(np.empty((0, 4)), np.empty(0), np.empty(0))
        self._places: list[_Place] = []
        self._alarms: list[_Alarm] = []
        self._numbers = count(1)

    @property
    def alarms(self) -> int:
        """How many have not cleared."""
        return len(self._alarms)

    def look(
        self, time_s: float, pixels: np.ndarray, detect: Callable[[np.ndarray], Detections]
    ) -> list[Finding]:
        """Judge one RGB frame. Boxes are in its pixels."""
        last = self._looks[-1] if self._looks else None
        repeated = (
            last is not None
            and last.pixels.shape == pixels.shape
            and cv2.norm(last.pixels, pixels, cv2.NORM_INF) <= _UNCHANGED
        )
        # A recorder that pads a slow camera with copies would make a flame seem to repeat.
        if last and repeated and time_s - last.time_s < _LONGEST_STEP_S:
            return []
        step_s = self._remember(time_s, pixels)
        self._found = self._found if repeated else detect(pixels)
        self._follow(time_s, self._found, *pixels.shape[1::-1])
        findings = [finding for place in self._places for finding in self._weigh(place, time_s, step_s)]
        for alarm in list(self._alarms):
            # Only time in which the camera showed something new can clear an alarm.
            alarm.quiet_s += 0 if repeated else step_s
            if alarm.quiet_s > self.settings.clear_s:
                self._alarms.remove(alarm)
                findings.append(alarm.finding("clear", alarm.place))
        return findings

    def _remember(self, time_s: float, pixels: np.ndarray) -> float:
        """Add a look, and move all that is known with the camera. Gives the time that it stands for."""
        outline, step_s, moved = steadying.outline(pixels), 1 / self.settings.looks_per_s, np.eye(3)
        if self._looks:
            last = self._looks[-1]
            if last.pixels.shape != pixels.shape or time_s - last.time_s > _LONGEST_GAP_S:
                moved = np.diag([*np.divide(pixels.shape[1::-1], last.pixels.shape[1::-1]), 1])
                self._looks.clear()
                self._rescale(moved[0, 0] * moved[1, 1])
            else:
                moved = steadying.motion(self._outline, outline, pixels.shape[1])
                step_s = min(time_s - last.time_s, _LONGEST_STEP_S)
        for look in self._looks:
            look.pose = moved @ look.pose
        for place in {*self._places, *(alarm.place for alarm in self._alarms)}:
            place.box, place.latest = _move(place.box, moved), _move(place.latest, moved)
        self._looks.append(_Look(time_s, step_s, pixels, np.eye(3)))
        self._outline = outline
        while (
            len(self._looks) > flicker.FEWEST_LOOKS
            and self._looks[0].time_s < time_s - self.settings.window_s
        ):
            self._looks.popleft()
        return step_s

    def _rescale(self, factor: float) -> None:
        """So that a change of resolution is not growth."""
        for place in self._places:
            place.sightings = deque(each._replace(area=each.area * factor) for each in place.sightings)
        for alarm in self._alarms:
            alarm.told_area *= factor

    def _follow(self, time_s: float, found: Detections, width: int, height: int) -> None:
        """Each place takes the best detection that is about where it is; the others start new places."""
        oldest_s = self._looks[0].time_s
        self._places = [place for place in self._places if place.sightings[-1].time_s >= oldest_s]
        for number, (label, threshold) in enumerate(self.thresholds.items()):
            kept = (found.labels == number) & (found.scores >= _FAINTEST * self.settings.support * threshold)
            seen = [
                (box, float(score))
                for box, score in zip(found.boxes[kept].astype(float), found.scores[kept], strict=True)
                if _area(box) > 0 and not self.zones.hide(box, width, height)
            ]
            for box, score in seen[:_MOST_PLACES]:
                near = [place for place in self._places if place.label == label and _same(place.box, box)]
                if not near:
                    near = [_Place(label, box, box, since_s=time_s)]
                    self._places += near
                # Oldest first: of two places that have come together, the younger starves.
                place = near[0]
                if not place.sightings or place.sightings[-1].time_s < time_s:
                    share = score / (score + 2 * (place.sightings[-1].score if place.sightings else 0))
                    place.box, place.latest = place.box + share * (box - place.box), box
                    place.sightings.append(_Sighting(time_s, score, _area(box)))
                while place.sightings[0].time_s < min(oldest_s, time_s - _GROWTH_S):
                    place.sightings.popleft()

    def _weigh(self, place: _Place, time_s: float, step_s: float) -> Iterator[Finding]:
        smoke = place.label == "smoke"
        hold_s = self.settings.smoke_hold_s if smoke else self.settings.hold_s
        if not self._convincing(place, smoke):
            place.held_s = max(0.0, place.held_s - step_s)
            if place.alarm and self._support(place) >= 1:  # a fire that whites out stops flickering
                place.alarm.quiet_s = 0.0
            return
        place.held_s = min(hold_s, place.held_s + step_s)
        if place.alarm not in self._alarms:
            place.alarm = next(
                (
                    alarm
                    for alarm in self._alarms
                    if alarm.place.label == place.label and _adjoin(alarm.place.box, place.box)
                ),
                None,
            )
        if alarm := place.alarm:
            alarm.quiet_s = 0.0
            if alarm.place not in self._places or _area(place.box) > _area(alarm.place.box):
                alarm.place = place
            if place.held_s >= hold_s and place.areas()[1] >= _GROWN * alarm.told_area:
                yield alarm.finding("growing", place)
        elif place.held_s >= hold_s - 1e-6 and place.sightings[-1].time_s == time_s:
            place.alarm = _Alarm(next(self._numbers), place, place.since_s, place.areas()[1])
            self._alarms.append(place.alarm)
            yield place.alarm.finding("alarm", place)

    def _convincing(self, place: _Place, smoke: bool) -> bool:
        covered_s = sum(look.step_s for look in self._looks)
        if len(self._looks) < flicker.FEWEST_LOOKS or covered_s < 0.9 * self.settings.window_s:
            return False
        support = self._support(place)
        # Smoke has no flicker to tell it by, so it must reach the model's own threshold.
        if support < (max(1.0, self.settings.support) if smoke else self.settings.support):
            return False
        patches = self._patches(place)
        if smoke:
            return flicker.drift(patches) >= min(_SMOKE_DRIFT, self.settings.flicker)
        first, last = place.areas()
        flaring = support >= _STRONG and last >= _FLARING * first
        flickering = flicker.flicker(patches) * support**0.5 >= self.settings.flicker
        if not (flickering or (flaring and flicker.whited_out(patches))):
            return False
        # Hot work starts many fires, so sparks do not overrule one that flares up, nor a model that is sure.
        recent = [each.score for each in place.sightings if each.time_s >= self._looks[0].time_s]
        sure = sum(recent) / len(self._looks) >= (1 + self.thresholds[place.label]) / 2
        looks = [(look.pixels, look.pose) for look in self._looks]
        return flaring or sure or sparks.falling(looks, place.box) < sparks.SHOWER

    def _support(self, place: _Place) -> float:
        """Its mean score over the window, in thresholds. A look that missed it counts as 0."""
        threshold = max(self.thresholds[place.label], 1e-3)
        scores = {each.time_s: min(_MOST_SUPPORT, each.score / threshold) for each in place.sightings}
        shares = [scores.get(look.time_s, 0) for look in self._looks]
        return float(np.average(shares, weights=[look.step_s for look in self._looks]))

    def _patches(self, place: _Place) -> np.ndarray:
        return np.array([flicker.patch(look.pixels, look.pose, place.box) for look in self._looks])


def _area(box: np.ndarray) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def _shared(one: np.ndarray, other: np.ndarray) -> float:
    return _area(np.concatenate([np.maximum(one, other)[:2], np.minimum(one, other)[2:]]))


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    smaller, larger = sorted((_area(one), _area(other)))
    return larger <= _SAME_SIZE * smaller and _shared(one, other) >= _SAME_PLACE * smaller


def _adjoin(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two boxes are within half of their size of each other."""
    grown = [box + np.tile(box[2:] - box[:2], 2) * (-0.5, -0.5, 0.5, 0.5) for box in (one, other)]
    return _shared(*grown) > 0


def _move(box: np.ndarray, moved: np.ndarray) -> np.ndarray:
    centre, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2 * np.linalg.norm(moved[:2, :2], axis=1)
    centre = moved[:2] @ (*centre, 1)
    return np.concatenate([centre - half, centre + half])
