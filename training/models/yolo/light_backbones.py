"""The library backbones that the YOLO paper tries in place of its own, cut off before their classifiers."""

from typing import Self

from torch import Tensor, nn

from training.device import full_precision
from training.models.pretrained import PUBLISHED

# The last block at strides 8, 16 and 32, and its width.
_TAPS = {
    "mobilenet": {2: 40, 4: 112, 5: 160},
    "mobilenet-small": {1: 24, 3: 48, 4: 96},
    "ghostnet": {4: 40, 6: 112, 8: 160},
    "shufflenet": {0: 116, 1: 232, 2: 464},
}
_QUICK = (1, 1), (3, 3)  # the stride and kernel of the one depthwise convolution that is fast in bfloat16


class Depthwise(nn.Conv2d):
    """Learns in float32 on a CPU, where oneDNN's bfloat16 gradients for it can be 80 times slower."""

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cuda or not input.requires_grad:
            return super().forward(input)
        with full_precision(input):
            return super().forward(input.float()).to(input.dtype)


class LightBackbone(nn.Module):
    """Gives the maps at strides 8, 16 and 32. The first `frozen` stages, with the stem, do not learn."""

    def __init__(self, name: str, frozen: int = 0) -> None:
        super().__init__()
        self.taps = _TAPS[name]
        self.widths = tuple(self.taps.values())
        stem: tuple[nn.Module, nn.Module, nn.Module]
        if name == "shufflenet":
            from torchvision.models import shufflenet_v2_x1_0

            classifier = shufflenet_v2_x1_0()
            stem, blocks = (
                (classifier.conv1, nn.Identity(), classifier.maxpool),
                [classifier.stage2, classifier.stage3, classifier.stage4],
            )
        else:
            import timm

            classifier = timm.create_model(PUBLISHED[name])
            stem = (
                classifier.get_submodule("conv_stem"),
                classifier.get_submodule("bn1"),
                getattr(classifier, "act1", nn.Identity()),
            )
            blocks = list(classifier.get_submodule("blocks").children())[: max(self.taps) + 1]
        if name == "mobilenet":
            # Its very last block is an eighth of the whole detector, and would take the file past 12 MB.
            blocks[-1] = blocks[-1][:-1]
        # Named as in timm, so that its weights load as they are.
        self.conv_stem, self.bn1, self.act1 = stem
        self.blocks = nn.ModuleList(blocks)
        for conv in self.modules():
            if type(conv) is nn.Conv2d and conv.groups > 1 and (conv.stride, conv.kernel_size) != _QUICK:
                conv.__class__ = Depthwise
        self._frozen = [*stem, *blocks[:frozen]] if frozen else []
        for part in self._frozen:
            part.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self._frozen:
            part.eval()
        return self

    def adopt(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.act1(self.bn1(self.conv_stem(x)))
        maps = []
        for index, block in enumerate(self.blocks):
            x = block(x)
            if index in self.taps:
                maps.append(x)
        return maps
