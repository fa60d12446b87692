"""Turns one camera's detections into alarms, by evidence gathered along each track."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from surveillance.evidence import camera_motion, flicker, sparks
from surveillance.evidence.background import Background
from surveillance.evidence.tracks import ScoredBoxes, Track, associate
from surveillance.settings import WatchSettings
from surveillance.zones import Zones
from training.inference.detections import Detections

_FAINTEST = 0.25  # of the least mean score: a lower score starts no track
_MOST_SCORE = 1.5  # thresholds that one frame counts for, so that a few sure frames cannot stand for all
_WEAKEST = 0.6  # of the flicker that is asked for: from here a frame counts for a part of its time
_STRONG, _FLARING = 1.4, 2.0  # the mean score and the ratio of areas of a fire that flares up
_LONGEST_STEP_S = 1.0  # the most that one frame counts for
_LONGEST_GAP_S = 5.0  # after this, earlier frames say nothing of the next
_UNCHANGED = 6  # grey levels, within which a frame repeats the last
_SMOKE_DRIFT = 0.7  # grey levels, for each that is asked of a flame's flicker
_GROWING, _GROWN = 1.3, 3.0  # ratios of area for growing, and for a new event


@dataclass(frozen=True)
class AlarmChange:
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
class _WindowFrame:
    """`pose` maps it to the latest picture, and `step_s` is the time that it stands for."""

    time_s: float
    step_s: float
    pixels: np.ndarray
    pose: np.ndarray


@dataclass(eq=False)
class _Alarm:
    """One fire, which may be seen as several tracks. `reported_area` is its size at its last event.

    `views` are those of the camera in which it has been seen.
    """

    number: int
    track: Track
    since_s: float
    reported_area: float
    views: set[int]
    quiet_s: float = 0.0

    def change(self, event: str, track: Track) -> AlarmChange:
        first, last = track.areas()
        growth = last / (self.reported_area if event == "growing" else first)
        self.reported_area = last
        score = max(max(observation.scores) for observation in track.observations)
        return AlarmChange(event, self.number, track.label, track.latest, score, growth, self.since_s)


class AlarmTracker:
    """A track alarms when the model keeps finding fire there, and it flickers as no lamp does."""

    def __init__(
        self, thresholds: Mapping[str, float], settings: WatchSettings, zones: Zones | None = None
    ) -> None:
        self.thresholds, self.settings, self.zones = thresholds, settings, zones or Zones()
        self._frames: deque[_WindowFrame] = deque()
        self._normalised, self._background = np.empty((0, 0)), Background(np.empty((0, 0, 3)))
        self._detections: list[Detections] = []
        self._tracks: list[Track] = []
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

    def update(
        self,
        time_s: float,
        pixels: np.ndarray,
        detect: Callable[[np.ndarray], Detections],
        may_clear: bool = True,
        view: int = 0,
    ) -> list[AlarmChange]:
        """Judge one RGB frame, in two passes of the model: plain, and with the background dimmed.

        `view` numbers the scene that the camera is aimed at. An alarm clears only in its own.
        """
        self._view = view
        last = self._frames[-1] if self._frames else None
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
            self._detections = [detect(pixels), detect(self._background.dimmed(pixels))]
        self._tracks = [
            track for track in self._tracks if track.observations[-1].time_s >= self._frames[0].time_s
        ]
        for label in self.thresholds:
            # Smoke need not add light, so the dimmed pass says nothing of it.
            passes = self._detections[:1] if label == "smoke" else self._detections
            associate(self._tracks, label, [self._boxes(each, label) for each in passes], time_s)
        changes = [change for track in self._tracks for change in self._judge(track, time_s, step_s)]
        for alarm in list(self._alarms.values()):
            # Only time in which the camera showed something new of its place can clear an alarm.
            if not repeated and view in alarm.views and alarm.track.within(pixels.shape[1], pixels.shape[0]):
                alarm.quiet_s += step_s
            if may_clear and alarm.quiet_s > self.settings.clear_s:
                changes.append(self._alarms.pop(alarm.number).change("clear", alarm.track))
        return changes

    def _remember(self, time_s: float, pixels: np.ndarray) -> float:
        """Add a frame, and move all that is known with the camera. Gives the time that it stands for."""
        normalised, step_s, moved = camera_motion.normalised(pixels), 1 / self.settings.looks_per_s, np.eye(3)
        if self._frames:
            last = self._frames[-1]
            if last.pixels.shape != pixels.shape or time_s - last.time_s > _LONGEST_GAP_S:
                moved = np.diag([*np.divide(pixels.shape[1::-1], last.pixels.shape[1::-1]), 1])
                self._frames.clear()
                self._rescale(moved[0, 0] * moved[1, 1])
            else:
                moved = camera_motion.motion(self._normalised, normalised, pixels.shape[1])
                step_s = min(time_s - last.time_s, _LONGEST_STEP_S)
                self._background.update(pixels, moved, step_s)
        if not self._frames:
            self._background = Background(pixels)
        for frame in self._frames:
            frame.pose = moved @ frame.pose
        for track in {*self._tracks, *(alarm.track for alarm in self._alarms.values())}:
            track.move(moved)
        self._frames.append(_WindowFrame(time_s, step_s, pixels, np.eye(3)))
        self._normalised = normalised
        while (
            len(self._frames) > flicker.FEWEST_FRAMES
            and self._frames[0].time_s < time_s - self.settings.window_s
        ):
            self._frames.popleft()
        return step_s

    def _rescale(self, factor: float) -> None:
        """So that a change of resolution is not growth."""
        for track in self._tracks:
            track.observations = deque(each._replace(area=each.area * factor) for each in track.observations)
        for alarm in self._alarms.values():
            alarm.reported_area *= factor

    def _boxes(self, found: Detections, label: str) -> ScoredBoxes:
        least = _FAINTEST * self.settings.support * self.thresholds[label]
        height, width = self._frames[-1].pixels.shape[:2]
        found = found.where((found.labels == list(self.thresholds).index(label)) & (found.scores >= least))
        pairs = zip(found.boxes.astype(float), found.scores.tolist(), strict=True)
        return [(box, score) for box, score in pairs if not self.zones.hide(box, width, height)]

    def _judge(self, track: Track, time_s: float, step_s: float) -> Iterator[AlarmChange]:
        hold_s = self.settings.smoke_hold_s if track.label == "smoke" else self.settings.hold_s
        alarm, scores = self._alarms.get(track.alarm), self._scores(track)
        mean_scores = self._mean(np.minimum(scores / max(self.thresholds[track.label], 1e-3), _MOST_SCORE))
        if not (hold_share := self._hold_share(track, mean_scores, self._mean(scores)[0])):
            track.held_s = max(0.0, track.held_s - step_s)
            if alarm and mean_scores[0] >= 1:  # a fire that whites out stops flickering
                alarm.quiet_s = 0.0
            return
        track.held_s = min(hold_s, track.held_s + hold_share * step_s)
        if alarm := alarm or self._adjoining(track):
            track.alarm, alarm.quiet_s = alarm.number, 0.0
            if track.observations[-1].time_s == time_s:
                alarm.views.add(self._view)
            if alarm.track not in self._tracks or track.area > alarm.track.area:
                alarm.track = track
            if track.held_s >= hold_s and track.areas()[1] >= _GROWN * alarm.reported_area:
                yield alarm.change("growing", track)
        elif track.held_s >= hold_s - 1e-6 and track.observations[-1].time_s == time_s:
            track.alarm = next(self._numbers)
            alarm = self._alarms[track.alarm] = _Alarm(
                track.alarm, track, track.since_s, track.areas()[1], {self._view}
            )
            yield alarm.change("alarm", track)

    def _adjoining(self, track: Track) -> _Alarm | None:
        """The alarm that a new track is a part of."""
        in_view = (alarm for alarm in self._alarms.values() if self._view in alarm.views)
        return next((alarm for alarm in in_view if alarm.track.adjoins(track)), None)

    def _hold_share(self, track: Track, mean_scores: np.ndarray, score: float) -> float:
        """The share of this frame's time that counts towards the hold.

        `mean_scores` has one for each pass, in thresholds. `score` is the plain pass's, unscaled.
        """
        covered_s, mean_score = sum(frame.step_s for frame in self._frames), mean_scores.mean()
        if len(self._frames) < flicker.FEWEST_FRAMES or covered_s < 0.9 * self.settings.window_s:
            return 0.0
        # Smoke has no flicker to tell it by, so it must reach the model's own threshold.
        if mean_score < max(self.settings.support, float(track.label == "smoke")):
            return 0.0
        frames, asked = [(frame.pixels, frame.pose) for frame in self._frames], self.settings.flicker
        patches = np.array([flicker.patch(pixels, pose, track.box) for pixels, pose in frames])
        if track.label == "smoke":
            return float(flicker.drift(patches) >= _SMOKE_DRIFT * asked)
        first, last = track.areas()
        flaring = mean_scores[0] >= _STRONG and last >= _FLARING * first
        shown = flicker.flicker(patches, last, last / first, mean_scores[0] / mean_score) * mean_score
        share = 1.0 if shown >= asked or (flaring and flicker.whited_out(patches)) else shown / asked
        # Hot work starts many fires, so sparks do not overrule one that flares up, nor a model that is sure.
        sure = score >= (1 + self.thresholds[track.label]) / 2
        if share < _WEAKEST or (not (flaring or sure) and sparks.hot_work(frames, track.box, patches)):
            return 0.0
        return float(share**2)

    def _scores(self, track: Track) -> np.ndarray:
        """(frames, passes). A frame that missed it counts as 0."""
        scores = {observation.time_s: observation.scores for observation in track.observations}
        missed = [0.0] * len(track.observations[-1].scores)
        return np.array([scores.get(frame.time_s, missed) for frame in self._frames])

    def _mean(self, by_frame: np.ndarray) -> np.ndarray:
        return np.average(by_frame, 0, [frame.step_s for frame in self._frames])
