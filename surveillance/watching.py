"""One detector on several feeds, as a stream of events."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

import numpy as np

from curation.frames import Frame
from surveillance.addresses import Address
from surveillance.alarms import Sentry
from surveillance.feeds import Feed, Look, Notice
from surveillance.settings import WatchSettings
from surveillance.zones import Zones
from training.detections import Detections

Event = dict[str, Any]
Snapshot = Callable[[Frame, Event], str | None]  # saves a picture, and gives its path

_LOOK_PX = 800  # larger frames are scaled down to this before anything else is done with them


class Detects(Protocol):
    thresholds: dict[str, float]

    def __call__(self, image: np.ndarray) -> Detections: ...


@dataclass
class _Camera:
    """`looks` and `worst_lag_s` count from the last status."""

    feed: Feed
    sentry: Sentry
    looks: int = 0
    worst_lag_s: float = 0.0
    reported: float = field(default_factory=time.monotonic)

    def event(self, kind: str, time_s: float, **details: Any) -> Event:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        named = {"event": kind, "camera": self.feed.address.name}
        return {**named, "time_s": round(time_s, 2), "time": now, **details}


def watch(
    addresses: Sequence[Address],
    detector: Detects,
    settings: WatchSettings,
    zones: Mapping[str, Zones] | None = None,
    snapshot: Snapshot | None = None,
) -> Generator[Event, None, None]:
    """Until every file has ended; with a camera, until the caller stops."""
    changed = threading.Condition()
    cameras = deque(
        _Camera(
            Feed(each, settings, changed), Sentry(detector.thresholds, settings, (zones or {}).get(each.name))
        )
        for each in addresses
    )
    feeds = [camera.feed for camera in cameras]
    try:
        for feed in feeds:
            feed.start()
        while cameras:
            with changed:
                changed.wait_for(lambda: any(camera.feed.ready for camera in cameras), timeout=0.25)
                camera = next((camera for camera in cameras if camera.feed.ready), None)
                item = camera.feed.take() if camera else None
            if camera:  # to the back of the line, so that a busy machine slows every camera alike
                cameras.remove(camera)
                if not (isinstance(item, Notice) and item.event in ("end", "error")):
                    cameras.append(camera)
                if isinstance(item, Look):
                    yield from _judge(camera, item, detector, snapshot)
                elif item:
                    yield camera.event(item.event, item.time_s, **item.details)
            yield from _statuses(cameras, settings.status_s)
    finally:
        for feed in feeds:
            feed.stop()
        deadline = time.monotonic() + 2
        for feed in filter(Feed.is_alive, feeds):
            feed.join(max(0, deadline - time.monotonic()))


def _judge(camera: _Camera, look: Look, detector: Detects, snapshot: Snapshot | None) -> Iterator[Event]:
    pixels = look.frame.rgb(_LOOK_PX)
    findings = camera.sentry.look(look.frame.time_s, pixels, detector)
    camera.looks += 1
    camera.worst_lag_s = max(camera.worst_lag_s, time.monotonic() - look.due)
    for finding in findings:
        box = (finding.box * np.tile(np.divide(look.frame.size, pixels.shape[1::-1]), 2)).round(1).tolist()
        details = {
            "id": finding.number,
            "label": finding.label,
            "box": box,
            "score": round(finding.score, 3),
            "growing": finding.growing,
            "growth": round(finding.growth, 2),
            "since_s": round(finding.since_s, 2),
        }
        event = camera.event(finding.event, look.frame.time_s, **details)
        if finding.event != "clear":
            event["snapshot"] = snapshot(look.frame, event) if snapshot else None
        yield event


def _statuses(cameras: Sequence[_Camera], every_s: float) -> Iterator[Event]:
    """A heartbeat for each camera, by whose absence a receiver knows that watching itself has stopped."""
    for camera in cameras:
        if camera.feed.address.live and (past_s := time.monotonic() - camera.reported) >= every_s:
            # A driver that blocks gives its feed no chance to say so.
            silent = (
                camera.feed.state == "online" and not camera.looks and past_s > camera.feed.settings.offline_s
            )
            yield camera.event(
                "status",
                camera.feed.age_s,
                state="offline" if silent else camera.feed.state,
                alarms=camera.sentry.alarms,
                looks_per_s=round(camera.looks / past_s, 1),
                lag_s=round(camera.worst_lag_s, 3) if camera.looks else None,
            )
            camera.looks, camera.worst_lag_s, camera.reported = 0, 0.0, time.monotonic()
