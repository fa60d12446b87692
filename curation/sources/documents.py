"""Every file of a source that is no picture: read by the format that knows it, or left unread."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from curation.class_names import ignored
from curation.formats import class_csv, coco, furg, one_hot_csv, own_clips, tensorflow_csv, voc, yolo
from curation.formats.annotations import Document, Problem
from curation.formats.masks.reader import MaskReader
from curation.formats.parsing.label_file import UNREADABLE, LabelFile, reason
from curation.formats.tools import cvat, label_studio, labelme, supervisely
from curation.media.file_types import FileType
from curation.media.listing import Listing, Name
from curation.media.pairing import Media
from curation.settings import SourceSettings
from curation.sources import unread

# A reader gives None for a file of another format, and raises one of UNREADABLE for a bad one of its own.
Reader = Callable[[LabelFile], Document | None]

_UNKNOWN = "may hold labels, but is in no format that is read"
_UNKNOWN_TABLE = "no rows under a header of file,label,start_s,end_s or of filename,class,xmin,ymin,xmax,ymax"


@dataclass(frozen=True)
class Unread:
    """A file that may hold labels."""

    media: unread.NamedMedia
    why: str
    line: int | None
    broken: bool


class Documents:
    """`by_format` has each format's label files. `media` are the pictures, which masks are not."""

    def __init__(self, listing: Listing, settings: SourceSettings) -> None:
        self._listing, mask_reader = listing, MaskReader(listing, settings)
        self.media = Media((x for x in listing.images if x not in mask_reader.files), listing.videos)
        # A file belongs to the first that knows it.
        self._readers: dict[str, Reader] = {
            "masks": mask_reader.read,
            "coco": coco.read,
            "voc": voc.read,
            "yolo": yolo.YoloReader(listing, named=settings.classes is not None).read,
            "tensorflow-csv": tensorflow_csv.read,
            "labelme": labelme.read,
            "cvat": cvat.read,
            "label-studio": partial(label_studio.read, media=self.media),
            "supervisely": supervisely.read,
            "class-csv": class_csv.read,
            "one-hot-csv": one_hot_csv.read,
            "furg": furg.read,
            "own-clips": own_clips.read,
        }
        self.by_format: dict[str, dict[Name, Document]] = {name: {} for name in self._readers}
        self.unread: dict[Name, Unread] = {}
        files: dict[FileType, list[Name]] = {
            "text": listing.texts,
            "image": sorted(mask_reader.files),
            "data": listing.data,
            "other": listing.others,
        }
        for kind, names in files.items():
            for name in names:
                if not ignored(name, settings):
                    self._read(LabelFile(listing.root, name), kind)

    def problems(self) -> Iterator[Problem]:
        """One for each unread file. Its advice covers all with that suffix, if no such file was read."""
        read = {name.suffix for own in self.by_format.values() for name in own}
        alike = Counter(name.suffix for name in self.unread if name.suffix and name.suffix not in read)
        for name, each in self.unread.items():
            pattern = f"*{name.suffix}" if alike[name.suffix] > 1 else name.name.replace(",", "?")
            why = f"{each.why}. If it holds no labels, pass --rename {shlex.quote(f'{pattern}=ignore')}"
            yield Problem("label" if each.media.named or each.broken else "note", str(name), why, each.line)

    def _read(self, file: LabelFile, kind: FileType) -> None:
        why, line, broken = _UNKNOWN_TABLE if file.suffix in (".csv", ".tsv") else _UNKNOWN, None, False
        try:
            for name, read in self._readers.items() if kind in ("text", "image") else ():
                if (document := read(file)) is not None:
                    self.by_format[name][file.name] = document
                    return
        except UNREADABLE as error:
            (why, line), broken = reason(error), True
        if mentioned := unread.named_media(file, kind, self._listing, self.media, broken):
            self.unread[file.name] = Unread(mentioned, why, line, broken)
