"""Repeats and stored copies have files of their own, yet count once wherever the data is split anew."""

from dataclasses import replace

import pytest

from curation import dataset
from curation.augmentation.copies import store_copies
from curation.curate import curate
from curation.settings import AugmentSettings, BalanceSettings, CurateSettings
from curation.splits.balance import originals
from stokehold.report.thumbnails import samples
from training.data.toy_images import toy_records
from training.experiments import papers
from training.experiments.runs import Setup
from training.experiments.study import ARMS, training_set
from training.settings import CnnSvmSettings, EvaluateSettings


@pytest.fixture(scope="module")
def plain_and_repeated(tmp_path_factory):
    root = tmp_path_factory.mktemp("repeats")
    records = toy_records(root / "drawn", 24, 64, seed=0)
    made = {"split": "train", "attributes": {"background": "room"}}
    dataset.save(root / "drawn", [replace(record, view=record.id, **made) for record in records])
    balance = BalanceSettings(fire_share=0.5, method="repeat")
    curate(root / "drawn", [], root / "curated", root / "splits.csv", CurateSettings(balance=balance))
    store_copies(root / "curated", root / "copies", AugmentSettings(copies=1))
    repeated = dataset.load(root / "curated") + dataset.load(root / "copies")
    assert len({record.path for record in repeated}) == 2 * 36
    ids = {record.id for record in records}
    return [record for record in repeated if record.id in ids], repeated


def test_folds_and_the_studys_arms_are_those_of_the_unbalanced_dataset(plain_and_repeated):
    plain, repeated = plain_and_repeated
    assert originals(repeated) == plain and len(plain) == 24
    assert list(papers.fifths(repeated, 0)) == list(papers.fifths(plain, 0))
    assert training_set(repeated, ARMS["rooms"], 0) == training_set(plain, ARMS["rooms"], 0) != []
    assert samples(repeated, 100) == samples(plain, 100)


def test_the_shuffles_imbalance_counts_each_image_once(plain_and_repeated, tmp_path, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        Setup,
        "run",
        lambda self, name, changes, splits, rows: sizes.append(sum(map(len, splits))) or [],
    )
    setup = Setup(plain_and_repeated[1], CnnSvmSettings(), None, EvaluateSettings(), tmp_path, "")
    papers.shuffle(setup, others_per_fire=1)
    assert sizes == [6 + 6] * 5
