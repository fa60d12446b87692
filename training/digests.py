"""Digests of code and data, under which slow work is kept for as long as they are unchanged."""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from curation.dataset import Record
from curation.errors import UserError

_LAYER_LIBRARIES = ("torch", "torchvision", "timm")


def digest(*parts: bytes | str) -> str:
    hashes = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


@cache
def source_digest() -> str:
    """Of this package and the libraries that make its layers, so that no edit or upgrade meets old work."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    libraries = [each.version for name in _LAYER_LIBRARIES for each in distributions(name=name)]
    return digest(*(file.read_bytes() for file in files), *libraries)


def dataset_version(records: Sequence[Record]) -> str:
    """A digest of the records' pixels and labels, wherever their files are."""
    digest = hashlib.sha256()
    for record in records:
        boxes = [
            (box.label, box.xyxy) if box.scored else (box.label, box.xyxy, box.crowd) for box in record.boxes
        ]
        digest.update(repr((record.id, boxes, record.labelled, record.present)).encode())
        try:
            digest.update(record.path.read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read {record.path}: {error.strerror}") from None
    return digest.hexdigest()[:16]
