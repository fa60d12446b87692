"""Tells a frozen camera from a quiet room."""

import zlib

import numpy as np

from curation.frames import Frame

_STRIDE = 3
_MOVED = 32  # grey levels: more than an encoder's error
_MOST_REMEMBERED = 2000
_RECENT_FRAMES, _LIVELY = 50, 0.6  # over about how many frames, and what share of them must be new


class Pulse:
    """A live sensor's noise makes every key frame new, however still the room.

    A frozen picture that is encoded again and again is not constant, but it comes round to the same frames.
    """

    def __init__(self) -> None:
        self._anchor = np.empty((0, 0), np.int16)
        self._seen: set[int] = set()
        self._new_share = 0.0

    def beats(self, frame: Frame, frozen: bool) -> bool:
        """Whether this frame shows anything new. For a `frozen` camera, an encoder's few are not enough."""
        plane = frame.decoded.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        picture = rows.reshape(plane.height, -1)[::_STRIDE, : plane.width : _STRIDE].astype(np.int16)
        moved = picture.shape != self._anchor.shape or np.abs(picture - self._anchor).max() > _MOVED
        if moved or len(self._seen) > _MOST_REMEMBERED:
            self._anchor, self._seen = picture, set()
        digest = zlib.crc32(picture.tobytes())
        new = digest not in self._seen
        self._seen.add(digest)
        self._new_share += (new - self._new_share) / _RECENT_FRAMES
        return bool(moved) or (new and (not frozen or self._new_share > _LIVELY))
