"""What a reviewer can do to one image, as functions from what is on screen to the labels that follow."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from curation.review.decisions import State
from curation.review.snapshots import LabelSnapshot, RelativeBox, area, shared_area
from stokehold_core.errors import UserError

# People and models cut one fire into different pieces, so two boxes are on one flame if most of either is.
ONE_FLAME_SHARE = 0.5


class Screen(NamedTuple):
    """An image as the reviewer sees it. `proposals` are a model's boxes, or a conflicting decision's."""

    snapshot: LabelSnapshot
    labels: Sequence[RelativeBox]
    proposals: Sequence[RelativeBox] = ()
    selected: Sequence[RelativeBox] = ()
    crowds: Sequence[RelativeBox] = ()  # labels that stand for many flames


class Change(NamedTuple):
    state: State
    note: str = ""
    restores: str | None = None


Action = Callable[[Screen], Change]


def approve(screen: Screen) -> Change:
    return Change(screen.snapshot.state("accepted", screen.labels))


def reject(screen: Screen) -> Change:
    return Change(screen.snapshot.state("rejected", screen.labels))


def rule_out_fire(screen: Screen) -> Change:
    others = [box for box in screen.labels if box.label != "fire"]
    return Change(screen.snapshot.state("accepted", others, ["fire"]))


def accept_boxes(screen: Screen) -> Change:
    """The selected proposals, or the only one. Each takes the place of the labels on its flame."""
    chosen = [box for box in screen.proposals if box in screen.selected]
    if not chosen and (screen.selected or len(screen.proposals) != 1):
        raise UserError(
            "first click the model's box, in the open image under Explore"
            if screen.proposals
            else "no model's box is shown; draw one under Annotate"
        )
    new: list[RelativeBox] = []
    for box in chosen or screen.proposals:
        if not any(_on_one_flame(box, other) for other in new):
            new.append(box)
    kept = [
        box
        for box in screen.labels
        if box in screen.crowds or not any(_on_one_flame(box, other) for other in new)
    ]
    note = "The box replaces what was on that flame." if len(kept) < len(screen.labels) else ""
    return Change(screen.snapshot.state("accepted", [*kept, *new]), note)


def remove_boxes(screen: Screen) -> Change:
    kept = [box for box in screen.labels if box not in screen.selected]
    if len(kept) == len(screen.labels):
        raise UserError("first click a green box, in the open image under Explore")
    return redraw(screen._replace(labels=kept))


def redraw(screen: Screen) -> Change:
    """The boxes as they are on screen. A rejected image stays so."""
    snapshot, shown = screen.snapshot, screen.snapshot.shown
    # Otherwise an image whose boxes are the source's again is unreviewed again.
    stands = shown.verdict == "rejected" or shown.rules_out("fire")
    state = snapshot.state(shown.verdict if stands else "unreviewed", screen.labels)
    unboxed = shown.has_box("fire") and not state.has_box("fire") and not state.rules_out("fire")
    return Change(state, "Draw its box, or press “No fire here”." if unboxed and not stands else "")


def _on_one_flame(one: RelativeBox, other: RelativeBox) -> bool:
    first, second = ((x, y, x + width, y + height) for x, y, width, height in (one.xywh, other.xywh))
    most = ONE_FLAME_SHARE * min(area(first), area(second))
    return one.label == other.label and shared_area(first, second) > most
