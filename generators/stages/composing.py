"""The compose stage: every planned image, saved with its labels as a dataset."""

import json
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, chain
from pathlib import Path

import cv2
from pydantic import TypeAdapter

from blender_scenes.views import ViewSpec
from curation import dataset
from curation.dataset import SPLITS, Record, Split
from curation.splits import origins
from curation.splits.hashing import split_of
from generators.fire import simulations
from generators.jobs import store, workers
from generators.render import capture, layered, path_traced
from generators.render.layered import Renderer
from generators.render.shots import Shot, draw_shot
from generators.sampling import digest, stream
from generators.scenery import photographs, plates
from generators.settings import ComposeSettings, RenderSettings
from generators.stages.plan import PlannedView
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError

_JOB_IMAGES = 32
_PARTS = ".parts"  # for each job, the records of the images that it has finished, by their number
_RECORDS = TypeAdapter(dict[int, Record])

Image = tuple[int, Record, bytes]  # its number in the view, its record and its JPEG


@dataclass(frozen=True)
class ComposeRun:
    """What the jobs of one run share. With `traced`, which gives a view's spec by number, Cycles renders."""

    folder: Path
    simulated: Path
    seed: int
    settings: ComposeSettings
    traced: Callable[[int], ViewSpec] | None = None
    threads: int = 1  # for Cycles, in each job

    def shot(self, plate: plates.Plate, view: str, split: Split, number: int) -> Shot:
        return draw_shot(plate, f"{self.seed}/{view}/{number}", split, self._variants[split], self.settings)

    @property
    def renderer(self) -> str:
        return "cycles" if self.traced else "layers"

    def recipe(self, simulated: str, variants: int, made_from: str) -> str:
        """`made_from` names the plates and the code of `compose_job`. A change makes every image stale."""
        return digest(self.seed, self.settings, (simulated, variants), self.renderer, made_from)

    @cached_property
    def _variants(self) -> dict[str, int]:
        return {split: simulations.count_variants(self.simulated, split) for split in SPLITS}


@dataclass(frozen=True)
class RoomJob:
    plate: Path
    planned: PlannedView

    @property
    def name(self) -> str:
        return f"{self.planned.name}-{self.split}"

    @property
    def view(self) -> str:
        return self.planned.name

    @property
    def split(self) -> Split:
        return self.planned.split

    @property
    def numbers(self) -> range:
        return range(self.planned.images)

    def images(self, run: ComposeRun, numbers: Sequence[int]) -> Iterator[Image]:
        plate, planned = plates.load(self.plate), self.planned
        renderer: Renderer = (
            path_traced.PathTracer(run.traced(planned.number), threads=run.threads)
            if run.traced
            else layered.render
        )
        group = f"room-{run.seed}-{planned.number}"
        for number in numbers:
            yield _make(run, plate, planned.name, group, self.split, number, renderer)


@dataclass(frozen=True)
class PhotographJob:
    photograph: Record
    render: RenderSettings
    numbers: range

    @cached_property
    def name(self) -> str:
        source, mask = self.photograph, self.photograph.attributes.get("mask")
        painted = mask and (source.path.parent / mask).read_bytes()
        return f"photo-{digest(source.id, source.group, painted, self.render.size, self.numbers.start)}"

    @property
    def view(self) -> str:
        return f"photo-{self.photograph.id}"

    @property
    def split(self) -> Split:
        return split_of(self.photograph.group)

    def images(self, run: ComposeRun, numbers: Sequence[int]) -> Iterator[Image]:
        source, view = self.photograph, self.view
        image, allowed = photographs.read(source, self.render.size, self.render.height)
        origin, ranges = origins.attributes_of(source), photographs.ranges_of(self.render)
        for number in numbers:
            plate = photographs.plate_of(image, allowed, stream(run.seed, view, number, "plate"), ranges)
            _, record, jpeg = _make(run, plate, view, source.group, self.split, number, layered.render)
            yield number, replace(record, attributes={**record.attributes, **origin}), jpeg


Job = RoomJob | PhotographJob


def photograph_jobs(backgrounds: Sequence[Record], count: int, render: RenderSettings) -> list[Job]:
    """Share `count` images among the photographs as evenly as they go."""
    jobs: list[Job] = []
    for place, photograph in enumerate(sorted(backgrounds, key=lambda record: record.id)):
        numbers = range(len(range(place, count, len(backgrounds))))
        jobs += [
            PhotographJob(photograph, render, numbers[n : n + _JOB_IMAGES]) for n in numbers[::_JOB_IMAGES]
        ]
    return jobs


