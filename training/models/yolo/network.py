"""YOLOv7-tiny, with the engine-room paper's changes as switches."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from curation.dataset import Record
from training.data.batches import MIN_SIDE_PX, Batch
from training.data.ground_truth import true_boxes
from training.device import full_precision
from training.models.box_network import BoxNetwork
from training.models.iou import sides
from training.models.pretrained import imagenet_weights
from training.models.yolo.anchors import COCO_ANCHORS, refit
from training.models.yolo.attention import ATTENTION
from training.models.yolo.light_backbones import LightBackbone
from training.models.yolo.light_neck import WIDTH, LightNeck
from training.models.yolo.loss import ANCHORS_PER_CELL, STRIDES, Grid, yolo_loss
from training.models.yolo.settings import YoloSettings

Unit = Callable[..., nn.Module]


def conv_unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *, activation: str) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03),
        nn.SiLU(inplace=True) if activation == "silu" else nn.LeakyReLU(0.1, inplace=True),
    )


class PartialConv(nn.Module):
    """A bare 3x3 on the first quarter of the channels; the rest pass through (Chen et al. 2023)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.parts = [channels // 4, channels - channels // 4]
        self.conv = nn.Conv2d(channels // 4, channels // 4, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        convolved, untouched = x.split(self.parts, 1)
        return torch.cat([self.conv(convolved), untouched], 1)


class Elan(nn.Module):
    def __init__(self, unit: Unit, inputs: int, hidden: int, outputs: int, pconv: bool = False) -> None:
        super().__init__()
        self.bypass, self.entry = unit(inputs, hidden), unit(inputs, hidden)
        self.first, self.second = (
            PartialConv(hidden) if pconv else unit(hidden, hidden, 3) for _ in range(2)
        )
        self.merge = unit(4 * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        entry = self.entry(x)
        first = self.first(entry)
        return self.merge(torch.cat([self.second(first), first, entry, self.bypass(x)], 1))


class ElanBackbone(nn.Module):
    widths = (128, 256, 512)

    def __init__(self, unit: Unit, pconv: bool) -> None:
        super().__init__()
        self.stem = nn.Sequential(unit(3, 32, 3, 2), unit(32, 64, 3, 2), Elan(unit, 64, 32, 64, pconv))
        self.stages = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), Elan(unit, width // 2, width // 2, width, pconv))
            for width in self.widths
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [self.stem(x)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


class SpatialPyramid(nn.Module):
    def __init__(self, unit: Unit, inputs: int, width: int) -> None:
        super().__init__()
        self.bypass, self.entry = unit(inputs, width), unit(inputs, width)
        self.reduce, self.merge = unit(4 * width, width), unit(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.entry(x)]
        # Two 5x5 pools in a row are one 9x9 pool, and three are one 13x13.
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        return self.merge(torch.cat([self.reduce(torch.cat(pooled, 1)), self.bypass(x)], 1))


class Neck(nn.Module):
    """Top-down, then bottom-up. Gives maps 64, 128 and 256 wide."""

    def __init__(self, unit: Unit, widths: Sequence[int]) -> None:
        super().__init__()
        self.pyramid = SpatialPyramid(unit, widths[2], 256)
        self.up16 = nn.Sequential(unit(256, 128), nn.Upsample(scale_factor=2))
        self.lateral16, self.merge16 = unit(widths[1], 128), Elan(unit, 256, 64, 128)
        self.up8 = nn.Sequential(unit(128, 64), nn.Upsample(scale_factor=2))
        self.lateral8, self.out8 = unit(widths[0], 64), Elan(unit, 128, 32, 64)
        self.down16, self.out16 = unit(64, 128, 3, 2), Elan(unit, 256, 64, 128)
        self.down32, self.out32 = unit(128, 256, 3, 2), Elan(unit, 512, 128, 256)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> list[Tensor]:
        coarse = self.pyramid(coarse)
        middle = self.merge16(torch.cat([self.lateral16(middle), self.up16(coarse)], 1))
        fine = self.out8(torch.cat([self.lateral8(fine), self.up8(middle)], 1))
        middle = self.out16(torch.cat([self.down16(fine), middle], 1))
        return [fine, middle, self.out32(torch.cat([self.down32(middle), coarse], 1))]


class Head(nn.Module):
    """Gives (B, H, W, anchors, 5 + classes): box, objectness and class logits."""

    def __init__(self, unit: nn.Module, width: int, classes: int, stride: int) -> None:
        super().__init__()
        self.unit = unit
        self.offset = nn.Parameter(0.02 * torch.randn(width))
        self.output = nn.Linear(width, ANCHORS_PER_CELL * (5 + classes))
        self.scale = nn.Parameter(1 + 0.02 * torch.randn(self.output.out_features))
        # Start by expecting eight objects in a 640 px image.
        self.output.bias.data.view(ANCHORS_PER_CELL, -1)[:, 4] += math.log(8 / (640 / stride) ** 2)

    def forward(self, x: Tensor) -> Tensor:
        features = self.unit(x).permute(0, 2, 3, 1)
        # bfloat16 has too few digits for a box's position, or to rank scores.
        with full_precision(x):
            logits = functional.linear(features.float(), self.output.weight, self.output(self.offset))
        return (logits * self.scale).unflatten(-1, (ANCHORS_PER_CELL, -1))


class Yolo(BoxNetwork):
    settings: YoloSettings
    anchors: Tensor

    def __init__(self, settings: YoloSettings) -> None:
        super().__init__(settings)
        unit = partial(conv_unit, activation=settings.activation)
        self.backbone = (
            ElanBackbone(unit, settings.pconv)
            if settings.backbone == "elan"
            else LightBackbone(settings.backbone, settings.frozen)
        )
        self.attention = ATTENTION[settings.attention](self.backbone.widths[-1])
        light, classes = settings.neck == "light", len(settings.classes)
        self.neck = LightNeck(self.backbone.widths) if light else Neck(unit, self.backbone.widths)
        self.heads = nn.ModuleList(
            Head(nn.Identity(), WIDTH, classes, stride)
            if light
            else Head(unit(8 * stride, 16 * stride, 3), 16 * stride, classes, stride)
            for stride in STRIDES
        )
        self.register_buffer("anchors", torch.tensor(COCO_ANCHORS))

    def prepare(self, records: Sequence[Record]) -> bool:
        sizes = [
            sides(torch.from_numpy(true_boxes(record, self.settings.classes)[0])).numpy()
            * np.divide(self.settings.input_size(record.width, record.height), (record.width, record.height))
            for record in records
        ]
        self.anchors.copy_(torch.from_numpy(refit(np.concatenate(sizes).clip(min=MIN_SIDE_PX))))
        if isinstance(self.backbone, ElanBackbone):
            return False
        weights = imagenet_weights(self.settings.backbone, self.settings.weights)
        if weights:
            self.backbone.adopt(weights)
        return weights is not None

    def borrowed(self) -> Iterable[nn.Parameter]:
        return self.backbone.parameters()

    def forward(self, images: Tensor) -> list[Tensor]:
        fine, middle, coarse = self.backbone(self.normalise(images))
        maps = self.neck(fine, middle, self.attention(coarse))
        return [head(features) for head, features in zip(self.heads, maps, strict=True)]

    def loss(self, raw: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        return yolo_loss(Grid(raw, self.anchors), batch, self.settings)

    def decode(self, raw: list[Tensor]) -> tuple[Tensor, Tensor]:
        grid = Grid(raw, self.anchors)
        return grid.boxes(), grid.scores()

    def explained_layers(self) -> Sequence[nn.Module]:
        if isinstance(self.neck, LightNeck):
            return [head.get_submodule("unit") for head in self.heads]
        return [self.neck.out8, self.neck.out16, self.neck.out32]
