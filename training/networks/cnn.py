"""The fire or no-fire classifier: a CNN that gives 256 features, and an SVM on them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.batches import Batch
from training.device import full_precision
from training.networks.network import Network

WIDTHS = (3, 16, 32, 64, 128, 128)
FEATURES = 256


class Svm(nn.Module):
    """A fitted SVM's decision function as plain tensors. A gamma of 0 means the linear kernel."""

    vectors: Tensor
    coefficients: Tensor
    intercept: Tensor
    gamma: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(0, FEATURES))
        self.register_buffer("coefficients", torch.zeros(0))
        self.register_buffer("intercept", torch.zeros(()))
        self.register_buffer("gamma", torch.zeros(()))
        self.register_load_state_dict_pre_hook(Svm._make_room)

    def _make_room(self, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
        count = len(state[f"{prefix}coefficients"])
        self.vectors, self.coefficients = (
            self.vectors.new_zeros(count, FEATURES),
            self.vectors.new_zeros(count),
        )

    @property
    def fitted(self) -> bool:
        return len(self.coefficients) > 0

    def forward(self, features: Tensor) -> Tensor:
        products = features @ self.vectors.T
        distances = features.square().sum(1, keepdim=True) + self.vectors.square().sum(1) - 2 * products
        kernel = torch.where(self.gamma > 0, torch.exp(-self.gamma * distances), products)
        return kernel @ self.coefficients + self.intercept


class Outputs(NamedTuple):
    logits: Tensor  # (B,) the CNN's own verdict
    features: Tensor  # (B, 256), of unit length
    side: int


class Cnn(Network):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            *(
                nn.Sequential(
                    nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                    nn.BatchNorm2d(outputs),
                    nn.MaxPool2d(2),
                    nn.ReLU(inplace=True),
                )
                for inputs, outputs in pairwise(WIDTHS)
            )
        )
        self.features = nn.Sequential(nn.Linear(2 * WIDTHS[-1], FEATURES), nn.ReLU())
        self.output = nn.Linear(FEATURES, 1)
        self.svm = Svm()

    def forward(self, images: Tensor) -> Outputs:
        maps = self.stages(self.normalise(images)).float()
        with full_precision(images):
            # A small flame would vanish in the mean alone.
            features = self.features(torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1))
            return Outputs(self.output(features)[:, 0], functional.normalize(features), images.shape[-1])

    def loss(self, raw: Outputs, batch: Batch) -> dict[str, Tensor]:
        return {"class": functional.binary_cross_entropy_with_logits(raw.logits, batch.fire.float())}

    def decode(self, raw: Outputs) -> tuple[Tensor, Tensor]:
        """One candidate, the whole image. Its score is 0.5 on the decision boundary."""
        decision = self.svm(raw.features) if self.svm.fitted else raw.logits
        # A sigmoid would round every confident score to 1, and they could no longer be ranked.
        scores = (1 + functional.softsign(decision)) / 2
        whole = scores.new_tensor([0, 0, raw.side, raw.side])
        return whole.expand(scores.shape[0], 1, 4), scores[:, None, None]

    def explained_layers(self) -> Sequence[nn.Module]:
        return [self.stages[-2]]
