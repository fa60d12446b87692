"""Generation's stages, joined to their code's fingerprints, for the pipeline and `generate` alike."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from curation.dataset import SPLITS, Record
from generators import clips, composing, plates, reference, rendering, simulations, store
from generators.plan import PlannedView, digest, planned_views
from generators.settings import ComposeSettings, PlanSettings, RenderSettings, SimulateSettings
from stokehold import installation
from stokehold.fingerprint import Code


@dataclass(frozen=True)
class Generation:
    """Simulations and plates are kept in `work`, and reused for as long as what made them is unchanged."""

    work: Path
    seed: int
    processes: int
    scene: Path | None = None
    render_settings: RenderSettings = field(default_factory=RenderSettings)

    @property
    def simulated(self) -> Path:
        return self.work / "simulations"

    @property
    def plated(self) -> Path:
        return self.work / "plates"


def simulate(run: Generation, settings: SimulateSettings, splits: Sequence[str] = SPLITS) -> None:
    code = _code("generators.simulations.simulate")
    simulations.simulate(run.simulated, run.seed, settings, code, run.processes, tuple(splits))


def render(run: Generation, views: list[PlannedView]) -> None:
    code = _code("generators.rendering.render")
    rendering.render(run.plated, views, run.seed, run.render_settings, run.scene, code, run.processes)


def compose(
    run: Generation,
    out: Path,
    views: list[PlannedView],
    others: list[composing.Job],
    settings: ComposeSettings,
    cycles: bool = False,
) -> list[Record]:
    traced = partial(rendering.order_of, seed=run.seed, settings=run.render_settings, scene=run.scene)
    studio = composing.Studio(out, run.simulated, run.seed, settings, traced if cycles else None)
    jobs = [*(composing.RoomJob(run.plated / view.plate, view) for view in views), *others]
    made_from = digest(store.recipe_of(run.plated), _code("generators.composing.compose"))
    return composing.compose(studio, jobs, made_from, run.processes)


def prepare(run: Generation, views: list[PlannedView], splits: Sequence[str] = ()) -> None:
    """Render the views, and simulate for their splits and for `splits`. A bad scene fails first."""
    render(run, views)
    simulate(run, SimulateSettings(), sorted({*splits, *(view.split for view in views)}))


def film(run: Generation, out: Path, count: int, settings: clips.ClipSettings) -> None:
    views = planned_views(PlanSettings(count=count, images_per_view=1))
    prepare(run, views)
    code = _code("generators.clips.make_clips")
    clips.make_clips(out, views, run.plated, run.simulated, settings, code, run.processes)


def save_blend(path: Path, seed: int, view: int, image: int, size: int, scene: Path | None) -> None:
    with tempfile.TemporaryDirectory() as work:
        run = Generation(Path(work), seed, 1, scene, RenderSettings(size=size))
        planned = planned_views(PlanSettings(count=view + 1, images_per_view=1))[view]
        prepare(run, [planned])
        plate = plates.load(run.plated / planned.plate)
        shot = composing.Studio(run.work, run.simulated, seed, ComposeSettings()).shot(
            plate, planned.name, planned.split, image
        )
        reference.save_blend(
            path, rendering.order_of(view, seed, run.render_settings, scene), plate, shot, run.simulated
        )


def _code(function: str) -> str:
    return Code(installation.FOLDER, installation.PACKAGES).fingerprint(function)
