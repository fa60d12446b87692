"""What a network costs, counted as the papers count it."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from training.settings import ModelSettings


def cost(settings: ModelSettings) -> dict[str, float]:
    """Parameters with BatchNorm fused, and GFLOPs (two to a multiply-add) for one square image."""
    network = settings.build().fused().to("meta")
    side = settings.padded_side(settings.size)
    with FlopCounterMode(display=False) as counter:
        network(torch.empty(1, 3, side, side, device="meta"))
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "gflops": round(counter.get_total_flops() / 1e9, 2),
    }
