"""The fire or no-fire classifier: a CNN that gives 256 features, and an SVM on them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from curation.dataset import Record
from stokehold_core.errors import UserError
from training.data.batches import Batch
from training.device import full_precision
from training.inference.torch_runner import TorchRunner
from training.models.cnn_svm import svm
from training.models.cnn_svm.settings import CnnSvmSettings
from training.models.cnn_svm.svm import FEATURES, Svm
from training.models.network import NEUTRAL_THRESHOLD, Network, Validation

WIDTHS = (3, 16, 32, 64, 128, 128)


class Outputs(NamedTuple):
    logits: Tensor  # (B,) the CNN's own verdict
    features: Tensor  # (B, 256), of unit length
    side: int


class Cnn(Network):
    decodes_on_device = False  # its one box is made on the host
    settings: CnnSvmSettings

    def __init__(self, settings: CnnSvmSettings) -> None:
        super().__init__(settings)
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

    def usable(self, records: Sequence[Record], split: str) -> list[Record]:
        usable = [record for record in records if record.shows("fire") is not None]
        if not any(record.shows("fire") for record in usable):
            raise UserError(
                f"The {split} split has no image with fire among its {len(records)} images: "
                "add or generate some"
            )
        if all(record.shows("fire") for record in usable):
            raise UserError(f"The {split} split has no image without fire, and the classifier needs some")
        return usable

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
        image_box = scores.new_tensor([0, 0, raw.side, raw.side])
        return image_box.expand(scores.shape[0], 1, 4), scores[:, None, None]

    def explained_layers(self) -> Sequence[nn.Module]:
        return [self.stages[-2]]

    def validate(self, runner: TorchRunner, records: Sequence[Record]) -> Validation:
        fire = {record.id: float(bool(record.shows("fire"))) for record in records}
        total = 0.0
        for keys, _, raw in runner.outputs(runner.read(records)):
            truth = raw.logits.new_tensor([fire[key] for key in keys])
            total += functional.binary_cross_entropy_with_logits(raw.logits, truth, reduction="sum").item()
        loss = total / len(records)
        return Validation(-loss, {"val_loss": loss}, {"fire": NEUTRAL_THRESHOLD})

    def finish(self, records: Sequence[Record], validation: Sequence[Record]) -> dict[str, Any]:
        if self.settings.svm == "none":
            return {}
        runner = TorchRunner(self)
        chosen = svm.search(
            svm.examples(runner, records), svm.examples(runner, validation), self.settings.svm
        )
        self.svm = svm.as_tensors(chosen)
        return {"svm": {name: getattr(chosen, name) for name in ("kernel", "C", "gamma")}}
