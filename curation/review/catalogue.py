"""The images to review, with all that is known of each, and the views that pick and order them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from curation import dataset
from curation.dataset import ANNOTATIONS, Record
from curation.duplicates.groups import file_of, join_near_duplicates, merge_copies
from curation.output import new_dataset
from curation.review import decisions, snapshots
from curation.review.decisions import Decision
from curation.review.suspects import ImagePredictions, compare, demote_repeats
from curation.settings import SourceSettings
from stokehold_core.errors import UserError


@dataclass
class Item:
    """`record` has the decisions applied. A file that ingest could not use has no snapshot, nor decision."""

    record: Record
    snapshot: snapshots.LabelSnapshot | None = None
    conflicting: Sequence[Decision] = ()
    problems: Sequence[str] = ()
    group_size: int = 1
    predictions: dict[str, ImagePredictions] = field(default_factory=dict)
    measures: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._as_given = self.record

    def apply_decisions(self, latest: Mapping[str, Sequence[Decision]]) -> None:
        """Take on the decisions that stand now, in place of any before."""
        record = self._as_given
        self.snapshot = snapshots.take_snapshot(record, latest)
        in_force = decisions.in_force(record, latest)
        self.conflicting = in_force if len(in_force) > 1 else ()
        accepted = self.snapshot.shown.verdict == "accepted"
        self.record = decisions.corrected(record, self.snapshot.shown) if accepted else record

    @property
    def status(self) -> str:
        if self.conflicting or not self.snapshot:
            return "conflict" if self.conflicting else "set aside"
        return self.record.attributes.get("review", self.snapshot.shown.verdict)


@dataclass(frozen=True)
class SavedView:
    """The images whose `rank` is above 0, highest first."""

    description: str
    rank: Callable[[Item], float]
    needs_model: bool = False


def _unreviewed(measure: str, only: Callable[[Record], bool] = lambda _: True) -> Callable[[Item], float]:
    return lambda item: item.measures.get(measure, 0) * (item.status == "unreviewed" and only(item.record))


VIEWS = {
    "mistakes": SavedView(
        "Likely label mistakes, the likeliest first", _unreviewed("mistake"), needs_model=True
    ),
    "hidden-fires": SavedView(
        "No-fire images, by how sure the model is of a fire",
        _unreviewed("fire_score", lambda record: record.shows("fire") is False),
        needs_model=True,
    ),
    "misses": SavedView(
        "Labelled boxes that the model does not find",
        lambda item: item.measures.get("misses", 0),
        needs_model=True,
    ),
    "false-alarms": SavedView(
        "Detections that match no label", lambda item: item.measures.get("false_alarms", 0), needs_model=True
    ),
    "duplicates": SavedView(
        "Near duplicates and frames of one scene, side by side", lambda item: item.group_size - 1
    ),
    "unboxed": SavedView(
        "Images whose fire has no boxes yet, or that have no label",
        lambda item: item.status in ("unreviewed", "accepted") and "fire" not in item.record.labelled,
    ),
    "reviewed": SavedView(
        "Images with a decision", lambda item: item.status not in ("unreviewed", "set aside")
    ),
    "set-aside": SavedView("What ingest or curation set aside, and why", lambda item: len(item.problems)),
    "conflicts": SavedView("Images on which two decisions disagree", lambda item: len(item.conflicting)),
}


@dataclass(frozen=True)
class Catalogue:
    """Records as their sources labelled them, and what was set aside: reasons by source and file."""

    records: list[Record]
    problems: Mapping[tuple[str, str], list[str]]
    folders: Mapping[str, Path]

    def items(self, decided: Sequence[Decision]) -> list[Item]:
        latest = decisions.latest_by_image(decided)
        sizes = Counter(record.group for record in self.records if not record.synthetic)
        items = []
        for record in self.records:
            problems = self.problems.get((record.source, file_of(record)), [])
            items.append(Item(record, problems=problems, group_size=sizes[record.group] or 1))
            items[-1].apply_decisions(latest)
        known = {(record.source, file_of(record)) for record in self.records}
        for (source, file), reasons in self.problems.items():
            if (source, file) not in known and source in self.folders:
                record = Record(
                    f"{source}/{file}",
                    self.folders[source] / file,
                    0,
                    0,
                    source,
                    "",
                    attributes={"file": file},
                )
                items.append(Item(record, problems=reasons))
        return items


def measure_items(items: Sequence[Item], model: str) -> list[Item]:
    """Measure those that the model has seen, and give them back. Pass all: a group's images compete."""
    seen = [item for item in items if model in item.predictions]
    for item in seen:
        item.measures = compare(item.record, item.predictions[model])
    probabilities = [item.measures["mistake"] * (item.status == "unreviewed") for item in seen]
    for item, probability in zip(
        seen, demote_repeats(probabilities, [item.record.group for item in seen]), strict=True
    ):
        item.measures = {**item.measures, "mistake": probability}
    return seen


