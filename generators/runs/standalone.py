"""`generate` and `clips`: generation into a folder that the user names, which loses nothing unasked."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from curation.dataset import ANNOTATIONS
from curation.sources.backgrounds import read_photographs
from curation.splits.hashing import split_of
from generators.jobs import store
from generators.jobs.workers import Workers
from generators.runs import footage, generation, preview
from generators.runs.generation import Generation
from generators.settings import FilmSettings, GenerateSettings, PlanSettings
from generators.stages import composing, rendering
from generators.stages.plan import PlannedView, planned_views
from stokehold_core.checksum import checksum
from stokehold_core.errors import UserError

_WORK = ".work"


def run_in(out: Path, settings: GenerateSettings, workers: Workers, scene: Path | None) -> Generation:
    if scene:
        rendering.scene_digest(scene)  # refuses a wrong path before any folder is made
    # A cluster's workers start elsewhere, so every path is absolute.
    work = out.absolute() / _WORK
    return Generation(
        work, settings.plan.seed, workers, scene and scene.resolve(), settings.render, settings.simulate
    )


def generate(
    run: Generation, settings: GenerateSettings, backgrounds: Path | None, cycles: bool, overwrite: bool
) -> int:
    """Gives the number of images with fire."""
    if backgrounds and cycles:
        raise UserError("Cycles cannot trace a photograph: leave out --renderer cycles or --backgrounds")
    photographs = read_photographs(backgrounds.resolve()) if backgrounds else []
    if backgrounds and not photographs:
        raise UserError(f"{backgrounds} holds no photograph that can be used")
    count, per_view = settings.plan.count, settings.plan.images_per_view
    in_rooms = count if not backgrounds else (count + 1) // 2 if run.scene else 0
    views = planned_views(PlanSettings(count=in_rooms, images_per_view=per_view)) if in_rooms else []
    others = composing.photograph_jobs(photographs, count - in_rooms, run.render_settings)
    out = run.work.parent
    order = run, out, views, others, settings.compose, cycles
    preview.require_ours(out)
    with _writing(out, "generate", out / ANNOTATIONS, lambda: generation.stale_images(*order), overwrite):
        preview.remove(out)
        generation.prepare(run, views, [split_of(photograph.group) for photograph in photographs])
        burning = generation.compose(*order)
        preview.write(out, generation.sample(run, out, views, others, preview.TILES))
    return burning


def clips(
    run: Generation,
    settings: FilmSettings,
    rooms: tuple[Generation, list[PlannedView]] | None,
    overwrite: bool,
) -> None:
    """Film in a new room for each clip, or in the `rooms` that another run has rendered."""
    out = run.work.parent
    if rooms:
        run, views = replace(rooms[0], seed=run.seed), rooms[1]
        recipes = store.recipe_of(run.plated), store.recipe_of(run.simulated)
    else:
        views = planned_views(PlanSettings(count=settings.count, images_per_view=1))
        recipes = generation.prepared_recipes(run)
    order = run, out, views, settings
    table = out / "clips/clips.csv"
    with _writing(out, "clips", table, lambda: footage.stale_clips(*order, recipes), overwrite):
        if not rooms:
            generation.prepare(run, views)
        footage.film(*order)


@contextmanager
def _writing(
    out: Path, command: str, labels: Path, stale: Callable[[], Collection[Path]], overwrite: bool
) -> Iterator[None]:
    """Hold `out` for a run that writes `labels` anew and removes the `stale` files, if the user allows it."""
    with store.hold(out, command) as sign:
        remedy = "pass --replace, or name another folder"
        if not overwrite and (lost := stale()):
            raise UserError(
                f"{out} holds {len(lost):,} earlier files, such as {min(lost).name}, that this run would "
                f"delete, as its count, options, inputs or version of Stokehold differ: {remedy}"
            )
        if not overwrite and labels.exists() and sign.read_text() not in ("", checksum(labels)):
            raise UserError(f"{labels} has been edited, and this run would write it anew: {remedy}")
        sign.write_text("")
        yield
        sign.write_text(checksum(labels))
