"""Turns one camera's detections into alarms, by evidence over time in one place."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from surveillance import flicker, sparks, steadying
from surveillance.backdrop import Backdrop
from surveillance.places import Place, Seen, follow
from surveillance.settings import WatchSettings
from surveillance.zones import Zones
from training.inference.detections import Detections

_FAINTEST = 0.25  # of the support that is asked for: a lower score is not even followed
_MOST_SUPPORT = 1.5  # thresholds that one look counts for, so that a few sure looks cannot stand for all
_WEAKEST = 0.6  # of the flicker that is asked for: from here a look counts for a part of its time
_STRONG, _FLARING = 1.4, 2.0  # the support and the ratio of areas of a fire that flares up
_LONGEST_STEP_S = 1.0  # the most that one look counts for
_LONGEST_GAP_S = 5.0  # after this, earlier looks say nothing of the next
_UNCHANGED = 6  # grey levels, within which a frame repeats the last
_SMOKE_DRIFT = 0.7  # grey levels, for each that is asked of a flame's flicker
_GROWING, _GROWN = 1.3, 3.0  # ratios of area for growing, and for a new event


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


@dataclass
class _Look:
    """`pose` maps it to the latest picture, and `step_s` is the time that it stands for."""

    time_s: float
    step_s: float
    pixels: np.ndarray
    pose: np.ndarray


@dataclass(eq=False)
class _Alarm:
    """One fire, which may be seen as several places. `told_area` is its size at its last event.

    `views` are those of the camera in which it has been seen.
    """

    number: int
    place: Place
    since_s: float
    told_area: float
    views: set[int]
    quiet_s: float = 0.0

    def finding(self, event: str, place: Place) -> Finding:
        first, last = place.areas()
        growth = last / (self.told_area if event == "growing" else first)
        self.told_area = last
        score = max(max(sighting.scores) for sighting in place.sightings)
        return Finding(event, self.number, place.label, place.latest, score, growth, self.since_s)


class Sentry:
    """A place alarms when the model keeps finding fire there, and it flickers as no lamp does."""

    def __init__(
        self, thresholds: Mapping[str, float], settings: WatchSettings, zones: Zones | None = None
    ) -> None:
        self.thresholds, self.settings, self.zones = thresholds, settings, zones or Zones()
        self._looks: deque[_Look] = deque()
        self._outline, self._backdrop = np.empty((0, 0)), Backdrop(np.empty((0, 0, 3)))
        self._views: list[Detections] = []
        self._places: list[Place] = []
        self._alarms: dict[int | None, _Alarm] = {}
        self._numbers, self._view = count(1), 0

    @property
    def standing(self) -> list[int]:
        """The numbers of the alarms that have not cleared."""
        return [alarm.number for alarm in self._alarms.values()]

    def renew_alarms(self) -> None:
        """The camera cannot see, so the wait for each to clear starts again."""
        for alarm in self._alarms.values():
            alarm.quiet_s = 0.0

    def look(
        self,
        time_s: float,
        pixels: np.ndarray,
        detect: Callable[[np.ndarray], Detections],
        may_clear: bool = True,
        view: int = 0,
    ) -> list[Finding]:
        """Judge one RGB frame, which the model sees as it is and then dimmed. Boxes are in its pixels.

        `view` numbers the scene that the camera is aimed at. An alarm clears only in its own.
        """
        self._view = view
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
        if not repeated:
            self._views = [detect(pixels), detect(self._backdrop.dimmed(pixels))]
        self._places = [
            place for place in self._places if place.sightings[-1].time_s >= self._looks[0].time_s
        ]
        for label in self.thresholds:
            views = self._views[:1] if label == "smoke" else self._views  # smoke need not add light
            follow(self._places, label, [self._seen(each, label) for each in views], time_s)
        findings = [finding for place in self._places for finding in self._weigh(place, time_s, step_s)]
        for alarm in list(self._alarms.values()):
            # Only time in which the camera showed something new of that place can clear an alarm.
            if not repeated and view in alarm.views and alarm.place.within(pixels.shape[1], pixels.shape[0]):
                alarm.quiet_s += step_s
            if may_clear and alarm.quiet_s > self.settings.clear_s:
                findings.append(self._alarms.pop(alarm.number).finding("clear", alarm.place))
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
                self._backdrop.update(pixels, moved, step_s)
        if not self._looks:
            self._backdrop = Backdrop(pixels)
        for look in self._looks:
            look.pose = moved @ look.pose
        for place in {*self._places, *(alarm.place for alarm in self._alarms.values())}:
            place.move(moved)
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
        for alarm in self._alarms.values():
            alarm.told_area *= factor

    def _seen(self, found: Detections, label: str) -> Seen:
        least, size = _FAINTEST * self.settings.support * self.thresholds[label], self._looks[-1].pixels.shape
        found = found.where((found.labels == list(self.thresholds).index(label)) & (found.scores >= least))
        pairs = zip(found.boxes.astype(float), found.scores.tolist(), strict=True)
        return [(box, score) for box, score in pairs if not self.zones.hide(box, size[1], size[0])]

    def _weigh(self, place: Place, time_s: float, step_s: float) -> Iterator[Finding]:
        hold_s = self.settings.smoke_hold_s if place.label == "smoke" else self.settings.hold_s
        alarm, scores = self._alarms.get(place.alarm), self._scores(place)
        supports = self._mean(np.minimum(scores / max(self.thresholds[place.label], 1e-3), _MOST_SUPPORT))
        if not (conviction := self._conviction(place, supports, self._mean(scores)[0])):
            place.held_s = max(0.0, place.held_s - step_s)
            if alarm and supports[0] >= 1:  # a fire that whites out stops flickering
                alarm.quiet_s = 0.0
            return
        place.held_s = min(hold_s, place.held_s + conviction * step_s)
        if alarm := alarm or next(
            (
                each
                for each in self._alarms.values()
                if self._view in each.views and each.place.adjoins(place)
            ),
            None,
        ):
            place.alarm, alarm.quiet_s = alarm.number, 0.0
            if place.sightings[-1].time_s == time_s:
                alarm.views.add(self._view)
            if alarm.place not in self._places or place.area > alarm.place.area:
                alarm.place = place
            if place.held_s >= hold_s and place.areas()[1] >= _GROWN * alarm.told_area:
                yield alarm.finding("growing", place)
        elif place.held_s >= hold_s - 1e-6 and place.sightings[-1].time_s == time_s:
            place.alarm = next(self._numbers)
            alarm = self._alarms[place.alarm] = _Alarm(
                place.alarm, place, place.since_s, place.areas()[1], {self._view}
            )
            yield alarm.finding("alarm", place)

    def _conviction(self, place: Place, supports: np.ndarray, score: float) -> float:
        """The share of this look's time that counts towards the hold.

        `supports` are the place's mean scores in each view, in thresholds. `score` is that of the plain view.
        """
        covered_s, support = sum(look.step_s for look in self._looks), supports.mean()
        if len(self._looks) < flicker.FEWEST_LOOKS or covered_s < 0.9 * self.settings.window_s:
            return 0.0
        # Smoke has no flicker to tell it by, so it must reach the model's own threshold.
        if support < max(self.settings.support, float(place.label == "smoke")):
            return 0.0
        looks, asked = [(look.pixels, look.pose) for look in self._looks], self.settings.flicker
        patches = np.array([flicker.patch(pixels, pose, place.box) for pixels, pose in looks])
        if place.label == "smoke":
            return float(flicker.drift(patches) >= _SMOKE_DRIFT * asked)
        first, last = place.areas()
        flaring = supports[0] >= _STRONG and last >= _FLARING * first
        shown = flicker.flicker(patches, last, last / first, supports[0] / support) * support
        share = 1.0 if shown >= asked or (flaring and flicker.whited_out(patches)) else shown / asked
        # Hot work starts many fires, so sparks do not overrule one that flares up, nor a model that is sure.
        sure = score >= (1 + self.thresholds[place.label]) / 2
        if share < _WEAKEST or (not (flaring or sure) and sparks.hot_work(looks, place.box, patches)):
            return 0.0
        return float(share**2)

    def _scores(self, place: Place) -> np.ndarray:
        """(looks, views). A look that missed it counts as 0."""
        scores = {sighting.time_s: sighting.scores for sighting in place.sightings}
        missed = [0.0] * len(place.sightings[-1].scores)
        return np.array([scores.get(look.time_s, missed) for look in self._looks])

    def _mean(self, by_look: np.ndarray) -> np.ndarray:
        return np.average(by_look, 0, [look.step_s for look in self._looks])
