"""The compose stage: every planned image, saved with its labels as a dataset."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
from pydantic import TypeAdapter

from blender_scenes.views import ViewOrder
from curation import dataset
from curation.dataset import Record, Split
from curation.split import split_of
from curation.whole import whole
from generators import compositing, photographs, pictures, plates, reference, simulations, store, workers
from generators.compositing import Renderer
from generators.plan import PlannedView, digest, stream
from generators.settings import ComposeSettings
from generators.shots import Shot, draw_shot

_JOB_IMAGES = 32
_RECORDS = TypeAdapter(list[Record])


@dataclass(frozen=True)
class Studio:
    """What the jobs of one run share. With `traced`, which orders a view by number, Cycles renders."""

    folder: Path
    simulated: Path
    seed: int
    settings: ComposeSettings
    traced: Callable[[int], ViewOrder] | None = None
    threads: int = 1  # for Cycles, in each job

    def shot(self, plate: plates.Plate, view: str, split: Split, number: int) -> Shot:
        variants = simulations.count_variants(self.simulated, split)
        return draw_shot(plate, f"{self.seed}/{view}/{number}", split, variants, self.settings)


@dataclass(frozen=True)
class RoomJob:
    plate: Path
    planned: PlannedView

    @property
    def name(self) -> str:
        return f"{self.planned.name}-{self.planned.images}"

    def run(self, studio: Studio) -> list[Record]:
        plate, planned = plates.load(self.plate), self.planned
        renderer: Renderer = (
            reference.PathTracer(studio.traced(planned.number), threads=studio.threads)
            if studio.traced
            else compositing.compose
        )
        group = f"room-{studio.seed}-{planned.number}"
        return [
            _make(studio, plate, planned.name, group, planned.split, n, renderer)
            for n in range(planned.images)
        ]


@dataclass(frozen=True)
class PhotographJob:
    photograph: Record
    size: int
    numbers: range

    @property
    def name(self) -> str:
        mask = self.photograph.attributes.get("mask")
        painted = mask and (self.photograph.path.parent / mask).read_bytes()
        return f"photo-{digest(self.photograph.id, self.photograph.group, painted, self.size, self.numbers)}"

    def run(self, studio: Studio) -> list[Record]:
        source, records = self.photograph, []
        image, allowed = photographs.read(source, self.size)
        view = f"photo-{source.id}"
        for number in self.numbers:
            plate = photographs.plate_of(image, allowed, stream(studio.seed, view, number, "plate"))
            record = _make(
                studio, plate, view, source.group, split_of(source.group), number, compositing.compose
            )
            records.append(replace(record, attributes={**record.attributes, "photograph": source.id}))
        return records


Job = RoomJob | PhotographJob


def photograph_jobs(backgrounds: Sequence[Record], count: int, size: int) -> list[Job]:
    """Deal `count` images to the photographs as evenly as they go."""
    jobs: list[Job] = []
    for place, photograph in enumerate(sorted(backgrounds, key=lambda record: record.id)):
        numbers = range(len(range(place, count, len(backgrounds))))
        jobs += [
            PhotographJob(photograph, size, numbers[n : n + _JOB_IMAGES]) for n in numbers[::_JOB_IMAGES]
        ]
    return jobs


def compose(studio: Studio, jobs: Sequence[Job], made_from: str, processes: int) -> list[Record]:
    """`made_from` names the plates and the code, a change to which makes every image stale."""
    folder, renderer = studio.folder, "cycles" if studio.traced else "layers"
    recipe = digest(studio.seed, studio.settings, store.recipe_of(studio.simulated), renderer, made_from)
    with store.claim(folder, recipe, work=".parts"):
        (folder / dataset.ANNOTATIONS).unlink(missing_ok=True)
        (folder / "images").mkdir(exist_ok=True)
        store.prune(folder / ".parts", keep={_part(folder, job).name for job in jobs})
        missing = [job for job in jobs if _finished(folder, job) is None]
        studio = replace(studio, threads=workers.threads_each(processes, len(missing)))
        workers.run(partial(_run, studio), missing, processes, "composing", recycle=bool(studio.traced))
        records = [record for job in jobs for record in _finished(folder, job) or ()]
        store.prune(folder / "images", keep={record.path.name for record in records})
        dataset.save(
            folder,
            records,
            {"description": "Synthetic fires by Stokehold", "seed": studio.seed, "renderer": renderer},
        )
    return records


def _part(folder: Path, job: Job) -> Path:
    return folder / ".parts" / f"{job.name}.json"


def _finished(folder: Path, job: Job) -> list[Record] | None:
    part = _part(folder, job)
    if not part.exists():
        return None
    records = _RECORDS.validate_python(json.loads(part.read_bytes()))
    records = [replace(record, path=folder / "images" / record.path) for record in records]
    return records if all(record.path.exists() for record in records) else None


def _run(studio: Studio, job: Job) -> None:
    records = job.run(studio)
    with whole(_part(studio.folder, job)) as path:
        path.write_bytes(_RECORDS.dump_json(records))


def _make(
    studio: Studio, plate: plates.Plate, view: str, group: str, split: Split, number: int, renderer: Renderer
) -> Record:
    shot = studio.shot(plate, view, split, number)
    picture = pictures.take(plate, shot, studio.simulated, renderer)
    name = Path(f"{view}-{number:02d}.jpg")
    _, encoded = cv2.imencode(
        ".jpg", picture.pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, shot.faults.quality]
    )
    with whole(studio.folder / "images" / name) as path:
        path.write_bytes(encoded.tobytes())
    height, width = plate.depth.shape
    identity = shot.identity(plate, studio.simulated)
    return Record(
        identity, name, width, height, dataset.SYNTHETIC, group, picture.boxes, dataset.CLASSES,
        split=split, view=view, attributes=shot.describe(plate),
    )  # fmt: skip
