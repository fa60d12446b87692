import json
import resource
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.dataset import Box, Record
from curation.review import decisions, snapshots
from curation.review.snapshots import Edit, RelativeBox, save_edits
from stokehold_core.errors import UserError

LEFT_HALF = RelativeBox("fire", (0, 0, 0.5, 1), "drawn")


def snapshot_of(record, file):
    return snapshots.take_snapshot(record, decisions.latest_by_image(decisions.read(file)))


def decide(file, snapshot, by, verdict, boxes=(), complete=()):
    return save_edits(file, [Edit(by, snapshot, snapshot.state(verdict, boxes, complete))])


def outcome(records, file):
    return decisions.apply(records, decisions.read(file))


@given(st.integers(1, 5000), st.integers(1, 5000), st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_an_untouched_box_is_no_decision(width, height, shares):
    (x1, x2), (y1, y2) = sorted(shares[:2]), sorted(shares[2:])
    box = Box("fire", (x1 * width, y1 * height, x2 * width, y2 * height))
    snapshot = snapshots.take_snapshot(
        Record("a", Path("a"), width, height, "s", "g", (box,), attributes={"file": "a"}), {}
    )
    boxes = [box._replace(xywh=[100 * value / 100 for value in box.xywh]) for box in snapshot.shown_boxes()]
    assert snapshot.state("unreviewed", boxes) == snapshot.original


def test_unreviewed_accepted_and_empty_stay_distinct(catalogue, file):
    a, b, c, _, bare = catalogue.records
    decide(file, snapshot_of(a, file), "x:1", "accepted", snapshot_of(a, file).shown_boxes())
    decide(file, snapshot_of(b, file), "x:2", "accepted", [], ["fire"])
    decide(file, snapshot_of(bare, file), "x:3", "accepted", [])
    a, b, c, _, bare = outcome(catalogue.records, file).records
    assert [each.attributes.get("review") for each in (a, b, c)] == ["accepted", "no-fire", None]
    assert a.boxes == (Box("fire", (40, 20, 100.333, 90), {"kind": "pool", "origin": "source"}),)
    assert b.shows("fire") is False
    # Agreeing that an image shows fire does not box it, nor empty it.
    assert (bare.shows("fire"), bare.labelled) == (True, ())


def test_a_fire_that_loses_its_last_box_is_unboxed_and_not_absent(catalogue, file):
    a, _, _, clear, bare = catalogue.records
    for record in (a, clear, bare):
        decide(file, snapshot_of(record, file), "x:1", "accepted", [LEFT_HALF])
        decide(file, snapshot_of(record, file), "x:2", "accepted", [])
    after = outcome([a, clear, bare], file).records
    assert [(each.shows("fire"), each.labelled, each.boxes) for each in after] == [
        *((True, (), ()), (False, ("fire",), ()), (True, (), ()))
    ]


def test_calling_the_only_fire_smoke_does_not_rule_fire_out(catalogue, file):
    snapshot = snapshot_of(catalogue.records[0], file)
    decide(file, snapshot, "x:1", "accepted", [snapshot.shown_boxes()[0]._replace(label="smoke")])
    (after,) = outcome(catalogue.records[:1], file).records
    assert (after.shows("fire"), after.labelled) == (True, ("smoke",))


def test_moved_boxes_keep_their_own_masks_and_attributes(catalogue, file):
    pool = Box("fire", (40, 20, 100.333, 90), {"kind": "pool", "difficult": True}, {"counts": "pool"})
    crowd = Box("fire", (80, 20, 140, 90), {"iscrowd": 1}, {"counts": "crowd"})
    record = replace(catalogue.records[0], boxes=(pool, crowd))
    for click in ("x:1", "x:2"):
        snapshot = snapshot_of(record, file)
        moved = [box._replace(xywh=(box.xywh[0] + 1 / 160, *box.xywh[1:])) for box in snapshot.shown_boxes()]
        decide(file, snapshot, click, "accepted", moved)
    assert outcome([record], file).records[0].boxes == (
        Box("fire", (42, 20, 102.33, 90), {**pool.attributes, "origin": "edited"}, pool.mask),
        Box("fire", (82, 20, 142, 90), {"iscrowd": 1, "origin": "edited"}, crowd.mask),
    )


def test_a_file_of_format_1_means_what_it_did_and_can_be_added_to(catalogue, file):
    box = {"label": "fire", "xyxy": [41, 20, 101, 90], "origin": "edited"}
    lines = [{"format_version": 1}] + [
        {"image": name, "size": [160, 120], "source": "web", "file": name, "id": name, "by": "x", "after": []}
        | {"verdict": verdict, "labelled": ["fire"], "boxes": boxes}
        for name, verdict, boxes in (("a", "accepted", [box]), ("b", "accepted", []), ("c", "rejected", []))
    ]
    file.parent.mkdir()
    file.write_text(old := "".join(f"{json.dumps(line)}\n" for line in lines))
    decide(file, snapshot_of(catalogue.records[3], file), "x:1", "rejected")
    a, b, bare = outcome(catalogue.records, file).records
    assert a.boxes == (Box("fire", (41, 20, 101, 90), {"origin": "edited"}),)
    assert (b.shows("fire"), bare.id) == (False, "bare")
    assert file.read_text().startswith(old + decisions.HEADER)


def test_a_full_disk_leaves_no_half_line(catalogue, file):
    a, b = catalogue.records[:2]
    decide(file, snapshot_of(a, file), "x:1", "rejected")
    before, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, limits[1]))
    try:
        with pytest.raises(OSError):
            decide(file, snapshot_of(b, file), "x:2", "rejected")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert file.read_bytes() == before


