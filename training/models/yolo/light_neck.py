"""A small feature pyramid whose three levels share their convolutions (Lin et al. 2017)."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

WIDTH = 64
_DEPTH = 3


class LightNeck(nn.Module):
    """What one level learns of a flame's outline, the others know at their own scale."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, WIDTH, 1, bias=False), nn.BatchNorm2d(WIDTH)) for width in widths
        )
        self.convs = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False) for _ in range(_DEPTH))
        self.norms = nn.ModuleList(
            nn.ModuleList(nn.BatchNorm2d(WIDTH) for _ in range(_DEPTH)) for _ in widths
        )

    def forward(self, *maps: Tensor) -> list[Tensor]:
        levels = [lateral(x) for lateral, x in zip(self.laterals, maps, strict=True)]
        for level in (1, 0):
            levels[level] = levels[level] + functional.interpolate(levels[level + 1], scale_factor=2.0)
        for level, norms in enumerate(self.norms):
            for conv, norm in zip(self.convs, norms.children(), strict=True):
                levels[level] = norm(conv(levels[level])).relu_()
        return levels
