"""IoU and the two box losses built on it. Boxes are (..., 4) xyxy tensors that broadcast together."""

import math

import torch
from torch import Tensor

EPSILON = 1e-7
SHAPE_EXPONENT = 4


def sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def corners(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def iou(first: Tensor, second: Tensor) -> Tensor:
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = first.unbind(-1), second.unbind(-1)
    width = (torch.minimum(ax2, bx2) - torch.maximum(ax1, bx1)).clamp(min=0)
    height = (torch.minimum(ay2, by2) - torch.maximum(ay1, by1)).clamp(min=0)
    shared = width * height
    return shared / ((ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared + EPSILON)


def ciou(predicted: Tensor, true: Tensor) -> Tensor:
    """1 - the CIoU loss (Zheng et al. 2020): IoU less the costs of distance and aspect ratio."""
    overlap = iou(predicted, true)
    distance = (centres(predicted) - centres(true)).square().sum(-1)
    diagonal = _enclosing_sides(predicted, true).square().sum(-1)
    slopes = [torch.atan(size[..., 0] / (size[..., 1] + EPSILON)) for size in (sides(predicted), sides(true))]
    aspect = 4 / math.pi**2 * (slopes[0] - slopes[1]).square()
    weight = (aspect / (1 - overlap + aspect + EPSILON)).detach()
    return overlap - distance / diagonal - weight * aspect


def siou(predicted: Tensor, true: Tensor) -> Tensor:
    """1 - the SIoU loss (Gevorgyan 2022): IoU less half the costs of distance and shape."""
    offset = centres(true) - centres(predicted)
    # The angle cost 1 - 2 sin^2(a - pi/4) is sin 2a, which needs neither an arcsine nor a choice of axis.
    angle = 2 * (offset[..., 0] * offset[..., 1]).abs() / (offset.square().sum(-1) + EPSILON)
    relative = (offset / _enclosing_sides(predicted, true)).square()
    distance = (1 - torch.exp((angle[..., None] - 2) * relative)).sum(-1)
    mismatch = (sides(predicted) - sides(true)).abs() / (
        torch.maximum(sides(predicted), sides(true)) + EPSILON
    )
    shape = (1 - torch.exp(-mismatch)).pow(SHAPE_EXPONENT).sum(-1)
    return iou(predicted, true) - (distance + shape) / 2


def _enclosing_sides(first: Tensor, second: Tensor) -> Tensor:
    low, high = torch.minimum(first[..., :2], second[..., :2]), torch.maximum(first[..., 2:], second[..., 2:])
    return high - low + EPSILON
