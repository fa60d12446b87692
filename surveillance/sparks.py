"""Tells hot work from a fire: sparks fly and fall, where all that leaves a flame rises."""

import cv2
import numpy as np

_SHOWER, _FROM_ARC = 2, 1  # sparks in a typical look
_BLUISH, _CLIPPED = 0.95, 250  # an arc moves blue at least this share as much as red, where neither clips
_LEAST_REACH_PX = 24
_MOST_PX = 200  # across the ground that is searched; more is scaled down
_BRIGHTER = 20  # grey levels by which a spark outshines what is round it, and what is usually there
_CALM = 14  # grey levels
_SPECK, _NEAR = np.ones((5, 5), np.uint8), np.ones((11, 11), np.uint8)


def hot_work(looks: list[tuple[np.ndarray, np.ndarray]], box: np.ndarray, patches: np.ndarray) -> bool:
    """A look is pixels and pose. `patches` (looks, height, width, 3) show the box in each."""
    red, _, blue = patches[:, patches.max((0, 3)) < _CLIPPED].std(0).sum(0)
    return _falling(looks, box) >= (_FROM_ARC if blue >= _BLUISH * red else _SHOWER)


def _falling(looks: list[tuple[np.ndarray, np.ndarray]], box: np.ndarray) -> float:
    """How many lone, warm specks a typical look has beside and below a box."""
    reach = max(_LEAST_REACH_PX, *(box[2:] - box[:2]))
    corner, size = (box[:2] + box[2:]) / 2 - (2 * reach, 0), np.array((4 * reach, 2.5 * reach))
    scale = min(1.0, _MOST_PX / size[0])
    onto = scale * np.column_stack([np.eye(2), -corner])
    shape = (scale * size).astype(int).tolist()
    grounds = np.array(
        [
            cv2.warpAffine(pixels, onto @ pose, shape, borderMode=cv2.BORDER_REPLICATE)
            for pixels, pose in looks
        ]
    )
    greys = np.array([cv2.cvtColor(ground, cv2.COLOR_RGB2GRAY) for ground in grounds])
    specks = np.array([cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, _SPECK) for grey in greys])
    excess = specks.astype(np.int16) - np.sort(specks, 0)[len(looks) // 2]
    # The wisps of a flame are specks too, but they come where something is always stirring.
    stirring = np.sort([cv2.dilate(each, _NEAR) for each in np.abs(excess)], 0)[len(looks) // 2]
    sparks = (excess > _BRIGHTER) & (stirring < _CALM) & (grounds[..., 0] > grounds[..., 1])
    left, _, right, bottom = ((box - np.tile(corner, 2)) * scale + (-2, 0, 3, 3)).astype(int)
    sparks[:, :bottom, left:right] = False
    return float(np.median([cv2.connectedComponents(each.view(np.uint8))[0] - 1 for each in sparks]))
