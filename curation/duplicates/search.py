"""Near duplicates: resized, recompressed, mirrored, turned, grey, noisy, barred, cropped, or the next frame.

Coarse layout, compared by matrix products, proposes pairs. Each pair is then aligned, and counts only if
its fine detail agrees: fire photographs have such similar layouts that layout alone chains hundreds together.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from curation.duplicates.thumbnail import SIDE

SIMILARITY = 0.5
# Layout is the lowest FREQUENCIES x FREQUENCIES cosine terms. This correlation of them proposes a pair.
FREQUENCIES = 8
LAYOUT_SIMILARITY = 0.65
# An image's proposals are tried, best first, until this many have failed.
MAX_FAILURES = 3
# An orientation is searched if it is this near to being the standard one, relative to the image's contrast.
ORIENTATION_MARGIN = 0.15
MAX_SHIFT = 5
# Detail below one grey level is rounding, compression and sensor noise, on which copies need not agree.
NOISE = 1.0
# Images are compared _BLOCK against _TILE at a time, which keeps the scores in the processor's cache.
_BLOCK, _TILE = 256, 512

_COSINES = np.cos(np.pi * np.outer(np.arange(FREQUENCIES), np.arange(SIDE) + 0.5) / SIDE).astype(np.float32)
_COSINES /= np.linalg.norm(_COSINES, axis=1, keepdims=True)
# Photographs lose energy as 1/frequency, so this evens the terms out, and removes the mean.
_WHITENING = np.hypot(*np.indices((FREQUENCIES, FREQUENCIES))).astype(np.float32)
_EVERYWHERE = np.ones((SIDE, SIDE), np.uint8)
_ALIGNED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 2e-3)


def components(
    thumbnails: np.ndarray, known: Sequence[Hashable], similarity: float = SIMILARITY
) -> np.ndarray:
    """A number for each thumbnail, shared by near duplicates and by those with the same `known` key."""
    numbers: dict[Hashable, int] = {}
    group = np.array([numbers.setdefault(key, len(numbers)) for key in known], np.int32)
    # The products are small, and further threads would spend their time waiting for each other.
    with threadpool_limits(1):
        for index, others, orientations in _proposals(thumbnails, thumbnails):
            failures = 0
            while failures < MAX_FAILURES and (apart := np.flatnonzero(group[others] != group[index])).size:
                other, orientation = others[apart[0]], orientations[apart[0]]
                others, orientations = others[apart[1:]], orientations[apart[1:]]
                if _alike(thumbnails[other], _orient(thumbnails[index], orientation), similarity):
                    group[group == group[index]] = group[other]
                else:
                    failures += 1
    return group


def matches(queries: np.ndarray, references: np.ndarray, similarity: float) -> list[tuple[int, int]]:
    """The number of each query that is a near duplicate of some reference, and of that reference."""
    found = []
    with threadpool_limits(1):
        for query, others, orientations in _proposals(queries, references):
            for other, orientation in zip(others[:MAX_FAILURES], orientations, strict=False):
                if _alike(references[other], _orient(queries[query], orientation), similarity):
                    found.append((query, other))
                    break
    return found


def unchanged(first: np.ndarray, second: np.ndarray, similarity: float) -> bool:
    """Whether two thumbnails differ only by noise, or are that alike with no alignment."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    return cv2.norm(first, second) <= NOISE * SIDE or (
        _correlation(_detail(first), _detail(second)) >= similarity
        and _faint_similarity(first, second) >= similarity / 2
    )


def _alike(first: np.ndarray, second: np.ndarray, similarity: float) -> bool:
    """Whether the thumbnails' detail correlates that well, as they are or after alignment."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    wanted, detail = _detail(first), _detail(second)
    if _correlation(wanted, detail) >= similarity and _faint_similarity(first, second) >= similarity / 2:
        return True
    # Alignment is the costly step, and nearly every pair that passes it gets halfway by shifting alone.
    middle = detail[MAX_SHIFT:-MAX_SHIFT, MAX_SHIFT:-MAX_SHIFT]
    if cv2.matchTemplate(wanted, middle, cv2.TM_CCORR_NORMED).max() < similarity / 2:
        return False
    try:
        start = np.eye(2, 3, dtype=np.float32)
        _, warp = cv2.findTransformECC(first, second, start, cv2.MOTION_AFFINE, _ALIGNED, _EVERYWHERE, 3)
    except cv2.error:  # the two have too little in common to be aligned
        return False
    align = partial(cv2.warpAffine, M=warp, dsize=(SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return (
        _correlation(wanted, align(detail)) >= similarity
        and _faint_similarity(first, align(second, borderMode=cv2.BORDER_REPLICATE)) >= similarity / 2
    )


def _faint_similarity(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of the fainter half of the detail.

    Black corners, a border or a caption are the strongest edges of a dim picture, and unrelated pictures
    share them. Only copies agree on the rest too.
    """
    details = np.array([_high_pass(first), _high_pass(second)])
    strengths = np.sqrt([cv2.GaussianBlur(detail * detail, (0, 0), 1) for detail in details])
    shared, visible = strengths.min(0), strengths.max(0) > NOISE
    # A border's edges can be most of the detail, but they run alike along most of a row or a column.
    signs = np.sign(details).sum(0) / 2 * (np.abs(details).min(0) > NOISE)
    for axis in (0, 1):
        visible &= np.abs(signs.mean(axis, keepdims=True)) <= 0.5
    if not visible.any():
        return 1.0
    faint = visible & (shared <= np.median(shared[visible]))
    return _correlation(*(details / (strengths + NOISE))[:, faint])


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.vdot(first, second) / (cv2.norm(first) * cv2.norm(second) + 1e-6))


