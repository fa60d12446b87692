"""One clip: a fire that starts at a known time and grows, or only beacons, hot work and crew."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import Range
from generators.camera.shake import Shake, draw_shake, move_box
from generators.fire import physics
from generators.render import capture, layered
from generators.render.shots import RANGES, Shot, ShotRanges, draw_shot
from generators.sampling import stream
from generators.scenery.lighting import Lighting, draw_lighting
from generators.scenery.plates import Plate
from generators.scenery.walker import Walker, draw_walker
from generators.settings import CameraSettings, ComposeSettings, FilmSettings

_FIRST_FLAME = 0.12  # size at ignition, beside the full-grown fire
_ARC_FLICKER = (0.3, 1.7)  # its gain in each frame, beside the mean
_FLASH_OFF = 0.03  # a flashing light's gain between flashes
_BEHAVIOURS = {light.group: light.behaviour for light in LIGHTS.values()}


@dataclass(frozen=True)
class ClipRanges:
    shot: ShotRanges = RANGES
    ignition_in_clips: Range = (0.1, 0.3)  # when the fire starts, as a share of the clip's length
    growth_in_clips: Range = (0.2, 0.6)  # how long it takes to grow, likewise
    flashing_hz: Range = (0.7, 2.2)


CLIP_RANGES = ClipRanges()


@dataclass(frozen=True)
class Clip:
    """Everything that is drawn at random for one clip. `shot` has the fire, if any, at its full size."""

    shot: Shot
    fps: int
    frames: int
    ignition_s: float
    growth_s: float
    flashing_hz: float
    shake: Shake | None
    walker: Walker | None


def draw_clip(
    plate: Plate,
    name: str,
    subject: str,
    split: str,
    variants: int,
    settings: FilmSettings,
    ranges: ClipRanges = CLIP_RANGES,
) -> Clip:
    """`name` seeds it. `subject` is "fire", or the nuisance that the camera is aimed at."""
    shot, rng = _draw_shot(plate, name, subject, split, variants, ranges.shot), stream(name, "timing")
    seconds, fps = settings.seconds, settings.fps
    return Clip(
        shot,
        fps,
        frames=max(1, round(seconds * fps)),
        ignition_s=round(rng.uniform(*ranges.ignition_in_clips) * seconds * fps) / fps,
        growth_s=rng.uniform(*ranges.growth_in_clips) * seconds,
        flashing_hz=stream(name, "flashing").uniform(*ranges.flashing_hz),
        shake=draw_shake(rng) if rng.random() < settings.hand_held_share else None,
        walker=None if shot.fires else draw_walker(plate, seconds, stream(name, "walker")),
    )


def render_frames(
    plate: Plate, clip: Clip, simulated: Path
) -> Iterator[tuple[np.ndarray, list[dict[str, Any]]]]:
    """Each frame's RGB pixels, and its boxes as they are written to JSON."""
    (height, width), gain = plate.depth.shape, None
    for time_s, shot in _shots(clip):
        image = capture.take(plate, shot, simulated, partial(_with_walker, clip.walker, time_s), time_s, gain)
        pixels, gain, affine = image.pixels, image.gain, np.eye(2, 3)
        if clip.shake:
            affine = clip.shake.affine(time_s, width, height)
            pixels = cv2.warpAffine(pixels, affine, (width, height), borderMode=cv2.BORDER_REPLICATE)
        moved = [(box, move_box(box.xyxy, affine, width, height)) for box in image.boxes]
        yield pixels, [{"label": box.label, "box": xyxy, **box.attributes} for box, xyxy in moved if xyxy]


def _draw_shot(plate: Plate, name: str, subject: str, split: str, variants: int, ranges: ShotRanges) -> Shot:
    """At most one fire, with beacons and hot work on, and the subject in view."""
    settings = ComposeSettings(
        fire_share=float(subject == "fire"), smoulder_share=0, camera=CameraSettings(monochrome=0)
    )
    shot, camera = draw_shot(plate, name, split, variants, settings, ranges), plate.view.camera
    insist = ("beacon", "hot-work", subject)
    lighting = draw_lighting(plate, settings, ranges.lighting, stream(name, "lighting"), insist)
    if mark := next((mark for mark in plate.view.landmarks if mark.name == subject), None):
        x, y, _ = camera.project(mark.position)
        shot = replace(shot, lens=shot.lens.about(x / camera.width, y / camera.height))
    return replace(shot, fires=shot.fires[:1], lighting=lighting)


def _shots(clip: Clip) -> Iterator[tuple[float, Shot]]:
    """Each frame's time and shot. Heat grows as time squared, as in design fires, and size as heat^(2/5)."""
    fires, steam, fps = list(clip.shot.fires), clip.shot.steam, clip.fps
    for frame in range(clip.frames):
        time_s = frame / fps
        size = max(_FIRST_FLAME, min(1.0, max(0.0, time_s - clip.ignition_s) / clip.growth_s) ** 0.8)
        fires = [
            replace(fire, puffs=fire.puffs + physics.puffing_hz(fire.width_m * size) / fps) for fire in fires
        ]
        steam = steam and replace(steam, puffs=steam.puffs + physics.puffing_hz(steam.width_m) / fps)
        burning = tuple(fire.scaled(size) for fire in fires) if time_s >= clip.ignition_s else ()
        yield time_s, replace(clip.shot, fires=burning, steam=steam, lighting=_lighting_at(clip, frame))


def _lighting_at(clip: Clip, frame: int) -> Lighting:
    lighting, time_s = clip.shot.lighting, frame / clip.fps
    levels = {
        "arc": stream(clip.shot.name, frame).uniform(*_ARC_FLICKER),
        "flashing": 1.0 if time_s * clip.flashing_hz % 1 < 0.5 else _FLASH_OFF,
    }
    gains = {}
    for group, (red, green, blue) in lighting.gains.items():
        level = levels.get(_BEHAVIOURS.get(group, "steady"), 1.0)
        gains[group] = (red * level, green * level, blue * level)
    return replace(lighting, gains=gains, beacon_turn=lighting.beacon_turn + lighting.beacon_hz * time_s)


def _with_walker(
    walker: Walker | None, time_s: float, plate: Plate, shot: Shot, simulated: Path
) -> layered.Frame:
    frame = layered.render(plate, shot, simulated)
    if walker:
        walker.draw(frame.image, plate, frame.ambient, time_s)
    return frame
