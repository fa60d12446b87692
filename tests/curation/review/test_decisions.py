import json
import resource
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.dataset import Box, Record
from curation.review import decisions, tickets
from curation.review.tickets import Edit, Mark, bring_back
from stokehold_core.errors import UserError

LEFT_HALF = Mark("fire", (0, 0, 0.5, 1), "drawn")


def ticket_of(record, file):
    return tickets.issue(record, decisions.standing(decisions.read(file)))


def decide(file, ticket, by, verdict, marks=(), complete=()):
    return bring_back(file, [Edit(by, ticket, ticket.state(verdict, marks, complete))])


def outcome(records, file):
    return decisions.apply(records, decisions.read(file))


@given(st.integers(1, 5000), st.integers(1, 5000), st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_an_untouched_box_is_no_decision(width, height, shares):
    (x1, x2), (y1, y2) = sorted(shares[:2]), sorted(shares[2:])
    box = Box("fire", (x1 * width, y1 * height, x2 * width, y2 * height))
    ticket = tickets.issue(
        Record("a", Path("a"), width, height, "s", "g", (box,), attributes={"file": "a"}), {}
    )
    marks = [mark._replace(xywh=[100 * value / 100 for value in mark.xywh]) for mark in ticket.marks()]
    assert ticket.state("unreviewed", marks) == ticket.original


def test_unreviewed_accepted_and_empty_stay_distinct(collection, file):
    a, b, c, _, bare = collection.records
    decide(file, ticket_of(a, file), "x:1", "accepted", ticket_of(a, file).marks())
    decide(file, ticket_of(b, file), "x:2", "accepted", [], ["fire"])
    decide(file, ticket_of(bare, file), "x:3", "accepted", [])
    a, b, c, _, bare = outcome(collection.records, file).records
    assert [each.attributes.get("review") for each in (a, b, c)] == ["accepted", "no-fire", None]
    assert a.boxes == (Box("fire", (40, 20, 100.333, 90), {"kind": "pool", "origin": "source"}),)
    assert b.shows("fire") is False
    # Agreeing that an image shows fire does not box it, nor empty it.
    assert (bare.shows("fire"), bare.labelled) == (True, ())


def test_a_fire_that_loses_its_last_box_is_unboxed_and_not_absent(collection, file):
    a, _, _, clear, bare = collection.records
    for record in (a, clear, bare):
        decide(file, ticket_of(record, file), "x:1", "accepted", [LEFT_HALF])
        decide(file, ticket_of(record, file), "x:2", "accepted", [])
    after = outcome([a, clear, bare], file).records
    assert [(each.shows("fire"), each.labelled, each.boxes) for each in after] == [
        *((True, (), ()), (False, ("fire",), ()), (True, (), ()))
    ]


def test_calling_the_only_fire_smoke_does_not_rule_fire_out(collection, file):
    ticket = ticket_of(collection.records[0], file)
    decide(file, ticket, "x:1", "accepted", [ticket.marks()[0]._replace(label="smoke")])
    (after,) = outcome(collection.records[:1], file).records
    assert (after.shows("fire"), after.labelled) == (True, ("smoke",))


def test_moved_boxes_keep_their_own_masks_and_attributes(collection, file):
    pool = Box("fire", (40, 20, 100.333, 90), {"kind": "pool", "difficult": True}, {"counts": "pool"})
    crowd = Box("fire", (80, 20, 140, 90), {"iscrowd": 1}, {"counts": "crowd"})
    record = replace(collection.records[0], boxes=(pool, crowd))
    for click in ("x:1", "x:2"):
        ticket = ticket_of(record, file)
        moved = [mark._replace(xywh=(mark.xywh[0] + 1 / 160, *mark.xywh[1:])) for mark in ticket.marks()]
        decide(file, ticket, click, "accepted", moved)
    assert outcome([record], file).records[0].boxes == (
        Box("fire", (42, 20, 102.33, 90), {**pool.attributes, "origin": "edited"}, pool.mask),
        Box("fire", (82, 20, 142, 90), {"iscrowd": 1, "origin": "edited"}, crowd.mask),
    )


def test_a_file_of_format_1_means_what_it_did_and_can_be_added_to(collection, file):
    box = {"label": "fire", "xyxy": [41, 20, 101, 90], "origin": "edited"}
    lines = [{"format_version": 1}] + [
        {"image": name, "size": [160, 120], "source": "web", "file": name, "id": name, "by": "x", "after": []}
        | {"verdict": verdict, "labelled": ["fire"], "boxes": boxes}
        for name, verdict, boxes in (("a", "accepted", [box]), ("b", "accepted", []), ("c", "rejected", []))
    ]
    file.parent.mkdir()
    file.write_text(old := "".join(f"{json.dumps(line)}\n" for line in lines))
    decide(file, ticket_of(collection.records[3], file), "x:1", "rejected")
    a, b, bare = outcome(collection.records, file).records
    assert a.boxes == (Box("fire", (41, 20, 101, 90), {"origin": "edited"}),)
    assert (b.shows("fire"), bare.id) == (False, "bare")
    assert file.read_text().startswith(old + decisions.HEADER)


def test_a_full_disk_leaves_no_half_line(collection, file):
    a, b = collection.records[:2]
    decide(file, ticket_of(a, file), "x:1", "rejected")
    before, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, limits[1]))
    try:
        with pytest.raises(OSError):
            decide(file, ticket_of(b, file), "x:2", "rejected")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert file.read_bytes() == before


