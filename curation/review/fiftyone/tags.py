"""What was tagged, or drawn under Annotate, as an action. What is not safe to save is explained."""

from collections.abc import Iterable
from difflib import get_close_matches

from curation.dataset import CLASSES
from curation.review.decisions import State
from curation.review.fiftyone import actions
from curation.review.fiftyone.actions import Change, Screen
from curation.review.fiftyone.history import History
from curation.review.fiftyone.samples import (
    ACCEPTED,
    BADGE,
    LABELS,
    MASKS,
    NO_FIRE,
    REJECTED,
    Document,
    boxes_in,
    proposal_fields,
    relative_box,
)
from curation.review.snapshots import LabelSnapshot, RelativeBox
from stokehold_core.errors import UserError

WORDS = (ACCEPTED, REJECTED, NO_FIRE)
SPELLINGS = {"accept": ACCEPTED, "reject": REJECTED, "nofire": NO_FIRE}


def change_of(sample: Document, screen: Screen, history: History) -> Change | None:
    """None if the labels and the tags are as they were written."""
    had, has = {_tag_of(screen.snapshot.shown)} - {None}, _tags([sample]) & {*WORDS}
    for word, action in ((REJECTED, actions.reject), (NO_FIRE, actions.rule_out_fire)):
        if word in has - had:
            return action(screen)
    if tagged := _tags(_all_labels(sample)) & {*WORDS}:
        return _label_tags(sample, screen, tagged)
    if ACCEPTED in has - had:
        return actions.approve(screen)
    if had - has:
        return _untagged(screen, history)
    return None if _as_shown(screen.snapshot, screen.labels) else actions.redraw(screen)


def labels_are_as_shown(sample: Document, snapshot: LabelSnapshot) -> bool:
    """Whether the sample's labels are the snapshot's, and have no tag."""
    boxes = boxes_in(sample, [LABELS])
    edited = list(map(relative_box, boxes))
    return all(box.label in CLASSES for box in edited) and _as_shown(snapshot, edited) and not _tags(boxes)


def own_tags(sample: Document) -> list[str]:
    """The image's tags that are for the user's own ends: a misspelt one would look like a decision."""
    return [tag for tag in sample.get("tags") or () if not get_close_matches(_plain(tag), WORDS, cutoff=0.7)]


def idle_tags(sample: Document) -> set[str]:
    return _tags([sample, *_all_labels(sample)]) - {*WORDS}


def _label_tags(sample: Document, screen: Screen, words: set[str]) -> Change:
    """With no box selected, the App's Labels tab tags all that is shown, the status badge included."""
    on_badge = _tags([sample.get(BADGE) or {}])
    if NO_FIRE in on_badge:
        return actions.rule_out_fire(screen)
    if removed := _tagged(sample, [LABELS], REJECTED):
        change = actions.remove_boxes(screen._replace(selected=removed))
        if screen.snapshot.shown.has_box("fire") and not change.state.has_box("fire"):
            raise UserError(
                "that tag was on every fire box. Press “Reject image”, “No fire here” or “Remove box”"
            )
        return change
    proposed = _tagged(sample, proposal_fields(sample), ACCEPTED)
    sweeping = ACCEPTED in on_badge and (not proposed or screen.snapshot.shown.rules_out("fire"))
    if sweeping or _tagged(sample, [LABELS], ACCEPTED):
        note = "The model's boxes were not added: “Accept box” does that." if proposed else ""
        return actions.approve(screen)._replace(note=note)
    if proposed:
        return actions.accept_boxes(screen._replace(selected=proposed))
    if _tags(boxes_in(sample, [MASKS])) & words:
        raise UserError("a mask takes no tag. Tag its green box")
    if NO_FIRE in words:
        raise UserError("`no-fire` is for a whole image. Press “No fire here”")
    raise UserError("that tag was on no green box. To leave the image out, press “Reject image”")


def _untagged(screen: Screen, history: History) -> Change:
    snapshot = screen.snapshot
    word = _tag_of(snapshot.shown)
    if word != ACCEPTED:
        return history.undo(screen, lambda state: _tag_of(state) == word)
    if (state := snapshot.state("unreviewed", screen.labels)).verdict != "unreviewed":
        raise UserError("its boxes were changed, so it stays accepted. Press “Undo”")
    return Change(state)


def _as_shown(snapshot: LabelSnapshot, boxes: Iterable[RelativeBox]) -> bool:
    return {box.shape for box in snapshot.labels(boxes)} == {box.shape for box in snapshot.shown.boxes}


def _tag_of(state: State) -> str | None:
    if state.verdict == "accepted" and state.rules_out("fire"):
        return NO_FIRE
    return None if state.verdict == "unreviewed" else state.verdict


def _all_labels(sample: Document) -> list[Document]:
    return [sample.get(BADGE) or {}, *boxes_in(sample, [LABELS, MASKS, *proposal_fields(sample)])]


def _tagged(sample: Document, names: Iterable[str], word: str) -> list[RelativeBox]:
    return [relative_box(box) for box in boxes_in(sample, names) if word in _tags([box])]


def _tags(documents: Iterable[Document]) -> set[str]:
    return {_plain(tag) for document in documents for tag in document.get("tags") or ()}


def _plain(tag: str) -> str:
    word = tag.strip().lower().replace("_", "-").replace(" ", "-")
    return SPELLINGS.get(word, word)
