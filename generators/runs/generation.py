"""Generation's stages, joined to their code's fingerprints, for the pipeline and `generate` alike."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from curation.dataset import SPLITS, Record
from generators.jobs import store
from generators.jobs.workers import Workers
from generators.render import path_traced
from generators.sampling import digest
from generators.scenery import plates
from generators.settings import (
    ComposeSettings,
    GenerateSettings,
    RenderSettings,
    SimulateSettings,
)
from generators.stages import composing, rendering, simulating
from generators.stages.plan import PlannedView, planned_view
from stokehold_core.fingerprint import fingerprint


@dataclass(frozen=True)
class Generation:
    """Simulations and plates are kept in `work`, and reused for as long as what made them is unchanged."""

    work: Path
    seed: int
    workers: Workers
    scene: Path | None = None
    render_settings: RenderSettings = field(default_factory=RenderSettings)
    simulate_settings: SimulateSettings = field(default_factory=SimulateSettings)

    @property
    def simulated(self) -> Path:
        return self.work / "simulations"

    @property
    def plated(self) -> Path:
        return self.work / "plates"


def simulate(run: Generation, splits: Sequence[str] = SPLITS) -> None:
    simulating.simulate(
        run.simulated, run.seed, run.simulate_settings, _simulation_code(), run.workers, tuple(splits)
    )


def render(run: Generation, views: list[PlannedView]) -> None:
    rendering.render(run.plated, views, run.seed, run.render_settings, run.scene, _plate_code(), run.workers)


def compose(
    run: Generation,
    out: Path,
    views: list[PlannedView],
    others: list[composing.Job],
    settings: ComposeSettings,
    cycles: bool = False,
) -> int:
    """Gives the number of images with fire."""
    compose_run = _compose_run(run, out, settings, cycles)
    with store.reading(run.plated) as plated, store.reading(run.simulated):
        return composing.compose(compose_run, _jobs(run, views, others), _made_from(plated), run.workers)


def prepare(run: Generation, views: list[PlannedView], splits: Sequence[str] = ()) -> None:
    """Render the views, and simulate for their splits and for `splits`. A bad scene fails first."""
    render(run, views)
    simulate(run, sorted({*splits, *(view.split for view in views)}))


def prepared_recipes(run: Generation) -> tuple[str, str]:
    """The recipes that `prepare` will give the plates and the simulations."""
    return (
        rendering.recipe(run.seed, run.render_settings, run.scene, _plate_code()),
        simulating.recipe(run.seed, run.simulate_settings, _simulation_code()),
    )


def stale_images(
    run: Generation,
    out: Path,
    views: list[PlannedView],
    others: list[composing.Job],
    settings: ComposeSettings,
    cycles: bool,
) -> list[Path]:
    """The images that `prepare` and then `compose` would delete, known before any work is done."""
    plated, simulated = prepared_recipes(run)
    compose_run = _compose_run(run, out, settings, cycles)
    recipe = compose_run.recipe(simulated, run.simulate_settings.variants, _made_from(plated))
    return composing.stale(out, _jobs(run, views, others), store.recipe_of(out) == recipe)


def sample(
    run: Generation, out: Path, views: list[PlannedView], others: list[composing.Job], most: int
) -> list[Record]:
    return list(composing.sample(out, _jobs(run, views, others), most))


def one_image(
    run: Generation, view: PlannedView, number: int, settings: ComposeSettings
) -> tuple[Record, bytes]:
    """The record and JPEG that `compose` would write, of a view that is prepared."""
    job = composing.RoomJob(run.plated / view.plate, view)
    ((_, record, jpeg),) = job.images(_compose_run(run, run.work, settings, cycles=False), [number])
    return record, jpeg


def save_blend(path: Path, settings: GenerateSettings, view: int, image: int, scene: Path | None) -> None:
    seed = settings.plan.seed
    with tempfile.TemporaryDirectory() as work:
        run = Generation(Path(work), seed, 1, scene, settings.render, settings.simulate)
        planned = planned_view(view, images=1)
        prepare(run, [planned])
        plate = plates.load(run.plated / planned.plate)
        shot = composing.ComposeRun(run.work, run.simulated, seed, settings.compose).shot(
            plate, planned.name, planned.split, image
        )
        path_traced.save_blend(
            path, rendering.view_spec(view, seed, run.render_settings, scene), plate, shot, run.simulated
        )


def _compose_run(run: Generation, out: Path, settings: ComposeSettings, cycles: bool) -> composing.ComposeRun:
    traced = partial(rendering.view_spec, seed=run.seed, settings=run.render_settings, scene=run.scene)
    return composing.ComposeRun(out, run.simulated, run.seed, settings, traced if cycles else None)


def _jobs(run: Generation, views: list[PlannedView], others: list[composing.Job]) -> list[composing.Job]:
    return [*(composing.RoomJob(run.plated / view.plate, view) for view in views), *others]


def _simulation_code() -> str:
    return fingerprint("generators.fire.simulations.write_simulation")


def _plate_code() -> str:
    return fingerprint("generators.stages.rendering.write_plate")


def _made_from(plated: str) -> str:
    return digest(plated, fingerprint("generators.stages.composing.compose_job"))
