"""Mosaic, zoom, stretch and colour for a whole batch at once, painted on the device that trains."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from training.data.image_cache import ImageCache
from training.data.preprocessing import GREY
from training.settings import ModelSettings

# A sample has a fixed number of slots, so that a GPU can replay one recorded step. The largest boxes stay.
MAX_BOXES = 64
# A box cut down to less than this share of its area, or to under this many pixels a side, shows no flame.
MIN_VISIBLE, MIN_SIDE_PX = 0.1, 2.0
# How often a tile that cannot show its whole image is aimed at one of the boxes.
AIM = 0.7
_RIGHT, _BELOW = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])


class Batch(NamedTuple):
    """B square samples. Each is four tiles that meet at `centre`; a plain sample's first tile fills it."""

    images: Tensor  # (B, 3, S, S) in 0..1
    boxes: Tensor  # (B, M, 4) xyxy
    labels: Tensor  # (B, M) class numbers, -1 for an empty slot
    centre: Tensor  # (B, 2)
    known: Tensor  # (B, 4, classes) whether the tile's source labelled the class
    fire: Tensor  # (B,) whether the first tile shows fire

    def known_at(self, points: Tensor) -> Tensor:
        """(B, P, classes): whether each class is labelled at each of (P, 2) points."""
        beyond = (points >= self.centre[:, None]).long()
        tile = beyond[..., 0] + 2 * beyond[..., 1]
        return self.known.gather(1, tile[..., None].expand(-1, -1, self.known.shape[-1]))


@dataclass(frozen=True)
class Layout:
    """Where the images go: a point p of a tile's image lands at p * scale + shift."""

    images: np.ndarray  # (B, 4) rows of the cache
    centre: np.ndarray  # (B, 2)
    scale: np.ndarray  # (B, 4, 2)
    shift: np.ndarray  # (B, 4, 2)
    colour: np.ndarray  # (B, 2) gains of brightness and saturation
    side: int


def draw(cache: ImageCache, settings: ModelSettings, step: int, rank: int = 0, world: int = 1) -> Batch:
    """One process's share of the batch for a step. It depends on nothing but its arguments."""
    random = np.random.default_rng([settings.seed, step, rank])
    count = len(cache.sizes)
    epochs, positions = np.divmod(step * settings.batch + np.arange(rank, settings.batch, world), count)
    orders = {
        epoch: np.random.default_rng([settings.seed, epoch]).permutation(count) for epoch in set(epochs)
    }
    first = np.array([orders[epoch][position] for epoch, position in zip(epochs, positions, strict=True)])
    layout = lay_out(first, cache.sizes, cache.boxes, cache.labels, settings, random)
    boxes, labels = place_boxes(layout, cache.boxes, cache.labels)
    device = cache.pixels.device
    if device.type == "cpu":
        used = max(1, (labels >= 0).sum(1).max())
        boxes, labels = boxes[:, :used], labels[:, :used]
    rest = boxes, labels, layout.centre, cache.known[layout.images], cache.fire[first]
    return Batch(paint(layout, cache), *(_send(array, device) for array in rest))


