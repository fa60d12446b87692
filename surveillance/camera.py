"""Turns what one feed gives into that camera's events."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, Protocol

import numpy as np

from curation.media.frames import Frame
from surveillance.alarms import AlarmChange, AlarmTracker
from surveillance.feeds.feed import Feed, FeedEvent, QueuedFrame, describe
from surveillance.health.monitor import Health
from surveillance.zones import Zones
from training.inference.detections import Detections

Event = dict[str, Any]
Snapshot = Callable[[Frame, Event], str | None]  # saves a picture, and gives its path

_JUDGED_PX = 800  # larger frames are scaled down to this before anything else is done with them


class DetectorLike(Protocol):
    thresholds: dict[str, float]

    def __call__(self, image: np.ndarray) -> Detections: ...


class WatchedCamera:
    """Whatever goes wrong with it becomes an event that names it. A file is `ended` after its last one."""

    def __init__(
        self, feed: Feed, detector: DetectorLike, zones: Zones | None, snapshot: Snapshot | None
    ) -> None:
        self.feed, self.ended = feed, False
        self._detector, self._snapshot = detector, snapshot
        self._tracker = AlarmTracker(detector.thresholds, feed.settings, zones)
        self._state = "connecting" if feed.address.live else "online"
        self._health = Health(feed.settings, self._state)
        self._judged, self._worst_lag_s, self._status_s = 0, 0.0, 0.0  # since the last status
        self._frame_s = 0.0

    def handle(self, item: QueuedFrame | FeedEvent) -> Iterator[Event]:
        if isinstance(item, QueuedFrame):
            yield from self._judge(item)
        elif item.event in ("end", "error"):
            yield self._end(item)
        else:
            self._frame_s = item.time_s
            self._health.note_feed(item.event, item.details)
            yield from self._change(item.time_s)

    def check(self) -> Iterator[Event]:
        """What a live camera must say even when its turn does not come.

        By the absence of its status, a receiver knows that watching itself has stopped.
        """
        if not self.feed.address.live:
            return
        now_s, settings = self.feed.age_s, self.feed.settings
        self._health.note_wait(now_s, self.feed.wait_s)
        yield from self._change(now_s)
        if (past_s := now_s - self._status_s) >= settings.status_s:
            state, details = self._health.state()
            # A driver that blocks gives its feed no chance to say so.
            if state != "connecting" and not self.feed.ready and now_s - self._frame_s > settings.offline_s:
                state = "offline" if state == "online" else state
            yield self._event(
                "status",
                now_s,
                state=state,
                **details,
                **self._standing(),
                looks_per_s=round(self._judged / past_s, 1),
                lag_s=round(self._worst_lag_s, 3) if self._judged else None,
            )
            self._judged, self._worst_lag_s, self._status_s = 0, 0.0, now_s

    def _judge(self, queued: QueuedFrame) -> Iterator[Event]:
        time_s, health = queued.frame.time_s, self._health
        self._frame_s = time_s
        try:
            pixels = queued.frame.rgb(_JUDGED_PX)
            health.note_frame(time_s, pixels, queued.live_s, bool(self._tracker.standing))
            if health.state()[0] != "online":
                self._tracker.renew_alarms()
            changes = self._tracker.update(time_s, pixels, self._detector, health.sees, health.view.number)
            events = [self._alarm_event(change, queued.frame, pixels) for change in changes]
        except Exception as error:  # the other cameras must go on
            reason, events = f"{self.feed.address.name} cannot be judged: {describe(error)}", []
            if not self.feed.address.live:
                yield self._end(FeedEvent("error", time_s, {"reason": reason}))
                return
            health.note_failure(time_s, reason)
        else:
            self._judged += 1
            self._worst_lag_s = max(self._worst_lag_s, time.monotonic() - queued.due)
        yield from events
        yield from self._change(time_s)

    def _alarm_event(self, change: AlarmChange, frame: Frame, pixels: np.ndarray) -> Event:
        event = self._event(
            change.event,
            frame.time_s,
            id=change.number,
            label=change.label,
            box=(change.box * np.tile(np.divide(frame.size, pixels.shape[1::-1]), 2)).round(1).tolist(),
            score=round(change.score, 3),
            growing=change.growing,
            growth=round(change.growth, 2),
            since_s=round(change.since_s, 2),
        )
        if change.event != "clear":
            event["snapshot"] = self._snapshot(frame, event) if self._snapshot else None
        return event

    def _change(self, time_s: float) -> Iterator[Event]:
        state, details = self._health.state()
        if state != self._state:
            self._state = state
            self._tracker.renew_alarms()
            yield self._event(state, time_s, **details, **self._standing())

    def _end(self, notice: FeedEvent) -> Event:
        self.ended, details = True, notice.details
        self.feed.stop()
        if notice.event == "end":
            details = {"state": self._state, **details}
            if self._state != "online":
                details["warning"] = f"it ends {self._state}, so a fire could have gone unseen"
        return self._event(notice.event, notice.time_s, **details, **self._standing())

    def _standing(self) -> dict[str, Any]:
        return {"alarms": len(self._tracker.standing), "alarm_ids": self._tracker.standing}

    def _event(self, kind: str, time_s: float, **details: Any) -> Event:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        named = {"event": kind, "camera": self.feed.address.name}
        return {**named, "time_s": round(time_s, 2), "time": now, **details}