def view_named(name: str) -> SavedView:
    if name not in VIEWS:
        raise UserError(f"there is no view named {name}; there are: {', '.join(VIEWS)}")
    return VIEWS[name]


def in_view(items: Iterable[Item], name: str) -> list[Item]:
    rank = view_named(name).rank
    return sorted(
        (item for item in items if rank(item) > 0), key=lambda item: (-rank(item), item.record.group)
    )


def of_workspace(
    synthetic: Path, curated_folder: Path, sources: Mapping[str, tuple[Path, Path]]
) -> Catalogue:
    """All that went into curation, so that a rejection can be taken back, with the splits that came out."""
    folders = {name: ingested for name, (_, ingested) in sorted(sources.items())}
    present = [folder for folder in (synthetic, *folders.values()) if (folder / ANNOTATIONS).exists()]
    if not present:
        raise UserError("there are no images to review yet: run `dvc repro curate`, or name a dataset")
    records, _ = merge_copies([record for folder in present for record in dataset.load(folder)])
    problems = _problems({name: folder for name, folder in folders.items() if folder in present})
    if (curated_folder / ANNOTATIONS).exists():
        curated = {record.id: record for record in dataset.load(curated_folder)}
        records = [
            replace(record, split=final.split, group=final.group)
            if (final := curated.get(record.id))
            else record
            for record in records
        ]
        for dropped in dataset.load_info(curated_folder)["dropped"]:
            if dropped["reason"] not in (decisions.REJECTED, decisions.CONFLICT):
                problems[dropped["source"], dropped["file"]].append(dropped["reason"])
    return Catalogue(records, problems, {name: files for name, (files, _) in sources.items()})


def of_source(path: Path, settings: SourceSettings, store: Path) -> Catalogue:
    """Any source that we can read. Its images are put in `store`, and read again only when it has changed."""
    from curation.media.archive import as_folder
    from curation.sources import reading

    if not path.exists():
        raise UserError(f"{path} does not exist")
    files = sorted(
        (str(file), file.stat().st_mtime_ns) for file in (path, *path.rglob("*")) if file.is_file()
    )
    stamp = hashlib.sha256(repr((files, settings)).encode()).hexdigest()
    if not (store / ANNOTATIONS).exists() or dataset.load_info(store)["stamp"] != stamp:
        with as_folder(path) as folder, new_dataset(store) as draft:
            source = reading.read(folder, settings, path.name, draft / "images")
            source.require_class_names()
            source.set_aside(*merge_copies(source.records))
            info: dict[str, Any] = {"stamp": stamp, "problems": [asdict(each) for each in source.problems]}
            dataset.save(draft, join_near_duplicates(source.records, source.thumbnails), info)
    return Catalogue(dataset.load(store), _problems({path.name: store}), {path.name: path})


def _problems(ingested: Mapping[str, Path]) -> defaultdict[tuple[str, str], list[str]]:
    problems = defaultdict(list)
    for name, folder in ingested.items():
        for problem in dataset.load_info(folder)["problems"]:
            if problem["kind"] != "note":
                problems[name, problem["file"]].append(problem["reason"])
    return problems