def compose(run: ComposeRun, jobs: Sequence[Job], made_from: str, pool: workers.Workers) -> int:
    """Gives the number of images with fire."""
    folder, renderer = run.folder, run.renderer
    for job in jobs:
        if isinstance(job, RoomJob) and not job.plate.exists():
            raise UserError(f"{job.plate.parent} is unfinished: run dvc repro")
    variants = simulations.require_complete(run.simulated, {job.split for job in jobs})
    recipe = run.recipe(store.recipe_of(run.simulated), variants, made_from)
    with store.claim(folder, recipe, partial(_clear, folder)) as drafts:
        missing = _tidy(folder, jobs)
        run = replace(run, threads=workers.threads_each(pool, len(missing)))
        work = partial(compose_job, run, drafts)
        workers.run(work, missing, pool, "composing", recycle=bool(run.traced), shared=drafts)
        # Listing the folders again also makes NFS forget that the new files were not there.
        if missing and _tidy(folder, jobs):
            raise UserError(f"some of the workers' files have not reached {folder}: run again to go on")
        burning = 0

        def records() -> Iterator[Record]:
            nonlocal burning
            for job in jobs:
                done = _finished(folder, job)
                for record in (done[number] for number in job.numbers):
                    burning += bool(record.shows("fire"))
                    yield replace(record, path=folder / "images" / record.path)

        about = {"description": "Synthetic fires by Stokehold", "seed": run.seed, "renderer": renderer}
        dataset.save(folder, records(), about, drafts)
    return burning


def compose_job(run: ComposeRun, drafts: Path, job: Job) -> None:
    """Make the images that the job still lacks, keeping each as it is made."""
    done = _finished(run.folder, job)
    for number, record, jpeg in job.images(run, [each for each in job.numbers if each not in done]):
        # Recorded first, so that no interruption leaves an image that would pass for the user's.
        done[number] = record
        with atomic_write(_part(run.folder, job), drafts) as path:
            path.write_bytes(_RECORDS.dump_json(dict(sorted(done.items()))))
        with atomic_write(run.folder / "images" / record.path, drafts) as path:
            path.write_bytes(jpeg)


def sample(folder: Path, jobs: Sequence[Job], most: int) -> Iterator[Record]:
    """Finished images, spread evenly over the jobs' work, without loading all the records."""
    ends = list(accumulate(len(job.numbers) for job in jobs))
    count = min(most, ends[-1])
    for place in (step * ends[-1] // count for step in range(count)):
        at = bisect(ends, place)
        record = _finished(folder, jobs[at])[jobs[at].numbers[place - ends[at]]]
        yield replace(record, path=folder / "images" / record.path)


def stale(folder: Path, jobs: Sequence[Job], same_recipe: bool) -> list[Path]:
    """The images made here before, or under a name that the jobs need, that are not their finished work."""
    # Only the names are read, as the records of another version may have other fields.
    parts = (json.loads(part.read_bytes()) for part in (folder / _PARTS).glob("*.json"))
    made = (record["path"] for part in parts for record in part.values())
    needed = (_file_name(job.view, number) for job in jobs for number in job.numbers)
    names = {path.name for path in (folder / "images").glob("*")}.intersection(chain(made, needed))
    for job in jobs if same_recipe else ():
        names.difference_update(record.path.name for record in _finished(folder, job).values())
    return [folder / "images" / name for name in names]


def _clear(folder: Path) -> None:
    _tidy(folder, jobs=())


def _tidy(folder: Path, jobs: Sequence[Job]) -> list[Job]:
    """Remove all of our files that are not finished work of these jobs. Gives those with work left."""
    for name in ("images", _PARTS):
        (folder / name).mkdir(exist_ok=True)
    store.remove([folder / dataset.ANNOTATIONS, *stale(folder, jobs, same_recipe=True)])
    store.prune(folder / _PARTS, keep={_part(folder, job).name for job in jobs})
    return [job for job in jobs if len(_finished(folder, job)) < len(job.numbers)]


def _file_name(view: str, number: int) -> str:
    return f"{view}-{number:02d}.jpg"


def _part(folder: Path, job: Job) -> Path:
    return folder / _PARTS / f"{job.name}.json"


def _finished(folder: Path, job: Job) -> dict[int, Record]:
    """Their paths are bare file names."""
    part = _part(folder, job)
    records = _RECORDS.validate_python(json.loads(part.read_bytes())) if part.exists() else {}
    return {
        number: record
        for number, record in records.items()
        if number in job.numbers and (folder / "images" / record.path).exists()
    }


def _make(
    run: ComposeRun, plate: plates.Plate, view: str, group: str, split: Split, number: int, renderer: Renderer
) -> Image:
    shot = run.shot(plate, view, split, number)
    picture = capture.take(plate, shot, run.simulated, renderer)
    _, encoded = cv2.imencode(
        ".jpg", picture.pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, shot.faults.quality]
    )
    height, width = plate.depth.shape
    record = Record(
        shot.identity(plate, run.simulated), Path(_file_name(view, number)), width, height,
        dataset.SYNTHETIC, group, picture.boxes, dataset.CLASSES,
        split=split, view=view, attributes=shot.describe(plate),
    )  # fmt: skip
    return number, record, encoded.tobytes()
