"""Four RTSP cameras for ten minutes, with the server killed and started again half way."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from curation.media.video import Video
from stokehold import watching
from stokehold.benchmarks.rtsp_server import Cameras
from surveillance import zones
from surveillance.feeds import addresses
from surveillance.settings import WatchSettings
from surveillance.watching import watch
from training.inference.detections import Detections

_STREAMS, _FPS, _LOOP_S, _KEY_FRAME_S = 4, 25, 20, 2
_BITS = 9  # enough to number the frames of one loop
_SETTLING_S = 20  # in which the model is compiled and buffers fill


class _Stopwatch:
    """The ready model, noting for each frame how long after its sending the verdict came."""

    def __init__(self) -> None:
        self.detector, self.epoch = watching.detector(None), 0.0
        self.thresholds = self.detector.thresholds
        self.number: int | None = None
        self.lags: list[tuple[float, float]] = []

    def __call__(self, image: np.ndarray) -> Detections:
        found = self.detector(image)
        if self.number is None:
            cell = image.shape[1] / 64
            bits = image[int(cell / 2), ((np.arange(_BITS) + 0.5) * cell).astype(int), 1] > 127
            self.number = bits @ 2 ** np.arange(_BITS)
        else:  # the same frame, dimmed
            now_s = time.monotonic() - self.epoch
            self.lags.append((now_s, (now_s - self.number / _FPS) % _LOOP_S))
            self.number = None
        return found


def run(data: Path | None, small: bool) -> dict[str, float | str]:
    seconds, down_s, size = (50, 3, (320, 180)) if small else (600, 15, (1280, 720))
    stopwatch, process, events, samples = _Stopwatch(), psutil.Process(), [], []
    with tempfile.TemporaryDirectory() as temporary:
        burning, calm = _encode(Path(temporary), size)
        clips = {f"camera{number}": calm if number % 2 else burning for number in range(_STREAMS)}
        with Cameras(Path(temporary), clips) as cameras:
            stopwatch.epoch, killed_s, spent_s = cameras.epoch, seconds / 2, time.process_time()
            timers = [
                threading.Timer(killed_s, cameras.kill),
                threading.Timer(killed_s + down_s, cameras.start),
            ]
            inputs = addresses.parse([f"{name}={cameras.url(name)}" for name in clips])
            masks = zones.parse(["0,0,0.2,0.08"], list(clips))  # the frames' numbers
            try:
                for timer in timers:
                    timer.start()
                with closing(watch(inputs, stopwatch, WatchSettings(status_s=2), masks)) as watched:
                    for event in watched:
                        now_s = time.monotonic() - cameras.epoch
                        events.append((now_s, event))
                        samples.append((now_s, process.memory_info().rss / 1e6, os.getloadavg()[0]))
                        if now_s > seconds:
                            break
            finally:
                for timer in timers:
                    timer.cancel()
            spent_s = time.process_time() - spent_s

    def each_camera_s(kind: str, after_s: float) -> float | str:
        """Until the last camera had its first such event."""
        firsts = {e["camera"]: at_s for at_s, e in reversed(events) if e["event"] == kind and at_s > after_s}
        return max(firsts.values()) - after_s if len(firsts) == _STREAMS else "not every camera did"

    lags = np.array([lag_s for at_s, lag_s in stopwatch.lags if at_s > _SETTLING_S])
    settled = np.array([sample for sample in samples if sample[0] > _SETTLING_S])
    fifths = [float(np.median(part)) for part in np.array_split(settled[:, 1], 5)]
    return {
        "streams": f"{_STREAMS} of H.264, {size[0]}x{size[1]} at {_FPS} frames/s, for {seconds} s",
        "engine": stopwatch.detector.engine.name,
        "looks_per_s_each": len(lags) / _STREAMS / (seconds - _SETTLING_S - down_s),
        "median_lag_s": float(np.median(lags)),
        "99th_percentile_lag_s": float(np.percentile(lags, 99)),
        "worst_lag_s": float(lags.max()),
        "worst_lag_while_starting_s": max(
            (lag for at, lag in stopwatch.lags if at <= _SETTLING_S), default=0
        ),
        "memory_mb_by_fifth": " ".join(f"{megabytes:.0f}" for megabytes in fifths),
        "offline_s_after_kill": each_camera_s("offline", killed_s),
        "online_s_after_restart": each_camera_s("online", killed_s + down_s),
        "other_drop_outs": sum(
            e["event"] in ("offline", "frozen", "blind", "overloaded")
            and at_s > _SETTLING_S
            and not 0 < at_s - killed_s < down_s
            for at_s, e in events
        ),
        "cameras_that_alarmed": " ".join(sorted({e["camera"] for _, e in events if e["event"] == "alarm"})),
        "cameras_with_fire": " ".join(name for name, clip in clips.items() if clip == burning),
        "cores_used": spent_s / seconds,
        "load_average": float(settled[:, 2].mean()),
    }


def _encode(folder: Path, size: tuple[int, int]) -> list[Path]:
    """A synthetic clip with a fire and one without, as a camera encodes them, with each frame numbered."""
    options = (
        f"--count 2 --seconds {_LOOP_S} --fps {_FPS} --size {min(416, size[0] // 2)} --hand-held-share 0"
    )
    subprocess.run([sys.executable, "-m", "stokehold", "clips", folder / "set", *options.split()], check=True)
    paths, cell = [], size[0] // 64
    for source in sorted(folder.glob("set/clips/*.mp4")):
        paths.append(folder / source.name)
        with av.open(str(paths[-1]), "w") as video:
            encoding = {"preset": "veryfast", "tune": "zerolatency", "g": str(_KEY_FRAME_S * _FPS)}
            track = video.add_stream("libx264", _FPS, options=encoding, width=size[0], height=size[1])
            for frame in Video(source):
                pixels = cv2.resize(frame.rgb(), size).astype(np.uint8)
                for bit in range(_BITS):
                    pixels[:cell, bit * cell : (bit + 1) * cell] = 255 * (frame.number >> bit & 1)
                video.mux(track.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            video.mux(track.encode())
    return paths
