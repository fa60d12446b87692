"""YOLO's nine anchor sizes, in pixels, and their refit to a dataset."""

import numpy as np

COCO_ANCHORS = np.array(
    [(10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326)],
    np.float32,
)
# A prediction is at most this many times its anchor.
MAX_RATIO = 4.0
ENOUGH_RECALL = 0.98


def best_possible_recall(anchors: np.ndarray, sizes: np.ndarray) -> float:
    """The share of (n, 2) box sizes that some anchor can be trained on."""
    mismatch = np.abs(np.log(sizes[:, None] / anchors)).max(-1)
    return float(np.mean(mismatch.min(-1) < np.log(MAX_RATIO)))


def refit(sizes: np.ndarray) -> np.ndarray:
    """The usual anchors if they cover the boxes, else the k-means centres of the boxes, smallest first."""
    recall = best_possible_recall(COCO_ANCHORS, sizes)
    if recall >= ENOUGH_RECALL:
        return COCO_ANCHORS
    from sklearn.cluster import KMeans

    clusters = min(len(COCO_ANCHORS), len(np.unique(sizes, axis=0)))
    centres = np.exp(KMeans(clusters, n_init=4, random_state=0).fit(np.log(sizes)).cluster_centers_)
    fitted = np.resize(centres, COCO_ANCHORS.shape).astype(np.float32)
    fitted = fitted[np.argsort(fitted.prod(1))]
    return fitted if best_possible_recall(fitted, sizes) > recall else COCO_ANCHORS
