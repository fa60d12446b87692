"""SSD's two backbones. Each gives a map at stride 8 and one at stride 16."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class SpaceToDepth(nn.Module):
    """Halves the sides and loses nothing: each 2x2 block of channel c becomes channels 4c to 4c + 3."""

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2] % 2 or x.shape[3] % 2:
            x = functional.pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2))
        batch, channels, height, width = x.shape
        # The same as pixel_unshuffle, but keeps the channels last in memory on every device.
        blocks = x.reshape(batch, channels, height // 2, 2, width // 2, 2).permute(0, 2, 4, 1, 3, 5)
        return blocks.flatten(3).permute(0, 3, 1, 2)


def conv_norm(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]


class Bottleneck(nn.Module):
    """ResNet's, with space-to-depth wherever it had a stride (Sunkara and Luo 2022)."""

    def __init__(self, inputs: int, hidden: int, first: bool, halves: bool) -> None:
        super().__init__()
        spread, fold = (4, [SpaceToDepth()]) if halves else (1, [])
        self.branch = nn.Sequential(
            *conv_norm(inputs, hidden),
            nn.ReLU(inplace=True),
            nn.Conv2d(hidden, hidden, 3, padding=1, bias=False),
            *fold,
            nn.BatchNorm2d(spread * hidden),
            nn.ReLU(inplace=True),
            *conv_norm(spread * hidden, 4 * hidden),
        )
        self.shortcut = (
            nn.Sequential(*fold, *conv_norm(spread * inputs, 4 * hidden)) if first else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu_()


class ResNet50Spd(nn.Module):
    """ResNet-50 up to conv4, which keeps stride 8, and then SSD's first extra block."""

    widths = (1024, 512)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(SpaceToDepth(), *conv_norm(12, 64, 3), nn.ReLU(inplace=True))
        self.layers = nn.Sequential(
            *(
                nn.Sequential(
                    Bottleneck(inputs, hidden, True, halves),
                    *(Bottleneck(4 * hidden, hidden, False, False) for _ in range(blocks - 1)),
                )
                for inputs, hidden, blocks, halves in (
                    (64, 64, 3, True),
                    (256, 128, 4, True),
                    (512, 256, 6, False),
                )
            )
        )
        self.extra = nn.Sequential(
            *conv_norm(1024, 256), nn.ReLU(inplace=True), *conv_norm(256, 512, 3, 2), nn.ReLU(inplace=True)
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        fine = self.layers(self.stem(x))
        return [fine, self.extra(fine)]

    @torch.no_grad()
    def adopt(self, weights: dict[str, Tensor]) -> None:
        """Take a plain ResNet-50's weights. Those after a space-to-depth start as each block's mean."""
        # A 3x3 on 2x2 blocks sees the last six rows and columns of what the strided 7x7 saw.
        weights = weights | {"conv1.weight": SpaceToDepth()(weights["conv1.weight"][..., 1:, 1:])}
        _copy(self.stem, ["conv1", "bn1"], weights)
        for number, layer in enumerate(self.layers, 1):
            for index, block in enumerate(layer.children()):
                names = ["conv1", "bn1", "conv2", "bn2", "conv3", "bn3", "downsample.0", "downsample.1"]
                _copy(block, [f"layer{number}.{index}.{name}" for name in names], weights)


def _copy(block: nn.Module, names: list[str], weights: dict[str, Tensor]) -> None:
    layers = [module for module in block.modules() if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    for layer, name in zip(layers, names, strict=False):
        for key, tensor in layer.state_dict().items():
            source = weights[f"{name}.{key}"]
            if source.shape != tensor.shape:
                source = (
                    source.repeat_interleave(4, 1) / 4 if source.ndim == 4 else source.repeat_interleave(4)
                )
            tensor.copy_(source)


class Vgg16(nn.Module):
    """The original: conv4_3 with its length normalised, and fc6 and fc7 as convolutions (Liu et al. 2016)."""

    widths = (512, 1024)
    _CONV4_3_END = 23

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 3
        for width, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
            for _ in range(depth):
                layers += [nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU(inplace=True)]
                inputs = width
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
        self.features = nn.Sequential(*layers[:-1], nn.MaxPool2d(3, 1, 1))
        self.fc6, self.fc7 = nn.Conv2d(512, 1024, 3, padding=6, dilation=6), nn.Conv2d(1024, 1024, 1)
        self.length = nn.Parameter(torch.full((512,), 20.0))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")

    def forward(self, x: Tensor) -> list[Tensor]:
        fine = self.features[: self._CONV4_3_END](x)
        coarse = self.fc7(self.fc6(self.features[self._CONV4_3_END :](fine)).relu_()).relu_()
        return [functional.normalize(fine) * self.length[:, None, None], coarse]

    def adopt(self, weights: dict[str, Tensor]) -> None:
        """Take VGG-16's weights, with every fourth unit and every third tap of its fully connected layers."""
        fc6, fc7 = weights["pre_logits.fc1.weight"], weights["pre_logits.fc2.weight"]
        own = self.state_dict()
        self.load_state_dict(
            own
            | {name: weights[name] for name in own if name.startswith("features.")}
            | {"fc6.weight": fc6[::4, :, ::3, ::3], "fc6.bias": weights["pre_logits.fc1.bias"][::4]}
            | {"fc7.weight": fc7[::4, ::4], "fc7.bias": weights["pre_logits.fc2.bias"][::4]}
        )
