"""What a source holds, in words."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nsmallest
from itertools import count
from typing import TYPE_CHECKING

from curation.formats.annotations import Problem

if TYPE_CHECKING:
    from curation.sources.source import Source

MAX_PRINTED_PROBLEMS = 15
MAX_PRINTED_NAMES = 10


def some_of(names: Sequence[object]) -> str:
    """Hidden files come last, or git's thousands would crowd out the one that the user would miss."""
    shown = nsmallest(MAX_PRINTED_NAMES, map(str, names), key=lambda name: "/." in f"/{name}")
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")


def _varied(problems: Sequence[Problem]) -> list[Problem]:
    """Those to print, in their order. A thousand with one reason do not crowd out the one with another."""
    seen: dict[str, count[int]] = defaultdict(count)
    ranks = sorted((next(seen[each.reason]), place) for place, each in enumerate(problems))
    return [problems[place] for place in sorted(place for _, place in ranks[:MAX_PRINTED_PROBLEMS])]


def describe(source: "Source") -> None:
    summary = source.summary()
    boxes, files = summary["boxes"], summary["files"]
    lines = [
        f"Format:  {source.format}, labelled for {' and '.join(summary['labelled']) or 'nothing'}",
        f"Images:  {summary['images']:,} of {source.images_found:,} found; "
        f"{summary['fire_images']:,} with fire, {summary['no_fire_images']:,} without, "
        f"{summary['unknown_images']:,} unknown",
        f"Boxes:   {boxes['fire']:,} fire and {boxes['smoke']:,} smoke, of {source.boxes_found:,} found; "
        f"{source.boxes_clipped:,} clipped to the image",
        f"Files:   {files['found']:,} found; {files['read']:,} read, {files['set_aside']:,} set aside, "
        f"{files['passed_over']:,} passed over"
        + (f" ({some_of(summary['passed_over'])})" if files["passed_over"] else ""),
        *([f"Licence: {source.licence}"] if source.licence else []),
        *(f"  {problem}" for problem in _varied(source.problems)),
    ]
    if len(source.problems) > MAX_PRINTED_PROBLEMS:
        lines.append(
            f"  and {len(source.problems) - MAX_PRINTED_PROBLEMS:,} more: see `stokehold inspect --json`"
        )
    if summary["unboxed_fire_images"]:
        lines.append(
            f"{summary['unboxed_fire_images']:,} fire images have no boxes: only for the classifier."
        )
    if summary["unknown_images"]:
        mendable = source.in_doubt or source.unknown_names or any(x.kind == "box" for x in source.problems)
        advice = "Mend what is listed above." if mendable else "If they show no fire, pass --no-fire."
        lines.append(f"Unknown images are neither trained on nor scored. {advice}")
    for line in lines:
        # File names are other people's text, and may hold terminal codes or bytes of no encoding.
        print("".join(letter if letter.isprintable() else "?" for letter in line))
