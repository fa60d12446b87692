"""`generate` and `Generator` for Python."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from joblib import cpu_count

from curation import dataset
from curation.dataset import Record
from curation.formats.segments import decode
from generators.runs import generation, standalone
from generators.stages.plan import PlannedView, planned_view
from stokehold.steering import Kinds, Size, resolve
from stokehold_core.errors import UserError


def generate(
    out: str | Path,
    count: int | None = None,
    *,
    seed: int | None = None,
    size: Size | None = None,
    kinds: Kinds | None = None,
    params: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    per_view: int | None = None,
    scene: str | Path | None = None,
    backgrounds: str | Path | None = None,
    renderer: Literal["layers", "cycles"] = "layers",
    workers: int | str | None = None,
    replace: bool = False,
) -> list[Record]:
    """What `stokehold generate` does. `settings` are its `--set`, and `workers` may be a Dask scheduler."""
    if renderer not in ("layers", "cycles"):
        raise UserError(f"the renderer is {renderer!r}; allowed: layers | cycles")
    chosen = resolve(params, settings, count=count, seed=seed, per_view=per_view, size=size, kinds=kinds)
    run = standalone.run_in(Path(out), chosen, workers or cpu_count(), _path(scene))
    standalone.generate(run, chosen, _path(backgrounds), renderer == "cycles", replace)
    return dataset.load(Path(out))


@dataclass(frozen=True)
class Sample:
    """One image with its N objects. `record` has its id, split and attributes, and those of each box."""

    image: np.ndarray  # (height, width, 3) RGB uint8
    boxes: np.ndarray  # (N, 4) float32, pixel xyxy
    labels: tuple[str, ...]  # "fire" or "smoke"
    masks: np.ndarray  # (N, height, width) bool
    record: Record


class Generator:
    """Draws any image of `generate`'s alone. Its plates and simulations lie in a temporary folder."""

    def __init__(
        self,
        *,
        seed: int | None = None,
        size: Size | None = None,
        kinds: Kinds | None = None,
        params: str | Path | None = None,
        settings: Mapping[str, Any] | None = None,
        per_view: int | None = None,
        scene: str | Path | None = None,
    ) -> None:
        self._settings = resolve(params, settings, seed=seed, per_view=per_view, size=size, kinds=kinds)
        self._folder = tempfile.TemporaryDirectory(prefix="stokehold-")
        self._run = standalone.run_in(Path(self._folder.name), self._settings, cpu_count(), _path(scene))
        self._views: list[PlannedView] = []

    def __enter__(self) -> "Generator":
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def draw(self, number: int = 0) -> Sample:
        """The first image of each view takes seconds, because its room is traced."""
        if number < 0:
            raise UserError(f"images are numbered from 0, so there is no image {number}")
        per_view = self._settings.plan.images_per_view
        view = planned_view(int(number) // per_view, per_view)
        if view not in self._views:
            generation.prepare(self._run, [*self._views, view])
            self._views.append(view)
        record, jpeg = generation.one_image(self._run, view, int(number) % per_view, self._settings.compose)
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert image is not None
        return Sample(
            image,
            np.array([box.xyxy for box in record.boxes], np.float32).reshape(-1, 4),
            tuple(box.label for box in record.boxes),
            np.array([decode(box) for box in record.boxes], bool).reshape(-1, *image.shape[:2]),
            record,
        )


def _path(given: str | Path | None) -> Path | None:
    return Path(given) if given else None
