"""Splitting by group: stratified, and stable because each image's first split is written down."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from curation.dataset import SPLITS, Record, Split
from curation.formats.parsing import table
from curation.splits.balance import flame_size
from curation.splits.hashing import SHARES, chance
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError

Dropped = list[tuple[Record, str]]
_SPLITS: dict[str, Split] = {"train": "train", "val": "val", "test": "test"}


def split_groups(records: Sequence[Record], assigned: Mapping[str, Split]) -> tuple[list[Record], Dropped]:
    """Give each record its group's split, and drop those that would leak.

    A record keeps the split in `assigned` (by id), or else the one that it came with. Where a duplicate joins
    two splits, the side nearer to training is dropped, so no image ever changes its split.
    """
    groups = _by_group(records)
    split_of: dict[str, int] = {}
    dropped: Dropped = []
    for name, members in groups.items():
        claims = ["test" if each.role == "test" else assigned.get(each.id, each.split) for each in members]
        if not any(claims):
            continue
        split_of[name] = max(SPLITS.index(claim) for claim in claims if claim)
        reason = f"duplicates an image of the {SPLITS[split_of[name]]} split"
        stays = [claim in (None, SPLITS[split_of[name]]) for claim in claims]
        dropped += [(record, reason) for record, stay in zip(members, stays, strict=True) if not stay]
        groups[name] = [record for record, stay in zip(members, stays, strict=True) if stay]
    split_of = _apportion(groups, SHARES, split_of)
    splits = list(_SPLITS.values())
    return [
        replace(record, split=splits[split_of[name]]) for name in groups for record in groups[name]
    ], dropped


def k_fold(records: Sequence[Record], folds: int, fold: int, fixed: set[str]) -> list[Record]:
    """Divide training and validation groups into folds, and validate on one. Test and `fixed` groups stay."""
    groups = _by_group(record for record in records if record.split != "test" and record.group not in fixed)
    if len(groups) < folds:
        raise UserError(
            f"curate.folds is {folds}, but there are only {len(groups)} real groups outside the test split"
        )
    split_of = _apportion(groups, [1 / folds] * folds, {})
    return [
        replace(record, split="val" if split_of[record.group] == fold else "train")
        if record.group in split_of
        else record
        for record in records
    ]


def read_ledger(path: Path) -> dict[str, Split]:
    """The split that each real image was first given, by id."""
    if not path.exists():
        return {}
    assigned: dict[str, Split] = {}
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for line, row in table.rows(text, "id", "split"):
        split = _SPLITS.get(row["split"].lower())
        if split is None or assigned.setdefault(row["id"].lower(), split) != split:
            raise UserError(
                f"{path}:{line}: each id needs one split, train, val or test (an unfinished merge?)"
            )
    if not assigned and text.strip() not in ("", "id,split"):
        raise UserError(f"{path} is not a table of id,split: restore it from git")
    return assigned


def write_ledger(path: Path, assigned: Mapping[str, Split]) -> None:
    with atomic_write(path) as partial:
        rows = [("id", "split"), *sorted(assigned.items())]
        partial.write_text("".join(f"{uid},{split}\n" for uid, split in rows), encoding="utf-8")


def _apportion(
    groups: Mapping[str, list[Record]], shares: Sequence[float], fixed: Mapping[str, int]
) -> dict[str, int]:
    """Place each new group where its kinds of image (source, fire or not) are furthest below their share."""
    split_of = dict(fixed)
    kinds = {
        name: Counter((each.source, each.shows("fire")) for each in members)
        for name, members in groups.items()
    }
    held: list[Counter] = [Counter() for _ in shares]
    for name, index in split_of.items():
        held[index].update(kinds[name])
    # Large groups first, for small ones to even out. A run of one flame size spreads it over the splits too.
    for name in sorted(
        groups.keys() - split_of.keys(),
        key=lambda x: (-len(groups[x]), flame_size(groups[x][0]) or "", chance(x)),
    ):
        # Sainte-Laguë's rule of apportionment, over every kind in the group.
        load = [
            sum(count * (held[index][kind] + count / 2) for kind, count in kinds[name].items()) / share
            for index, share in enumerate(shares)
        ]
        split_of[name] = load.index(min(load))
        held[split_of[name]].update(kinds[name])
    return split_of


def _by_group(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.group].append(record)
    return groups
