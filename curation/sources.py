"""Reading a real source, whatever its format."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from tqdm import tqdm

from curation import class_names, stills
from curation.dataset import CLASSES, Record
from curation.errors import UserError
from curation.formats import coco, tensorflow_csv, video, voc, yolo
from curation.formats.labels import Annotation, Labels, Problem
from curation.groups import file_of, join_near_duplicates, merge_copies
from curation.images import UnreadableImage, opened
from curation.labelling import Labeller
from curation.listing import MASK_ENDING, VIDEO_SUFFIXES, Listing, Name, fold
from curation.settings import SourceSettings

MAX_THREADS = 8
# Roboflow's copies of one image share the name before ".rf.". More than this many are merely a common name.
MAX_ROBOFLOW_COPIES = 12


@dataclass(slots=True)
class Source:
    """`images_found` is the records plus the problems of kind "image"; `boxes_found` likewise."""

    format: str
    records: list[Record]
    thumbnails: dict[str, np.ndarray]
    problems: list[Problem]
    images_found: int
    boxes_found: int
    boxes_clipped: int
    unknown_names: list[str]
    licence: str | None
    credit: str | None

    def summary(self) -> dict[str, Any]:
        boxes = Counter(box.label for record in self.records for box in record.boxes)
        fire = Counter(record.shows("fire") for record in self.records)
        return {
            "format": self.format,
            "images": len(self.records),
            "boxes": {name: boxes[name] for name in CLASSES},
            "fire_images": fire[True],
            "no_fire_images": fire[False],
            "unknown_images": fire[None],
            "unboxed_fire_images": sum("fire" in record.present for record in self.records),
            "labelled": [name for name in CLASSES if any(name in record.labelled for record in self.records)],
            **{
                name: getattr(self, name)
                for name in ("images_found", "boxes_found", "boxes_clipped", "licence", "credit")
            },
            "problems": [asdict(problem) for problem in self.problems],
        }

    def set_aside(self, kept: list[Record], dropped: list[tuple[Record, str]]) -> None:
        self.records = kept
        self.problems += [Problem("image", file_of(record), reason) for record, reason in dropped]

    def require_class_names(self) -> None:
        """Refuse to go on where that would mean guessing, or losing every box."""
        numbers = [name for name in self.unknown_names if name.isdecimal()]
        if numbers and not any(record.boxes for record in self.records):
            raise UserError(
                f"This source's class numbers ({', '.join(numbers[:5])}) have no names, and 0 is smoke in "
                "D-Fire but fire in most others: give the names in order, such as --classes smoke,fire"
            )
        if self.unknown_names and not any(record.boxes or record.labelled for record in self.records):
            raise UserError(
                f"None of this source's classes ({', '.join(self.unknown_names[:10])}) is fire or smoke: "
                "map one with --rename NAME=fire, or pass --no-fire if it shows no fire"
            )


@dataclass(slots=True)
class _Picture:
    """A still or a sampled frame, and what is said of it. `still` is the reason if it cannot be decoded."""

    file: str
    still: stills.Still | str
    annotation: Annotation | None = None
    said: frozenset[str] = frozenset()
    scene: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)


def read(folder: Path, settings: SourceSettings, name: str = "source", store: Path | None = None) -> Source:
    """Every image that can be decoded, copies included. With a `store`, they are also put there, upright."""
    if settings.role == "background":
        settings = settings.model_copy(update={"no_fire": True})
    reader = _Reader(Listing(folder), settings, store)
    with ThreadPoolExecutor(min(MAX_THREADS, cpu_count())) as pool:
        files = reader.listing.images + reader.videos
        decoded = tqdm(
            pool.map(reader.decode, files), f"Reading {name}", len(files), leave=False, disable=None
        )
        try:
            pictures = [picture for found in decoded for picture in found]
        finally:
            pool.shutdown(cancel_futures=True)
    return reader.source(pictures, name)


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


def _recognise(listing: Listing, settings: SourceSettings) -> tuple[str | None, Labels]:
    """The format that labels the most images. With none, every reader's problems, which may say why."""
    found = {
        "coco": coco.read(listing),
        "voc": voc.read(listing),
        "yolo": yolo.read(listing, use_class_files=settings.classes is None),
        "tensorflow-csv": tensorflow_csv.read(listing),
    }
    best = max(found, key=lambda name: len(found[name].images))
    if not found[best].images:
        problems = [problem for labels in found.values() for problem in labels.problems]
        if not problems and not listing.videos:
            unread = "no rows under a header of filename,class,xmin,ymin,xmax,ymax"
            problems = [Problem("label", str(file), unread) for file in listing.with_suffix(".csv", ".tsv")]
        return None, Labels(problems=problems, incomplete=any(labels.incomplete for labels in found.values()))
    for name, labels in found.items():
        if name != best and labels.images:
            found[best].problems.append(Problem("note", ".", f"also has {name} labels, which are not read"))
    return best, found[best]


