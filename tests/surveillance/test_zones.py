"""Masks as they are typed."""

import numpy as np
import pytest

from stokehold_core.errors import UserError
from surveillance import zones


def test_masks_go_to_their_cameras():
    masked = zones.parse(["0.5, 1, 0, 0.5", "b=0.5,0 1,0 1,0.5"], ["a", "b"])
    boxes = np.array([(10, 60, 40, 90), (90, 5, 98, 15), (55, 30, 62, 45)])
    assert [masked["a"].hide(box, 100, 100) for box in boxes] == [True, False, False]
    assert [masked["b"].hide(box, 100, 100) for box in boxes] == [True, True, False]


@pytest.mark.parametrize("mask", ["0,0,100,50", "0,0,1", "0,0,0,1", "c=0,0,1,1", "0,0,nan,1", "", "left"])
def test_a_wrong_mask_is_refused(mask):
    with pytest.raises(UserError, match="mask 1"):
        zones.parse([mask], ["a", "b"])
