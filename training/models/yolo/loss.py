"""YOLOv7's box decoding, OTA assignment and loss, on whole batches with masks in place of loops."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from training.data.batches import Batch
from training.models.iou import EPSILON, centres, ciou, corners, iou, sides, siou
from training.models.yolo.anchors import MAX_RATIO
from training.models.yolo.settings import YoloSettings

STRIDES = (8, 16, 32)
ANCHORS_PER_CELL = 3
LEVEL_WEIGHTS = (4.0, 1.0, 0.4)
BOX_GAIN, CLASS_GAIN_PER_CLASS = 0.05, 0.5 / 80
OTA_TOP, OTA_IOU_WEIGHT = 10, 3.0
_NEVER = 1e9


class Grid:
    """The three heads' outputs as one list of P predictions, with the cell and anchor of each."""

    def __init__(self, levels: list[Tensor], anchors: Tensor) -> None:
        self.logits = torch.cat([level.flatten(1, 3) for level in levels], 1)
        self.shapes = [level.shape[1:3] for level in levels]
        self.anchors = anchors.view(len(STRIDES), ANCHORS_PER_CELL, 2)
        tables = []
        for (height, width), stride, sizes in zip(self.shapes, STRIDES, self.anchors, strict=True):
            # Nothing is assigned in place, which would tie an exported graph to one input shape.
            rows, columns = (torch.arange(side, device=anchors.device).float() for side in (height, width))
            parts = columns[:, None], rows[:, None, None], *sizes.T, anchors.new_full((), stride)
            tables.append(torch.stack(torch.broadcast_tensors(*parts), -1).view(-1, 5))
        self.table = torch.cat(tables)  # (P, 5): column, row, anchor width, anchor height, stride

    def boxes(self, index: Tensor | None = None) -> Tensor:
        """Every prediction's box, or those of a (B, N) index."""
        table = self.table if index is None else self.table[index]
        doubled = 2 * self._logits(index)[..., :4].sigmoid()
        centre = (doubled[..., :2] - 0.5 + table[..., :2]) * table[..., 4:]
        return corners(centre, doubled[..., 2:].square() * table[..., 2:4])

    def scores(self, index: Tensor | None = None) -> Tensor:
        chances = self._logits(index)[..., 4:].sigmoid()
        # With one class its own output is never trained.
        return chances[..., :1] if chances.shape[-1] == 2 else chances[..., :1] * chances[..., 1:]

    def _logits(self, index: Tensor | None) -> Tensor:
        return self.logits if index is None else _rows(self.logits, index)


def candidates(grid: Grid, batch: Batch) -> tuple[Tensor, Tensor]:
    """For each box its 27 candidates, (B, M, 27) indices, and which of them count.

    They are each anchor of each level, in the box's own cell and the two nearest it, if the sizes agree.
    """
    indices, counts, start = [], [], 0
    centre, size = centres(batch.boxes), sides(batch.boxes)
    axes = torch.eye(3, 2, device=centre.device)  # a step sideways, a step up or down, and no step
    for (height, width), stride, anchors in zip(grid.shapes, STRIDES, grid.anchors, strict=True):
        position = centre[:, :, None] / stride
        column, row = (position.floor() + axes * (2 * (position % 1 >= 0.5) - 1)).long().unbind(-1)
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        ratio = size[:, :, None] / anchors
        fits = torch.maximum(ratio, 1 / ratio).amax(-1) < MAX_RATIO
        first = start + ANCHORS_PER_CELL * (row * width + column) * inside
        indices.append(first[..., None] + torch.arange(ANCHORS_PER_CELL, device=centre.device))
        counts.append(inside[..., None] & fits[:, :, None])
        start += height * width * ANCHORS_PER_CELL
    return torch.cat(indices, 2).flatten(2), torch.cat(counts, 2).flatten(2) & (batch.labels >= 0)[..., None]


