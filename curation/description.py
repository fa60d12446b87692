"""What a source holds, in words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curation.sources import Source

MAX_PRINTED_PROBLEMS = 15


def describe(source: "Source") -> None:
    summary = source.summary()
    boxes = summary["boxes"]
    lines = [
        f"Format:  {source.format}, labelled for {' and '.join(summary['labelled']) or 'nothing'}",
        f"Images:  {summary['images']:,} of {source.images_found:,} found; "
        f"{summary['fire_images']:,} with fire, {summary['no_fire_images']:,} without, "
        f"{summary['unknown_images']:,} unknown",
        f"Boxes:   {boxes['fire']:,} fire and {boxes['smoke']:,} smoke, of {source.boxes_found:,} found; "
        f"{source.boxes_clipped:,} clipped to the image",
        *([f"Licence: {source.licence}"] if source.licence else []),
        *(f"  {problem}" for problem in source.problems[:MAX_PRINTED_PROBLEMS]),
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
        lines.append(
            "Unknown images are neither trained on nor scored. If they show no fire, pass --no-fire."
        )
    for line in lines:
        # File names are other people's text, and may hold terminal codes or bytes of no encoding.
        print("".join(letter if letter.isprintable() else "?" for letter in line))
