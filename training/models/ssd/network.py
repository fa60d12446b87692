"""SSD, with the improved-SSD paper's backbone, feature fusion and adaptive attention as switches."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from curation.dataset import Record
from training.data.batches import Batch
from training.models.box_network import BoxNetwork
from training.models.pretrained import imagenet_weights
from training.models.ssd.backbones import ResNet50Spd, Vgg16, conv_norm
from training.models.ssd.loss import PRIORS_PER_CELL, decode_boxes, priors, ssd_loss
from training.models.ssd.settings import SsdSettings

CONTEXT_WIDTH = 256
CONTEXT_RATIOS = (0.1, 0.3, 0.5)


class Extra(nn.Sequential):
    """A block after the backbone. It halves the map or, with stride 1, takes a cell off each edge."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__(
            *conv_norm(inputs, outputs // 2),
            nn.ReLU(inplace=True),
            *conv_norm(outputs // 2, outputs, 3, stride),
            nn.ReLU(inplace=True),
        )
        self.trims = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        # Well under 300 px there is no edge left to take.
        return x[..., 1:-1, 1:-1] if self.trims and x.shape[-1] > 2 else x


class Fusion(nn.Module):
    """Pools the finer map to the size of the coarser one, and joins the two after a BatchNorm each."""

    def __init__(self, finer: int, coarser: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(finer + coarser)

    def forward(self, finer: Tensor, coarser: Tensor) -> Tensor:
        return self.norm(torch.cat([functional.adaptive_max_pool2d(finer, coarser.shape[-1]), coarser], 1))


class AdaptiveAttention(nn.Module):
    """AAM: context pooled at three ratios, weighted pixel by pixel and added to the map."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.project = nn.Sequential(*conv_norm(inputs, CONTEXT_WIDTH))
        self.contexts = nn.ModuleList(nn.Conv2d(inputs, CONTEXT_WIDTH, 1) for _ in CONTEXT_RATIOS)
        self.weigh = nn.Sequential(
            nn.Conv2d(len(CONTEXT_RATIOS) * CONTEXT_WIDTH, CONTEXT_WIDTH, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(CONTEXT_WIDTH, len(CONTEXT_RATIOS), 3, padding=1),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        side = x.shape[-1]
        contexts = [
            functional.interpolate(
                conv(functional.adaptive_avg_pool2d(x, max(1, int(side * ratio)))), side, mode="bilinear"
            )
            for conv, ratio in zip(self.contexts, CONTEXT_RATIOS, strict=True)
        ]
        result = self.project(x)
        for context, weight in zip(contexts, self.weigh(torch.cat(contexts, 1)).split(1, 1), strict=True):
            result = result + context * weight
        return result


class Ssd(BoxNetwork):
    settings: SsdSettings
    priors: Tensor

    def __init__(self, settings: SsdSettings) -> None:
        super().__init__(settings)
        self.backbone = Vgg16() if settings.backbone == "vgg16" else ResNet50Spd()
        widths = [*self.backbone.widths, 512, 256, 256, 256]
        self.extras = nn.ModuleList(
            Extra(*pair, stride) for pair, stride in zip(pairwise(widths[1:]), (2, 2, 1, 1), strict=True)
        )
        self.fusions = nn.ModuleList(Fusion(*pair) for pair in pairwise(widths) if settings.fusion)
        if settings.fusion:
            widths[1:] = map(sum, pairwise(widths))
        self.attentions = nn.ModuleList(
            AdaptiveAttention(width) if settings.aam else nn.Identity() for width in widths
        )
        self.outputs = 4 + 1 + len(settings.classes)  # box, background, classes
        self.heads = nn.ModuleList(
            self._head(CONTEXT_WIDTH if settings.aam else width, count)
            for width, count in zip(widths, PRIORS_PER_CELL, strict=True)
        )
        self.register_buffer("priors", priors(settings.size), persistent=False)

    def _head(self, inputs: int, priors_per_cell: int) -> nn.Conv2d:
        head = nn.Conv2d(inputs, priors_per_cell * self.outputs, 3, padding=1)
        nn.init.normal_(head.weight, std=0.001)
        assert head.bias is not None
        # Start by taking 99 priors in 100 for background.
        head.bias.data.zero_().view(priors_per_cell, -1)[:, 4] = math.log(99)
        return head

    def prepare(self, records: Sequence[Record]) -> bool:
        weights = imagenet_weights(self.settings.backbone, self.settings.weights)
        if weights:
            self.backbone.adopt(weights)
        return weights is not None

    def forward(self, images: Tensor) -> Tensor:
        maps = self.backbone(self.normalise(images))
        for extra in self.extras:
            maps.append(extra(maps[-1]))
        if self.fusions:
            maps[1:] = [fuse(*pair) for fuse, pair in zip(self.fusions, pairwise(maps), strict=True)]
        levels = [
            head(attend(features)).permute(0, 2, 3, 1).reshape(images.shape[0], -1, self.outputs)
            for features, attend, head in zip(maps, self.attentions, self.heads, strict=True)
        ]
        return torch.cat(levels, 1).float()

    def loss(self, raw: Tensor, batch: Batch) -> dict[str, Tensor]:
        return ssd_loss(raw, self.priors, batch)

    def decode(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        return decode_boxes(raw[..., :4], self.priors), raw[..., 4:].softmax(-1)[..., 1:]

    def explained_layers(self) -> Sequence[nn.Module]:
        return list(self.attentions)
