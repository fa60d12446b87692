"""Tells a frozen camera from a quiet room, under a running clock and through an encoder."""

import math
import zlib
from collections import deque

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from curation.media.frames import Frame

_ROWS, _COLUMNS, _TILE_HEIGHT, _TILE_WIDTH = 24, 16, 8, 16
_MIDDLE = slice(5, 19)  # the rows of tiles that cameras keep clear of text
_TEXT_ROWS = 4  # the most that a line of text touches
_SAMPLE_S = 0.15
_MOVED = 32  # grey levels: more than an encoder's error
_TICK_S = 0.4  # a clock changes less often than this, even with a blinking colon
_NOISE_WINDOW_S = 4.0
_LEAST_SWING, _RETURNED = 0.3, 0.8  # a tile's mean square change, and the share of it that it falls back to
_NOISY_TILES = 0.04
_TEXTURED = 2.0  # grey levels of spread: a flatter tile is coded alike with noise or without
_REPEATED_TILES = 0.04
_KEY_FRAMES = 12  # remembered
_IN_A_ROW = 2  # an encoder that changes its quality codes even a frozen picture anew, but only once


class FreezeDetector:
    """A live picture shows movement, or its sensor's noise in the key frames or between them.

    `live_s` is the time of the last frame that did.
    """

    def __init__(self, frozen_s: float) -> None:
        self.live_s, self.frozen = 0.0, False
        self._frozen_s, self._sampled_s, self._changed_s = frozen_s, -math.inf, 0.0
        self._reformatter = VideoReformatter()
        self._movement, self._noise, self._key_frames = _Movement(), _Noise(), _KeyFrames()

    def update(self, frame: Frame) -> None:
        """Give it every frame, so that it misses no key frame."""
        time_s, key = frame.time_s, frame.decoded.key_frame
        if not key and time_s - self._sampled_s < _SAMPLE_S:
            return
        if time_s - self._sampled_s > self._frozen_s and not self.frozen:  # it was offline
            self._changed_s = time_s
        self._sampled_s, grey = time_s, self._grey(frame)
        middle = _tiles(grey)[_MIDDLE]
        doubt = 2 if self.frozen else 1  # to thaw takes twice the evidence, so that the state does not flap
        moving = self._movement.seen(grey, time_s)
        if self._noise.seen(middle, time_s, key, doubt * _NOISY_TILES) or moving:
            self._changed_s = time_s
        if key:
            self._key_frames.add(middle)
        if self._changed_s == time_s or (key and self._key_frames.new >= doubt * _IN_A_ROW):
            self.live_s, self.frozen = time_s, False
        # An encoder takes some key frames to settle. Once they repeat, the new ones before were its doing.
        wait_s = self._frozen_s / (3 if self._key_frames.repeated >= _IN_A_ROW else 1)
        self.frozen |= time_s - self._changed_s > self._frozen_s and time_s - self.live_s > wait_s

    def _grey(self, frame: Frame) -> np.ndarray:
        """Pixels are picked, since averaging them would hide the noise."""
        size = (_COLUMNS * _TILE_WIDTH, _ROWS * _TILE_HEIGHT)[:: -1 if frame.orientation.swap else 1]
        grey = self._reformatter.reformat(frame.decoded, size[0], size[1], "gray", interpolation="POINT")
        return frame.orientation.applied(grey.to_ndarray())


def _tiles(grey: np.ndarray) -> np.ndarray:
    """(rows, columns, pixels)."""
    tiles = grey.reshape(_ROWS, _TILE_HEIGHT, _COLUMNS, _TILE_WIDTH).swapaxes(1, 2)
    return tiles.reshape(_ROWS, _COLUMNS, -1).astype(np.float32)


class _Movement:
    """Change that is no clock's: it is taller than a line of text, or restless and clear of the margins."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._changed_s = -math.inf

    def seen(self, grey: np.ndarray, time_s: float) -> bool:
        tiles = _tiles(cv2.blur(grey, (3, 3)))  # an encoder's worst errors are single pixels
        if self._last is None:
            self._last = tiles
            return True
        moved = np.abs(tiles - self._last).max(2) > _MOVED
        self._last[moved] = tiles[moved]
        rows, restless = moved.any(1), False
        if rows[_MIDDLE].any():
            restless, self._changed_s = time_s - self._changed_s < _TICK_S, time_s
        return restless or _TEXT_ROWS + 1 in np.convolve(rows, np.ones(_TEXT_ROWS + 1))


class _Noise:
    """Noise takes a tile to and fro. An encoder that sharpens a frozen picture only takes it further."""

    def __init__(self) -> None:
        self._since_s, self._start = -math.inf, np.empty(0)
        self._furthest, self._returned = np.empty(0), np.empty(0, bool)

    def seen(self, tiles: np.ndarray, time_s: float, key: bool, share: float) -> bool:
        if expired := time_s - self._since_s > _NOISE_WINDOW_S:
            self._since_s, self._returned = time_s, np.zeros(tiles.shape[:2], bool)
        if expired or key:
            self._start, self._furthest = tiles, np.zeros(tiles.shape[:2])
        distance = ((tiles - self._start) ** 2).mean(2)
        self._furthest = np.maximum(self._furthest, distance)
        self._returned |= (self._furthest > _LEAST_SWING) & (distance < _RETURNED * self._furthest)
        if noisy := bool(self._returned.mean() >= share):
            self._since_s = -math.inf
        return noisy


class _KeyFrames:
    """Noise leaves no tile of a key frame as it was in another, even where the frames between drop it.

    `new` and `repeated` count how many in a row have been so.
    """

    def __init__(self) -> None:
        self.new, self.repeated = 0, 0
        self._digests: deque[np.ndarray] = deque(maxlen=_KEY_FRAMES)

    def add(self, tiles: np.ndarray) -> None:
        tiles = tiles.reshape(-1, tiles.shape[2])
        digests, textured = np.array([zlib.crc32(tile) for tile in tiles]), tiles.std(1) > _TEXTURED
        known = np.any([digests == earlier for earlier in self._digests], 0) & textured
        self._digests.append(digests)
        new = known.sum() < _REPEATED_TILES * textured.sum()
        self.new, self.repeated = (self.new + 1, 0) if new else (0, self.repeated + 1)
