"""Generation's stages, joined to their code's fingerprints, for the pipeline and `generate` alike."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from curation.dataset import SPLITS
from generators.fire import simulations
from generators.jobs import store
from generators.jobs.workers import Workers
from generators.render import path_traced
from generators.scenery import plates
from generators.settings import ComposeSettings, PlanSettings, RenderSettings, SimulateSettings
from generators.stages import composing, rendering
from generators.stages.plan import PlannedView, digest, planned_views
from stokehold.fingerprint import fingerprint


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
    code = fingerprint("generators.fire.simulations.write_simulation")
    simulations.simulate(run.simulated, run.seed, settings, code, run.workers, tuple(splits))


def render(run: Generation, views: list[PlannedView]) -> None:
    code = fingerprint("generators.stages.rendering.write_plate")
    rendering.render(run.plated, views, run.seed, run.render_settings, run.scene, code, run.workers)


def compose(
    run: Generation,
    out: Path,
    views: list[PlannedView],
    others: list[composing.Job],
    settings: ComposeSettings,
    cycles: bool = False,
) -> int:
    """Gives the number of images with fire."""
    traced = partial(rendering.order_of, seed=run.seed, settings=run.render_settings, scene=run.scene)
    studio = composing.Studio(out, run.simulated, run.seed, settings, traced if cycles else None)
    jobs = [*(composing.RoomJob(run.plated / view.plate, view) for view in views), *others]
    with store.reading(run.plated) as plated, store.reading(run.simulated):
        made_from = digest(plated, fingerprint("generators.stages.composing.finish"))
        return composing.compose(studio, jobs, made_from, run.workers)


def prepare(run: Generation, views: list[PlannedView], splits: Sequence[str] = ()) -> None:
    """Render the views, and simulate for their splits and for `splits`. A bad scene fails first."""
    render(run, views)
    simulate(run, SimulateSettings(), sorted({*splits, *(view.split for view in views)}))


def save_blend(path: Path, seed: int, view: int, image: int, size: int, scene: Path | None) -> None:
    with tempfile.TemporaryDirectory() as work:
        run = Generation(Path(work), seed, 1, scene, RenderSettings(size=size))
        planned = planned_views(PlanSettings(count=view + 1, images_per_view=1))[view]
        prepare(run, [planned])
        plate = plates.load(run.plated / planned.plate)
        shot = composing.Studio(run.work, run.simulated, seed, ComposeSettings()).shot(
            plate, planned.name, planned.split, image
        )
        path_traced.save_blend(
            path, rendering.order_of(view, seed, run.render_settings, scene), plate, shot, run.simulated
        )
