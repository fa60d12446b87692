"""`stokehold study`: what the synthetic images add, measured on real fires."""

import sys
from typing import Annotated

import typer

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
    from stokehold.experiments import run_study

    report = run_study(workspace, model, steps, arms, seeds, jobs)
    print(report.read_text(encoding="utf-8"))
    print(f"Written to {report.with_suffix('.json')}, study.md and study.png", file=sys.stderr)
