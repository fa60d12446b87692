"""Digests of data, under which slow work is kept for as long as they are unchanged."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import distributions

from curation.dataset import Record
from stokehold_core.errors import UserError

_LAYER_LIBRARIES = ("torch", "torchvision", "timm")


def digest(*parts: bytes | str) -> str:
    hashes = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def library_versions() -> list[str]:
    """Of those that make the layers, which a fingerprint of our own code leaves out."""
    return [each.version for name in _LAYER_LIBRARIES for each in distributions(name=name)]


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
