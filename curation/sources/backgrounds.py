"""Photographs without fire, into which fire may be composed."""

import sys
from pathlib import Path

from tqdm import tqdm

from curation.dataset import Record
from curation.duplicates.groups import join_near_duplicates, merge_copies
from curation.settings import SourceSettings
from curation.sources.reading import read
from curation.sources.source import Source
from stokehold_core.errors import UserError


def read_photographs(folder: Path) -> list[Record]:
    """The no-fire photographs of a folder, near duplicates in one group. Open their paths with `read_image`.

    Where a photograph has a mask, it is `record.path.parent / record.attributes["mask"]`.
    """
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    source = read(folder, SourceSettings(role="background"), "backgrounds")
    source.records = [record for record in source.records if "frame" not in record.attributes]
    keep_backgrounds(source)
    for problem in source.problems:
        if problem.kind == "image":
            tqdm.write(f"Set aside {problem}", sys.stderr)
    return source.records


def keep_backgrounds(source: Source) -> None:
    """Keep what fire may be composed into, in its final groups: composing comes before curation."""
    source.set_aside(*merge_copies(source.records))
    source.set_aside(
        [record for record in source.records if _clear(record)],
        [
            (record, "a background must show no fire or smoke")
            for record in source.records
            if not _clear(record)
        ],
    )
    if not source.records:
        raise UserError("There is no photograph without fire or smoke to use as a background")
    source.records = join_near_duplicates(source.records, source.thumbnails)


def _clear(record: Record) -> bool:
    return record.shows("fire") is False and not record.shows("smoke")
