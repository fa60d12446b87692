"""Fits the classifier's SVM, with the paper's grid search on the validation split."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.svm import SVC

from curation.dataset import Record
from training.networks.cnn import Svm
from training.predictor import Predictor

PENALTIES = (0.1, 1, 10, 100, 1000)
GAMMAS = (0.1, 1, 10)

Examples = tuple[np.ndarray, np.ndarray]


def examples(predictor: Predictor, records: Sequence[Record]) -> Examples:
    """The CNN's (n, 256) features of the records, and whether each shows fire."""
    fire = {record.id: bool(record.shows("fire")) for record in records}
    batches = [
        (keys, raw.features.cpu().numpy()) for keys, _, raw in predictor.outputs(predictor.read(records))
    ]
    return (
        np.concatenate([features for _, features in batches]),
        np.array([fire[key] for keys, _ in batches for key in keys]),
    )


def search(train: Examples, val: Examples, kernel: str) -> SVC:
    """The SVM that is most accurate on `val`. Of equals, it is the one with the best recall per class."""
    grid = []
    if kernel in ("linear", "best"):
        grid += [SVC(C=penalty, kernel="linear") for penalty in PENALTIES]
    if kernel in ("rbf", "best"):
        grid += [SVC(C=penalty, gamma=gamma) for penalty in PENALTIES for gamma in GAMMAS]

    def merit(svc: SVC) -> tuple[float, float]:
        verdicts = svc.fit(*train).predict(val[0])
        return accuracy_score(val[1], verdicts), balanced_accuracy_score(val[1], verdicts)

    return max(grid, key=merit)


def as_tensors(svc: SVC) -> Svm:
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
