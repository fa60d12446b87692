"""The papers' experiments and the study, on a workspace's data and settings, with their reports."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from curation import dataset
from stokehold.workspace import Workspace
from stokehold_core.errors import UserError
from stokehold_core.fingerprint import fingerprint
from training.experiments import papers, study, study_report
from training.experiments.runs import Row, Setup
from training.settings import ModelSettings
from training.stages import write_json


def run_experiment(
    workspace: Workspace,
    name: str,
    model: str | None,
    steps: int | None,
    real_only: bool,
    others_per_fire: float,
) -> Path:
    """Returns the report, which is Markdown. The same is beside it as JSON."""
    models, experiment = workspace.settings.models, papers.experiments(others_per_fire)[name]
    fitting = [key for key, settings in models.items() if settings.kind == experiment.kind]
    if not fitting or (model and model not in fitting):
        raise UserError(
            f"{name} needs a model of kind {experiment.kind}; params.yaml has {', '.join(fitting) or 'none'}"
        )
    setup = _setup(workspace, models[model or fitting[0]], steps, papers.__name__)
    if real_only:
        setup = replace(setup, records=[record for record in setup.records if not record.synthetic])
    rows = experiment.run(setup)
    return _write(workspace.experiments / f"{name}.md", papers.table(rows), setup, rows)


def run_study(
    workspace: Workspace, model: str | None, steps: int | None, arms: str | None, seeds: int, jobs: int
) -> Path:
    """Returns the report, which is Markdown. The same is beside it as JSON, and as a plot."""
    models = workspace.settings.models
    if model and model not in models:
        raise UserError(f"There is no model named {model}; params.yaml has {', '.join(models)}")
    chosen = study.named_arms(arms)
    setup = _setup(workspace, models[model] if model else study.MODEL, steps, study.__name__)
    rows = study.run(setup, chosen, seeds, jobs)
    if missing := [arm for arm in chosen if all(row["arm"] != arm for row in rows)]:
        print(f"Left out, as the training split lacks their images: {', '.join(missing)}", file=sys.stderr)
    table = study_report.table(rows, setup.evaluate.false_alarm_rate)
    report = _write(workspace.study, table, setup, rows)
    study_report.plot(rows, report.with_suffix(".png"))
    return report


def _setup(workspace: Workspace, settings: ModelSettings, steps: int | None, module: str) -> Setup:
    """For runs on the curated dataset, which are kept for as long as the code of `module` is unchanged."""
    return Setup(
        dataset.load(workspace.require_curated()),
        settings.model_copy(update={"steps": steps, "epochs": None} if steps else {}),
        workspace.settings.augment,
        workspace.settings.evaluate,
        workspace.experiment_runs,
        fingerprint(module),
    )


def _write(report: Path, table: str, setup: Setup, rows: Sequence[Row]) -> Path:
    write_json(report.with_suffix(".json"), {"settings": setup.settings.model_dump(), "rows": rows})
    report.write_text(table, encoding="utf-8")
    return report
