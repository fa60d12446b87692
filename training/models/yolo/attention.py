"""The four attention blocks that the YOLO paper compares. Each rescales a (B, C, H, W) map."""

import math

import torch
from torch import Tensor, nn


class CoordinateAttention(nn.Module):
    """One gate per channel and row, and one per channel and column (Hou et al. 2021)."""

    def __init__(self, channels: int, reduction: int = 32) -> None:
        super().__init__()
        hidden = max(8, channels // reduction)
        self.squeeze = nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.BatchNorm2d(hidden), nn.Hardswish())
        self.rows = nn.Conv2d(hidden, channels, 1)
        self.columns = nn.Conv2d(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        strips = self.squeeze(torch.cat([x.mean(3), x.mean(2)], 2)[..., None])
        rows, columns = strips.split(list(x.shape[2:]), 2)
        return x * self.rows(rows).sigmoid() * self.columns(columns).sigmoid().transpose(2, 3)


class SqueezeExcitation(nn.Module):
    """One gate per channel, from its mean (Hu et al. 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = _bottleneck(channels)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean((2, 3), keepdim=True)).sigmoid()


class Cbam(nn.Module):
    """A gate per channel, then one per pixel, each from a mean and a maximum (Woo et al. 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = _bottleneck(channels)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        mean, peak = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
        x = x * (self.channel(mean) + self.channel(peak)).sigmoid()
        return x * self.spatial(torch.stack([x.mean(1), x.amax(1)], 1)).sigmoid()


class EfficientChannelAttention(nn.Module):
    """One gate per channel, from the means of its neighbours (Wang et al. 2020)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.gate = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean((2, 3))[:, None]).sigmoid()[:, 0, :, None, None]


def _bottleneck(channels: int, reduction: int = 16) -> nn.Sequential:
    hidden = channels // reduction
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))


ATTENTION: dict[str, type[nn.Module]] = {
    "none": nn.Identity,
    "ca": CoordinateAttention,
    "se": SqueezeExcitation,
    "cbam": Cbam,
    "eca": EfficientChannelAttention,
}
