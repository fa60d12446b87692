"""SSD's priors, box coding and MultiBox loss (Liu et al. 2016), on whole batches."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from training.data.batches import Batch
from training.models.iou import centres, corners, iou, sides

PRIORS_PER_CELL = (4, 6, 6, 6, 4, 4)
# The sizes that SSD300 uses for COCO, which start smaller than those for VOC, as flames do.
PRIOR_SCALES = (0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05)
CENTRE_UNIT, SIZE_UNIT = 0.1, 0.2
MATCH_IOU = 0.5
NEGATIVES_PER_POSITIVE = 3
_MAX_LOG_GROWTH = 5.0


def priors(size: int) -> Tensor:
    """(P, 4) xyxy default boxes for a square input, in the order of the heads' outputs."""
    cells = [math.ceil(size / stride) for stride in (8, 16, 32, 64)]
    for _ in range(2):
        cells.append(cells[-1] - 2 if cells[-1] > 2 else cells[-1])
    levels = []
    for side, count, scale, larger in zip(
        cells, PRIORS_PER_CELL, PRIOR_SCALES, PRIOR_SCALES[1:], strict=False
    ):
        shapes = [(math.sqrt(scale * larger),) * 2]
        shapes += [(scale * ratio**0.5, scale / ratio**0.5) for ratio in (1, 2, 1 / 2, 3, 1 / 3)]
        steps = (torch.arange(side) + 0.5) / side
        middles = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
        levels.append(corners(middles[:, :, None], torch.tensor(shapes[:count])).view(-1, 4))
    return torch.cat(levels) * size


def encode_boxes(boxes: Tensor, priors: Tensor) -> Tensor:
    shift = (centres(boxes) - centres(priors)) / sides(priors)
    return torch.cat([shift / CENTRE_UNIT, (sides(boxes) / sides(priors)).log() / SIZE_UNIT], -1)


def decode_boxes(offsets: Tensor, priors: Tensor) -> Tensor:
    growth = (offsets[..., 2:] * SIZE_UNIT).clamp(max=_MAX_LOG_GROWTH).exp()
    return corners(centres(priors) + offsets[..., :2] * CENTRE_UNIT * sides(priors), growth * sides(priors))


def ssd_loss(raw: Tensor, priors: Tensor, batch: Batch) -> dict[str, Tensor]:
    filled = (batch.labels >= 0)[..., None]
    overlap = iou(batch.boxes[:, :, None], priors) * filled
    # Every box gets its best prior, however poor.
    best = overlap.argmax(2, keepdim=True)
    overlap, owner = overlap.scatter(2, best, 2.0 * filled).max(1)
    positive = overlap >= MATCH_IOU
    target = encode_boxes(batch.boxes.gather(1, owner[..., None].expand(-1, -1, 4)), priors)
    box_error = functional.smooth_l1_loss(raw[..., :4], target, reduction="none").sum(-1)

    chances = raw[..., 4:].log_softmax(-1)
    class_error = -chances.gather(2, batch.labels.gather(1, owner)[..., None] + 1)[..., 0]
    # A class that the source did not label counts as background there.
    denied = functional.pad(batch.known_at(centres(priors)), (1, 0))
    background_error = -chances.masked_fill(denied, -math.inf).logsumexp(-1)
    rank = background_error.detach().masked_fill(positive, -1).argsort(1, descending=True).argsort(1)
    # The original mines nothing from an image without objects, and so would never learn from a no-fire image.
    quota = NEGATIVES_PER_POSITIVE * positive.sum(1, keepdim=True).clamp(min=1)
    negative = (rank < quota) & ~positive

    count = positive.sum().clamp(min=1)
    return {
        "box": (box_error * positive).sum() / count,
        "class": (class_error * positive + background_error * negative).sum() / count,
    }
