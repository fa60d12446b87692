"""Decoding video as it comes, into frames with a time that never runs backwards."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from curation.images import MAX_PIXELS, UnreadableImage

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# A playlist under a clip's name would make FFmpeg open other files and addresses.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf,flv,h264,hevc,dhav"}


@dataclass(frozen=True)
class Frame:
    """`time_s` counts from the first frame. Pixels are converted only when they are asked for."""

    number: int
    time_s: float
    decoded: "av.VideoFrame"

    @property
    def size(self) -> tuple[int, int]:
        """The upright width and height, which may change within a video."""
        width, height = self.decoded.width, self.decoded.height
        return (height, width) if self._turns % 2 else (width, height)

    def rgb(self, longest_px: int | None = None) -> np.ndarray:
        """Upright (height, width, 3) uint8, scaled down if it is larger than `longest_px`."""
        scale = min(1.0, longest_px / max(self.size)) if longest_px else 1.0
        pixels = self.decoded.to_ndarray(
            width=max(1, round(self.decoded.width * scale)),
            height=max(1, round(self.decoded.height * scale)),
            format="rgb24",
            interpolation="AREA",
        )
        return np.ascontiguousarray(np.rot90(pixels, self._turns))

    @property
    def _turns(self) -> int:
        return round(self.decoded.rotation / 90)


@contextmanager
def opened_video(path: Path) -> Iterator["InputContainer"]:
    """A failure to open it, or to read it inside the block, is an `UnreadableImage`."""
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", container_options=_CONTAINERS) as container:
            yield container
    except av.FFmpegError as error:
        raise UnreadableImage(f"not a video, or a damaged one ({error.strerror})") from None
    except OSError as error:
        raise UnreadableImage(error.strerror) from None


class Decoder:
    """The frames of a file or a live stream. It reads on past damage, and keeps count of it.

    It gives up when packets have come for `patience_s` without making a frame.
    """

    def __init__(self, container: "InputContainer", patience_s: float = math.inf) -> None:
        if not container.streams.video:
            raise UnreadableImage("no video in it")
        self.container, self.stream = container, container.streams.video[0]
        if self.stream.codec_context is None:
            raise UnreadableImage("its video is in an unknown encoding")
        self.stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self.patience_s = patience_s
        rate = self.stream.guessed_rate or 25
        self.rate = Fraction(rate.numerator, rate.denominator)
        self.damaged = 0  # packets that did not decode
        self.read_to_s = 0.0  # the end of the latest packet of any track, on the container's clock

    def __iter__(self) -> Iterator[Frame]:
        # AVI keeps no presentation times, and those that FFmpeg guesses for it come out of order.
        by_decoding_time = self.container.format.name == "avi"
        period_s, offset_s = float(1 / self.rate), None
        time_s = -period_s
        for number, frame in enumerate(self._decoded()):
            ticks = frame.dts if by_decoding_time else frame.pts
            if ticks is None or self.stream.time_base is None:
                time_s += period_s
            else:
                stamp_s = float(ticks * self.stream.time_base)
                if offset_s is None or stamp_s + offset_s <= time_s:  # recordings joined end to end
                    offset_s = time_s + period_s - stamp_s
                time_s = stamp_s + offset_s
            yield Frame(number, time_s, frame)

    def _decoded(self) -> Iterator["av.VideoFrame"]:
        import av

        deadline = time.monotonic() + self.patience_s
        for packet in self.container.demux():
            if time.monotonic() > deadline:
                raise UnreadableImage("none of its frames can be decoded")
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                end_s = float((ticks + (packet.duration or 0)) * packet.time_base)
                self.read_to_s = max(self.read_to_s, end_s)
            if packet.stream is not self.stream:
                continue
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                self.damaged += 1
                continue
            for frame in frames:
                yield frame
                deadline = time.monotonic() + self.patience_s
