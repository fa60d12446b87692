"""Merging, splitting and balancing: nothing leaks, and nothing moves."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageOps

from curation import dataset
from curation.card import write_card
from curation.curate import curate
from curation.dataset import Box, Record
from curation.settings import BalanceSettings, CurateSettings, SourceSettings
from curation.sources.ingest import ingest
from curation.splits import splitter
from curation.splits.balance import balance, flame_size
from curation.splits.hashing import split_of
from stokehold_core.errors import UserError


@pytest.fixture
def add(folder_at, tmp_path):
    def ingested(name, files, **source):
        folder = folder_at(tmp_path / "sources" / name).write(files)
        ingest(folder, tmp_path / "ingested" / name, name, SourceSettings(**source))
        return dataset.load(tmp_path / "ingested" / name)

    return ingested


@pytest.fixture
def curated(tmp_path):
    def run(synthetic=None, **options):
        folders, out = sorted((tmp_path / "ingested").iterdir()), tmp_path / "curated"
        _, info = curate(synthetic, folders, out, tmp_path / "splits.csv", CurateSettings(**options))
        records = dataset.load(out)
        assert len({record.id for record in records}) == len(records)
        assert len({(each.group, each.split) for each in records}) == len({each.group for each in records})
        return records, info

    return run


def record(uid, side=None, **fields):
    boxes = (Box("fire", (0, 0, side, side)),) if side else ()
    fields = {"group": str(uid), "source": "a", "labelled": ("fire",), **fields}
    return Record(str(uid), Path(f"{uid}.jpg"), 100, 100, boxes=boxes, **fields)


def test_each_source_and_label_is_split_6_2_2(add, curated):
    add("a", {f"{'fire' if seed < 10 else 'no_fire'}/{seed}.jpg": seed for seed in range(30)})
    add("b", {f"{seed}.jpg": seed for seed in range(30, 35)}, no_fire=True)
    counts = Counter((each.source, each.shows("fire"), each.split) for each in curated()[0])
    for kind, fifth in {("a", True): 2, ("a", False): 4, ("b", False): 1}.items():
        assert [counts[*kind, split] for split in dataset.SPLITS] == [3 * fifth, fifth, fifth]


def test_adding_data_moves_no_image(add, curated, picture):
    add("b", {f"{seed}.jpg": seed for seed in range(15)}, no_fire=True)
    before = {each.id: each.split for each in curated()[0]}
    add("a", {f"{seed}.jpg": ImageOps.mirror(picture(seed)) for seed in range(25)}, no_fire=True)
    add("b", {f"{seed}.jpg": seed for seed in range(40, 47)}, no_fire=True)
    records, _ = curated()
    assert {each.id: each.split for each in records if each.id in before} == before
    assert len({each.group for each in records}) == 32


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=30), min_size=2, max_size=4))
def test_however_groups_merge_no_image_changes_split_and_no_group_leaks(runs):
    assigned = {}
    for groups in runs:
        records = [record(uid, group=str(group)) for uid, group in enumerate(groups)]
        kept, dropped = splitter.split_groups(records, assigned)
        assert len(kept) + len(dropped) == len(records)
        assert all(assigned.setdefault(each.id, each.split) == each.split for each in kept)
        assert len({(each.group, each.split) for each in kept}) == len({each.group for each in kept})
        assert all(assigned[each.id] != "test" for each, _ in dropped)


def test_duplicates_of_a_test_source_are_left_out_and_test_sources_stay_whole(add, curated, picture):
    add("a", {"exact.jpg": 1, "turned.jpg": picture(2).rotate(90, expand=True), "own.jpg": 3}, no_fire=True)
    for name in ("bench", "bench2"):
        add(name, {"1.jpg": 1, "2.jpg": 2}, no_fire=True, role="test")
    records, info = curated()
    assert Counter((each.source, each.role, each.split) for each in records) == {
        ("a", "train", "train"): 1,
        ("bench", "test", "test"): 2,
        ("bench2", "test", "test"): 2,
    }
    assert sorted(entry["file"] for entry in info["dropped"]) == ["exact.jpg", "turned.jpg"]


def test_exact_copies_become_one_image_with_the_best_of_their_labels(add, curated):
    add("a", {"x.jpg": 1}, no_fire=True)
    add("b", {"y.jpg": 1, "y.txt": "0 .5 .5 .2 .2"}, classes=["fire"])
    add("c", {"z.jpg": 1, "z.txt": "0 .5 .5 .4 .4"}, classes=["smoke"])
    [merged], info = curated()
    assert ([box.label for box in merged.boxes], merged.labelled) == (["fire", "smoke"], ("fire", "smoke"))
    assert info["dropped"][0]["reason"] == "exact copy of b/y.jpg, which is labelled as fire"


def test_composed_images_follow_their_background(add, curated, folder_at, picture, tmp_path):
    photographs = add("rooms", {f"{seed}.jpg": seed for seed in range(10)}, role="background")
    images = folder_at(tmp_path / "synthetic/images").write({f"{seed}.jpg": 50 + seed for seed in range(10)})
    composed = [
        replace(
            record(n, 9, source="synthetic", view="v"),
            path=images / f"{n}.jpg",
            group=each.group,
            split=split_of(each.group),
        )
        for n, each in enumerate(photographs)
    ]
    dataset.save(images.parent, composed)
    add("bench", {"a.jpg": ImageOps.mirror(picture(0))}, no_fire=True, role="test")
    records, info = curated(images.parent)
    splits = {each.id: each.split for each in records}
    assert sorted(entry["source"] for entry in info["dropped"]) == ["rooms", "synthetic"]
    for image, photograph in list(zip(composed, photographs, strict=True))[1:]:
        assert splits[image.id] == splits[photograph.id] == image.split


def test_k_fold_validates_each_image_once_and_leaves_the_test_split(add, curated):
    add("a", {f"{seed}.jpg": seed for seed in range(20)}, no_fire=True)
    plain = {each.id: each.split for each in curated()[0]}
    history = defaultdict(list)
    for fold in range(4):
        for each in curated(folds=4, fold=fold)[0]:
            history[each.id].append(each.split)
    assert Counter(tuple(sorted(splits)) for splits in history.values()) == {
        ("test",) * 4: 4,
        ("train", "train", "train", "val"): 16,
    }
    assert {each.id: each.split for each in curated()[0]} == plain


@pytest.mark.parametrize(
    "text", ["id,split\n<<<<<<< HEAD\na,train\n", "id,split\na,train\na,test\n", "a,train\n"]
)
def test_a_damaged_ledger_is_refused(tmp_path, text):
    (tmp_path / "splits.csv").write_text(text)
    with pytest.raises(UserError, match=r"splits\.csv"):
        splitter.read_ledger(tmp_path / "splits.csv")


@pytest.mark.parametrize("method", ["repeat", "drop"])
def test_balance_meets_all_its_shares_at_once_in_training_only(method):
    kinds = [(side, view) for side in (None, None, 3, 10, 10, 50, 50, 50) for view in (None, "v", "v")] * 40
    records = [record(n, side, view=view, split="train") for n, (side, view) in enumerate(kinds)]
    others = [record("v", 50, split="val"), record("t", split="test")]
    wanted = BalanceSettings(
        fire_share=0.5, synthetic_share=0.4, flame_sizes=True, method=method, max_repeats=20
    )
    kept, dropped = balance(records + others, wanted)
    train = [each for each in kept if each.split == "train"]
    sizes = Counter(map(flame_size, train))
    assert [sizes[size] / len(train) for size in (None, "small", "medium", "large")] == pytest.approx(
        [1 / 2, 1 / 6, 1 / 6, 1 / 6], abs=0.01
    )
    assert sum(each.synthetic for each in train) / len(train) == pytest.approx(0.4, abs=0.01)
    assert [each for each in kept if each.split != "train"] == others
    assert bool(dropped) == (method == "drop")


def test_the_card_accounts_for_every_image_and_keeps_names_as_text(add, curated, tmp_path):
    files = {"a.jpg": 1, "copy.jpg": 1, "b.jpg": 2, "<b>|.jpg": b"broken"}
    add("web", files, no_fire=True, licence="CC0", credit="[me](x)")
    add("bench", {"b.jpg": 2, "b.txt": "0 .5 .5 .2 .2"}, classes=["fire"], role="test")
    write_card(tmp_path / "card.md", *curated())
    card = (tmp_path / "card.md").read_text()
    assert r"| web | train | bare | CC0 | \[me\](x) | fire | 4 | 2 | 1 | 1 | 0 |" in card
    assert r"| \<b\>\|.jpg |  | not an image |" in card
    assert (tmp_path / "card.png").read_bytes().startswith(b"\x89PNG")
