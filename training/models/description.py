"""What a model file says of itself. Reading it needs no PyTorch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError

from stokehold_core.errors import UserError
from stokehold_core.section import Section
from training.settings import ModelSettings

FORMAT_VERSION = 1
KEY = "stokehold"


class Description(Section):
    format_version: int = FORMAT_VERSION
    settings: ModelSettings
    thresholds: dict[str, float]  # for each class, in order, chosen on validation
    dataset: str  # a digest of the images and labels that it was trained and validated on
    pretrained: bool


def described(path: Path, metadata: Mapping[str, str] | None) -> Description:
    """The description among the metadata of the file at `path`."""
    if not metadata or KEY not in metadata:
        raise UserError(f"{path} is not a Stokehold model: it has no description")
    description = Description.model_validate_json(metadata[KEY])
    if description.format_version > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer Stokehold: upgrade")
    return description


@contextmanager
def reading_model(path: Path) -> Iterator[None]:
    """Whatever is wrong with the file becomes a `UserError`."""
    if not path.is_file():
        raise UserError(f"There is no model file {path}")
    try:
        yield
    except (OSError, SafetensorError, KeyError, ValidationError, RuntimeError) as error:
        raise UserError(f"{path} is not a Stokehold model: {str(error).splitlines()[0]}") from None
