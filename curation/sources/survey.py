"""All that is said of each image and clip of a source, and what became of each of its other files."""

import math
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from curation.class_names import NO_FIRE, meaning
from curation.dataset import CLASSES
from curation.formats.annotations import Annotation, Document, Problem
from curation.media.frames import timing
from curation.media.images import UnreadableImage
from curation.media.listing import Listing, Name
from curation.media.pairing import Media, pair, stem_of
from curation.settings import SourceSettings
from curation.sources import class_folders
from curation.sources.documents import Documents
from curation.sources.unread import NamedMedia

Fate = Literal["read", "set_aside", "passed_over"]
# A label file's annotations, each with its image or clip if that was found.
Located = Sequence[tuple[Name | None, Annotation]]

NO_IMAGE = "its image or clip is missing, or more than one has that name"
_DOUBTFUL_FOLDER = "may or may not show fire: say which with --rename {} or =no-fire"
# People round a clip's end up.
_SLACK_S = 1.0


@dataclass(frozen=True, slots=True)
class Statement:
    """An annotation that has found its image. It boxes the classes in `complete` wherever they show."""

    format: str
    annotation: Annotation
    complete: frozenset[str]


class Survey:
    """Reads the labels of a source, and none of its images.

    What was set aside leaves doubt. Nothing can make a negative of the images in `doubted`; and if some
    label may be `anyones`, `--no-fire` cannot make one of any image.
    """

    def __init__(self, root: Path, settings: SourceSettings) -> None:
        self.listing, self.settings = Listing(root), settings
        documents = Documents(self.listing, settings)
        self.media, self._clips = documents.media, set(documents.media.videos)
        self.statements: dict[Name, list[Statement]] = defaultdict(list)
        self.fates: dict[Name, Fate] = dict.fromkeys(self.listing.files, "passed_over")
        self.problems = [_note(name, f"folder not read: {why}") for name, why in self.listing.closed.items()]
        self.doubted: set[Name] = set()
        self.anyones = bool(self.listing.closed)
        self._timings: dict[Name, tuple[float, float]] = {}
        # Kept as names until the end, since thousands of folders may each have an image of one name.
        self._doubted_names: set[str] = set()
        self._stray_times = False
        self._withheld: set[Name] = set()

        self.fates.update((name, "set_aside") for name in documents.unread)
        self.problems += documents.problems()
        read = [document for own in documents.by_format.values() for document in own.values()]
        for format_name, own in documents.by_format.items():
            self._attach(format_name, own)
        if any(map(_says_anything, read)):
            self.doubted |= self._withheld - self.statements.keys()
        self._spread_doubt([each.media for each in documents.unread.values()])
        self.licence = next((each.licence for each in read if each.licence), None)
        self.credit = next((each.credit for each in read if each.credit), None)

        of_images = [each for name in self.media.images for each in self.statements.get(name, ())]
        formats = Counter(each.format for each in of_images)
        self.format = max(formats, key=formats.__getitem__, default=None)
        self.boxed = any(each.annotation.boxed for each in of_images)
        self.folders = class_folders.of_folders(self.media.images + self.media.videos, settings, self.boxed)
        if settings.no_fire or not self.boxed:
            self.problems += [
                _note(x, _DOUBTFUL_FOLDER.format(shlex.quote(f"{x.name}=fire")))
                for x in sorted({said.doubt for said in self.folders.values() if said.doubt})
            ]

    @property
    def in_doubt(self) -> bool:
        """Whether there may be an image of which adding `--no-fire` would not make a negative."""
        folders = any(said.doubt for said in self.folders.values())
        return bool(self.settings.no_fire or self.anyones or self.doubted or folders)

    def takes_no_fire(self, name: Name) -> bool:
        """Whether `--no-fire` was given, and nothing stands against it for this image or clip."""
        # Labelled images are often cut from the clips beside them.
        cut_from = self.boxed and name in self._clips and not self.statements.get(name)
        doubted = self.anyones or name in self.doubted or self.folders[name.parent].doubt or cut_from
        return self.settings.no_fire and not doubted

    def timing(self, clip: Name) -> tuple[float, float]:
        """Its length and frame period. One that cannot be opened is endless here; decoding reports it."""
        if clip not in self._timings:
            try:
                self._timings[clip] = timing(self.listing.root / clip)
            except UnreadableImage:
                self._timings[clip] = math.inf, 1.0
        return self._timings[clip]

    def _attach(self, format_name: str, documents: Mapping[Name, Document]) -> None:
        boxed = {box.name for each in documents.values() for one in each.annotations for box in one.boxes}
        classes = {tuple(each.classes) for each in documents.values()}
        complete = {declared: _complete(boxed, declared, self.settings) for declared in classes}
        for file, located in _locate(documents, self.media):
            document = documents[file]
            self.problems += document.strays
            self.anyones |= bool(document.strays)
            self.fates[file] = "set_aside" if located else "read"
            if located and not document.stem and not _says_anything(document):
                # So is a split published whose labels are withheld.
                self.problems.append(_note(file, "has no annotations at all, so it says nothing"))
                self._withheld.update(image for image, _ in located if image)
                continue
            for image, annotation in located:
                if fault := self._fault(image, annotation, tags_only=not boxed):
                    self.problems.append(Problem("label", str(file), fault, annotation.line))
                    self._doubt(image, annotation, document.stem or annotation.image)
                elif image:
                    self.fates[file] = "read"
                    own = complete[tuple(document.classes)] if annotation.boxed else frozenset()
                    self.statements[image].append(Statement(format_name, annotation, own))

    def _fault(self, image: Name | None, annotation: Annotation, tags_only: bool) -> str | None:
        if annotation.fault:
            return annotation.fault
        if image is None or (image in self._clips and not annotation.of_clip):
            return f"{annotation.image}: {NO_IMAGE}" if annotation.image else NO_IMAGE
        if tags_only and annotation.tags and not any(meaning(x, self.settings) for x in annotation.tags):
            return f"unknown label {annotation.tags[0]!r}: write fire, smoke or no-fire, or use --rename"
        last_s = max((time_s for time_s in annotation.span_s or () if time_s < math.inf), default=0)
        if last_s and last_s > (length_s := self.timing(image)[0]) + _SLACK_S:
            return (
                f"{last_s:g} s is past the clip's end at {length_s:g} s: "
                "write seconds or minutes:seconds, and leave the end empty for the rest of the clip"
            )
        return None

    def _doubt(self, image: Name | None, annotation: Annotation, written: str) -> None:
        """A label with no image may be a namesake's or any unlabelled one's; a row of times, any clip's."""
        tagged = any(meaning(tag, self.settings) != {NO_FIRE} for tag in annotation.tags)
        if image:
            self.doubted.add(image)
        elif annotation.boxes or tagged or annotation.frame is not None:
            self.anyones = True
            self._doubted_names.add(written)
            self._stray_times |= annotation.span_s is not None

    def _spread_doubt(self, unread: Sequence[NamedMedia]) -> None:
        self.anyones |= any(each.any_other for each in unread)
        for stem in set(map(stem_of, self._doubted_names.union(*(each.named for each in unread)))):
            self.doubted.update(self.media.namesakes(stem))
        if any(each.every for each in unread):
            self.doubted.update(self.media.images, self._clips)
        elif self._stray_times:
            self.doubted |= self._clips