@torch.no_grad()
def cheapest(grid: Grid, batch: Batch, index: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """OTA: each box takes its k cheapest of the image's (B, N) candidates, k being its ten best IoUs' sum.

    Returns which candidates were taken, and by which box: the one that a contested candidate costs least.
    """
    allowed = counts[:, None] & (batch.labels >= 0)[..., None]
    overlap = iou(grid.boxes(index)[:, None], batch.boxes[:, :, None]) * allowed
    chance = grid.scores(index).sqrt().clamp(EPSILON, 1 - EPSILON)[:, None]
    wanted = _one_hot(batch.labels, chance.shape[-1])[:, :, None]
    class_cost = -torch.where(wanted, chance.log(), (1 - chance).log()).sum(-1)
    cost = (class_cost - OTA_IOU_WEIGHT * (overlap + EPSILON).log()).masked_fill(~allowed, _NEVER)
    k = overlap.topk(OTA_TOP).values.sum(-1, keepdim=True).floor().clamp(min=1)
    within_k = torch.arange(OTA_TOP, device=cost.device) < k
    taken = (
        torch.zeros_like(allowed).scatter(2, cost.topk(OTA_TOP, largest=False).indices, within_k) & allowed
    )
    return taken.any(1), cost.masked_fill(~taken, _NEVER).argmin(1)


def yolo_loss(grid: Grid, batch: Batch, settings: YoloSettings) -> dict[str, Tensor]:
    index, counts = candidates(grid, batch)
    per_box = index.shape[-1]
    index, positive = index.flatten(1), counts.flatten(1)
    if settings.ota:
        positive, owner = cheapest(grid, batch, index, positive)
    else:
        owner = (torch.arange(index.shape[1], device=index.device) // per_box).expand_as(index)
    fit = (siou if settings.box_loss == "siou" else ciou)(grid.boxes(index), _rows(batch.boxes, owner))
    # Each level's positives are averaged apart, and the levels added.
    strides = grid.table[index][..., 4]
    levels = torch.stack([positive & (strides == stride) for stride in STRIDES])
    share = (levels / levels.sum((1, 2), keepdim=True).clamp(min=1)).sum(0)

    terms = {
        "box": BOX_GAIN * ((1 - fit) * share).sum(),
        "objectness": settings.objectness_gain * _objectness(grid, batch, index, positive, fit.detach()),
    }
    if (classes := len(settings.classes)) > 1:
        wanted = _one_hot(batch.labels.gather(1, owner), classes).float()
        error = binary_cross_entropy_with_logits(_rows(grid.logits, index)[..., 5:], wanted, reduction="none")
        terms["class"] = CLASS_GAIN_PER_CLASS * classes * (error.mean(-1) * share).sum()
    # The published learning rate is for a loss summed over the batch.
    return {name: term * settings.batch for name, term in terms.items()}


def _objectness(grid: Grid, batch: Batch, index: Tensor, positive: Tensor, fit: Tensor) -> Tensor:
    logits = grid.logits[..., 4]
    target = torch.full_like(logits, -1).scatter_reduce(
        1, index, (fit.clamp(min=0) + 1) * positive - 1, "amax"
    )
    error = binary_cross_entropy_with_logits(logits, target.clamp(min=0), reduction="none")
    if batch.known.shape[-1] > 1:
        # Background may hold an object of a class that was not labelled, so only the others are denied.
        known = batch.known_at((grid.table[:, :2] + 0.5) * grid.table[:, 4:])
        denial = -(torch.log1p(-grid.scores() * (1 - 1e-6)) * known).sum(-1)
        error = torch.where(known.all(-1) | (target >= 0), error, denial)
    levels = error.split([height * width * ANCHORS_PER_CELL for height, width in grid.shapes], 1)
    weighted = [weight * level.mean() for weight, level in zip(LEVEL_WEIGHTS, levels, strict=True)]
    return torch.stack(weighted).sum() * (batch.images.shape[-1] / 640) ** 2


def _rows(values: Tensor, index: Tensor) -> Tensor:
    return values.gather(1, index[..., None].expand(-1, -1, values.shape[-1]))


def _one_hot(labels: Tensor, classes: int) -> Tensor:
    return labels[..., None] == torch.arange(classes, device=labels.device)
