"""A trained model on a user's photographs and videos."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from curation.media.frames import Frame
from curation.media.images import read_image
from curation.media.video import Video
from stokehold_core.errors import UserError
from training.data.preprocessing import Input
from training.detect.drawing import Outputs, annotated, annotated_outputs, video_writer, write_picture
from training.detect.inputs import MediaFile, picture_count, read_reduced
from training.inference.cpu_engine import Precision
from training.inference.detections import Detections
from training.inference.detector import Detector

# A CPU is through with fewer photographs before PyTorch has started a GPU.
_WORTH_A_GPU = 200
# A sixteenth of the range, which is what 12 bits fill of 16.
_DARK = 16

Entry = dict[str, Any]


@dataclass
class Results:
    # Each has "file" and "detections", and a video's also "frame" and "time_s".
    entries: list[Entry] = field(default_factory=list)
    problems: dict[MediaFile, str] = field(default_factory=dict)  # what could not be read, or not to its end
    first_only: dict[str, int] = field(default_factory=dict)  # how many pictures an animated image has
    dark: dict[str, bool] = field(default_factory=dict)  # whether all that was seen of it is nearly black
    engine: str = ""

    @property
    def failures(self) -> list[str]:
        """All problems but a bad image among a folder's good ones, which is only set aside."""
        return [why for one, why in self.problems.items() if one.is_video or one.named or not self.entries]

    @property
    def notices(self) -> list[str]:
        """What was set aside, and where finding nothing means little."""
        failures, found = set(self.failures), {entry["file"] for entry in self.entries if entry["detections"]}
        aside = [why for why in self.problems.values() if why not in failures]
        aside += [f"{file}: all but the first of its {n} pictures" for file, n in self.first_only.items()]
        return [f"Set aside. {why}" for why in aside] + [
            f"{file} is nearly black: it uses a sixteenth of its range or less, so a fire could be missed"
            for file, dark in sorted(self.dark.items())
            if dark and file not in found
        ]


class Incomplete(UserError):
    """An input could not be read to its end. `entries` has the results of all that could."""

    def __init__(self, results: Results) -> None:
        first, *others = results.failures
        more = f" (and {len(others)} more)" if others else ""
        super().__init__(first + more + (". The results cover only the rest" if results.entries else ""))
        self.entries = results.entries


def find(
    files: Sequence[MediaFile],
    model_file: Path,
    threshold: float | None = None,
    out: Path | None = None,
    every_s: float = 0.0,
    precision: Precision = "auto",
) -> Results:
    """`threshold` replaces the model's own for every class. `every_s` leaves out the frames in between."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise UserError(f"The threshold is {threshold}, but must be between 0 and 1")
    if not 0 <= every_s < float("inf"):
        raise UserError(f"The time between frames is {every_s}, but must be 0 seconds or more")
    with annotated_outputs(out, files) as outputs:
        gpu = len(files) >= _WORTH_A_GPU or any(file.is_video for file in files)
        search = _Search(Detector(model_file, precision=precision, gpu=gpu), threshold, outputs)
        for is_video, run in groupby(files, lambda file: file.is_video):
            if is_video:
                for file in run:
                    search.video(file, every_s)
            else:
                search.photographs(list(run))
    return search.results


class _Search:
    def __init__(self, detector: Detector, threshold: float | None, outputs: Outputs) -> None:
        self.detector, self.outputs, self.results = detector, outputs, Results(engine=detector.engine.name)
        self.thresholds = (
            detector.thresholds if threshold is None else dict.fromkeys(detector.classes, threshold)
        )

    def photographs(self, files: Sequence[MediaFile]) -> None:
        problems = {}

        def read(file: MediaFile) -> Input | None:
            try:
                return self._prepare(file, *read_reduced(file.path, self.detector.settings))
            except UserError as error:
                problems[file] = str(error)
                return None

        detected = self.detector.each(files, read, many=len(files) > 1)
        for file, found in _progress(detected, "Detecting", len(files), "image"):
            listed = self._note(file, found)
            if file.path.suffix.lower() != ".jpg" and (count := picture_count(file.path)) > 1:
                self.results.first_only[str(file.path)] = count
            if self.outputs:
                write_picture(self.outputs[file], annotated(read_image(file.path), listed))
        self.results.problems |= {file: problems[file] for file in files if file in problems}

    def video(self, file: MediaFile, every_s: float) -> None:
        try:
            video = Video(file.path)
        except UserError as error:
            self.results.problems[file] = str(error)
            return
        # The others stretch a frame, so its shorter side counts too.
        longest_px = self.detector.settings.size if self.detector.settings.keeps_shape else None

        def frames() -> Iterator[Frame]:
            """It ends quietly at damage, so that the frames still in flight are not lost."""
            last = None
            try:
                for frame in _progress(video, file.path.name, round(video.duration_s * video.rate), "frame"):
                    step = (frame.time_s + 1e-6) // every_s if every_s else frame.number
                    if step != last:
                        last = step
                        yield frame
            except UserError as error:
                self.results.problems[file] = str(error)

        detected = self.detector.each(
            frames(), lambda one: self._prepare(file, one.rgb(longest_px), one.size)
        )
        with video_writer(self.outputs[file], video.rate) if self.outputs else nullcontext() as write:
            for frame, found in detected:
                listed = self._note(file, found, frame=frame.number, time_s=round(frame.time_s, 3))
                if write:
                    write(annotated(frame.rgb(), listed), frame.time_s)

    def _prepare(self, file: MediaFile, image: np.ndarray, size: tuple[int, int]) -> Input:
        # A few hot pixels do not make it bright.
        if self.results.dark.setdefault(str(file.path), True) and (image[::8, ::8] > _DARK).mean() > 0.005:
            self.results.dark[str(file.path)] = False
        return self.detector.prepare(image, size)

    def _note(self, file: MediaFile, found: Detections, **when: float) -> list[Entry]:
        listed = [
            {"label": self.detector.classes[label], "score": score, "box": box}
            for box, score, label in found.above(self.thresholds).rows()
        ]
        self.results.entries.append({"file": str(file.path), **when, "detections": listed})
        return listed


def _progress[T](items: Iterable[T], doing: str, total: int, unit: str) -> Iterable[T]:
    return tqdm(items, doing, total, unit=unit, delay=2, leave=False, disable=None)
