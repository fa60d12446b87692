"""Synthetic clips, joined to their code's fingerprint, for the pipeline and `clips` alike."""

from pathlib import Path

from generators.jobs import store
from generators.settings import FilmSettings
from generators.stages import filming
from generators.stages.plan import PlannedView, digest
from stokehold.fingerprint import fingerprint
from stokehold.generation import Generation


def film(run: Generation, out: Path, views: list[PlannedView], settings: FilmSettings) -> None:
    """In views that `run` has already rendered. The clips go to `out/clips`."""
    with store.reading(run.plated) as plated, store.reading(run.simulated) as simulated:
        made_from = digest(plated, simulated, fingerprint("generators.stages.filming.film_clip"))
        studio = filming.Studio(out / "clips", run.plated, run.simulated, settings, run.seed)
        filming.make_clips(studio, views, made_from, run.workers)
