"""Commands and pipeline stages that make synthetic data."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation.errors import UserError

if TYPE_CHECKING:
    from stokehold.generation import Generation
    from stokehold.workspace import Workspace

app = typer.Typer()
stages = typer.Typer()

Out = Annotated[Path, typer.Argument(help="A new folder, or one that this command made, to go on with.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same images.")]
Size = Annotated[int, typer.Option(min=64, max=2048, help="Width in pixels.")]
Workers = Annotated[
    int | None,
    typer.Option(
        min=1, max=1024, envvar="STOKEHOLD_WORKERS", help="Processes; one for each core by default."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        envvar="STOKEHOLD_SCHEDULER",
        help="Run on this Dask scheduler's workers: tcp://HOST:PORT, or its scheduler file.",
    ),
]
Scene = Annotated[
    Path | None, typer.Option(help="Your own ship, as .blend or .glb, with empties named fire.")
]


class Renderer(StrEnum):
    LAYERS = "layers"
    CYCLES = "cycles"


@app.command()
def generate(
    out: Out,
    count: Annotated[int, typer.Option(min=1, max=10_000_000, help="How many images.")] = 320,
    seed: Seed = 0,
    size: Size = 640,
    workers: Workers = None,
    per_view: Annotated[int, typer.Option(min=1, max=32, help="Images from each traced view.")] = 32,
    renderer: Annotated[
        Renderer, typer.Option(help="cycles path-traces every image, slowly.")
    ] = Renderer.LAYERS,
    scene: Scene = None,
    backgrounds: Annotated[
        Path | None,
        typer.Option(help="Put the fires into these no-fire photographs; with --scene, half of them."),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Make a labelled synthetic dataset. Needs no workspace."""
    from curation.sources import read_photographs
    from curation.split import split_of
    from generators.settings import ComposeSettings, PlanSettings
    from generators.stages.composing import photograph_jobs
    from generators.stages.plan import planned_views
    from stokehold import generation

    if backgrounds and renderer is Renderer.CYCLES:
        raise UserError("Cycles cannot trace a photograph: leave out --renderer cycles or --backgrounds")
    photographs = read_photographs(backgrounds.resolve()) if backgrounds else []
    if backgrounds and not photographs:
        raise UserError(f"{backgrounds} holds no photograph that can be used")
    in_rooms = count if not backgrounds else (count + 1) // 2 if scene else 0
    views = planned_views(PlanSettings(count=in_rooms, images_per_view=per_view)) if in_rooms else []
    others = photograph_jobs(photographs, count - in_rooms, size)
    with standalone(out, "generate", seed, size, workers, scheduler, scene) as run:
        generation.prepare(run, views, [split_of(photograph.group) for photograph in photographs])
        burning = generation.compose(
            run, run.work.parent, views, others, ComposeSettings(), cycles=renderer is Renderer.CYCLES
        )
    print(f"{out}: {count} images, {burning} with fire")


@app.command()
def blend(
    out: Annotated[Path, typer.Argument(help="A new .blend file.")],
    view: Annotated[int, typer.Option(min=0, max=1_000_000, help="V in the image's name, view-V-N.jpg.")] = 0,
    image: Annotated[int, typer.Option(min=0, max=31, help="N in the image's name.")] = 0,
    seed: Seed = 0,
    size: Size = 640,
    scene: Scene = None,
) -> None:
    """Save the room, camera and fire of one generated image, to open in Blender."""
    from stokehold import generation

    if out.suffix.lower() != ".blend" or out.exists() or not out.parent.is_dir():
        raise UserError(f"{out} must name a .blend file that does not exist yet, in a folder that does")
    generation.save_blend(out.resolve(), seed, view, image, size - size % 2, scene and scene.resolve())
    print(out)


@stages.command()
def simulate(workers: Workers = None, scheduler: Scheduler = None) -> None:
    """Simulate the fires."""
    from stokehold import generation

    workspace, run = in_workspace(workers, scheduler)
    generation.simulate(run, workspace.settings.simulate)


@stages.command()
def render(workers: Workers = None, scheduler: Scheduler = None) -> None:
    """Trace a plate for each view."""
    from generators.stages.plan import planned_views
    from stokehold import generation

    workspace, run = in_workspace(workers, scheduler)
    generation.render(run, planned_views(workspace.settings.plan))


@stages.command()
def compose(workers: Workers = None, scheduler: Scheduler = None) -> None:
    """Put fires into the plates and the background photographs, and label them."""
    from curation import dataset
    from generators.stages.composing import photograph_jobs
    from generators.stages.plan import planned_views
    from stokehold import generation

    workspace, run = in_workspace(workers, scheduler)
    settings = workspace.settings
    names = [name for name, source in settings.sources.items() if source.role == "background"]
    photographs = {
        record.id: record for name in names for record in dataset.load(run.work / "ingested" / name)
    }
    count = len(photographs) * settings.compose.per_photograph
    others = photograph_jobs(list(photographs.values()), count, settings.render.size)
    generation.compose(run, run.work / "synthetic", planned_views(settings.plan), others, settings.compose)


def _pool(workers: int | None, scheduler: str | None) -> int | str:
    from joblib import cpu_count

    return scheduler or workers or cpu_count()


@contextmanager
def standalone(
    out: Path,
    command: str,
    seed: int,
    size: int,
    workers: int | None,
    scheduler: str | None,
    scene: Path | None,
) -> Iterator["Generation"]:
    from generators.jobs import store
    from generators.settings import RenderSettings
    from generators.stages import rendering
    from stokehold.generation import Generation

    if size % 2:
        raise UserError(f"--size must be even, not {size}")
    if scene:
        rendering.content(scene)  # refuses a wrong path before any folder is made
    with store.hold(out, command):
        # A cluster's workers start elsewhere, so every path is absolute.
        yield Generation(
            out.absolute() / ".work",
            seed,
            _pool(workers, scheduler),
            scene and scene.resolve(),
            RenderSettings(size=size),
        )


def in_workspace(workers: int | None, scheduler: str | None) -> tuple["Workspace", "Generation"]:
    from blender_scenes.scene import SCENE_SUFFIXES
    from stokehold.generation import Generation
    from stokehold.workspace import Workspace

    workspace = Workspace.find()
    data, settings = workspace.root / "data", workspace.settings
    scenes = sorted(path for path in data.glob("scene/*") if path.suffix.lower() in SCENE_SUFFIXES)
    if len(scenes) > 1:
        raise UserError(f"data/scene holds {len(scenes)} scenes: keep one")
    return workspace, Generation(
        data, settings.plan.seed, _pool(workers, scheduler), scenes[0] if scenes else None, settings.render
    )