def _proposals(queries: np.ndarray, references: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each query, the references of like layout, best first, and how to orient it to match each.

    Every reference is indexed in a standard orientation, brightest towards one corner. A query is searched
    for only in the orientations that a copy of it might have been indexed in: about two of the eight. If the
    two are one array, each image is given only the earlier ones.
    """
    index, standard = _index(references)
    for start in range(0, len(queries), _BLOCK):
        layouts, lean = _layouts(queries[start : start + _BLOCK])
        rows, tried = np.nonzero(lean >= lean.max(1, keepdims=True) - ORIENTATION_MARGIN)
        ends = start + rows if queries is references else np.full(len(rows), len(references))
        probes, others, scores = _search(layouts[rows, tried], index[: ends[-1] + 1])
        allowed = np.flatnonzero(others < ends[probes])
        order = allowed[np.lexsort((-scores[allowed], rows[probes[allowed]]))]
        probes, others = probes[order], others[order]
        found, firsts = np.unique(rows[probes], return_index=True)
        orientations = _RELATIVE[tried[probes], standard[others]]
        yield from zip(
            start + found, np.split(others, firsts[1:]), np.split(orientations, firsts[1:]), strict=False
        )


def _index(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each thumbnail's layout in its standard orientation, and which orientation that is."""
    index = np.empty((len(thumbnails), FREQUENCIES**2), np.float32)
    standard = np.empty(len(thumbnails), np.intp)
    for start in range(0, len(thumbnails), _BLOCK):
        block = slice(start, start + _BLOCK)
        layouts, lean = _layouts(thumbnails[block])
        standard[block] = lean.argmax(1)
        index[block] = layouts[np.arange(len(layouts)), standard[block]]
    return index, standard


def _search(queries: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, ...]:
    """The query, the index row and the correlation of every pair of like layout."""
    found = []
    for start in range(0, len(index), _TILE):
        scores = queries @ index[start : start + _TILE].T
        query, row = np.divmod(np.flatnonzero(scores >= LAYOUT_SIMILARITY), scores.shape[1])
        found.append((query, start + row, scores[query, row]))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _layouts(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit layouts (n, 8, terms) in each orientation, and (n, 8) how far each leans to the standard one."""
    block = block - block.mean((1, 2), np.float32, keepdims=True)
    terms = np.stack([_COSINES @ _orient(block, orientation) @ _COSINES.T for orientation in range(8)], 1)
    contrast = np.linalg.norm(terms, axis=(2, 3)) + 1
    lean = (terms[..., 1, 0] * np.cos(np.pi / 8) + terms[..., 0, 1] * np.sin(np.pi / 8)) / contrast
    layouts = (terms * _WHITENING).reshape(len(block), 8, -1)
    layouts = np.sign(layouts) * np.abs(layouts) ** 0.7  # so that one strong horizon cannot decide a match
    return layouts / (np.linalg.norm(layouts, axis=2, keepdims=True) + 1), lean


def _detail(image: np.ndarray) -> np.ndarray:
    """Edges and texture at even contrast, so that a flame that has moved does not outweigh its room."""
    detail = _high_pass(image)
    return detail / (np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 3)) + 2)


def _high_pass(image: np.ndarray) -> np.ndarray:
    return image - cv2.GaussianBlur(image, (0, 0), 1.5)


def _orient(images: np.ndarray, orientation: int) -> np.ndarray:
    """One of the eight turns and mirrorings of the last two axes."""
    images = images.swapaxes(-1, -2) if orientation & 4 else images
    return np.ascontiguousarray(images[..., :: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1])


def _relative_orientations() -> np.ndarray:
    """[a, b]: the orientation that takes one image to another, if the first under a is the second under b."""
    corners = np.arange(4).reshape(2, 2)
    oriented = [_orient(corners, orientation).tolist() for orientation in range(8)]
    table = np.empty((8, 8), np.intp)
    for relative, b in np.ndindex(8, 8):
        table[oriented.index(_orient(_orient(corners, relative), b).tolist()), b] = relative
    return table


_RELATIVE = _relative_orientations()
