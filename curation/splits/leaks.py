"""What is in a test source, or was made from it, and so must not be trained or validated on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

import cv2
import numpy as np

from curation.dataset import Record
from curation.duplicates import search
from curation.duplicates.thumbnail import SIDE, read_thumbnail
from curation.splits import origins

# The generator's lens mostly zooms by up to 1.4. Alignment makes up for the steps between these.
_ZOOMS = (1.1, 1.2, 1.35)


def leaking_groups(
    records: Sequence[Record],
    thumbnails: Mapping[str, np.ndarray],
    keyframes: Sequence[tuple[str, np.ndarray]],
    similarity: float,
) -> dict[str, str]:
    """The test source that each such group leaks. `keyframes` come with their source's name.

    Generated images are compared with real ones too, since a copy in another format is taken for real. They
    are not compared with each other: all those from one camera of a user's scene look alike.
    """
    held_out = [record for record in records if record.role == "test"]
    leaks = {record.group: record.source for record in reversed(held_out)}
    real = [*((each.source, thumbnails[each.id]) for each in held_out if not each.synthetic), *keyframes]
    generated = [(each.source, read_thumbnail(each.path)) for each in held_out if each.synthetic]
    others = [record for record in records if record.group not in leaks]
    for suspects, tested, zoomed in (
        ([each for each in others if not each.synthetic], real + generated, False),
        ([each for each in others if each.synthetic], real, False),
        (origins.untraced(others), real, True),
    ):
        if suspects and tested:
            queries = _stacked(
                read_thumbnail(each.path) if each.synthetic else thumbnails[each.id] for each in suspects
            )
            uncropped = _stacked(thumbnail for _, thumbnail in tested)
            for references in _zoomed(uncropped) if zoomed else [uncropped]:
                for query, reference in search.matches(queries, references, similarity):
                    leaks.setdefault(suspects[query].group, tested[reference][0])
    return leaks


def _zoomed(thumbnails: np.ndarray) -> Iterator[np.ndarray]:
    """As the generator's lens may have seen them."""
    for zoom, across, down in product(_ZOOMS, (0, 0.5, 1), (0, 0.5, 1)):
        spare = (SIDE - 1) * (zoom - 1)
        lens = np.array([(zoom, 0, -across * spare), (0, zoom, -down * spare)])
        yield _stacked(
            cv2.warpAffine(each, lens, (SIDE, SIDE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            for each in thumbnails
        )


def _stacked(thumbnails: Iterable[np.ndarray]) -> np.ndarray:
    return np.fromiter(thumbnails, np.dtype((np.uint8, (SIDE, SIDE))))
