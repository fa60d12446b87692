"""How the camera moved between two pictures, so that a shaking hand makes nothing flicker."""

import cv2
import numpy as np

_WIDTH_PX = 320
_FEWEST_CORNERS = 6
_STILL_PX = 0.1


def normalised(pixels: np.ndarray) -> np.ndarray:
    """Small, grey, and with its contrast evened out, so that changing light is not taken for motion."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if (scale := _WIDTH_PX / max(grey.shape)) < 1:
        size = (max(1, round(grey.shape[1] * scale)), max(1, round(grey.shape[0] * scale)))
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    logs = cv2.log(grey.astype(np.float32) + 20)
    return cv2.addWeighted(logs, 120, cv2.blur(logs, (15, 15)), -120, 128, dtype=cv2.CV_8U)


def motion(before: np.ndarray, after: np.ndarray, width: int) -> np.ndarray:
    """The (3, 3) shift, turn and zoom that most corners of two normalised frames share, at `width` pixels."""
    corners = cv2.goodFeaturesToTrack(before, 80, 0.02, 14)
    if corners is None or len(corners) < _FEWEST_CORNERS:
        return np.eye(3)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
    start, end = corners[found > 0], moved[found > 0]
    if len(start) < _FEWEST_CORNERS or np.median(np.abs(end - start).max(1)) < _STILL_PX:
        return np.eye(3)
    affine, agreeing = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=0.7)
    # In a dark room the only corners may be those of the flame, and they do not move as one.
    if affine is None or agreeing.sum() < max(_FEWEST_CORNERS, 0.4 * len(start)):
        return np.eye(3)
    # Shadows that come and go drag corners about, but the picture as a whole then fits better unmoved.
    steadied = cv2.warpAffine(before, affine, before.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    smooth = [cv2.GaussianBlur(each, (5, 5), 1) for each in (steadied, before, after)]
    if cv2.norm(smooth[0], smooth[2], cv2.NORM_L1) > 0.95 * cv2.norm(smooth[1], smooth[2], cv2.NORM_L1):
        return np.eye(3)
    affine[:, 2] *= width / before.shape[1]
    return np.vstack([affine, (0, 0, 1)])
