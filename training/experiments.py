"""The papers' experiments, each a list of variants of one model or of ways to split the data."""

import hashlib
import json
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from curation.balance import originals
from curation.dataset import Record
from curation.errors import UserError
from curation.settings import AugmentSettings
from training import svm
from training.assess import assess
from training.model import Model
from training.networks.cost import cost
from training.settings import EvaluateSettings, ModelSettings
from training.stages import frames_per_second, in_split, write_json
from training.trainer import dataset_version, train
from training.variants import CNN_SVM_PAPER, VARIANTS

FOLDS = 5
Splits = tuple[list[Record], list[Record], list[Record]]
Row = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """What every run of an experiment shares. Finished runs are kept in `cache`, to resume from."""

    records: Sequence[Record]
    settings: ModelSettings
    augment: AugmentSettings | None
    evaluate: EvaluateSettings
    cache: Path
    code: str  # changes whenever the code that trains and scores does

    def run(
        self, name: str, changes: dict[str, Any], splits: Splits, rows: Callable[[Model], list[Row]]
    ) -> list[Row]:
        settings = self.settings.model_copy(update=changes)
        data = [(dataset_version(split), _provenance(split)) for split in splits]
        key = repr((name, settings, self.augment, self.evaluate, self.code, data))
        done = self.cache / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
        with suppress(FileNotFoundError, ValueError):  # a damaged result is worked out again
            return json.loads(done.read_bytes())
        print(name, file=sys.stderr)
        model, _ = train(
            *splits[:2], settings, self.augment, checkpoint=done.with_suffix(".pt"), code=self.code
        )
        write_json(done, rows(model))
        return json.loads(done.read_bytes())

    def scores(self, model: Model, test: Sequence[Record], **columns: Any) -> list[Row]:
        return [
            {"source": source, **columns, **details["scores"]}
            for source, details in assess(model, test, self.evaluate).items()
        ]


def compare(bench: Bench, experiment: str) -> list[Row]:
    """Train each variant alike on the dataset's own splits."""
    splits = (
        in_split(bench.records, "train"),
        in_split(bench.records, "val"),
        in_split(bench.records, "test"),
    )
    if not splits[2]:
        raise UserError("The test split has no images: add or generate some")
    rows = []
    for name, changes, paper_ap50 in VARIANTS[experiment]:

        def measure(model: Model) -> list[Row]:
            facts = cost(model.description.settings) | {"fps": frames_per_second(model, splits[2][0])}
            return bench.scores(model, splits[2], **facts, pretrained=model.description.pretrained)

        rows += [
            {"variant": name, **row, "paper_ap50": paper_ap50}
            for row in bench.run(name, changes, splits, measure)
        ]
    return rows


def cross_validate(bench: Bench) -> list[Row]:
    """Each fifth of the groups is the test set once. The checkpoint is chosen on another fifth."""
    rows = []
    for number, splits in enumerate(
        fifths([r for r in bench.records if r.role != "test"], bench.settings.seed), 1
    ):
        name = f"fold {number}"
        found = bench.run(name, {}, splits, partial(bench.scores, test=splits[2]))
        rows += [{"variant": name, **row} for row in found]
    return rows + _means(rows, lambda row: "mean")


def shuffle(bench: Bench, others_per_fire: float) -> list[Row]:
    """Five 6:2:2 shuffles at the paper's imbalance. Each scores one CNN alone and with either SVM."""
    pool = [r for r in originals(bench.records) if r.role != "test" and r.shows("fire") is not None]
    # As in the paper, photographs from several sources make one set.
    pool = [replace(record, source="synthetic" if record.synthetic else "real") for record in pool]
    pool = imbalanced(pool, others_per_fire, bench.settings.seed)
    rows = []
    for number in range(FOLDS):
        seed = bench.settings.seed + number
        splits = next(fifths(pool, seed))

        def measure(model: Model, splits: Splits = splits) -> list[Row]:
            found = bench.scores(model, splits[2], variant="CNN")
            examples = [svm.examples(model.predictor, part) for part in splits[:2]]
            for kernel, name in (("linear", "CNN + linear SVM"), ("rbf", "CNN + RBF SVM")):
                model.network.svm = svm.as_tensors(svm.search(examples[0], examples[1], kernel))
                found += bench.scores(replace(model), splits[2], variant=name)
            return found

        found = bench.run(f"shuffle {number + 1}", {"seed": seed, "svm": "none"}, splits, measure)
        rows += [{"shuffle": number + 1, **row} for row in found]
    means = _means(rows, lambda row: row["variant"])
    return rows + [row | {"shuffle": "mean"} | CNN_SVM_PAPER.get(row["variant"], {}) for row in means]


def imbalanced(records: Sequence[Record], others_per_fire: float, seed: int) -> list[Record]:
    """All the images without fire, and no more with fire than the ratio allows."""
    others = [record for record in records if not record.shows("fire")]
    fires = [record for record in records if record.shows("fire")]
    kept = np.random.default_rng(seed).permutation(len(fires))[
        : max(FOLDS, int(len(others) / others_per_fire))
    ]
    return others + [fires[index] for index in sorted(kept)]


def fifths(records: Sequence[Record], seed: int) -> Iterator[Splits]:
    """Five rotations of a 6:2:2 split by group, each fifth with its share of the fire images."""
    records = originals(records)
    fire, groups = [bool(record.shows("fire")) for record in records], [record.group for record in records]
    if (burning := len({group for group, shown in zip(groups, fire, strict=True) if shown})) < FOLDS:
        raise UserError(
            f"Splitting five ways needs fire in five groups (rooms or scenes), and {burning} have any"
        )
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(fire, fire, groups)
    parts = [[records[index] for index in indices] for _, indices in folds]
    for turn in range(FOLDS):
        test, val, *rest = parts[turn:] + parts[:turn]
        yield [record for part in rest for record in part], val, test


def table(rows: Sequence[Row]) -> str:
    """The rows as Markdown, one table for each source."""
    lines = []
    for source in dict.fromkeys(row["source"] for row in rows):
        own = [row for row in rows if row["source"] == source]
        columns = [name for name in dict.fromkeys(name for row in own for name in row) if name != "source"]
        cells = [
            columns,
            ["---"] * len(columns),
            *([str(row.get(name, "")) for name in columns] for row in own),
        ]
        lines += [f"## {source}", "", *(f"| {' | '.join(line)} |" for line in cells), ""]
    return "\n".join(lines)


def _provenance(records: Sequence[Record]) -> list[tuple[str, str, bool]]:
    """What decides a score's row, and the no-fire images behind it, besides pixels and labels."""
    return [(record.source, record.role, record.synthetic) for record in records]


def _means(rows: Sequence[Row], variant: Callable[[Row], str]) -> list[Row]:
    means = []
    for source, name in dict.fromkeys((row["source"], variant(row)) for row in rows):
        own = [row for row in rows if (row["source"], variant(row)) == (source, name)]
        scores = dict.fromkeys(key for row in own for key, value in row.items() if isinstance(value, float))
        averages = {key: round(statistics.mean(row[key] for row in own if key in row), 2) for key in scores}
        means.append({"variant": name, "source": source, **averages})
    return means