def test_a_box_is_clipped_and_a_stray_click_is_no_box(collection, file):
    bare = collection.records[-1]
    marks = [Mark(" Fire", (0.5, -0.1, 0.7, 0.6), "drawn"), Mark("smoke", (0.2, 0.2, 0, 0), "drawn")]
    decide(file, ticket_of(bare, file), "x:1", "unreviewed", marks)
    (boxed,) = outcome([bare], file).records
    assert (boxed.boxes, boxed.labelled) == ((Box("fire", (80, 0, 160, 60), {"origin": "drawn"}),), ("fire",))


def test_bringing_back_twice_adds_nothing_and_a_change_of_mind_replaces(collection, file):
    a = collection.records[0]
    ticket = ticket_of(a, file)
    assert len(decide(file, ticket, "x:1", "rejected", ticket.marks())) == 1
    assert not decide(file, ticket, "x:1", "rejected", ticket.marks())
    assert outcome([a], file).dropped == [(a, "rejected in review")]
    decide(file, ticket, "x:1", "unreviewed", ticket.marks())
    assert outcome([a], file).records == [a]
    decide(file, ticket, "x:1", "rejected", ticket.marks())
    assert not outcome([a], file).records


def test_edits_made_in_ignorance_conflict_until_one_is_made_knowing_both(collection, file):
    a = collection.records[0]
    ticket = ticket_of(a, file)
    decide(file, ticket, "one:1", "rejected")
    decide(file, ticket, "two:1", "accepted", [LEFT_HALF])
    torn = outcome([a], file)
    assert (torn.records, len(torn.conflicts["a"])) == ([], 2)
    assert "conflict" in torn.summary()[1]
    decide(file, ticket_of(a, file), "one:2", "accepted", [LEFT_HALF])
    file.write_text("".join(reversed(file.read_text().splitlines(keepends=True))))
    assert [box.xyxy for box in outcome([a], file).records[0].boxes] == [(0, 0, 80, 120)]


def test_two_people_who_agree_are_not_in_conflict(collection, file):
    ticket = ticket_of(collection.records[0], file)
    for by in ("one:1", "two:1"):
        decide(file, ticket, by, "accepted", [LEFT_HALF])
    assert len(outcome(collection.records, file).records) == 5


@pytest.mark.parametrize("change", [{"id": "other"}, {"width": 320}])
def test_a_decision_on_a_changed_image_is_kept_but_not_applied(collection, file, change):
    decide(file, ticket_of(collection.records[0], file), "x:1", "rejected")
    changed = replace(collection.records[0], **change)
    result = outcome([changed], file)
    assert (result.records, [each.image for each in result.lapsed]) == ([changed], ["a"])


def test_a_fire_found_in_a_background_takes_out_what_was_composed_from_it(collection, file):
    photograph = replace(collection.records[3], role="background")
    composed = replace(collection.records[0], attributes={"photograph": photograph.id})
    decide(file, ticket_of(photograph, file), "x:1", "accepted", [LEFT_HALF])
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
def test_the_file_as_editors_and_git_leave_it(collection, file, resave):
    decide(file, ticket_of(collection.records[0], file), "x:1", "rejected")
    file.write_bytes(resave(file.read_text()).encode())
    decide(file, ticket_of(collection.records[1], file), "x:2", "rejected")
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
