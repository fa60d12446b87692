"""Takes one labelled picture: a rendered frame, through the lens and the sensor."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from curation.dataset import Box
from generators.camera import sensor
from generators.render import labels, layered
from generators.render.layered import Frame, Gases, Renderer
from generators.render.shots import Shot
from generators.scenery.plates import LUMINANCE, Plate
from generators.smoke import haze
from generators.stages.plan import stream


@dataclass(frozen=True)
class Picture:
    """RGB uint8 pixels, their boxes, and the gain that they were exposed with."""

    pixels: np.ndarray
    boxes: tuple[Box, ...]
    gain: float


def take(
    plate: Plate,
    shot: Shot,
    simulated: Path,
    renderer: Renderer = layered.compose,
    time_s: float = 0.0,
    last_gain: float | None = None,
) -> Picture:
    """In a clip, exposure moves only part of the way from `last_gain`, as a camera's does."""
    frame = renderer(plate, shot, simulated)
    layered.add_air(frame, plate, shot)
    lamplight = float(frame.ambient @ LUMINANCE) / layered.WHITE_IN_MEANS
    gain = shot.sensor.exposure(frame.image[shot.lens.footprint(*plate.depth.shape)], lamplight)
    gain = gain if last_gain is None else last_gain**0.85 * gain**0.15
    flames, slight = _label_flames(frame, plate, shot, gain, time_s)
    if slight:  # a flame too slight to box is left out of the picture too: no visible fire goes unlabelled
        return take(
            plate, replace(shot, unseen=(*shot.unseen, *slight)), simulated, renderer, time_s, last_gain
        )
    boxes = (*flames, *_label_plumes(frame, shot, gain))
    noise = stream(shot.name, "noise", time_s)
    return Picture(
        sensor.develop(shot.lens.apply(frame.image), shot.sensor, shot.faults, gain, noise, time_s),
        boxes,
        gain,
    )


def _label_flames(
    frame: Frame, plate: Plate, shot: Shot, gain: float, time_s: float
) -> tuple[list[Box], list[int]]:
    """The boxes, and the ignition points of flames that show but are too small or faint for one."""
    if not frame.flames:
        return [], []
    camera, found, slight = plate.view.camera, [], []
    behind = frame.image @ LUMINANCE - sum(light @ LUMINANCE for _, light in frame.flames)
    behind = shot.lens.apply(behind) * gain
    uncovered = ~sensor.under_text(behind.shape, shot.faults, time_s)
    for gases, light in frame.flames:
        red = np.ascontiguousarray(light[..., 0])
        exposed = shot.lens.apply(red) * gain
        mask = labels.flame_mask(exposed * uncovered, behind)
        if mask is None:
            slight += [gases.fire.site] if exposed.any() else []
            continue
        middle = np.add(plate.view.sites[gases.fire.site].position, (0, 0, gases.fire.height_m / 2))
        offset, depth = middle - camera.position, camera.project(middle)[2]
        pixel_m2 = depth**3 / np.linalg.norm(offset) / camera.focal_px**2
        seen = red[shot.lens.footprint(*red.shape)].sum() * pixel_m2 / gases.intensity[0]
        if shot.haze:  # it dims a flame, but hides no part of it
            seen /= haze.transmittance(shot.haze, offset)
        described = {
            "heat_kw": round(gases.fire.heat_kw, 1),
            "visible_fraction": round(min(1.0, float(seen)), 2),
        }
        found.append((mask, {"kind": gases.fire.kind, **described}))
    return labels.boxes("fire", list(found)), slight


def _label_plumes(frame: Frame, shot: Shot, gain: float) -> list[Box]:
    found = []
    for gases, opacity, change in frame.plumes:
        shown = shot.lens.apply(frame.image @ LUMINANCE) * gain
        mask = labels.smoke_mask(shot.lens.apply(opacity), shot.lens.apply(change) * gain, shown)
        if mask is not None:
            found.append((mask, _describe_plume(gases)))
    return labels.boxes("smoke", list(found))


def _describe_plume(gases: Gases) -> dict[str, Any]:
    assert gases.fire.plume
    return {"kind": gases.fire.kind, "albedo": gases.fire.plume.albedo, "flaming": bool(gases.flame)}
