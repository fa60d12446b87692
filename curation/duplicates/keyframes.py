"""Thumbnails of all that a test source's clips show, since alarms are scored on every frame."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from curation.duplicates import search
from curation.duplicates.thumbnail import SEARCH_SIDE, SIDE, thumbnail
from curation.media.frames import Decoder, opened_video
from curation.media.images import UnreadableImage
from curation.media.listing import Listing

FILE = "keyframes.npy"
# Halfway from a duplicate to an exact copy, so that a frame that is left out still duplicates its keyframe.
SIMILARITY = (1 + search.SIMILARITY) / 2
# No camera turns far in this time, and it bounds the work on footage that is all noise.
MIN_GAP_S = 0.1


def save(source: Path, ingested: Path) -> None:
    found = [each for name in Listing(source).videos for each in _keyframes(source / name)]
    np.save(ingested / FILE, np.array(found, np.uint8).reshape(-1, SIDE, SIDE))


def load(ingested: Path) -> list[np.ndarray]:
    return list(np.load(ingested / FILE)) if (ingested / FILE).exists() else []


def _keyframes(clip: Path) -> Iterator[np.ndarray]:
    """The first frame, and each that differs from the last one given."""
    last, due_s = None, 0.0
    # Reading the source has already named the clips that are damaged.
    with suppress(UnreadableImage), opened_video(clip) as container:
        for frame in Decoder(container):
            if frame.time_s >= due_s:
                due_s = frame.time_s + MIN_GAP_S
                small = thumbnail(Image.fromarray(frame.rgb(2 * SEARCH_SIDE)))
                if last is None or not search.unchanged(last, small, SIMILARITY):
                    yield (last := small)
