"""The detectors: listing, training, scoring and exporting them."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stokehold_core.errors import UserError

if TYPE_CHECKING:
    from stokehold.workspace import Workspace
    from training.settings import ModelSettings

app = typer.Typer()
stages = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="A key of `models` in params.yaml.")]
Experiment = Literal[
    "yolo-ablation",
    "yolo-activation",
    "yolo-backbone",
    "yolo-attention",
    "ssd-ablation",
    "ssd-kfold",
    "cnn-svm-shuffles",
]


@app.command()
def models(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Count the parameters and GFLOPs of the papers' models: one class, BatchNorm fused."""
    from training.experiments.variants import PAPER_MODELS
    from training.models.cost import cost

    costs = {name: cost(settings) for name, settings in PAPER_MODELS.items()}
    if as_json:
        print(json.dumps(costs, indent=1))
        return
    print(f"{'model':22}{'input':>8}{'parameters':>13}{'GFLOPs':>8}")
    for name, counted in costs.items():
        print(
            f"{name:22}{PAPER_MODELS[name].size:>5} px{counted['parameters']:>13,}{counted['gflops']:>8.1f}"
        )


@app.command()
def experiment(
    name: Annotated[Experiment, typer.Argument(help="Which of the papers' experiments.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The entry of `models` to vary. Default: the first of its kind."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps for each run, in place of the model's.")
    ] = None,
    real_only: Annotated[bool, typer.Option("--real-only", help="Leave the synthetic images out.")] = False,
    others_per_fire: Annotated[
        float, typer.Option(min=0.01, help="For cnn-svm-shuffles: no-fire images for each fire image.")
    ] = 4.0,
) -> None:
    """Repeat one of the papers' experiments on the workspace's curated dataset."""
    from stokehold.workspace import Workspace

    workspace = Workspace.find()
    from stokehold.experiments import run_experiment

    report = run_experiment(workspace, name, model, steps, real_only, others_per_fire)
    print(report.read_text(encoding="utf-8"))
    print(f"Written to {report.with_suffix('.json')} and {report.name}", file=sys.stderr)


@stages.command()
def train(name: Name) -> None:
    """Train one model, carrying on from its checkpoint if it was killed."""
    workspace, settings = _workspace_with(name)
    from training.stages import train_stage

    model, augment = workspace.model(name), workspace.settings.augment
    train_stage(
        workspace.curated,
        workspace.augmented,
        settings,
        augment,
        model.weights,
        model.training,
        model.checkpoint,
    )


@stages.command()
def predict(name: Name) -> None:
    """Run one model on the validation and test splits."""
    workspace, _ = _workspace_with(name)
    from training.stages import predict_stage

    model = workspace.model(name)
    predict_stage(workspace.curated, model.weights, model.predictions)


@stages.command()
def evaluate(name: Name) -> None:
    """Score one model's predictions on each test source."""
    workspace, _ = _workspace_with(name)
    from training.stages import evaluate_stage

    model, settings = workspace.model(name), workspace.settings.evaluate
    evaluate_stage(
        workspace.curated, model.weights, model.predictions, settings, model.scores, model.evaluation
    )


@stages.command()
def export(name: Name) -> None:
    """Check whether one model bears int8, and write it as ONNX."""
    workspace, _ = _workspace_with(name)
    from curation import dataset
    from training.inference.int8.calibration import calibrate
    from training.inference.onnx_export import export as write

    weights = workspace.model(name).weights
    print(calibrate(weights, dataset.load(workspace.curated)).verdict)
    write(weights, weights.with_suffix(".onnx"))


def _workspace_with(name: str) -> tuple["Workspace", "ModelSettings"]:
    from stokehold.workspace import Workspace

    workspace = Workspace.find()
    if name not in workspace.settings.models:
        raise UserError(f"params.yaml has no model {name}; it has {', '.join(workspace.settings.models)}")
    return workspace, workspace.settings.models[name]
