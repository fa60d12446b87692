"""Commands and pipeline stages that make synthetic data."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from curation.dataset import Split
from stokehold_core.errors import UserError

if TYPE_CHECKING:
    from generators.runs.generation import Generation
    from generators.stages.plan import PlannedView
    from stokehold.workspace import Workspace

app = typer.Typer()
stages = typer.Typer()

Out = Annotated[Path, typer.Argument(help="A new folder, or one that this command made, to go on with.")]
Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same images. Default: 0.")]
Size = Annotated[
    str | None,
    typer.Option(metavar="W|WxH", help="Pixels: a width, or both sides, as 1920x1080. Default: 640."),
]
Kinds = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Only these kinds of fire, such as spray,pool, equally often."),
]
Params = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Take plan, simulate, render and compose from this params.yaml."),
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change one setting, as compose.fire_share=0.5. Repeatable."
    ),
]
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
Replace = Annotated[
    bool, typer.Option("--replace", help="Delete what an earlier run made there, if this one differs.")
]


class Renderer(StrEnum):
    LAYERS = "layers"
    CYCLES = "cycles"


@app.command()
def generate(
    out: Out,
    count: Annotated[
        int | None, typer.Option(min=1, max=10_000_000, help="How many images. Default: 320.")
    ] = None,
    seed: Seed = None,
    size: Size = None,
    kinds: Kinds = None,
    params: Params = None,
    changes: Changes = None,
    workers: Workers = None,
    per_view: Annotated[
        int | None, typer.Option(min=1, max=32, help="Images from each traced view. Default: 32.")
    ] = None,
    renderer: Annotated[
        Renderer, typer.Option(help="cycles path-traces every image, slowly.")
    ] = Renderer.LAYERS,
    scene: Scene = None,
    backgrounds: Annotated[
        Path | None,
        typer.Option(help="Put the fires into these no-fire photographs; with --scene, half of them."),
    ] = None,
    scheduler: Scheduler = None,
    replace: Replace = False,
) -> None:
    """Make a labelled synthetic dataset, with a preview. Needs no workspace."""
    from generators.runs import standalone
    from stokehold.steering import assignments, resolve

    settings = resolve(
        params, assignments(changes or ()), count=count, seed=seed, per_view=per_view, size=size, kinds=kinds
    )
    run = standalone.run_in(out, settings, _pool(workers, scheduler), scene)
    burning = standalone.generate(run, settings, backgrounds, renderer is Renderer.CYCLES, replace)
    print(f"{out}: {settings.plan.count} images, {burning} with fire")


@app.command()
def clips(
    out: Out,
    count: Annotated[int, typer.Option(min=1, max=100_000, help="How many clips.")] = 6,
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="The length of each.")] = 12,
    fps: Annotated[int, typer.Option(min=1, max=60)] = 12,
    fire_share: Annotated[
        float, typer.Option(min=0, max=1, help="Share of clips in which a fire starts.")
    ] = 0.5,
    hand_held_share: Annotated[
        float, typer.Option(min=0, max=1, help="Share of clips in which the camera shakes.")
    ] = 0.2,
    rooms: Annotated[
        Literal["train", "val", "test"] | None,
        typer.Option(help="Film in this split of the workspace's rooms. Default: a new room for each clip."),
    ] = None,
    seed: Seed = None,
    size: Size = None,
    workers: Workers = None,
    scene: Scene = None,
    scheduler: Scheduler = None,
    replace: Replace = False,
) -> None:
    """Make H.264 clips with a known ignition time and boxes for every frame."""
    from generators.runs import standalone
    from generators.settings import FilmSettings
    from stokehold.steering import resolve

    settings = FilmSettings(
        count=count, seconds=seconds, fps=fps, fire_share=fire_share, hand_held_share=hand_held_share
    )
    run = standalone.run_in(out, resolve(seed=seed, size=size), _pool(workers, scheduler), scene)
    standalone.clips(run, settings, _rendered_rooms(rooms, run) if rooms else None, replace)
    print(f"{out / 'clips'}: {count} clips")


@app.command()
def blend(
    out: Annotated[Path, typer.Argument(help="A new .blend file.")],
    view: Annotated[int, typer.Option(min=0, max=1_000_000, help="V in the image's name, view-V-N.jpg.")] = 0,
    image: Annotated[int, typer.Option(min=0, max=31, help="N in the image's name.")] = 0,
    seed: Seed = None,
    size: Size = None,
    kinds: Kinds = None,
    params: Params = None,
    changes: Changes = None,
    scene: Scene = None,
) -> None:
    """Save the room, camera and fire of one generated image, to open in Blender."""
    from generators.runs import generation
    from stokehold.steering import assignments, resolve

    if out.suffix.lower() != ".blend" or out.exists() or not out.parent.is_dir():
        raise UserError(f"{out} must name a .blend file that does not exist yet, in a folder that does")
    settings = resolve(params, assignments(changes or ()), seed=seed, size=size, kinds=kinds)
    generation.save_blend(out.resolve(), settings, view, image, scene and scene.resolve())
    print(out)


@stages.command()
def simulate(workers: Workers = None, scheduler: Scheduler = None) -> None:
    """Simulate the fires."""
    from generators.runs import generation

    _, run = _in_workspace(workers, scheduler)
    generation.simulate(run)


@stages.command()
def render(workers: Workers = None, scheduler: Scheduler = None) -> None:
    """Trace a plate for each view."""
    from generators.runs import generation
    from generators.stages.plan import planned_views

    workspace, run = _in_workspace(workers, scheduler)
    generation.render(run, planned_views(workspace.settings.plan))


@stages.command()
def compose(workers: Workers = None, scheduler: Scheduler = None) -> None:
    """Put fires into the plates and the background photographs, and label them."""
    from stokehold.generation import compose_workspace

    compose_workspace(*_in_workspace(workers, scheduler))


@stages.command()
def film(workers: Workers = None, scheduler: Scheduler = None) -> None:
    """Film clips in the test split's rooms."""
    from generators.runs import footage
    from stokehold.generation import views_of

    workspace, run = _in_workspace(workers, scheduler)
    footage.film(run, workspace.footage, views_of(workspace, "test"), workspace.settings.film)


def _rendered_rooms(split: Split, run: "Generation") -> tuple["Generation", list["PlannedView"]]:
    from stokehold.generation import run_in, views_of
    from stokehold.workspace import Workspace

    if run.scene:
        raise UserError("the workspace's rooms are already rendered: leave out --rooms or --scene")
    workspace = Workspace.find()
    if not (views := views_of(workspace, split)):
        raise UserError(f"the workspace has no room in its {split} split")
    return run_in(workspace, run.workers), views


def _pool(workers: int | None, scheduler: str | None) -> int | str:
    from joblib import cpu_count

    return scheduler or workers or cpu_count()


def _in_workspace(workers: int | None, scheduler: str | None) -> tuple["Workspace", "Generation"]:
    from stokehold.generation import run_in
    from stokehold.workspace import Workspace

    workspace = Workspace.find()
    return workspace, run_in(workspace, _pool(workers, scheduler))
