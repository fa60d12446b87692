"""The papers' experiments, each a list of variants of one model or of ways to split the data."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from curation.dataset import Record
from curation.splits.balance import originals
from stokehold_core.errors import UserError
from training.experiments.runs import Row, Setup, Splits
from training.experiments.variants import CNN_SVM_PAPER, VARIANTS
from training.models.cnn_svm import svm
from training.models.cost import cost
from training.models.trained import Model
from training.stages import frames_per_second, in_split

FOLDS = 5


def compare(setup: Setup, experiment: str) -> list[Row]:
    """Train each variant alike on the dataset's own splits."""
    splits = (
        in_split(setup.records, "train"),
        in_split(setup.records, "val"),
        in_split(setup.records, "test"),
    )
    if not splits[2]:
        raise UserError("The test split has no images: add or generate some")
    rows = []
    for name, changes, paper_ap50 in VARIANTS[experiment]:

        def measure(model: Model) -> list[Row]:
            facts = cost(model.description.settings) | {"fps": frames_per_second(model, splits[2][0])}
            return setup.scores(model, splits[2], **facts, pretrained=model.description.pretrained)

        rows += [
            {"variant": name, **row, "paper_ap50": paper_ap50}
            for row in setup.run(name, changes, splits, measure)
        ]
    return rows


def cross_validate(setup: Setup) -> list[Row]:
    """Each fifth of the groups is the test set once. The checkpoint is chosen on another fifth."""
    rows = []
    for number, splits in enumerate(
        fifths([r for r in setup.records if r.role != "test"], setup.settings.seed), 1
    ):
        name = f"fold {number}"
        found = setup.run(name, {}, splits, partial(setup.scores, test=splits[2]))
        rows += [{"variant": name, **row} for row in found]
    return rows + _means(rows, lambda row: "mean")


def shuffle(setup: Setup, others_per_fire: float) -> list[Row]:
    """Five 6:2:2 shuffles at the paper's imbalance. Each scores one CNN alone and with either SVM."""
    usable = [r for r in originals(setup.records) if r.role != "test" and r.shows("fire") is not None]
    # As in the paper, photographs from several sources make one set.
    usable = [replace(record, source="synthetic" if record.synthetic else "real") for record in usable]
    usable = imbalanced(usable, others_per_fire, setup.settings.seed)
    rows = []
    for number in range(FOLDS):
        seed = setup.settings.seed + number
        splits = next(fifths(usable, seed))

        def measure(model: Model, splits: Splits = splits) -> list[Row]:
            found = setup.scores(model, splits[2], variant="CNN")
            examples = [svm.examples(model.runner, part) for part in splits[:2]]
            for kernel, name in (("linear", "CNN + linear SVM"), ("rbf", "CNN + RBF SVM")):
                model.network.svm = svm.as_tensors(svm.search(examples[0], examples[1], kernel))
                found += setup.scores(replace(model), splits[2], variant=name)
            return found

        found = setup.run(f"shuffle {number + 1}", {"seed": seed, "svm": "none"}, splits, measure)
        rows += [{"shuffle": number + 1, **row} for row in found]
    means = _means(rows, lambda row: row["variant"])
    return rows + [row | {"shuffle": "mean"} | CNN_SVM_PAPER.get(row["variant"], {}) for row in means]


class Experiment(NamedTuple):
    kind: str  # of the model that it varies
    run: Callable[[Setup], list[Row]]


def experiments(others_per_fire: float) -> dict[str, Experiment]:
    return {
        name: Experiment(name.partition("-")[0], partial(compare, experiment=name)) for name in VARIANTS
    } | {
        "ssd-kfold": Experiment("ssd", cross_validate),
        "cnn-svm-shuffles": Experiment("cnn-svm", partial(shuffle, others_per_fire=others_per_fire)),
    }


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


def _means(rows: Sequence[Row], variant: Callable[[Row], str]) -> list[Row]:
    means = []
    for source, name in dict.fromkeys((row["source"], variant(row)) for row in rows):
        own = [row for row in rows if (row["source"], variant(row)) == (source, name)]
        scores = dict.fromkeys(key for row in own for key, value in row.items() if isinstance(value, float))
        averages = {key: round(statistics.mean(row[key] for row in own if key in row), 2) for key in scores}
        means.append({"variant": name, "source": source, **averages})
    return means
