"""`detect` and `load` for Python, with the ready model unless another is named."""

import warnings
from pathlib import Path

from stokehold.model_files import find_model
from training.detect.inputs import inputs_of
from training.detect.search import Entry, Incomplete, find
from training.inference.cpu_engine import Precision
from training.inference.detector import Detector


def detect(
    *inputs: str | Path,
    model: str | Path | None = None,
    threshold: float | None = None,
    out: str | Path | None = None,
    every_s: float = 0.0,
    precision: Precision = "auto",
) -> list[Entry]:
    """What `stokehold detect --json` writes. Raises `Incomplete` if an input cannot be read to its end."""
    given = inputs_of(map(Path, inputs))
    results = find(given.media, find_model(model), threshold, Path(out) if out else None, every_s, precision)
    for notice in results.notices:
        warnings.warn(notice, stacklevel=2)
    if given.passed_over:
        warnings.warn(given.notice(), stacklevel=2)
    if results.failures:
        raise Incomplete(results)
    return results.entries


def load(
    model: str | Path | None = None, threads: int | None = None, precision: Precision = "auto"
) -> Detector:
    """A model to call on arrays."""
    return Detector(find_model(model), threads, precision)
