"""Synthetic clips, joined to their code's fingerprint, for the pipeline and `clips` alike."""

from pathlib import Path

from generators.jobs import store
from generators.runs.generation import Generation
from generators.sampling import digest
from generators.settings import FilmSettings
from generators.stages import filming
from generators.stages.plan import PlannedView
from stokehold_core.fingerprint import fingerprint


def film(run: Generation, out: Path, views: list[PlannedView], settings: FilmSettings) -> None:
    """In views that `run` has already rendered. The clips go to `out/clips`."""
    with store.reading(run.plated) as plated, store.reading(run.simulated) as simulated:
        film_run = filming.FilmRun(out / "clips", run.plated, run.simulated, settings, run.seed)
        filming.make_clips(film_run, views, _recipe(run, views, settings, (plated, simulated)), run.workers)


def stale_clips(
    run: Generation, out: Path, views: list[PlannedView], settings: FilmSettings, recipes: tuple[str, str]
) -> list[Path]:
    """The files that `film` would delete, given the `recipes` of its plates and simulations."""
    unchanged = store.recipe_of(out) == _recipe(run, views, settings, recipes)
    return [] if unchanged else filming.own_files(out / "clips")


def _recipe(
    run: Generation, views: list[PlannedView], settings: FilmSettings, recipes: tuple[str, str]
) -> str:
    code = fingerprint("generators.stages.filming.make_clips")
    return digest(settings, run.seed, [(view.number, view.split) for view in views], recipes, code)
