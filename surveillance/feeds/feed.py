"""Reads a file or a camera on a thread of its own, and says when it drops out or freezes."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from curation.media.frames import Decoder, Frame
from curation.media.video import Video
from stokehold_core.errors import UserError
from surveillance.evidence.flicker import FEWEST_FRAMES
from surveillance.feeds import tls
from surveillance.feeds.addresses import Address
from surveillance.health.freezing import FreezeDetector
from surveillance.settings import WatchSettings

_RETRY_S = 1.0
_REFUSED_RETRY_S = 30.0  # many cameras lock an account that tries a wrong password too often
_BEHIND_S, _BEHIND_FOR_S = 0.7, 3.0  # a burst after a hiccup catches up sooner than this
_CLOCK_DRIFT = 0.002  # how much slower than ours a camera's clock may run
_LIVE = {
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "protocol_whitelist": "rtsp,rtsps,rtp,rtmp,rtmps,http,https,tcp,tls,crypto",
}
_BY_SCHEME = {
    "rtsp": {"rtsp_transport": "tcp", "allowed_media_types": "video"},  # UDP's losses smear the picture
    "http": {"use_wallclock_as_timestamps": "1"},  # Motion JPEG has no time stamps
}


@dataclass(frozen=True)
class FeedEvent:
    """Something that happened to the feed itself."""

    event: str
    time_s: float
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class QueuedFrame:
    """A frame to be judged. `due` is when it would have come with no backlog, by `time.monotonic`.

    `live_s` is when the feed last showed that it is not frozen.
    """

    frame: Frame
    due: float
    live_s: float


def describe(error: Exception) -> str:
    """In words that hold no address, which FFmpeg's own text does."""
    if isinstance(error, av.ExitError):
        return "no answer in time"
    if isinstance(error, av.FFmpegError | OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, UserError) else f"unexpected {type(error).__name__}"


