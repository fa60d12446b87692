"""The dataset card: where the images came from, how they were split, and what was left out."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from curation.dataset import CLASSES, SPLITS, Record

MAX_LISTED = 200
PLOT_BINS = 40


def write_card(path: Path, records: Sequence[Record], info: Mapping[str, Any]) -> None:
    """Markdown, and the plots beside it as a PNG of the same name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    originals = [record for record in records if "repeat_of" not in record.attributes]
    _plot(originals, path.with_suffix(".png"))
    sections = [
        "# Dataset card",
        f"{len(originals):,} images in {len({record.group for record in originals}):,} groups; "
        f"{sum(record.synthetic for record in originals):,} are synthetic. No group is in two splits.",
        "## Sources",
        _sources(records, info),
        "Kept is found, less set aside on reading and dropped in curation. Repeats for balance come on top.",
        "## Splits",
        _splits(records),
        "Fire without boxes serves only the classifier. Unknown images are neither trained on nor scored.",
        "## Boxes",
        f"![Centres and sizes of the boxes, as shares of the image]({path.stem}.png)",
        "## Left out, and notes",
        _left_out(info),
    ]
    path.write_text("\n\n".join(sections) + "\n", encoding="utf-8", errors="replace")


def _sources(records: Sequence[Record], info: Mapping[str, Any]) -> str:
    dropped = Counter(entry["source"] for entry in info["dropped"])
    rows = []
    for name in sorted({*info["sources"], *dropped, *(record.source for record in records)}):
        own = [record for record in records if record.source == name]
        kept = sum("repeat_of" not in record.attributes for record in own)
        generated = {
            "role": "train",
            "format": "generated",
            "licence": "yours, and any background's",
            "credit": "Stokehold",
        }
        source = info["sources"].get(name, generated)
        found = source.get("images_found", kept + dropped[name])
        rows.append(
            [
                name,
                *(source[key] or "not stated" for key in ("role", "format", "licence", "credit")),
                ", ".join(label for label in CLASSES if any(label in record.labelled for record in own))
                or "nothing",
                *(found, found - source.get("images", found), dropped[name], kept, len(own) - kept),
            ]
        )
    header = "Source, Role, Format, Licence, Credit, Labelled for, Found, Set aside, Dropped, Kept, Repeats"
    return _table(header, rows)


def _splits(records: Sequence[Record]) -> str:
    rows = []
    for source, split in sorted({(record.source, SPLITS.index(str(record.split))) for record in records}):
        own = [record for record in records if (record.source, record.split) == (source, SPLITS[split])]
        fire = Counter(record.shows("fire") for record in own)
        boxes = Counter(box.label for record in own for box in record.boxes)
        unboxed = sum("fire" in record.present for record in own)
        groups = len({record.group for record in own})
        counts = (len(own), groups, fire[True] - unboxed, unboxed, fire[False], fire[None])
        rows.append([source, SPLITS[split], *counts, *(boxes[label] for label in CLASSES)])
    header = (
        "Source, Split, Images, Groups, Fire, Fire without boxes, No fire, Unknown, Fire boxes, Smoke boxes"
    )
    return _table(header, rows)


def _left_out(info: Mapping[str, Any]) -> str:
    rows = [
        [name, problem["kind"], problem["file"], problem["line"] or "", problem["reason"]]
        for name, source in info["sources"].items()
        for problem in source["problems"]
    ] + [[entry["source"], "image", entry["file"], "", entry["reason"]] for entry in info["dropped"]]
    if not rows:
        return "Nothing."
    # Rare reasons first, so that thousands of one kind do not hide them.
    frequency = Counter((row[0], row[-1]) for row in rows)
    rows.sort(key=lambda row: frequency[row[0], row[-1]])
    rest = f"\n\nAll {len(rows):,} are under `info` in the dataset's annotations.json." * (
        len(rows) > MAX_LISTED
    )
    return _table("Source, What, File, Line, Reason", rows[:MAX_LISTED]) + rest


def _table(header: str, rows: Iterable[Sequence[object]]) -> str:
    names = header.split(", ")
    lines = [names, ["---"] * len(names), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    """Names and credits come from other people's files, and stay text."""
    return (
        f"{value:,}"
        if isinstance(value, int)
        else re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(str(value).split()))
    )


def _plot(records: Sequence[Record], path: Path) -> None:
    """Box centres and sizes, as in figure 14 of the engine-room paper, with synthetic and real apart."""
    kinds = sorted({record.synthetic for record in records if record.boxes}) or [False]
    figure = Figure(figsize=(3.2 * 2 * len(kinds), 3.3))
    figure.subplots_adjust(left=0.1 / len(kinds), right=0.99, bottom=0.15, top=0.9, wspace=0.3)
    for (centres, sizes), synthetic in zip(
        figure.subplots(1, 2 * len(kinds)).reshape(-1, 2), kinds, strict=True
    ):
        shares = [
            np.divide(box.xyxy, (record.width, record.height) * 2)
            for record in records
            if record.synthetic == synthetic
            for box in record.boxes
        ]
        low, high = np.reshape(shares, (-1, 2, 2)).swapaxes(0, 1)
        kind = "synthetic" if synthetic else "real"
        for axes, points in ((centres, (low + high) / 2), (sizes, high - low)):
            axes.hist2d(
                points[:, 0], points[:, 1], bins=PLOT_BINS, range=[[0, 1], [0, 1]], cmap="viridis_r", cmin=1
            )
            axes.set_aspect("equal")
        centres.set(title=f"Centres of {len(low):,} {kind} boxes", xlabel="x", ylabel="y", ylim=(1, 0))
        sizes.set(title=f"Sizes of {kind} boxes", xlabel="width", ylabel="height")
    figure.savefig(path, dpi=100)
