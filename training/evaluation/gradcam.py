"""Grad-CAM (Selvaraju et al. 2017): where a network looked to give its highest fire score."""

import cv2
import numpy as np
import torch
from torch.nn import functional

from training.inference.detections import FIRE
from training.inference.torch_runner import TorchRunner


def grad_cam(runner: TorchRunner, image: np.ndarray) -> np.ndarray:
    """A (height, width) map in 0..1 over the RGB image."""
    network, prepared = runner.network, runner.prepare(image)
    maps: list[torch.Tensor] = []
    hooks = [
        layer.register_forward_hook(lambda _module, _inputs, output: maps.append(output))
        for layer in network.explained_layers()
    ]
    try:
        _, scores = network.decode(network(runner.tensor([prepared]).requires_grad_()))
    finally:
        for hook in hooks:
            hook.remove()
    gradients = torch.autograd.grad(scores[..., FIRE].max(), maps)
    heats = [
        functional.interpolate(
            (gradient.mean((2, 3), keepdim=True) * features).sum(1, keepdim=True).relu(),
            prepared.pixels.shape[:2],
            mode="bilinear",
        )
        for features, gradient in zip(maps, gradients, strict=True)
    ]
    width, height = np.rint(prepared.limits / prepared.scale).astype(int)[:2]
    heat = torch.stack(heats).sum(0)[0, 0, :height, :width].detach().cpu().numpy()
    return cv2.resize(heat / max(heat.max(), 1e-30), image.shape[1::-1])