class Feed(threading.Thread):
    """Keeps one frame waiting: a file waits for it to be taken, and a camera replaces it by a newer one.

    `changed` is shared by all feeds. Hold it to call `take`.
    """

    def __init__(self, address: Address, settings: WatchSettings, changed: threading.Condition) -> None:
        super().__init__(name=address.name, daemon=True)
        self.address, self.settings, self.changed = address, settings, changed
        self._state: tuple[str, dict[str, Any]] = ("connecting" if address.live else "online", {})
        self._waiting: list[QueuedFrame | FeedEvent] = []
        self._stopping = threading.Event()
        self._freezing, self._next_s = FreezeDetector(settings.frozen_s), 0.0
        self._waiting_since_s: float | None = None
        self._last_wait_s = 0.0
        self._born = time.monotonic()

    @property
    def age_s(self) -> float:
        """A camera's clock: seconds since watching began."""
        return time.monotonic() - self._born

    @property
    def ready(self) -> bool:
        return bool(self._waiting)

    @property
    def wait_s(self) -> float:
        """How long frames have waited to be taken: now, or the last time if that was longer."""
        since_s = self._waiting_since_s
        return max(self._last_wait_s, 0.0 if since_s is None else self.age_s - since_s)

    def take(self) -> list[QueuedFrame | FeedEvent]:
        if self._waiting_since_s is not None:
            self._last_wait_s, self._waiting_since_s = self.age_s - self._waiting_since_s, None
        items, self._waiting = self._waiting, []
        self.changed.notify_all()
        return items

    def stop(self) -> None:
        self._stopping.set()
        with self.changed:
            self.changed.notify_all()

    def run(self) -> None:
        """It outlasts any exception, since a thread that died unheard would read as "no fire"."""
        self._follow() if self.address.live else self._play()

    def _play(self) -> None:
        time_s, count = 0.0, 0
        try:
            for frame in Video(Path(self.address.target)):
                if self._stopping.is_set():
                    return
                if frame.time_s - time_s > self.settings.offline_s:
                    self._become("offline", time_s, reason="the recording has a gap")
                time_s, count = frame.time_s, count + 1
                self._offer(frame, time.monotonic())
        except UserError as error:
            self._put(FeedEvent("error", time_s, {"reason": str(error)}))
        except Exception as error:
            self._put(FeedEvent("error", time_s, {"reason": f"Cannot read {self.name}: {describe(error)}"}))
        else:
            short = time_s < self.settings.window_s + self.settings.hold_s or count < FEWEST_FRAMES
            self._put(FeedEvent("end", time_s, {"warning": "too short for any alarm"} if short else {}))

    def _follow(self) -> None:
        while not self._stopping.is_set():
            pause_s = _RETRY_S
            try:
                with self._connect() as container:
                    reason = self._read(container)
            except Exception as error:
                reason = describe(error)
                if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
                    pause_s = _REFUSED_RETRY_S
            if reason:
                self._become("offline", self.age_s, reason=reason)
                self._stopping.wait(pause_s)

    def _connect(self) -> InputContainer:
        target, wait_s = self.address.target, self.settings.offline_s
        if self.address.kind != "webcam":
            options = _LIVE | _BY_SCHEME.get(self.address.kind.removesuffix("s"), {})
            options |= tls.options(self.address, wait_s)
            return av.open(target, container_options=options, timeout=(2 * wait_s, wait_s))
        if sys.platform == "darwin":
            return av.open(target, format="avfoundation", container_options={"framerate": "30"})
        device = f"/dev/video{target}" if target.isdecimal() else target
        return av.open(device, format="v4l2", timeout=(2 * wait_s, wait_s))

    def _read(self, container: InputContainer) -> str | None:
        """Until the connection should be made anew; the reason, if the camera is to blame."""
        if container.duration and self.address.kind.startswith("http"):
            return "it is a recording, not a camera: download it, and watch the file"
        opened_s = self.age_s
        for frame in self._timed(Decoder(container, patience_s=4 * self.settings.offline_s)):
            self._offer(frame, self._born + frame.time_s)
            stale = self._freezing.frozen and self.age_s - opened_s > self.settings.frozen_s
            if stale or self._stopping.is_set():
                return None
        return "the stream ended"

    def _timed(self, decoder: Decoder) -> Iterator[Frame]:
        """Frames spaced by the camera's stamps, on our clock, so that time runs on over a reconnection."""
        offset_s, in_step_s = math.inf, 0.0
        for frame in decoder:
            now_s, stamp_s = self.age_s, frame.time_s * (1 + _CLOCK_DRIFT)
            # The frame that came soonest after its stamp shows what no backlog looks like.
            offset_s = min(offset_s, now_s - stamp_s)
            due_s = offset_s + stamp_s
            if now_s - due_s < _BEHIND_S:
                in_step_s = now_s
            elif now_s - in_step_s > _BEHIND_FOR_S:
                raise UserError("it fell behind, and the backlog is dropped")
            yield replace(frame, time_s=due_s)

    def _offer(self, frame: Frame, due: float) -> None:
        time_s, freezing = frame.time_s, self._freezing
        freezing.update(frame)
        if freezing.frozen:
            self._become("frozen", time_s, since_s=round(freezing.live_s, 2))
        else:
            self._become("online", time_s)
        period_s = 1 / self.settings.looks_per_s
        if time_s >= self._next_s - period_s / 10:  # stamps are rounded, and cameras jitter
            self._next_s = max(self._next_s + period_s, time_s + period_s / 2)
            self._put(QueuedFrame(frame, due, freezing.live_s))

    def _become(self, state: str, time_s: float, **details: Any) -> None:
        if (state, details) != self._state:
            self._state = state, details
            self._put(FeedEvent(state, time_s, details))

    def _put(self, item: QueuedFrame | FeedEvent) -> None:
        with self.changed:
            if not self.address.live:
                self.changed.wait_for(lambda: not self._waiting or self._stopping.is_set())
            elif isinstance(item, QueuedFrame):
                self._waiting = [each for each in self._waiting if not isinstance(each, QueuedFrame)]
                if self._waiting_since_s is None:
                    self._waiting_since_s = self.age_s
            self._waiting.append(item)
            self.changed.notify_all()
