"""Where everything is in a workspace. dvc.yaml names the same paths for DVC."""

from dataclasses import dataclass
from pathlib import Path

from stokehold.settings import PARAMS


@dataclass(frozen=True)
class Paths:
    """With the default `root`, each is relative to the workspace."""

    root: Path = Path()

    @property
    def params(self) -> Path:
        return self.root / PARAMS

    @property
    def pipeline(self) -> Path:
        return self.root / "dvc.yaml"

    @property
    def pipeline_base(self) -> Path:
        """The pipeline as it was given, by which `upgrade` tells the user's changes from ours."""
        return self.root / ".dvc/stokehold-pipeline.yaml"

    @property
    def decisions(self) -> Path:
        return self.root / "review/decisions.jsonl"

    @property
    def data(self) -> Path:
        """Also holds the simulations and the plates, which `Generation` names."""
        return self.root / "data"

    @property
    def scene(self) -> Path:
        return self.data / "scene"

    @property
    def sources(self) -> Path:
        return self.data / "sources"

    @property
    def set_aside(self) -> Path:
        return self.data / "set-aside"

    @property
    def ingested(self) -> Path:
        return self.data / "ingested"

    @property
    def synthetic(self) -> Path:
        return self.data / "synthetic"

    @property
    def footage(self) -> Path:
        return self.data / "footage"

    @property
    def curated(self) -> Path:
        return self.data / "curated"

    @property
    def splits(self) -> Path:
        return self.data / "splits.csv"

    @property
    def augmented(self) -> Path:
        return self.data / "augmented"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def predictions(self) -> Path:
        return self.root / "predictions"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def report(self) -> Path:
        return self.reports / "index.html"

    @property
    def dataset_card(self) -> Path:
        return self.reports / "dataset-card.md"

    @property
    def study(self) -> Path:
        return self.reports / "study.md"

    @property
    def experiments(self) -> Path:
        return self.reports / "experiments"

    @property
    def alarms(self) -> Path:
        return self.reports / "alarms"

    @property
    def state(self) -> Path:
        """What can be made again, and neither git nor DVC keeps."""
        return self.root / ".stokehold"

    @property
    def code_links(self) -> Path:
        return self.state / "code"

    @property
    def fingerprints(self) -> Path:
        return self.state / "fingerprints"

    @property
    def background_digests(self) -> Path:
        return self.state / "backgrounds.json"

    @property
    def add_lock(self) -> Path:
        return self.state / "add.lock"

    @property
    def experiment_runs(self) -> Path:
        return self.state / "experiments"

    @property
    def review_state(self) -> Path:
        return self.state / "review"

    def model(self, name: str) -> "ModelPaths":
        return ModelPaths(
            weights=self.models / f"{name}.safetensors",
            checkpoint=self.state / f"checkpoints/{name}.pt",
            predictions=self.predictions / f"{name}.json",
            training=self.reports / "training" / name,
            evaluation=self.reports / "evaluation" / name,
            scores=self.reports / f"scores/{name}.json",
            alarms=self.alarms / name,
        )


@dataclass(frozen=True)
class ModelPaths:
    """One model's files, and its folders among the reports."""

    weights: Path
    checkpoint: Path
    predictions: Path
    training: Path
    evaluation: Path
    scores: Path
    alarms: Path


RELATIVE = Paths()
