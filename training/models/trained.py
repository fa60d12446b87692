"""A trained model, and its file: safetensors, with everything else that it needs as JSON in the header."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from stokehold_core.atomic import atomic_write
from training.inference.torch_runner import TorchRunner
from training.models.description import KEY, Description, described, reading_model
from training.models.network import Network


@dataclass(frozen=True)
class Model:
    description: Description
    network: Network

    @cached_property
    def runner(self) -> TorchRunner:
        return TorchRunner(self.network)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as partial:
            partial.write_bytes(save(stored_weights(self.network), {KEY: self.description.model_dump_json()}))

    @classmethod
    def load(cls, path: Path) -> "Model":
        with reading_model(path), safe_open(path, "pt") as file:
            description = described(path, file.metadata())
            network = description.settings.build().eval()
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
        return cls(description, network)


def stored_weights(network: Network) -> dict[str, Tensor]:
    """The weights as a file holds them: kernels and matrices in float16, the rest as it is."""
    halved = {name for name, parameter in network.named_parameters() if parameter.ndim > 1}
    return {
        name: tensor.to("cpu", torch.float16 if name in halved else None, copy=True).contiguous()
        for name, tensor in network.state_dict().items()
    }
