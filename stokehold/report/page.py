"""Gathers what the other stages wrote, and fills the page with it."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from curation import dataset
from curation.duplicates.groups import file_of
from curation.splits.balance import originals
from stokehold.report import thumbnails, video
from stokehold.report.chart import COLOURS, Chart, Points, line_chart
from stokehold.workspace.paths import ModelPaths, Paths
from stokehold_core.errors import UserError

SYNTHETIC_SAMPLES, REAL_SAMPLES = 16, 8
MOST_LISTED = 200

# In the order of the page's columns. A column that no model has a score in is left out.
SCORES = {
    "ap50": "AP50",
    "ap50_95": "AP50-95",
    "precision": "Precision",
    "recall": "Recall",
    "smoke_ap50": "Smoke AP50",
    "smoke_ap50_95": "Smoke AP50-95",
    "accuracy": "Accuracy",
    "fire_flagged": "Fire images flagged",
    "false_alarms": "No-fire images flagged",
}


@dataclass(frozen=True)
class ReportedModel:
    """One detector: `details` from its evaluation, and the `summary` of its training."""

    name: str
    folder: Path
    details: Mapping[str, Any]
    summary: Mapping[str, Any]

    def curves(self) -> list[Chart]:
        def series(**keys: str) -> dict[str, Points]:
            history = self.summary["history"]
            return {
                name: [(row["step"], row[key]) for row in history if key in row] for name, key in keys.items()
            }

        charts = (
            line_chart("Loss", "step", series(training="loss", validation="val_loss")),
            line_chart(
                "AP50 on validation, %",
                "step",
                series(synthetic="val_ap50_synthetic", real="val_ap50_real"),
                "y",
            ),
        )
        return [each for each in charts if each]


@dataclass(frozen=True)
class TestSource:
    """One source's test images, and each model's result on them."""

    name: str
    results: dict[str, Mapping[str, Any]]

    @property
    def facts(self) -> Mapping[str, Any]:
        """The counts of the model that could use most of the images."""
        return max(self.results.values(), key=lambda result: result["images"])

    @property
    def has_box_scores(self) -> bool:
        return "ap50" in self.columns()

    def columns(self) -> dict[str, str]:
        scored = {key for result in self.results.values() for key in result["scores"]}
        return {key: title for key, title in SCORES.items() if key in scored}

    def curves(self) -> list[Chart]:
        charts = []
        for label in dataset.CLASSES:
            series = {
                name: list(zip(curve["recall"], curve["precision"], strict=True))
                for name, result in self.results.items()
                if (curve := result["pr_curves"].get(label))
            }
            charts.append(line_chart(f"Precision against recall, {label} boxes, %", "recall", series, "xy"))
        return [each for each in charts if each]

    def breakdowns(self) -> dict[str, dict[str, dict[str, Mapping[str, Any]]]]:
        """The rows of each table, by title, then value, then model."""
        tables: dict[str, dict[str, dict[str, Mapping[str, Any]]]] = defaultdict(lambda: defaultdict(dict))
        for name, result in self.results.items():
            slices = {f"Recall by {title}": rows for title, rows in result["slices"].items()}
            for title, rows in (slices | {"False alarms by nuisance": result["nuisances"]}).items():
                for row in rows:
                    tables[title][row["value"]][name] = row
        return tables


def write(paths: Paths, names: Sequence[str]) -> Path:
    """Write the page for the named models."""
    models = [_model(paths.model(name), name) for name in names]
    records, info = originals(dataset.load(paths.curated)), dataset.load_info(paths.curated)
    by_source = defaultdict(list)
    for record in sorted(records, key=lambda record: (not record.synthetic, record.source)):
        by_source[record.source].append(record)
    dropped = info.get("dropped", [])
    sources = _test_sources(models)

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        thumbnail=thumbnails.thumbnail, colours=COLOURS, colour=partial(_colour, names)
    )
    environment.globals["files"] = {record.id: file_of(record) for record in records}
    environment.filters["grouped"] = "{:,}".format
    html = environment.get_template("index.html").render(
        models=models,
        real=[source for source in sources if not source.facts["synthetic"]],
        synthetic=[source for source in sources if source.facts["synthetic"]],
        footage=video.gather(paths.alarms, names),
        false_alarm_rate=models[0].details["false_alarm_rate"],
        data=[
            _describe(name, group, info.get("sources", {}).get(name, {})) for name, group in by_source.items()
        ],
        dropped=dropped[:MOST_LISTED],
        dropped_count=len(dropped),
    )
    paths.report.write_text(html, encoding="utf-8")
    return paths.report


def _colour(models: Sequence[str], name: str, position: int = 0) -> int:
    """A model keeps its colour all over the page. Any other line takes one by its position."""
    return (models.index(name) if name in models else position) % len(COLOURS)


def _model(folders: ModelPaths, name: str) -> ReportedModel:
    paths = folders.evaluation / "details.json", folders.training / "summary.json"
    if missing := [path for path in paths if not path.is_file()]:
        raise UserError(f"{missing[0]} is missing: run `dvc repro`")
    return ReportedModel(name, folders.evaluation, *(json.loads(path.read_bytes()) for path in paths))


def _test_sources(models: Sequence[ReportedModel]) -> list[TestSource]:
    """Those with fire first, and among them those that were never trained on."""
    results: dict[str, dict[str, Mapping[str, Any]]] = defaultdict(dict)
    for model in models:
        for source, result in model.details["sources"].items():
            results[source][model.name] = result
    sources = [TestSource(name, by_model) for name, by_model in results.items()]
    return sorted(
        sources, key=lambda each: (not each.facts["fire_images"], each.facts["role"] != "test", each.name)
    )


def _describe(name: str, records: Sequence[dataset.Record], about: Mapping[str, Any]) -> dict[str, Any]:
    synthetic = records[0].synthetic
    return {
        "name": name,
        "synthetic": synthetic,
        "role": records[0].role,
        "credit": ", ".join(filter(None, (about.get("credit"), about.get("licence")))),
        "splits": Counter(record.split for record in records),
        "images": len(records),
        "fire": Counter(record.shows("fire") for record in records),
        "boxes": Counter(box.label for record in records for box in record.boxes),
        "groups": len({record.group for record in records}),
        "samples": thumbnails.samples(records, SYNTHETIC_SAMPLES if synthetic else REAL_SAMPLES),
    }
