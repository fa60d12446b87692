"""The file from which a killed run carries on."""

import pickle
import sys
import zipfile
from pathlib import Path
from typing import Any

import torch

from stokehold_core.atomic import atomic_write


def save_checkpoint(path: Path, run: str, state: dict[str, Any]) -> None:
    """`run` names all that the state depends on: the code, the settings and the data."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        torch.save({"run": run, **state}, partial)


def load_checkpoint(path: Path, run: str) -> dict[str, Any] | None:
    """The state, unless there is none, it is damaged, or it is another run's."""
    if not path.exists():
        return None
    try:
        # PyTorch writes a checksum for each tensor, but reads without looking at them.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
        saved = torch.load(path, "cpu", weights_only=True)
    except (zipfile.BadZipFile, pickle.UnpicklingError, OSError, RuntimeError, ValueError, EOFError):
        start_again("cannot be read")
        return None
    if not isinstance(saved, dict) or saved.get("run") != run:
        start_again("is of other code, settings or data")
        return None
    return saved


def start_again(reason: str) -> None:
    print(f"Starting again: the checkpoint {reason}", file=sys.stderr)
