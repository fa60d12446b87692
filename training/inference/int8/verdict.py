"""What calibration found for a model, and the file beside the model that holds it."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field, ValidationError

from stokehold_core.errors import UserError
from stokehold_core.section import Section

CALIBRATION_KEY = "stokehold.int8"
# The lowest and highest input of each convolution, by the name of its node.
Ranges = Mapping[str, tuple[float, float]]


class Calibration(Section):
    """Whether 8-bit integers keep a model's accuracy. If they do not, there are no `ranges`."""

    model: str  # a digest of the model's file
    verdict: str
    measured: dict[str, float] = Field(default_factory=dict)
    ranges: Ranges = Field(default_factory=dict)


def calibration_file(model_file: Path) -> Path:
    return model_file.with_suffix(".int8.json")


def read_calibration(model_file: Path, model_digest: str) -> Calibration | None:
    """The one beside the file, unless it was made for other weights."""
    if not (path := calibration_file(model_file)).exists():
        return None
    try:
        calibration = Calibration.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged: remove it, or run `stokehold calibrate` again") from None
    return calibration if calibration.model == model_digest else None
