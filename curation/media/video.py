"""The frames of a video file. What could not be read is an error, so that it never passes for "no fire"."""

from collections.abc import Iterator
from pathlib import Path

from curation.media.frames import BARE_STREAMS, Decoder, Frame, opened_video
from curation.media.images import UnreadableImage
from stokehold_core.errors import UserError

_SLACK_S = 0.25  # headers round their length, and some leave out the last frame's


class DamagedVideo(UserError):
    """Raised after the last frame that could be read."""


class Video:
    """Iterate over it for its frames. A file that is no video is a `UserError` at once.

    `rate` is the nominal frames a second, and `duration_s` what the header says, or 0.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with opened_video(path) as container:
                decoder = Decoder(container)
                self.rate, self.duration_s = decoder.rate, _declared_s(decoder)
        except UnreadableImage as error:
            raise UserError(f"Cannot read {path}: {error}") from None

    def __iter__(self) -> Iterator[Frame]:
        frame = None
        try:
            with opened_video(self.path) as container:
                decoder = Decoder(container)
                # FFmpeg withholds the duration of a WMV file that is smaller than its header says.
                unfinished = container.format.name == "asf" and not container.duration
                for frame in decoder:
                    yield frame
        except UnreadableImage as error:
            where = f" past {frame.time_s:.1f} s" if frame else ""
            raise DamagedVideo(f"Cannot read {self.path}{where}: {error}") from None
        if frame is None:
            raise DamagedVideo(f"Cannot read {self.path}: none of its frames can be decoded")
        if unfinished or decoder.read_to_s < self.duration_s - _SLACK_S - 1 / self.rate:
            of_duration = f" of {self.duration_s:.1f} s" if self.duration_s else ""
            raise DamagedVideo(f"{self.path} is cut short: it stops at {frame.time_s:.1f} s{of_duration}")
        if decoder.damaged:
            raise DamagedVideo(f"{self.path} is damaged: {decoder.damaged} of its frames cannot be decoded")


def _declared_s(decoder: Decoder) -> float:
    container, stream = decoder.container, decoder.stream
    if container.format.name == "avi" and stream.time_base:  # FFmpeg shortens the duration of a cut AVI
        return float(stream.frames * stream.time_base)
    if container.format.name in BARE_STREAMS:
        return 0.0
    return (container.duration or 0) / 1e6