def lay_out(
    first: np.ndarray,
    sizes: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray,
    settings: ModelSettings,
    random: np.random.Generator,
) -> Layout:
    """Draw the geometry of samples whose first tiles show the images `first`."""
    count, side = len(first), settings.training_window
    mosaic, zoom, stretch = settings.geometry
    images = np.column_stack([first, random.integers(len(sizes), size=(count, 3))])
    meeting = random.integers(side // 4, side - side // 4, (count, 2))
    centre = np.where(random.random((count, 1)) < mosaic, meeting, side)
    aspect = stretch ** (random.uniform(-1, 1, (count, 4, 1)) * [0.5, -0.5])
    scale = zoom ** random.uniform(-1, 1, (count, 4, 1)) * aspect
    low, high = _tiles(centre, side)
    slack = high - low - sizes[images] * scale
    shift = slack * random.random((count, 4, 2))

    filled = labels[images] >= 0
    target = boxes[images, (random.random(filled.shape) * filled).argmax(-1)]
    aimed = (high - low) * random.uniform(0.2, 0.8, (count, 4, 2)) - scale * (
        target[..., :2] + target[..., 2:]
    ) / 2
    aim = (filled.any(-1) & (random.random((count, 4)) < AIM))[..., None] & (slack < 0)
    shift = np.where(aim, np.clip(aimed, slack, 0), shift)
    colour = 1 + settings.colour * random.uniform(-1, 1, (count, 2))
    return Layout(images, centre, scale, low + shift, colour, side)


def place_boxes(layout: Layout, boxes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples' boxes and labels, largest first, in as many slots as the cache could ever need."""
    scale, shift, low, high = (
        np.tile(pair, 2)[:, :, None]
        for pair in (layout.scale, layout.shift, *_tiles(layout.centre, layout.side))
    )
    uncut = boxes[layout.images] * scale + shift
    cut = np.clip(uncut, low, high)
    sides, uncut_sides = cut[..., 2:] - cut[..., :2], uncut[..., 2:] - uncut[..., :2]
    area = sides.prod(-1)
    kept = (labels[layout.images] >= 0) & (sides.min(-1) >= MIN_SIDE_PX)
    kept &= area >= MIN_VISIBLE * uncut_sides.prod(-1)
    count = len(kept)
    order = np.argsort(-(area * kept).reshape(count, -1), 1, kind="stable")[:, :MAX_BOXES]
    rows = np.arange(count)[:, None]
    return (
        np.where(kept[..., None], cut, [0, 0, 1, 1]).reshape(count, -1, 4)[rows, order],
        np.where(kept, labels[layout.images], -1).reshape(count, -1)[rows, order],
    )


def paint(layout: Layout, cache: ImageCache) -> Tensor:
    """The samples' pixels, by bilinear look-ups straight into the cache."""
    device, side = cache.pixels.device, layout.side
    sizes = cache.sizes[layout.images]
    source = (np.arange(side) + 0.5 - layout.shift[..., None]) / layout.scale[..., None]  # (B, 4, xy, S)
    inside = (source >= 0) & (source <= sizes[..., None])
    source = np.clip(source - 0.5, 0, sizes[..., None] - 1)
    cell = np.minimum(source.astype(np.int64), sizes[..., None] - 2)
    beyond = np.arange(side) >= layout.centre[..., None]  # (B, xy, S)
    right, below = _send(beyond[:, 0, None, :], device), _send(beyond[:, 1, :, None], device)

    def by_column(values: np.ndarray) -> Tensor:
        """(B, 4, S) values for each tile's columns, as (B, S, S)."""
        halves = _send(np.where(beyond[:, :1], values[:, 1::2], values[:, ::2]), device)
        return torch.where(below, halves[:, 1, None, :], halves[:, 0, None, :])

    def by_row(values: np.ndarray) -> Tensor:
        halves = _send(np.where(beyond[:, 1:], values[:, 2:], values[:, :2]), device)
        return torch.where(right, halves[:, 1, :, None], halves[:, 0, :, None])

    def look_up(pixels: Tensor, index: Tensor) -> Tensor:
        return pixels.index_select(0, index.view(-1)).view(torch.uint8).view(*index.shape, 4).float()

    columns, widths = by_column(cell[:, :, 0]), sizes[..., :1]
    row_starts = cache.starts[layout.images][..., None] + cell[:, :, 1] * widths
    across, down = by_column((source - cell)[:, :, 0])[..., None], by_row((source - cell)[:, :, 1])[..., None]
    upper, lower = (
        look_up(cache.pixels, index).lerp_(look_up(cache.pixels[1:], index), across)
        for index in (by_row(row_starts).add_(columns), by_row(row_starts + widths).add_(columns))
    )
    shown = by_column(inside[:, :, 0]) & by_row(inside[:, :, 1])
    rgba = upper.lerp_(lower, down).masked_fill_(~shown[..., None], GREY)

    brightness, saturation = layout.colour.T[..., None, None]
    mixing = brightness * (saturation * np.eye(4, 3) + (1 - saturation) * [[0.299], [0.587], [0.114], [0]])
    rgb = torch.bmm(rgba.view(len(rgba), -1, 4), _send(mixing / 255, device)).clamp_(0, 1)
    return rgb.view(-1, side, side, 3).permute(0, 3, 1, 2)


def _tiles(centre: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's top-left and bottom-right corners, (B, 4, 2)."""
    beyond = np.column_stack([_RIGHT, _BELOW])
    return np.where(beyond, centre[:, None], 0), np.where(beyond, side, centre[:, None])


def _send(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
