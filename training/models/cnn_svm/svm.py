"""The classifier's SVM, and its fit by the paper's grid search on the validation split."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from curation.dataset import Record
from training.inference.torch_runner import TorchRunner

if TYPE_CHECKING:
    from sklearn.svm import SVC

FEATURES = 256
PENALTIES = (0.1, 1, 10, 100, 1000)
GAMMAS = (0.1, 1, 10)

Examples = tuple[np.ndarray, np.ndarray]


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


def examples(runner: TorchRunner, records: Sequence[Record]) -> Examples:
    """The CNN's (n, 256) features of the records, and whether each shows fire."""
    fire = {record.id: bool(record.shows("fire")) for record in records}
    batches = [(keys, raw.features.cpu().numpy()) for keys, _, raw in runner.outputs(runner.read(records))]
    return (
        np.concatenate([features for _, features in batches]),
        np.array([fire[key] for keys, _ in batches for key in keys]),
    )


def search(train: Examples, val: Examples, kernel: str) -> "SVC":
    """The SVM that is most accurate on `val`. Of equals, it is the one with the best recall per class."""
    # Not at the top: running a model needs no scikit-learn, which takes a second to import.
    from sklearn.metrics import accuracy_score, balanced_accuracy_score
    from sklearn.svm import SVC

    grid = []
    if kernel in ("linear", "best"):
        grid += [SVC(C=penalty, kernel="linear") for penalty in PENALTIES]
    if kernel in ("rbf", "best"):
        grid += [SVC(C=penalty, gamma=gamma) for penalty in PENALTIES for gamma in GAMMAS]

    def merit(svc: SVC) -> tuple[float, float]:
        verdicts = svc.fit(*train).predict(val[0])
        return accuracy_score(val[1], verdicts), balanced_accuracy_score(val[1], verdicts)

    return max(grid, key=merit)


def as_tensors(svc: "SVC") -> Svm:
    linear = svc.kernel == "linear"
    values = {
        "vectors": svc.coef_ if linear else svc.support_vectors_,
        "coefficients": [1.0] if linear else svc.dual_coef_[0],
        "intercept": svc.intercept_[0],
        "gamma": 0.0 if linear else svc.gamma,
    }
    svm = Svm()
    svm.load_state_dict({name: torch.tensor(value) for name, value in values.items()})
    return svm
