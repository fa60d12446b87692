"""`stokehold study`: what the synthetic images add, measured on real fires."""

import sys
from typing import Annotated

import typer

from curation.errors import UserError
from stokehold.commands.models import bench_of

app = typer.Typer()


@app.command()
def study(
    steps: Annotated[int | None, typer.Option(min=1, help="The budget: training steps for each run.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs of each arm.")] = 3,
    arms: Annotated[str | None, typer.Option(help="Only these, such as real,both. All by default.")] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="An entry of `models`. Default: YOLO on a pretrained MobileNet."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Runs at once; several can share a GPU.")] = 1,
) -> None:
    """Train on real images, synthetic ones and both, and score each on the real test sources. Resumable."""
    from stokehold.workspace import Workspace

    workspace = Workspace.find()
    settings = workspace.settings
    if model and model not in settings.models:
        raise UserError(f"There is no model named {model}; params.yaml has {', '.join(settings.models)}")
    from stokehold import study_report
    from training import study
    from training.stages import write_json

    chosen = list(dict.fromkeys(arm.strip().lower() for arm in arms.split(","))) if arms else list(study.ARMS)
    if unknown := [arm for arm in chosen if arm not in study.ARMS]:
        raise UserError(f"There is no arm named {unknown[0]!r}; there are: {', '.join(study.ARMS)}")
    bench = bench_of(workspace, settings.models[model] if model else study.MODEL, steps, "training.study")
    rows = study.run(bench, chosen, seeds, jobs)
    if missing := [arm for arm in chosen if all(row["arm"] != arm for row in rows)]:
        print(f"Left out, as the training split lacks their images: {', '.join(missing)}", file=sys.stderr)
    report, text = (
        workspace.root / "reports/study.json",
        study_report.table(rows, settings.evaluate.false_alarm_rate),
    )
    write_json(report, {"settings": bench.settings.model_dump(), "rows": rows})
    report.with_suffix(".md").write_text(text, encoding="utf-8")
    study_report.plot(rows, report.with_suffix(".png"))
    print(text)
    print(f"Written to {report}, study.md and study.png", file=sys.stderr)
