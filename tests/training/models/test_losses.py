import pytest
import torch

from training.data.batches import Batch
from training.models.ssd.loss import priors, ssd_loss
from training.models.yolo.anchors import COCO_ANCHORS
from training.models.yolo.loss import Grid, candidates, cheapest, yolo_loss
from training.settings import YoloSettings

SIDE = 64


def batch(boxes, known=(True,), slots=2):
    """One plain sample whose boxes are all fire."""
    empty = slots - len(boxes)
    return Batch(
        torch.zeros(1, 3, SIDE, SIDE),
        torch.tensor([[*boxes, *[[0, 0, 1, 1]] * empty]]).float(),
        torch.tensor([[0] * len(boxes) + [-1] * empty]),
        torch.tensor([[SIDE, SIDE]]),
        torch.tensor(known).expand(1, 4, -1),
        torch.tensor([bool(boxes)]),
    )


def grid(classes=1, spread=0.0):
    torch.manual_seed(0)
    levels = [
        spread * torch.randn(1, SIDE // stride, SIDE // stride, 3, 5 + classes) for stride in (8, 16, 32)
    ]
    return Grid([level.requires_grad_() for level in levels], torch.tensor(COCO_ANCHORS))


def test_a_zero_logit_is_its_anchor_in_the_middle_of_its_cell():
    assert grid().boxes()[0, (2 * 8 + 3) * 3].tolist() == [28 - 5, 20 - 6.5, 28 + 5, 20 + 6.5]


def test_candidates_are_the_nearest_three_cells_of_the_anchors_that_fit():
    # A 6x6 box at (18, 30) is in cell (2, 3), nearer its left and lower edges; only 10x13 fits it.
    index, counts = candidates(grid(), batch([[15, 27, 21, 33]]))
    assert sorted(grid().table[index[counts]].tolist()) == [
        [1, 3, 10, 13, 8],
        [2, 3, 10, 13, 8],
        [2, 4, 10, 13, 8],
    ]


def test_ota_takes_as_many_as_the_ten_best_overlaps_add_up_to():
    from torchvision.ops import box_iou

    predictions, sample = grid(), batch([[10, 12, 40, 45]])
    index, counts = (each.flatten(1) for each in candidates(predictions, sample))
    taken, owner = cheapest(predictions, sample, index, counts)
    overlaps = (
        box_iou(predictions.boxes(index)[counts], sample.boxes[0, :1])[:, 0].sort(descending=True).values
    )
    assert 1 < taken.sum() == int(overlaps[:10].sum()) < counts.sum()
    chosen = box_iou(predictions.boxes(index)[taken], sample.boxes[0, :1])
    assert chosen.min() == overlaps[taken.sum() - 1]
    assert (owner[taken] == 0).all()


@pytest.mark.parametrize("boxes", [[], [[10, 12, 40, 45]]])
def test_empty_slots_change_neither_loss(boxes):
    raw = torch.randn(1, len(priors(SIDE)), 6)
    few, many = (
        (yolo_loss(grid(spread=1), sample, YoloSettings(ota=True)), ssd_loss(raw, priors(SIDE), sample))
        for sample in (batch(boxes, slots=1), batch(boxes, slots=9))
    )
    torch.testing.assert_close(few, many)
    assert few[0]["objectness"] > 0 and few[1]["class"] > 0


def test_yolo_is_not_punished_for_smoke_where_smoke_was_not_labelled():
    def loss(fire, smoke, known):
        predictions = grid(classes=2)
        predictions.logits = predictions.logits + torch.tensor([0, 0, 0, 0, 9.0, fire, smoke])
        return yolo_loss(predictions, batch([], known), YoloSettings(classes=("fire", "smoke")))["objectness"]

    assert loss(-9, 9, (True, False)) < 0.001 * loss(-9, 9, (True, True))
    assert loss(9, -9, (True, False)) > 0.5 * loss(9, -9, (True, True))


def test_ssd_is_not_punished_for_smoke_where_smoke_was_not_labelled():
    def loss(fire, smoke, known):
        raw = torch.tensor([0, 0, 0, 0, 0.0, fire, smoke]).expand(1, len(priors(SIDE)), -1)
        return ssd_loss(raw, priors(SIDE), batch([], known))["class"]

    assert loss(-9, 9, (True, False)) < 0.001 * loss(-9, 9, (True, True))
    assert loss(9, -9, (True, False)) > 0.5 * loss(9, -9, (True, True))
