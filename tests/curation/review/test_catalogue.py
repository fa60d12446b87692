import numpy as np
import pytest

from curation.review.catalogue import in_view, measure_items
from curation.review.suspects import ImagePredictions

SEEN = {
    "a": [((41, 21, 100, 88), 0.9)],  # agrees with the label
    "b": [],  # the label is on nothing
    "c": [((40, 20, 100, 90), 0.9), ((120, 10, 150, 40), 0.4)],  # a second fire has no label
    "clear": [((0, 0, 9, 9), 0.05)],
}


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ("mistakes", ["b", "c", "a", "clear"]),
        ("hidden-fires", ["clear"]),
        ("misses", ["b"]),
        ("false-alarms", ["c"]),
        ("unboxed", ["bare"]),
        ("set-aside", ["web/broken.jpg"]),
        ("duplicates", []),
    ],
)
def test_what_each_view_holds(catalogue, view, expected):
    items = catalogue.items([])
    for item in items:
        if (rows := SEEN.get(item.record.id)) is not None:
            boxes, scores = (
                np.reshape([box for box, _ in rows], (-1, 4)),
                np.array([score for _, score in rows]),
            )
            item.predictions["m"] = ImagePredictions(
                boxes, scores, np.array(["fire"] * len(rows), str), {"fire": 0.3}
            )
    measure_items(items, "m")
    found = [item.record.id for item in in_view(items, view)]
    assert (found[:2], sorted(found)) == (expected[:2], sorted(expected))
