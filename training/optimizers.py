"""The optimizers, the learning-rate schedule and the moving average of the weights."""

import copy
import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from training.device import precision
from training.models.network import Network
from training.settings import ModelSettings

SGD_MOMENTUM = 0.937
FINAL_RATE = 0.01
BORROWED_RATE = 0.5  # the share of the learning rate at which a pretrained backbone learns
# YOLOv7's warm-up and average are for long runs; in a short one they shrink to these shares of it.
WARM_UP_STEPS, WARM_UP_SHARE = 1000, 0.08
AVERAGE_DECAY, AVERAGE_SHARE = 0.9999, 0.04
AVERAGE_RAMP_STEPS, AVERAGE_RAMP_SHARE = 2000, 0.1


def rate_factor(step: int, steps: int) -> float:
    """The share of the peak learning rate at a step, counted from 0."""
    warm_up = min(1.0, (step + 1) / min(WARM_UP_STEPS, WARM_UP_SHARE * steps))
    return warm_up * (FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * step / steps)) / 2)


def make_optimizers(
    network: Network, settings: ModelSettings, pretrained: bool
) -> list[torch.optim.Optimizer]:
    """Each group takes its `share` of the learning rate: a tensor, so that a recorded GPU step follows it."""
    device = next(network.parameters()).device
    borrowed = set(network.borrowed() if pretrained else ())
    hidden = [
        module.weight
        for module in network.modules()
        # A convolution with a bias is an output or a gate, and a depthwise one is no matrix.
        if settings.optimizer == "muon"
        and isinstance(module, nn.Conv2d)
        and module.bias is None
        and module.groups == 1
        and module.weight not in borrowed
    ]
    taken = set(hidden)
    alike = defaultdict(list)
    for parameter in network.parameters():
        if parameter not in taken:
            alike[parameter.ndim > 1, parameter in borrowed].append(parameter)
    groups: list[dict[str, Any]] = [
        {
            "params": parameters,
            "lr": torch.tensor(settings.learning_rate, device=device),
            "share": BORROWED_RATE if is_borrowed else 1.0,
            "weight_decay": settings.weight_decay * is_weight,
        }
        for (is_weight, is_borrowed), parameters in alike.items()
    ]
    rate = torch.tensor(settings.learning_rate, device=device)
    if settings.optimizer == "sgd":
        return [torch.optim.SGD(groups, rate, SGD_MOMENTUM, nesterov=True, fused=True)]
    adamw = torch.optim.AdamW(groups, rate, (0.9, 0.99), fused=True, capturable=device.type == "cuda")
    return [adamw, Muon(hidden, rate, settings.weight_decay)] if hidden else [adamw]


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al. 2024) and scaled to the size of AdamW's updates.

    torch.optim.Muon takes no convolution kernels, and always works in bfloat16, which is slow on many CPUs.
    """

    MOMENTUM = 0.9
    NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
    ITERATIONS = 5

    def __init__(self, kernels: list[Tensor], rate: Tensor, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": rate, "share": 1.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for kernel in group["params"]:
            by_shape[kernel.shape].append(kernel)
        for kernels in by_shape.values():
            gradients = torch.stack([kernel.grad.permute(0, 2, 3, 1) for kernel in kernels])
            state = self.state[kernels[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            ahead = gradients.lerp_(state["momentum"].lerp_(gradients, 1 - self.MOMENTUM), self.MOMENTUM)
            update = self._orthogonalise(ahead.flatten(2))
            update = update.float().contiguous().mul_(0.2 * math.sqrt(max(update.shape[1:])) * group["lr"])
            torch._foreach_mul_(kernels, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(kernels, update.view_as(ahead).permute(0, 1, 4, 2, 3).unbind())

    def _orthogonalise(self, matrices: Tensor) -> Tensor:
        tall = matrices.shape[1] > matrices.shape[2]
        x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
        x = (x.mT if tall else x).to(precision(x.device)).contiguous()
        a, b, c = self.NEWTON_SCHULZ
        for _ in range(self.ITERATIONS):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        return x.mT if tall else x


class WeightAverage[M: nn.Module]:
    """An exponential moving average of a network's weights and BatchNorm statistics."""

    def __init__(self, network: M, steps: int) -> None:
        self.network = copy.deepcopy(network).eval()
        self._decay = min(AVERAGE_DECAY, max(0.0, 1 - 1 / (AVERAGE_SHARE * steps)))
        self._ramp = min(AVERAGE_RAMP_STEPS, AVERAGE_RAMP_SHARE * steps)
        self._live = network
        self._pairs: list[list[Tensor]] = []

    @torch.no_grad()
    def update(self, step: int) -> None:
        # Found at the first step, since loading a checkpoint may replace buffers.
        self._pairs = self._pairs or [
            [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
            for network in (self.network, self._live)
        ]
        decay = self._decay * (1 - math.exp(-(step + 1) / self._ramp))
        torch._foreach_lerp_(self._pairs[0], self._pairs[1], 1 - decay)
