"""`stokehold detect` with the ready model as a user waits for it: whole commands, from start to exit."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from training.detect.drawing import video_writer
from training.inference.compile_cache import FOLDER_VARIABLE

SHAPES = (
    (1280, 720),
    (720, 1280),
    (1024, 768),
    (768, 1024),
    (800, 800),
    (1200, 800),
    (640, 480),
    (1500, 500),
)
PHONE, FILM = (4032, 3024), (1280, 720)


def run(data: Path | None, small: bool) -> dict[str, float | str]:
    """Speed does not depend on what the images show, so they are drawn here and `data` is not used."""
    photographs, frames, repeats = 400, 500, 1 if small else 5
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)

        def seconds(*arguments: str) -> float:
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "stokehold", "detect", *arguments, "--json", "found.json"],
                cwd=root,
                env=os.environ | {FOLDER_VARIABLE: str(root / "cache")},
                capture_output=True,
                check=True,
            )
            return time.perf_counter() - started

        cv2.imwrite(str(root / "photo.jpg"), _picture(*FILM))
        figures: dict[str, float | str] = {
            "photo_cold_s": seconds("photo.jpg"),
            "photo_warm_s": statistics.median(seconds("photo.jpg") for _ in range(repeats)),
        }
        if small:
            return figures
        _write_inputs(root, photographs, frames)
        return figures | {
            "folder": f"{photographs} JPEGs of {len(SHAPES)} shapes, and one in 20 of 12 megapixels",
            "folder_first_s": seconds("folder"),
            "folder_again_s": seconds("folder"),
            "video": f"{frames} frames of {FILM[0]}x{FILM[1]} H.264",
            "video_s": seconds("film.mp4"),
            "video_annotated_s": seconds("film.mp4", "--out", "annotated.mp4"),
        }


def _write_inputs(root: Path, photographs: int, frames: int) -> None:
    (root / "folder").mkdir()
    encoded = {shape: cv2.imencode(".jpg", _picture(*shape))[1].tobytes() for shape in (*SHAPES, PHONE)}
    for number in range(photographs):
        shape = SHAPES[number % len(SHAPES)] if number % 20 else PHONE
        (root / f"folder/{number}.jpg").write_bytes(encoded[shape])
    scene = _picture(FILM[0] + frames, FILM[1])
    with video_writer(root / "film.mp4", Fraction(25)) as write:
        for number in range(frames):
            write(scene[:, number : number + FILM[0]], number / 25)


def _picture(width: int, height: int) -> np.ndarray:
    """Blurred noise, which a JPEG holds in about as many bytes as a photograph."""
    coarse = np.random.default_rng(0).integers(256, size=(height // 16, width // 16, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
