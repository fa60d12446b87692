"""One camera's state, from all that is known of its connection, its picture and its share of the machine."""

from typing import Any

import numpy as np

from surveillance.health.edge_map import EdgeMap
from surveillance.health.view import ViewTracker
from surveillance.settings import WatchSettings

_LONGEST_STEP_S = 1.0  # the most that one frame counts for
_FRESH_S = 1.0  # a still room may prove that it is live only at its key frames
_LONGEST_WAIT_S = 2.0  # for the model. An alarm takes eight frames, and so over 16 s
_OVERLOADED_S = 5.0


class _Debounce:
    """Turns on once a condition has held for `delay_s` more than it has not, and off the same way."""

    def __init__(self, delay_s: float) -> None:
        self.on, self.since_s = False, 0.0
        self._delay_s, self._held_s = delay_s, 0.0

    def update(self, holds: bool, time_s: float, step_s: float) -> None:
        if holds and not self._held_s:
            self.since_s = time_s
        self._held_s = min(self._delay_s, max(0.0, self._held_s + (step_s if holds else -step_s)))
        self.on = self._held_s > 1e-6 if self.on else self._held_s >= self._delay_s - 1e-6


class Health:
    """`sees` says whether the latest frame is live and shows the camera's view. `state` lags behind it."""

    def __init__(self, settings: WatchSettings, feed_state: str) -> None:
        self.view, self.sees = ViewTracker(settings.turned_s), False
        self._feed: tuple[str, dict[str, Any]] = (feed_state, {})
        self._blind, self._overloaded = _Debounce(settings.blind_s), _Debounce(_OVERLOADED_S)
        self._failure, self._failed_s, self._retry_s = "", 0.0, settings.offline_s
        self._reason = ""
        self._frame_s, self._load_s = 0.0, 0.0

    def state(self) -> tuple[str, dict[str, Any]]:
        """The worst that is true, and what its event says."""
        if self._feed[0] in ("connecting", "offline"):
            return self._feed
        if self._failure:
            return "offline", {"reason": self._failure}
        if self._blind.on:
            return "blind", {"reason": self._reason, "since_s": round(self._blind.since_s, 2)}
        if self._feed[0] == "online" and self._overloaded.on:
            return "overloaded", {"since_s": round(self._overloaded.since_s, 2)}
        return self._feed

    def note_feed(self, state: str, details: dict[str, Any]) -> None:
        self._feed = state, details

    def note_frame(self, time_s: float, pixels: np.ndarray, live_s: float, alarmed: bool) -> None:
        """`live_s` is when the feed last showed that it is not frozen."""
        fault = self.view.fault(time_s, EdgeMap(pixels), alarmed)
        self._blind.update(bool(fault), time_s, min(time_s - self._frame_s, _LONGEST_STEP_S))
        self.sees = not fault and time_s - live_s <= _FRESH_S
        self._frame_s, self._reason = time_s, fault or self._reason
        if time_s - self._failed_s > self._retry_s:
            self._failure = ""

    def note_failure(self, time_s: float, reason: str) -> None:
        """A frame could not be judged."""
        self._failure, self._failed_s = reason, time_s

    def note_wait(self, time_s: float, wait_s: float) -> None:
        """How long a live camera's frames now wait to be judged."""
        self._overloaded.update(wait_s > _LONGEST_WAIT_S, self._load_s, time_s - self._load_s)
        self._load_s = time_s
