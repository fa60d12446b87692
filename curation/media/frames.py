"""Decoding video as it comes, into frames with a time that never runs backwards."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from curation.media.images import MAX_PIXELS, UnreadableImage

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# A playlist under a clip's name would make FFmpeg open other files and addresses.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,asf,flv,dhav,ogg,mxf,ivf,yuv4mpegpipe"
# These have no header, so FFmpeg's duration for them is absent or a guess from the bit rate.
BARE_STREAMS = ("mpegvideo", "h264", "hevc", "m4v", "mjpeg", "mpjpeg", "jpeg_pipe")
_OPTIONS = {"format_whitelist": ",".join((_CONTAINERS, *BARE_STREAMS))}
# The colour matrices that FFmpeg converts, by their numbers in H.273, and those that are near one of them.
_MATRICES = {number: number for number in (0, 1, 2, 4, 5, 6, 7, 9)} | {3: 2, 10: 9, 12: 1, 13: 1}


class Orientation(NamedTuple):
    """How a stored picture becomes upright: its axes are swapped first, and then it is mirrored."""

    swap: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def of(cls, frame: "av.VideoFrame") -> "Orientation":
        """From the display matrix, which takes (x, y) to (ax + cy, bx + dy) (ISO 14496-12, 6.2.2)."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def applied(self, pixels: np.ndarray) -> np.ndarray:
        pixels = pixels.swapaxes(0, 1) if self.swap else pixels
        return np.ascontiguousarray(pixels[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1])

    def corners(self, x1: float, y1: float, x2: float, y2: float) -> tuple[float, float, float, float]:
        """Where a box goes, in fractions of the picture."""
        x1, y1, x2, y2 = (y1, x1, y2, x2) if self.swap else (x1, y1, x2, y2)
        x1, x2 = (1 - x2, 1 - x1) if self.mirror_x else (x1, x2)
        y1, y2 = (1 - y2, 1 - y1) if self.mirror_y else (y1, y2)
        return x1, y1, x2, y2


@dataclass(frozen=True)
class Frame:
    """`time_s` counts from the first frame. Pixels are converted only when they are asked for."""

    number: int
    time_s: float
    decoded: "av.VideoFrame"
    orientation: Orientation = Orientation()  # noqa: RUF009 (it is immutable)

    @property
    def size(self) -> tuple[int, int]:
        """The upright width and height, which may change within a video."""
        width, height = self.decoded.width, self.decoded.height
        return (height, width) if self.orientation.swap else (width, height)

    def rgb(self, longest_px: int | None = None) -> np.ndarray:
        """Upright (height, width, 3) uint8, scaled down if it is larger than `longest_px`."""
        scale = min(1.0, longest_px / max(self.size)) if longest_px else 1.0
        pixels = self.decoded.to_ndarray(
            width=max(1, round(self.decoded.width * scale)),
            height=max(1, round(self.decoded.height * scale)),
            format="rgb24",
            interpolation="AREA",
        )
        return self.orientation.applied(pixels)


@contextmanager
def opened_video(path: Path) -> Iterator["InputContainer"]:
    """A failure to open it, or to read it inside the block, is an `UnreadableImage`."""
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", container_options=_OPTIONS) as container:
            yield container
    except av.FFmpegError as error:
        raise UnreadableImage(f"not a video, or a damaged one ({error.strerror})") from None
    except OSError as error:
        raise UnreadableImage(error.strerror) from None


def timing(path: Path) -> tuple[float, float]:
    """A clip's length and frame period in seconds. With no header, its packets are counted."""
    with opened_video(path) as container:
        decoder = Decoder(container)
        period_s = float(1 / decoder.rate)
        if container.duration and container.format.name not in BARE_STREAMS:
            return container.duration / 1e6, period_s
        return sum(packet.size > 0 for packet in container.demux(decoder.stream)) * period_s, period_s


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
        time_s, orientation = -period_s, None
        for number, frame in enumerate(self._decoded()):
            # Only once: asking for a frame's side data ties it into a cycle that waits for the collector.
            orientation = orientation or Orientation.of(frame)
            if frame.colorspace not in _MATRICES:
                raise UnreadableImage("its colours are coded as YCgCo or the like: record it in BT.709")
            frame.colorspace = _MATRICES[frame.colorspace]
            ticks = frame.dts if by_decoding_time else frame.pts
            if ticks is None or self.stream.time_base is None:
                time_s += period_s
            else:
                stamp_s = float(ticks * self.stream.time_base)
                if offset_s is None or stamp_s + offset_s <= time_s:  # recordings joined end to end
                    offset_s = time_s + period_s - stamp_s
                time_s = stamp_s + offset_s
            yield Frame(number, time_s, frame, orientation)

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
