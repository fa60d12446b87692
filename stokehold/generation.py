"""Generation with a workspace's settings, ship and background sources."""

from curation import dataset
from curation.dataset import Split
from generators.jobs.workers import Workers
from generators.runs import generation
from generators.runs.generation import Generation
from generators.stages import composing
from generators.stages.plan import PlannedView, planned_views
from stokehold.workspace import Workspace, ship


def run_in(workspace: Workspace, workers: Workers) -> Generation:
    settings = workspace.settings
    return Generation(
        workspace.data,
        settings.plan.seed,
        workers,
        ship.find(workspace.root),
        settings.render,
        settings.simulate,
    )


def views_of(workspace: Workspace, split: Split) -> list[PlannedView]:
    return [view for view in planned_views(workspace.settings.plan) if view.split == split]


def compose_workspace(workspace: Workspace, run: Generation) -> None:
    """From its plates and its background sources."""
    settings = workspace.settings
    names = [name for name, source in settings.sources.items() if source.role == "background"]
    photographs = {record.id: record for name in names for record in dataset.load(workspace.ingested / name)}
    count = len(photographs) * settings.compose.per_photograph
    others = composing.photograph_jobs(list(photographs.values()), count, settings.render)
    generation.compose(run, workspace.synthetic, planned_views(settings.plan), others, settings.compose)
