"""The curate stage: synthetic images and every ingested source become one dataset, split without leaks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from curation import dataset
from curation.dataset import Record
from curation.duplicates import keyframes
from curation.duplicates.groups import file_of, join_near_duplicates, merge_copies
from curation.duplicates.thumbnail import load_thumbnails
from curation.output import link, new_dataset
from curation.review import decisions
from curation.settings import CurateSettings
from curation.splits import origins, splitter
from curation.splits.balance import balance
from curation.splits.hashing import split_of
from curation.splits.leaks import leaking_groups
from stokehold_core.errors import UserError


def curate(
    synthetic: Path | None,
    ingested: Sequence[Path],
    out: Path,
    ledger: Path,
    settings: CurateSettings,
    decided: Sequence[decisions.Decision] = (),
) -> tuple[list[Record], dict[str, Any]]:
    """Write the curated dataset to `out`; return its records and info. `ledger` keeps the splits stable."""
    records, thumbnails, info = _gather(synthetic, ingested)
    # Before review, as a clip is still scored after its frames are rejected.
    records, leaking = _grouped(records, thumbnails, ingested, settings.duplicate_similarity)
    reviewed = decisions.apply(records, decided)
    records, info["review"] = reviewed.records, reviewed.summary() if decided else []
    # Rooms, simulations and backgrounds were combined within their split, so they cannot change fold.
    fixed = {record.group for record in records if record.split}
    assigned = splitter.read_ledger(ledger)

    held_out = [record for record in records if record.role == "test"]
    early = {record.id: record.split for record in records if record.split and record.role != "test"}
    records, dropped = merge_copies([record for record in records if record.role != "test"])
    dropped += [(each, _leak(each, leaking[each.group])) for each in records if each.group in leaking]
    records = [record for record in records if record.group not in leaking]
    records, leaks = splitter.split_groups(records + held_out, early | assigned)
    assigned |= {
        each.id: each.split for each in records if each.split and each.role != "test" and not each.synthetic
    }
    if settings.folds:
        records = splitter.k_fold(records, settings.folds, settings.fold, fixed)
    records, surplus = balance(_unique_ids(records), settings.balance)

    dropped += reviewed.dropped + leaks
    dropped += [(record, "dropped to balance the training split") for record in surplus]
    info["dropped"] = [
        {"source": each.source, "file": file_of(each), "reason": reason} for each, reason in dropped
    ]
    if held_out and (untraced := origins.untraced(records)):
        info["untraced"] = dict(Counter(each.source for each in untraced))
    info["settings"] = settings.model_dump(mode="json")
    with new_dataset(out) as draft:
        dataset.save(draft, [_stored(record, draft) for record in records], info)
    splitter.write_ledger(ledger, assigned)
    return records, info


def _gather(
    synthetic: Path | None, ingested: Sequence[Path]
) -> tuple[list[Record], dict[str, np.ndarray], dict[str, Any]]:
    """Every record as it was labelled, the real ones' thumbnails by id, and what is known of each source."""
    records = dataset.load(synthetic) if synthetic else []
    thumbnails: dict[str, np.ndarray] = {}
    sources = {}
    for folder in ingested:
        own = dataset.load(folder)
        thumbnails.update(
            zip((each.id for each in own if not each.synthetic), load_thumbnails(folder), strict=True)
        )
        records += [
            replace(each, split=split_of(each.group)) if each.role == "background" else each for each in own
        ]
        sources[folder.name] = dataset.load_info(folder)
    if not records:
        raise UserError("There are no images to curate")
    return records, thumbnails, {"sources": sources}


def _grouped(
    records: Sequence[Record], thumbnails: dict[str, np.ndarray], ingested: Sequence[Path], similarity: float
) -> tuple[list[Record], dict[str, str]]:
    """The records in their final groups, and the test source of each group that must not be trained on."""
    photographs, carried = origins.photographs(records)
    thumbnails = carried | thumbnails
    joined = join_near_duplicates([*records, *photographs], thumbnails, similarity)
    frames = [(folder.name, frame) for folder in ingested for frame in keyframes.load(folder)]
    return joined[: len(records)], leaking_groups(joined, thumbnails, frames, similarity)


def _leak(record: Record, test_source: str) -> str:
    relation = "was made from" if "photograph" in record.attributes else "duplicates"
    return f"{relation} an image of the test source {test_source}"


def _unique_ids(records: Sequence[Record]) -> list[Record]:
    """Two test sources may hold the same image, and each is scored whole."""
    uses = Counter(record.id for record in records)
    return [replace(each, id=f"{each.id}-{each.source}") if uses[each.id] > 1 else each for each in records]


def _stored(record: Record, folder: Path) -> Record:
    path = folder / "images" / f"{record.id}{record.path.suffix}"
    link(record.path, path)
    attributes = {
        key: value for key, value in record.attributes.items() if key not in ("mask", origins.THUMBNAIL)
    }
    return replace(record, path=path, attributes=attributes)
