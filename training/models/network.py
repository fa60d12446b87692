"""What the trainer and the evaluation need of any network."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from curation.dataset import Record
from training.data.batches import Batch

if TYPE_CHECKING:
    from training.inference.torch_runner import TorchRunner
    from training.settings import ModelSettings

NEUTRAL_THRESHOLD = 0.5


class Validation(NamedTuple):
    merit: float  # higher is better
    metrics: dict[str, float]
    thresholds: dict[str, float]


class Network(nn.Module, ABC):
    """`forward` gives raw outputs, which only the same network's `loss` and `decode` need to understand."""

    # Whether all of `decode` runs on the device, so that a CUDA graph can record it.
    decodes_on_device: ClassVar[bool] = True
    mean: Tensor
    deviation: Tensor

    def __init__(self, settings: "ModelSettings") -> None:
        super().__init__()
        self.settings = settings
        # ImageNet's statistics, which pretrained backbones expect.
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1), persistent=False)

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.deviation

    @abstractmethod
    def usable(self, records: Sequence[Record], split: str) -> list[Record]:
        """The records whose labels it can learn from. If they are not enough, the error names the split."""

    def prepare(self, records: Sequence[Record]) -> bool:
        """Get ready to train on these records. Returns whether the network now holds pretrained weights."""
        return False

    def borrowed(self) -> Iterable[nn.Parameter]:
        """Parameters that training should move only gently, if `prepare` gave them pretrained weights."""
        return ()

    @abstractmethod
    def loss(self, raw: Any, batch: Batch) -> dict[str, Tensor]:
        """The terms to add up. No shape may depend on the values, or a GPU could not replay the step."""

    @abstractmethod
    def decode(self, raw: Any) -> tuple[Tensor, Tensor]:
        """Candidates as (B, P, 4) xyxy boxes in input pixels and (B, P, classes) scores in 0..1."""

    @abstractmethod
    def explained_layers(self) -> Sequence[nn.Module]:
        """The layers whose outputs Grad-CAM weighs."""

    @abstractmethod
    def validate(self, runner: "TorchRunner", records: Sequence[Record]) -> Validation:
        """How well the runner's copy of this network does, to choose its checkpoint and its thresholds."""

    def finish(self, records: Sequence[Record], validation: Sequence[Record]) -> dict[str, Any]:
        """Fit what comes after gradient descent, given the best weights. The result joins the summary."""
        return {}

    def fused(self) -> Self:
        """A copy for inference, with each BatchNorm folded into the convolution before it."""
        network = copy.deepcopy(self).eval()
        for chain in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
            for index, (conv, norm) in enumerate(pairwise(list(chain))):
                if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                    chain[index], chain[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
        return network.requires_grad_(False)


def channels_last[M: nn.Module](network: M, device: torch.device) -> M:
    """The network on the device, in the memory layout that fast convolutions use."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
