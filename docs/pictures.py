"""Redraws the pictures of the README and the gallery: ./run python docs/pictures.py WORK_FOLDER"""

import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from blender_scenes.fire_kinds import FIRE_KINDS
from blender_scenes.rooms.areas import AREAS
from blender_scenes.rooms.nuisances import NUISANCES
from curation import dataset
from curation.media.images import read_image
from generators.render import capture, path_traced
from generators.render.capture import LabelledImage
from generators.render.shots import Shot
from generators.scenery import plates
from generators.settings import ComposeSettings, PlanSettings, RenderSettings
from generators.stages import composing, rendering
from generators.stages.plan import planned_views

SEED, COUNT, TILE = 1, 24, (480, 320)
FOLDER = Path(__file__).parent / "pictures"
# Each nuisance, and the landmark that must be near the camera for it to be plain to see.
LANDMARKS = {name: name for name in NUISANCES if name != "hot-work"} | {
    "welding": "hot-work", "grinding": "hot-work", "sodium-lamp": None, "steam": None,
}  # fmt: skip


def tile(picture: LabelledImage, caption: str = "") -> np.ndarray:
    image = cv2.resize(picture.pixels, TILE, interpolation=cv2.INTER_AREA)
    for box in picture.boxes:
        corners = np.reshape(box.xyxy, (2, 2)) * TILE / picture.pixels.shape[1::-1]
        colour = (40, 255, 80) if box.label == "fire" else (60, 190, 255)
        cv2.rectangle(image, *corners.round().astype(int).tolist(), colour, 1)
    if caption:
        image = cv2.copyMakeBorder(image, 28, 0, 0, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255))
        cv2.putText(image, caption, (4, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 1, cv2.LINE_AA)
    return cv2.copyMakeBorder(image, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))


def save(name: str, tiles: Iterable[np.ndarray], columns: int) -> None:
    cells = list(tiles)
    cells += [np.full_like(cells[0], 255)] * (-len(cells) % columns)
    sheet = np.vstack([np.hstack(cells[n : n + columns]) for n in range(0, len(cells), columns)])
    cv2.imwrite(str(FOLDER / f"{name}.jpg"), sheet[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 82])


def true_to_life(shot: Shot) -> bool:
    """In colour, unsqueezed, and without the pink of an infrared leak."""
    return not shot.faults.monochrome and shot.lens.squeeze == 1 and shot.sensor.crosstalk[1] <= 0.1


def main(work: Path) -> None:
    options = f"--count {COUNT} --per-view 1 --seed {SEED}".split()
    subprocess.run([sys.executable, "-m", "stokehold", "generate", str(work), *options], check=True)
    FOLDER.mkdir(exist_ok=True)
    first = dataset.load(work)[:20]
    save("first", (tile(LabelledImage(read_image(record.path), record.boxes, 1)) for record in first), 4)

    simulated, drawn = work / ".work/simulations", []
    compose_run = composing.ComposeRun(work, simulated, SEED, ComposeSettings())
    for view in planned_views(PlanSettings(count=COUNT, images_per_view=1)):
        plate = plates.load(work / ".work/plates" / view.plate)
        drawn += [(plate, compose_run.shot(plate, view.name, view.split, number)) for number in range(32)]

    used: set[str] = set()

    def best(caption: str, merit: Callable[[plates.Plate, Shot], float]) -> np.ndarray:
        clear = (pair for pair in drawn if true_to_life(pair[1]) and pair[1].name not in used)
        plate, shot = max(clear, key=lambda pair: merit(*pair))
        used.add(shot.name)
        return tile(capture.take(plate, shot, simulated), caption)

    def plain(shot: Shot) -> bool:
        return (
            shot.lighting.state == "full" and not shot.haze and "sodium-lamp" not in shot.lighting.nuisances
        )

    def size(plate: plates.Plate, shot: Shot) -> float:
        """Of a lone fire; best at half the picture's height."""
        if len(shot.fires) != 1 or not plate.view.camera.frames(
            plate.view.sites[shot.fires[0].site].position, 0.1
        ):
            return 0
        fire, camera = shot.fires[0], plate.view.camera
        share = (
            fire.height_m
            * camera.focal_px
            / camera.project(plate.view.sites[fire.site].position)[2]
            / camera.height
        )
        return min(share, 0.25 / share)

    def area(name: str) -> np.ndarray:
        return best(
            name,
            lambda p, s: (
                (p.area == name)
                * plain(s)
                * (not s.fires)
                * np.median(p.depth)
                / s.lens.zoom
                / s.faults.blur_px
            ),
        )

    def kind(name: str) -> np.ndarray:
        return best(
            name,
            lambda p, s: (
                size(p, s)
                and size(p, s) * (s.fires[0].kind == name) * bool(s.fires[0].radiance) * (not s.haze)
            ),
        )

    def smoke(caption: str, flaming: bool) -> np.ndarray:
        return best(
            caption,
            lambda p, s: (
                size(p, s)
                and plain(s)
                * bool(s.fires[0].plume)
                * (bool(s.fires[0].radiance) == flaming)
                * min(size(p, s), 0.04 / size(p, s))
            ),
        )

    def nuisance(name: str) -> np.ndarray:
        def merit(plate: plates.Plate, shot: Shot) -> float:
            camera = plate.view.camera
            marks = [
                m
                for m in plate.view.landmarks
                if m.name == LANDMARKS[name] and camera.frames(m.position, 0.12)
            ]
            nearness = max((1 / camera.project(mark.position)[2] for mark in marks), default=0.01)
            shown = name in shot.describe(plate)["nuisances"] and not shot.fires and not shot.haze
            steam = size(plate, replace(shot, fires=(shot.steam,))) if name == "steam" and shot.steam else 1
            return shown * nearness * steam / shot.lens.zoom**4

        return best(name, merit)

    def compared(number: int) -> list[np.ndarray]:
        plate, shot = next(
            pair for pair in drawn[32 * number :] if pair[1].fires and pair[1].fires[0].radiance
        )
        tracer = path_traced.PathTracer(rendering.view_spec(number, SEED, RenderSettings(size=640), None))
        return [
            tile(capture.take(plate, shot, simulated), "layers"),
            tile(capture.take(plate, shot, simulated, tracer), "Cycles"),
        ]

    save("areas", map(area, AREAS), 3)
    save("kinds", [*map(kind, FIRE_KINDS), smoke("flame and smoke", True), smoke("smoke alone", False)], 3)
    save("nuisances", map(nuisance, LANDMARKS), 4)
    save("renderers", [cell for row in zip(*map(compared, range(4)), strict=True) for cell in row], 4)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
