"""A trained model, and its file: safetensors, with everything else that it needs as JSON in the header."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from curation.errors import UserError
from curation.section import Section
from curation.whole import whole
from training.networks import build
from training.networks.network import Network
from training.predictor import Predictor
from training.settings import ModelSettings

FORMAT_VERSION = 1
_KEY = "stokehold"


class Description(Section):
    format_version: int = FORMAT_VERSION
    settings: ModelSettings
    thresholds: dict[str, float]  # for each class, in order, chosen on validation
    dataset: str  # a digest of the images and labels that it was trained and validated on
    pretrained: bool


@dataclass(frozen=True)
class Model:
    description: Description
    network: Network

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.network, self.description.settings)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole(path) as partial:
            partial.write_bytes(
                save(stored_weights(self.network), {_KEY: self.description.model_dump_json()})
            )

    @classmethod
    def load(cls, path: Path) -> "Model":
        if not path.is_file():
            raise UserError(f"There is no model file {path}")
        try:
            with safe_open(path, "pt") as file:
                description = Description.model_validate_json((file.metadata() or {})[_KEY])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            if description.format_version > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer Stokehold: upgrade")
            network = build(description.settings).eval()
            network.load_state_dict(weights)
        except (OSError, SafetensorError, KeyError, ValidationError, RuntimeError) as error:
            reason = "it has no description" if isinstance(error, KeyError) else str(error).splitlines()[0]
            raise UserError(f"{path} is not a Stokehold model: {reason}") from None
        return cls(description, network)


def stored_weights(network: Network) -> dict[str, Tensor]:
    """The weights as a file holds them: kernels and matrices in float16, the rest as it is."""
    halved = {name for name, parameter in network.named_parameters() if parameter.ndim > 1}
    return {
        name: tensor.to("cpu", torch.float16 if name in halved else None, copy=True).contiguous()
        for name, tensor in network.state_dict().items()
    }
