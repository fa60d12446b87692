"""Detections drawn on pictures and on H.264 video, in files that did not exist before."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from curation.media.file_types import MEDIA_SUFFIXES
from stokehold_core.atomic import atomic_write, new_folder
from stokehold_core.errors import UserError
from training.detect.inputs import MediaFile

# Neither is a flame's own colour, against which a box would not show.
COLOURS = {"fire": (40, 230, 70), "smoke": (70, 170, 255)}
_TICK_S = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg's number for the matrix that it converts RGB with; players would guess another for HD

Outputs = Mapping[MediaFile, Path]


@contextmanager
def annotated_outputs(out: Path | None, files: Sequence[MediaFile]) -> Iterator[Outputs]:
    """Where each annotated copy goes: to `out` if that is named like one, else into that new folder."""
    if out is None:
        yield {}
        return
    if out.suffix.lower() in MEDIA_SUFFIXES:
        if len(files) > 1:
            raise UserError(f"{out} is one file, but there are {len(files)} inputs: name a folder")
        if out.suffix.lower() not in _suffixes(files[0]):
            raise UserError(f"{out} must end in {' or '.join(_suffixes(files[0]))}")
        if out.exists():
            raise UserError(f"{out} already exists: name another file, or remove it")
        yield {files[0]: out}
        return
    paths = [Path(os.path.abspath(file.path)) for file in files]  # noqa: PTH100 (links keep their own names)
    root = os.path.commonpath([path.parent for path in paths])
    with new_folder(out) as folder:
        outputs, taken = {}, {path.relative_to(root) for path in paths}
        for file, path in zip(files, paths, strict=True):
            name = path.relative_to(root)
            if name.suffix.lower() not in _suffixes(file):
                while name in taken:
                    name = name.with_name(name.name + _suffixes(file)[0])
                taken.add(name)
            outputs[file] = folder / name
        yield outputs


def annotated(image: np.ndarray, detections: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """Draws on the RGB image itself, the surest detection on top."""
    thickness = max(1, round(max(image.shape) / 400))
    font = cv2.FONT_HERSHEY_SIMPLEX, max(0.4, max(image.shape) / 1400)
    weight = max(1, thickness // 2)
    for found in reversed(detections):
        colour, text = COLOURS[found["label"]], f"{found['label']} {found['score']:.2f}"
        x1, y1, x2, y2 = map(round, found["box"])
        cv2.rectangle(image, (x1, y1), (x2 - 1, y2 - 1), colour, thickness)
        (width, height), margin = cv2.getTextSize(text, *font, weight)
        left, bottom = max(0, min(x1, image.shape[1] - width - 2 * margin)), max(y1, height + 2 * margin)
        cv2.rectangle(
            image, (left, bottom - height - 2 * margin), (left + width + 2 * margin, bottom), colour, -1
        )
        cv2.putText(image, text, (left + margin, bottom - margin), *font, (0, 0, 0), weight, cv2.LINE_AA)
    return image


def write_picture(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        Image.fromarray(image).save(partial, quality=90, compress_level=1)


@contextmanager
def video_writer(path: Path, rate: Fraction) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Takes RGB frames with their times. One of another size than the first is fitted into that."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    last_tick = -1
    with atomic_write(path) as partial:
        with av.open(str(partial.absolute()), "w", options={"movflags": "+faststart"}) as container:
            track = container.add_stream("libx264", rate, options={"preset": "veryfast"}, time_base=_TICK_S)
            codec = track.codec_context
            codec.colorspace = _BT601

            def write(image: np.ndarray, time_s: float) -> None:
                nonlocal last_tick
                # H.264 as players take it has even sides.
                image = np.pad(image, ((0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)), "edge")
                if last_tick < 0:
                    codec.height, codec.width = image.shape[:2]
                elif image.shape[:2] != (codec.height, codec.width):
                    image = np.asarray(ImageOps.pad(Image.fromarray(image), (codec.width, codec.height)))
                frame = av.VideoFrame.from_ndarray(image, format="rgb24")
                last_tick = max(last_tick + 1, round(time_s / _TICK_S))
                frame.pts, frame.time_base = last_tick, _TICK_S
                container.mux(track.encode(frame))

            yield write
            if last_tick >= 0:
                container.mux(track.encode())
        partial.touch()
    if last_tick < 0:  # no frame could be read
        path.unlink()


def _suffixes(file: MediaFile) -> tuple[str, ...]:
    return (".mp4",) if file.is_video else (".jpg", ".jpeg", ".png")
