"""Generation's stages, joined to their code's fingerprints, for the pipeline and `generate` alike."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from curation.dataset import SPLITS
from generators.jobs import store
from generators.jobs.workers import Workers
from generators.render import path_traced
from generators.sampling import digest
from generators.scenery import plates
from generators.settings import ComposeSettings, PlanSettings, RenderSettings, SimulateSettings
from generators.stages import composing, rendering, simulating
from generators.stages.plan import PlannedView, planned_views
from stokehold_core.fingerprint import fingerprint


@dataclass(frozen=True)
class Generation:
    """Simulations and plates are kept in `work`, and reused for as long as what made them is unchanged."""

    work: Path
    seed: int
    workers: Workers
    scene: Path | None = None
    render_settings: RenderSettings = field(default_factory=RenderSettings)

    @property
    def simulated(self) -> Path:
        return self.work / "simulations"

    @property
    def plated(self) -> Path:
        return self.work / "plates"


def simulate(run: Generation, settings: SimulateSettings, splits: Sequence[str] = SPLITS) -> None:
    simulating.simulate(run.simulated, run.seed, settings, _simulation_code(), run.workers, tuple(splits))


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
    simulate(run, SimulateSettings(), sorted({*splits, *(view.split for view in views)}))


def prepared_recipes(run: Generation) -> tuple[str, str]:
    """The recipes that `prepare` will give the plates and the simulations."""
    return (
        rendering.recipe(run.seed, run.render_settings, run.scene, _plate_code()),
        simulating.recipe(run.seed, SimulateSettings(), _simulation_code()),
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
    recipe = compose_run.recipe(simulated, SimulateSettings().variants, _made_from(plated))
    return composing.stale(out, _jobs(run, views, others), store.recipe_of(out) == recipe)


def save_blend(path: Path, seed: int, view: int, image: int, size: int, scene: Path | None) -> None:
    with tempfile.TemporaryDirectory() as work:
        run = Generation(Path(work), seed, 1, scene, RenderSettings(size=size))
        planned = planned_views(PlanSettings(count=view + 1, images_per_view=1))[view]
        prepare(run, [planned])
        plate = plates.load(run.plated / planned.plate)
        shot = composing.ComposeRun(run.work, run.simulated, seed, ComposeSettings()).shot(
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