def _locate(documents: Mapping[Name, Document], media: Media) -> Iterator[tuple[Name, Located]]:
    """An annotation belongs to the image that its file is named after, or else to the one that it names."""
    layers: dict[str, dict[Name, str]] = defaultdict(dict)
    for file, document in documents.items():
        if document.stem:
            layers[document.layer][file] = document.stem
    of_clips = any(each.annotations[0].of_clip for each in documents.values() if each.stem)
    pairs: dict[Name, Name] = {}
    for stems in layers.values():
        pairs |= pair(stems, media.videos if of_clips else media.images)
    taken: set[Name | None] = set(pairs.values())
    for file, document in documents.items():
        if not document.stem:
            yield file, [(media.find(each.image, file), each) for each in document.annotations]
            continue
        image = pairs.get(file) or media.find(document.annotations[0].image, file)
        if image and (file in pairs or image not in taken):
            taken.add(image)
            yield file, [(image, each) for each in document.annotations]
        else:
            yield file, [(None, document.annotations[0])]


def _complete(boxed: set[str], declared: tuple[str, ...], settings: SourceSettings) -> frozenset[str]:
    """The classes that a format boxes and a file could use. One only listed may not have been sought."""
    if settings.labelled is not None:
        return frozenset(settings.labelled)

    def meant(names: Iterable[str]) -> frozenset[str]:
        return frozenset(each for name in names for each in meaning(name, settings) if each in CLASSES)

    complete = meant(boxed or settings.classes or declared)
    return complete & meant(declared) if declared else complete


def _says_anything(document: Document) -> bool:
    return any(each.boxes or each.tags or each.fields or each.fault for each in document.annotations)


def _note(name: Name, text: str) -> Problem:
    return Problem("note", str(name), text)