def test_a_box_is_clipped_and_a_stray_click_is_no_box(catalogue, file):
    bare = catalogue.records[-1]
    boxes = [
        RelativeBox(" Fire", (0.5, -0.1, 0.7, 0.6), "drawn"),
        RelativeBox("smoke", (0.2, 0.2, 0, 0), "drawn"),
    ]
    decide(file, snapshot_of(bare, file), "x:1", "unreviewed", boxes)
    (boxed,) = outcome([bare], file).records
    assert (boxed.boxes, boxed.labelled) == ((Box("fire", (80, 0, 160, 60), {"origin": "drawn"}),), ("fire",))


def test_saving_twice_adds_nothing_and_a_change_of_mind_replaces(catalogue, file):
    a = catalogue.records[0]
    snapshot = snapshot_of(a, file)
    assert len(decide(file, snapshot, "x:1", "rejected", snapshot.shown_boxes())) == 1
    assert not decide(file, snapshot, "x:1", "rejected", snapshot.shown_boxes())
    assert outcome([a], file).dropped == [(a, "rejected in review")]
    decide(file, snapshot, "x:1", "unreviewed", snapshot.shown_boxes())
    assert outcome([a], file).records == [a]
    decide(file, snapshot, "x:1", "rejected", snapshot.shown_boxes())
    assert not outcome([a], file).records


def test_edits_made_in_ignorance_conflict_until_one_is_made_knowing_both(catalogue, file):
    a = catalogue.records[0]
    snapshot = snapshot_of(a, file)
    decide(file, snapshot, "one:1", "rejected")
    decide(file, snapshot, "two:1", "accepted", [LEFT_HALF])
    torn = outcome([a], file)
    assert (torn.records, len(torn.conflicts["a"])) == ([], 2)
    assert "conflict" in torn.summary()[1]
    decide(file, snapshot_of(a, file), "one:2", "accepted", [LEFT_HALF])
    file.write_text("".join(reversed(file.read_text().splitlines(keepends=True))))
    assert [box.xyxy for box in outcome([a], file).records[0].boxes] == [(0, 0, 80, 120)]


def test_two_people_who_agree_are_not_in_conflict(catalogue, file):
    snapshot = snapshot_of(catalogue.records[0], file)
    for by in ("one:1", "two:1"):
        decide(file, snapshot, by, "accepted", [LEFT_HALF])
    assert len(outcome(catalogue.records, file).records) == 5


@pytest.mark.parametrize("change", [{"id": "other"}, {"width": 320}])
def test_a_decision_on_a_changed_image_is_kept_but_not_applied(catalogue, file, change):
    decide(file, snapshot_of(catalogue.records[0], file), "x:1", "rejected")
    changed = replace(catalogue.records[0], **change)
    result = outcome([changed], file)
    assert (result.records, [each.image for each in result.stale]) == ([changed], ["a"])


def test_a_fire_found_in_a_background_takes_out_what_was_composed_from_it(catalogue, file):
    photograph = replace(catalogue.records[3], role="background")
    composed = replace(catalogue.records[0], attributes={"photograph": photograph.id})
    decide(file, snapshot_of(photograph, file), "x:1", "accepted", [LEFT_HALF])
    assert [record.id for record in outcome([photograph, composed], file).records] == [photograph.id]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: text + "\n\n" + text,
    ],
    ids=["crlf", "bom", "no-last-newline", "merged-with-itself"],
)
def test_the_file_as_editors_and_git_leave_it(catalogue, file, resave):
    decide(file, snapshot_of(catalogue.records[0], file), "x:1", "rejected")
    file.write_bytes(resave(file.read_text()).encode())
    decide(file, snapshot_of(catalogue.records[1], file), "x:2", "rejected")
    assert [each.image for each in decisions.read(file)] == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", ":2: not a decision"),
        ('{"image": "a"}', ":2: size"),
        ('{"format_version": 3}', "newer"),
    ],
)
def test_a_broken_line_stops_with_its_number(tmp_path, line, cause):
    (tmp_path / "d").write_text(decisions.HEADER + line)
    with pytest.raises(UserError, match=cause):
        decisions.read(tmp_path / "d")
