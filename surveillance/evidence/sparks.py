"""Tells hot work from a fire: sparks fly and fall, where all that leaves a flame rises."""

import cv2
import numpy as np

from surveillance.evidence.flicker import LUMA

_SHOWER, _FROM_STREAM, _FROM_ARC = 1.2, 1.0, 0.15  # sparks a frame that mean hot work
_MOST_SPARKS = 2  # that one frame counts for, so that a burst of embers cannot stand for all
_BLUISH, _CLIPPED = 1.05, 250  # above 1, so that a flame in monochrome is no arc
_UPRIGHT = 0.2
_LEAST_REACH_PX = 24
_MOST_PX = 200  # across the region that is searched; more is scaled down
_BRIGHTER = 20  # grey levels by which a spark outshines what is round it, and what is usually there
_CALM = 14  # grey levels
_SPECK, _NEAR = np.ones((5, 5), np.uint8), np.ones((11, 11), np.uint8)


def hot_work(frames: list[tuple[np.ndarray, np.ndarray]], box: np.ndarray, patches: np.ndarray) -> bool:
    """A frame is pixels and pose. `patches` (frames, height, width, 3) show the box in each."""
    changes = patches - patches.mean(0)
    # The light that rises and falls as a whole is the arc's own. Its sparks are warm, but each comes alone.
    red, _, blue = changes.mean((1, 2, 3)) @ changes[:, patches.max((0, 3)) < _CLIPPED].sum(1)
    fewest = _FROM_ARC if blue > _BLUISH * abs(red) else _SHOWER if _upright(changes) else _FROM_STREAM
    return _falling(frames, box) >= fewest


def _upright(changes: np.ndarray) -> bool:
    """Whether the moving pattern is mostly vertical streaks, as a flame in still air is."""
    greys = changes @ LUMA
    weights = cv2.GaussianBlur((greys**2).mean(0), (0, 0), 1.5)
    down, across = (((slopes**2).mean(0) * weights).sum() for slopes in np.gradient(greys, axis=(1, 2)))
    return bool(across - down >= _UPRIGHT * (across + down))


def _falling(frames: list[tuple[np.ndarray, np.ndarray]], box: np.ndarray) -> float:
    """How many lone, warm specks a frame has beside and below a box, on average."""
    reach = max(_LEAST_REACH_PX, *(box[2:] - box[:2]))
    corner, size = (box[:2] + box[2:]) / 2 - (2 * reach, 0), np.array((4 * reach, 2.5 * reach))
    scale = min(1.0, _MOST_PX / size[0])
    onto = scale * np.column_stack([np.eye(2), -corner])
    shape = (scale * size).astype(int).tolist()
    regions = np.array(
        [
            cv2.warpAffine(pixels, onto @ pose, shape, borderMode=cv2.BORDER_REPLICATE)
            for pixels, pose in frames
        ]
    )
    greys = np.array([cv2.cvtColor(region, cv2.COLOR_RGB2GRAY) for region in regions])
    specks = np.array([cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, _SPECK) for grey in greys])
    excess = specks.astype(np.int16) - np.sort(specks, 0)[len(frames) // 2]
    # The wisps of a flame are specks too, but they come where something is always moving.
    activity = np.sort([cv2.dilate(each, _NEAR) for each in np.abs(excess)], 0)[len(frames) // 2]
    sparks = (excess > _BRIGHTER) & (activity < _CALM) & (regions[..., 0] > regions[..., 1])
    left, _, right, bottom = ((box - np.tile(corner, 2)) * scale + (-2, 0, 3, 3)).astype(int)
    sparks[:, :bottom, left:right] = False
    counts = [cv2.connectedComponents(each.view(np.uint8))[0] - 1 for each in sparks]
    return float(np.minimum(counts, _MOST_SPARKS).mean())
