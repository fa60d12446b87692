"""Video clips: a fire that starts at a known time and grows, or only beacons, hot work and crew."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from curation.whole import whole
from generators.camera.lens import draw_lens
from generators.fire import physics, simulations
from generators.jobs import store, workers
from generators.render import capture, layered
from generators.render.shots import Shot, draw_shot
from generators.scenery import plates
from generators.scenery.lighting import draw_lighting
from generators.scenery.plates import Plate
from generators.scenery.walker import Walker, draw_walker
from generators.settings import CameraSettings, ComposeSettings, FilmSettings
from generators.stages.plan import PlannedView, stream

_FIRST_FLAME = 0.12  # size at ignition, beside the full-grown fire
_SUBJECTS = ("beacon", "hot-work", "crew", "alarm-column")  # of the clips without fire, in turn
# A hand's sway and tremor: the frequency of each, and its reach as a share of the picture's width.
_SHAKES = ((0.13, 0.02), (0.5, 0.008), (1.7, 0.003), (6.0, 0.001))


@dataclass(frozen=True)
class PlannedClip:
    """`subject` is "fire", or the nuisance that the camera is aimed at."""

    name: str
    view: PlannedView
    subject: str


@dataclass(frozen=True)
class Studio:
    folder: Path
    plated: Path
    simulated: Path
    settings: FilmSettings
    seed: int


def make_clips(studio: Studio, views: list[PlannedView], recipe: str, pool: workers.Workers) -> None:
    """Fills the folder: for each clip a video and a JSON file of its boxes, and one clips.csv."""
    clips, settings = studio.folder, studio.settings
    planned = plan_clips(views, studio.plated, settings) if views else []
    with store.claim(clips.parent, recipe, lambda: store.remove(own_files(clips))) as drafts:
        clips.mkdir(exist_ok=True)
        missing = [clip for clip in planned if not (clips / f"{clip.name}.json").exists()]
        workers.run(partial(film_clip, studio, drafts), missing, pool, "filming", shared=drafts)
        with whole(clips / "clips.csv", drafts) as path, path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["file", "label", "start_s", "end_s"])
            for clip in planned:
                about = json.loads((clips / f"{clip.name}.json").read_bytes())
                # A fire that is lit but hidden may show by its glow, so that time has no label.
                lit_s, first_s = about["ignition_s"], about["first_flame_s"]
                calm_s = "" if lit_s is None else round(max(0, lit_s - 0.5 / settings.fps), 3)
                table.writerow([f"{clip.name}.mp4", "no-fire", 0, calm_s])
                if first_s is not None:
                    table.writerow([f"{clip.name}.mp4", "fire", first_s, ""])


def own_files(clips: Path) -> list[Path]:
    """What `make_clips` has written there."""
    return [path for path in clips.glob("*") if re.fullmatch(r"clip-\d{6}\.(mp4|json)|clips\.csv", path.name)]


def plan_clips(views: Sequence[PlannedView], plated: Path, settings: FilmSettings) -> list[PlannedClip]:
    """Fires are dealt rather than drawn, so that even a few clips have the share that was asked for.

    Each clip takes the least used view that shows its subject. A view is used again only if all others have
    been, or if there are more clips than views and only it shows that subject.
    """
    views = views[: 4 * settings.count]  # enough to choose from, without opening every plate
    shown = {view: {mark.name for mark in plates.load(plated / view.plate).view.landmarks} for view in views}
    uses, planned, share = dict.fromkeys(views, 0), [], settings.fire_share
    for number in range(settings.count):
        fires = int(number * share + 0.5)
        flaming = int((number + 1) * share + 0.5) > fires
        subject = "fire" if flaming else _SUBJECTS[(number - fires) % len(_SUBJECTS)]
        free = [view for view in views if settings.count > len(views) or not uses[view]]
        view = min([view for view in free if subject in shown[view]] or free, key=uses.__getitem__)
        uses[view] += 1
        planned.append(PlannedClip(f"clip-{number:06d}", view, subject))
    return planned


def moments(shot: Shot, ignition_s: float, growth_s: float, fps: int, frames: int) -> Iterator[Shot]:
    """The shot at each frame. Heat grows as time squared, as in design fires, and size as heat to the 2/5."""
    fires, steam = list(shot.fires), shot.steam
    flashing_hz = stream(shot.name, "flashing").uniform(0.7, 2.2)
    for frame in range(frames):
        time_s = frame / fps
        size = max(_FIRST_FLAME, min(1.0, max(0.0, time_s - ignition_s) / growth_s) ** 0.8)
        fires = [
            replace(fire, puffs=fire.puffs + physics.puffing_hz(fire.width_m * size) / fps) for fire in fires
        ]
        steam = steam and replace(steam, puffs=steam.puffs + physics.puffing_hz(steam.width_m) / fps)
        burning = tuple(fire.scaled(size) for fire in fires) if time_s >= ignition_s else ()
        levels = {
            "arc": stream(shot.name, frame).uniform(0.3, 1.7),
            "alarm": 1.0 if time_s * flashing_hz % 1 < 0.5 else 0.03,
        }
        gains = {
            group: (red * level, green * level, blue * level)
            for group, (red, green, blue) in shot.lighting.gains.items()
            for level in [levels.get(group, 1.0)]
        }
        turn = shot.lighting.beacon_turn + shot.lighting.beacon_hz * time_s
        lighting = replace(shot.lighting, gains=gains, beacon_turn=turn)
        yield replace(shot, fires=burning, steam=steam, lighting=lighting)


def film_clip(studio: Studio, drafts: Path, clip: PlannedClip) -> None:
    import av

    folder, simulated, settings = studio.folder, studio.simulated, studio.settings
    plate, name, fps = (
        plates.load(studio.plated / clip.view.plate),
        f"{studio.seed}/{clip.name}",
        settings.fps,
    )
    shot, rng = _stage(plate, name, clip, simulated), stream(name, "timing")
    ignition_s = round(rng.uniform(0.1, 0.3) * settings.seconds * fps) / fps
    growth_s, count = rng.uniform(0.2, 0.6) * settings.seconds, max(1, round(settings.seconds * fps))
    phases = rng.uniform(0, 1, (len(_SHAKES), 3)) if rng.random() < settings.hand_held_share else None
    walker = None if shot.fires else draw_walker(plate, settings.seconds, stream(name, "walker"))
    height, width = plate.depth.shape
    frames, gain = [], None
    with whole(folder / f"{clip.name}.mp4", drafts) as path, av.open(str(path), "w") as video:
        options = {"crf": "23", "preset": "veryfast", "threads": "1"}
        track = video.add_stream("libx264", fps, options=options, width=width, height=height)
        for number, moment in enumerate(moments(shot, ignition_s, growth_s, fps, count)):
            time_s = number / fps
            renderer = partial(_with_walker, walker, time_s)
            picture = capture.take(plate, moment, simulated, renderer, time_s, gain)
            pixels, gain, held = picture.pixels, picture.gain, np.eye(2, 3)
            if phases is not None:
                held = _shake(phases, time_s, width, height)
                pixels = cv2.warpAffine(pixels, held, (width, height), borderMode=cv2.BORDER_REPLICATE)
            video.mux(track.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            moved = [(box, _moved(box.xyxy, held, width, height)) for box in picture.boxes]
            frames.append(
                [{"label": box.label, "box": xyxy, **box.attributes} for box, xyxy in moved if xyxy]
            )
        video.mux(track.encode())
    showing = [n / fps for n, boxes in enumerate(frames) if any(box["label"] == "fire" for box in boxes)]
    about: dict[str, Any] = {
        "fps": fps,
        "ignition_s": ignition_s if shot.fires else None,
        "first_flame_s": showing[0] if showing else None,
        "view": clip.view.name,
        "hand_held": phases is not None,
        **shot.describe(plate),
        "frames": frames,
    }
    about["nuisances"] += ["walking-crew"] if walker else []
    with whole(folder / f"{clip.name}.json", drafts) as path:
        path.write_text(json.dumps(about))


def _stage(plate: Plate, name: str, clip: PlannedClip, simulated: Path) -> Shot:
    """At most one fire, with beacons and hot work on, and the subject in view."""
    split, camera = clip.view.split, plate.view.camera
    drawn = ComposeSettings(
        fire_share=float(clip.subject == "fire"), smoulder_share=0, camera=CameraSettings(monochrome=0)
    )
    shot = draw_shot(plate, name, split, simulations.count_variants(simulated, split), drawn)
    insisted = ("beacon", "hot-work", clip.subject)
    lighting = draw_lighting(plate, drawn.lighting, stream(name, "lighting"), insist=insisted)
    if mark := next((mark for mark in plate.view.landmarks if mark.name == clip.subject), None):
        x, y, _ = camera.project(mark.position)
        shot = replace(shot, lens=draw_lens((x / camera.width, y / camera.height), stream(name, "lens")))
    return replace(shot, fires=shot.fires[:1], lighting=lighting)


def _with_walker(
    walker: Walker | None, time_s: float, plate: Plate, shot: Shot, simulated: Path
) -> layered.Frame:
    frame = layered.compose(plate, shot, simulated)
    if walker:
        walker.draw(frame.image, plate, frame.ambient, time_s)
    return frame


def _shake(phases: np.ndarray, time_s: float, width: int, height: int) -> np.ndarray:
    """The (2, 3) map of a picture to where a hand holds it, enlarged so that its edges stay out of sight."""
    hertz, reach = np.transpose(_SHAKES)
    x, y, roll = reach @ np.sin(2 * np.pi * (hertz[:, None] * (1, 1.13, 0.81) * time_s + phases))
    held = cv2.getRotationMatrix2D((width / 2, height / 2), np.degrees(roll), 1.1)
    held[:, 2] += x * width, y * height
    return held


def _moved(xyxy: Sequence[float], held: np.ndarray, width: int, height: int) -> list[float] | None:
    """None if most of it has left the picture."""
    corners = np.reshape(xyxy, (2, 2)) @ held[:, :2].T + held[:, 2]
    inside = np.clip(corners, 0, (width, height))
    mostly = np.diff(inside, axis=0).prod() >= np.diff(corners, axis=0).prod() / 2
    return inside.round(1).ravel().tolist() if mostly else None
