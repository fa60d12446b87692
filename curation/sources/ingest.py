"""The ingest stage: one real source becomes a dataset."""

from pathlib import Path

from curation import dataset
from curation.duplicates import keyframes
from curation.duplicates.groups import merge_copies
from curation.duplicates.thumbnail import save_thumbnails
from curation.output import new_dataset
from curation.settings import SourceSettings
from curation.sources import reading
from curation.sources.backgrounds import keep_backgrounds
from curation.sources.source import Source
from stokehold_core.errors import UserError


def ingest(folder: Path, out: Path, name: str, settings: SourceSettings) -> Source:
    """Write the source's usable images to `out`. Its info lists what was set aside."""
    if not folder.is_dir():
        raise UserError(f"{folder} is missing: run `dvc pull`, or take {name} out of params.yaml")
    with new_dataset(out) as draft:
        source = prepare(folder, settings, name, draft / "images")
        used = {
            name for record in source.records for name in (record.path.name, record.attributes.get("mask"))
        }
        for path in list((draft / "images").iterdir()):
            if path.name not in used:
                path.unlink()
        save_thumbnails(
            draft, [source.thumbnails[record.id] for record in source.records if not record.synthetic]
        )
        if settings.role == "test":
            keyframes.save(folder, draft)
        dataset.save(draft, source.records, {**source.summary(), "role": settings.role})
    return source


def prepare(folder: Path, settings: SourceSettings, name: str, store: Path | None = None) -> Source:
    """What ingest keeps of a source. Raises UserError if it cannot serve in its role."""
    source = reading.read(folder, settings, name, store)
    source.require_class_names()
    if all(record.shows(label) is None for record in source.records for label in dataset.CLASSES):
        if broken := [problem for problem in source.problems if problem.kind in ("label", "box")]:
            raise UserError(f"None of the labels of {name} can be used; {broken[0]}")
        if (settings.no_fire or settings.role == "background") and source.problems:
            raise UserError(f"No image of {name} can be taken to show no fire; {source.problems[0]}")
        if settings.role == "test":
            raise UserError(f"{name} has no labels to test against: pass --no-fire if none of it shows fire")
    if settings.role == "background":
        keep_backgrounds(source)
    else:
        source.set_aside(*merge_copies(source.records))
    return source
