"""Which file `--model` means."""

import sys
from pathlib import Path

from stokehold_core.errors import UserError

READY = Path(__file__).parent / "ready/model.safetensors"


def find_model(model: str | Path | None) -> Path:
    """A file, a workspace's model by name, or else the ready model. The last two are named on stderr."""
    if model is None:
        print(f"Using the ready model {READY}", file=sys.stderr)
        return READY
    if Path(model).is_file():
        return Path(model)
    from stokehold.workspace import Workspace

    try:
        path = Workspace.find().model(str(model)).weights
    except UserError:
        path = None
    if not path or not path.is_file():
        raise UserError(
            f"There is no model file {model}, nor a trained model of that name in a workspace here"
        )
    print(f"Using the model {path}", file=sys.stderr)
    return path
