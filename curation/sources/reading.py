"""Reading a real source, whatever its format."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from joblib import cpu_count
from PIL import Image
from tqdm import tqdm

from curation.class_names import NO_FIRE, ignored
from curation.dataset import CLASSES, Record
from curation.formats.annotations import Problem
from curation.media import decoding
from curation.media.decoding import DecodedImage
from curation.media.images import UnreadableImage, opened
from curation.media.listing import MASK_ENDING, Name, fold
from curation.settings import SourceSettings
from curation.sources import clips
from curation.sources.labelling import Evidence, Labeller, verdict
from curation.sources.source import Source
from curation.sources.survey import Statement, Survey
from stokehold_core.errors import UserError

MAX_THREADS = 8
# Roboflow's copies of one image share the name before ".rf.". More than this many are merely a common name.
MAX_ROBOFLOW_COPIES = 12


@dataclass(slots=True)
class _Image:
    """An image file, or a sampled frame of a clip. `decoded` is the reason if it cannot be decoded.

    `said` is what its folder or the time in its clip means.
    """

    file: Name
    decoded: DecodedImage | str
    statements: Sequence[Statement] = ()
    said: frozenset[str] = frozenset()
    scene: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.file}#{self.attributes['frame']}" if "frame" in self.attributes else str(self.file)


def read(folder: Path, settings: SourceSettings, name: str = "source", store: Path | None = None) -> Source:
    """Every image that can be decoded, copies included. With a `store`, they are also put there, upright."""
    if settings.role == "background":
        settings = settings.model_copy(update={"no_fire": True})
    reader = _SourceReader(Survey(folder, settings), store)
    with ThreadPoolExecutor(min(MAX_THREADS, cpu_count())) as pool:
        files = reader.survey.media.images + reader.survey.media.videos
        decoded = tqdm(
            pool.map(reader.decode, files), f"Reading {name}", len(files), leave=False, disable=None
        )
        try:
            images = [image for found in decoded for image in found]
        finally:
            pool.shutdown(cancel_futures=True)
    return reader.source(images, name)


class _SourceReader:
    def __init__(self, survey: Survey, store: Path | None) -> None:
        self.survey, self.store = survey, store
        self.settings, self.root = survey.settings, survey.listing.root
        if not survey.media.images and not survey.media.videos:
            raise UserError(f"{self.root} holds no images or clips")
        self.clips = {name: clips.labels_of(survey, name) for name in survey.media.videos}
        self.masks = {(x.parent, fold(x.name[: -len(MASK_ENDING)])): x for x in survey.listing.masks}
        self.roboflow_names = Counter(map(_roboflow_name, survey.media.images))

    def decode(self, file: Name) -> list[_Image]:
        said, statements = self.survey.folders[file.parent].classes, self.survey.statements.get(file, ())
        if ignored(file, self.settings):
            return [_Image(file, "it or its folder is ignored", statements)]
        if file in self.clips:
            return list(self._frames(file))
        try:
            decoded = decoding.from_file(self.root / file, self.store)
            attributes = self._mask(file, decoded)
        except UnreadableImage as error:
            return [_Image(file, str(error), statements)]
        shared = _roboflow_name(file)
        scene = next((each.annotation.scene for each in statements if each.annotation.scene), None)
        if scene is None and self.roboflow_names[shared] <= MAX_ROBOFLOW_COPIES:
            scene = shared
        return [_Image(file, decoded, statements, said, scene, attributes)]

    def source(self, images: list[_Image], name: str) -> Source:
        survey = self.survey
        usable = [(each, each.decoded) for each in images if not isinstance(each.decoded, str)]
        labelled = ((decoded, one) for image, decoded in usable for one in image.statements)
        labeller = Labeller(self.settings, labelled)
        records = [self._record(image, decoded, labeller, name) for image, decoded in usable]
        problems = survey.problems + [x for each in images for x in _losses(each)] + labeller.problems
        if not records:
            raise UserError(f"No image of {self.root} can be read; {problems[-1]}")
        problems += [
            Problem("note", image.name, f"{why}, so what it shows is unknown")
            for (image, _), record in zip(usable, records, strict=True)
            if survey.boxed and record.shows("fire") is None and (why := _why_unknown(image))
        ]
        survey.fates.update((each.file, "set_aside") for each in images)
        survey.fates.update((each.file, "read") for each, _ in usable)
        by_folders = any(said.classes for said in survey.folders.values())
        return Source(
            format=survey.format or ("video" if self.clips else "class-folders" if by_folders else "bare"),
            records=_name_groups(records),
            thumbnails={decoded.id: decoded.thumbnail for _, decoded in usable},
            problems=problems,
            files={str(file): fate for file, fate in survey.fates.items()},
            in_doubt=survey.in_doubt or any(map(_disputed, images)),
            images_found=len(images),
            boxes_found=sum(len(each.boxes) for each in records) + sum(x.kind == "box" for x in problems),
            boxes_clipped=labeller.clipped,
            unknown_names=sorted(labeller.unknown_names),
            licence=self.settings.licence or survey.licence,
            credit=self.settings.credit or survey.credit,
        )

    def _record(self, image: _Image, decoded: DecodedImage, labeller: Labeller, source: str) -> Record:
        own = {key: value for each in image.statements for key, value in each.annotation.fields.items()}
        attributes = {**own.get("attributes", {}), "file": image.name, **image.attributes}
        record = Record(decoded.id, decoded.path, decoded.width, decoded.height, source, image.scene or "")
        fields: dict[str, Any] = (
            own | verdict(self._evidence(image, decoded, labeller)) | {"attributes": attributes}
        )
        return replace(record, role=self.settings.role, **fields)

    def _evidence(self, image: _Image, decoded: DecodedImage, labeller: Labeller) -> list[Evidence]:
        """From its labels, from its folder or `--no-fire`, and from what was not read."""
        no_fire = self.survey.takes_no_fire(image.file)
        labels = [labeller.evidence(decoded, each, no_fire) for each in image.statements]
        words = image.said | ({NO_FIRE} if no_fire and not labels else set())
        said = Evidence.of_words(words, self.settings)
        if any(each.annotation.boxed for each in image.statements):
            # The folder may only name a dataset, so it neither overrules a label nor is overruled by one.
            said = Evidence(complete=said.complete, doubts=said.present)
        return [*labels, said, Evidence(doubts=set(CLASSES if image.file in self.survey.doubted else ()))]

    def _frames(self, file: Name) -> Iterator[_Image]:
        clip, path = self.clips[file], self.root / file
        due_s = clips.due_times(clip, self.survey.timing(file)[0], self.settings)
        try:
            for frame in clips.sample(path, due_s):
                decoded = decoding.from_bytes(decoding.encode(Image.fromarray(frame.rgb())), path, self.store)
                boxed = clip.frames.get(frame.number, [])
                said = frozenset() if boxed else clip.at(frame.time_s)
                when = {"frame": frame.number, "time_s": round(frame.time_s, 3)}
                yield _Image(file, decoded, boxed, said, str(file), when)
        except UnreadableImage as error:
            yield _Image(file, str(error))

    def _mask(self, file: Name, decoded: DecodedImage) -> dict[str, str]:
        mask = self.masks.get((file.parent, fold(file.stem))) or self.masks.get(
            (file.parent, fold(file.name))
        )
        if mask is None or self.settings.role != "background":
            return {}
        try:
            with opened(self.root / mask) as image:
                image.load()
        except UnreadableImage as error:
            raise UnreadableImage(f"its mask {mask.name} cannot be read: {error}") from None
        self.survey.fates[mask] = "read"
        if self.store is None:
            return {"mask": mask.name}
        shutil.copyfile(self.root / mask, self.store / f"{decoded.id}{MASK_ENDING}")
        return {"mask": f"{decoded.id}{MASK_ENDING}"}


def _disputed(image: _Image) -> bool:
    return "fire" in image.said and any(not each.annotation.boxes for each in image.statements)


def _why_unknown(image: _Image) -> str | None:
    """Where no other problem says it. Of a clip, only the first frame does."""
    if _disputed(image):
        return "its folder is named for fire, but its label has none"
    return None if image.statements or image.attributes.get("frame") else "has no label that can be used"


def _losses(image: _Image) -> Iterator[Problem]:
    if isinstance(image.decoded, str):
        yield Problem("image", image.name, image.decoded)
        for raw in (raw for each in image.statements for raw in each.annotation.boxes):
            yield Problem("box", raw.file, "its image was set aside", raw.line)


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