class _Reader:
    def __init__(self, listing: Listing, settings: SourceSettings, store: Path | None) -> None:
        if not listing.images and not listing.videos:
            raise UserError(f"{listing.root} holds no images or clips")
        self.listing, self.settings, self.store = listing, settings, store
        self.format, self.labels = _recognise(listing, settings) if listing.images else (None, Labels())
        self.videos = [] if self.format else listing.videos
        self.clips = video.read(listing, settings, self.labels) if self.videos else {}
        self.folders = class_names.of_folders(listing.images + self.videos, settings, boxed=bool(self.format))
        self.masks = {(mask.parent, fold(mask.name[: -len(MASK_ENDING)])): mask for mask in listing.masks}
        self.roboflow_names = Counter(map(_roboflow_name, listing.images))
        # An image whose label is broken is unknown, even where those without a label show no fire.
        self.broken = {
            fold(Name(problem.file).stem) for problem in self.labels.problems if problem.kind == "label"
        }

    def decode(self, file: Name) -> list[_Picture]:
        said = self.folders[file.parent]
        if class_names.IGNORE in said:
            return [_Picture(str(file), "its folder is ignored", self.labels.images.get(file))]
        if self.labels.incomplete or fold(file.stem) in self.broken:
            said |= {class_names.UNREADABLE}
        if file.suffix.lower() in VIDEO_SUFFIXES:
            return list(self._frames(file, said))
        annotation = self.labels.images.get(file)
        try:
            still = stills.from_file(self.listing.root / file, self.store)
            attributes = self._mask(file, still)
        except UnreadableImage as error:
            return [_Picture(str(file), str(error), annotation)]
        shared = _roboflow_name(file)
        scene = annotation.scene if annotation else None
        if scene is None and self.roboflow_names[shared] <= MAX_ROBOFLOW_COPIES:
            scene = shared
        return [_Picture(str(file), still, annotation, said, scene, attributes)]

    def source(self, pictures: list[_Picture], name: str) -> Source:
        labeller = Labeller(
            self.settings, self._complete(pictures), self.listing.problems + self.labels.problems
        )
        problems, records, thumbnails = labeller.problems, [], {}
        for picture in pictures:
            still, annotation = picture.still, picture.annotation
            if isinstance(still, str):
                problems.append(Problem("image", picture.file, still))
                for raw in annotation.boxes if annotation else ():
                    problems.append(Problem("box", raw.file, "its image was set aside", raw.line))
                continue
            record = Record(
                still.id,
                still.path,
                still.width,
                still.height,
                name,
                picture.scene or "",
                role=self.settings.role,
            )
            fields = {
                **(annotation.fields if annotation else {}),
                **labeller.label(still, annotation, picture.said),
            }
            fields["attributes"] = {
                **fields.get("attributes", {}),
                "file": picture.file,
                **picture.attributes,
            }
            records.append(replace(record, **fields))
            thumbnails[still.id] = still.thumbnail
            if self.format and annotation is None and records[-1].shows("fire") is None:
                problems.append(Problem("note", picture.file, "has no label, so what it shows is unknown"))
        if not records:
            raise UserError(f"No image of {self.listing.root} can be read; {problems[-1]}")
        if self.format:
            problems += [
                Problem("note", str(clip), "a clip among labelled stills is not read")
                for clip in self.listing.videos
            ]
        return Source(
            format=self.format
            or ("video" if self.videos else "class-folders" if any(self.folders.values()) else "bare"),
            records=_name_groups(records),
            thumbnails=thumbnails,
            problems=problems,
            images_found=len(pictures),
            boxes_found=sum(len(picture.annotation.boxes) for picture in pictures if picture.annotation),
            boxes_clipped=labeller.clipped,
            unknown_names=sorted(labeller.unknown_names),
            licence=self.settings.licence or self.labels.licence,
            credit=self.settings.credit or self.labels.credit,
        )

    def _frames(self, file: Name, said: frozenset[str]) -> Iterator[_Picture]:
        clip, path = self.clips.get(file, video.Clip()), self.listing.root / file
        try:
            for number, time_s, image in video.sample(path, self.settings):
                yield _Picture(
                    f"{file}#{number}",
                    stills.from_bytes(stills.encode(image), path, self.store),
                    clip.frames.get(number),
                    clip.at(time_s) | (said & {class_names.UNREADABLE}) if clip.spans else said,
                    str(file),
                    {"frame": number, "time_s": round(time_s, 3)},
                )
        except UnreadableImage as error:
            yield _Picture(str(file), str(error))

    def _mask(self, file: Name, still: stills.Still) -> dict[str, str]:
        mask = self.masks.get((file.parent, fold(file.stem))) or self.masks.get(
            (file.parent, fold(file.name))
        )
        if mask is None or self.settings.role != "background":
            return {}
        try:
            with opened(self.listing.root / mask) as image:
                image.load()
        except UnreadableImage as error:
            raise UnreadableImage(f"its mask {mask.name} cannot be read: {error}") from None
        if self.store is None:
            return {"mask": mask.name}
        shutil.copyfile(self.listing.root / mask, self.store / f"{still.id}{MASK_ENDING}")
        return {"mask": f"{still.id}{MASK_ENDING}"}

    def _complete(self, pictures: list[_Picture]) -> set[str]:
        """The classes that the source boxes. One that it only lists may never have been looked for."""
        said = (
            {"fire"} if self.settings.no_fire or any(clip.frames for clip in self.clips.values()) else set()
        )
        if self.settings.labelled is not None:
            return said | set(self.settings.labelled)
        names = {raw.name for picture in pictures if picture.annotation for raw in picture.annotation.boxes}
        names = names or {*(self.settings.classes or self.labels.declared)}
        return said.union(*(class_names.meaning(name, self.settings) for name in names)) & set(CLASSES)


def _roboflow_name(file: Name) -> str | None:
    return file.name.partition(".rf.")[0] if ".rf." in file.name else None


def _name_groups(records: list[Record]) -> list[Record]:
    """Name each real scene after its lowest id, so that two sources' scenes never share a name by chance."""
    lowest: dict[str, str] = {}
    for record in records:
        if record.group:
            lowest[record.group] = min(record.id, lowest.get(record.group, record.id))
    return [
        each if each.synthetic else replace(each, group=lowest.get(each.group, each.id)) for each in records
    ]
