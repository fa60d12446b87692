"""Takes one labelled image: a rendered frame, through the lens and the sensor."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from curation.dataset import Box
from generators.camera import overlay, sensor
from generators.render import labels, layered
from generators.render.layered import FireVolumes, Frame, Renderer
from generators.render.shots import Shot
from generators.sampling import stream
from generators.scenery.plates import LUMINANCE, Plate
from generators.smoke import haze


@dataclass(frozen=True)
class LabelledImage:
    """RGB uint8 pixels, their boxes, and the gain that they were exposed with."""

    pixels: np.ndarray
    boxes: tuple[Box, ...]
    gain: float


def take(
    plate: Plate,
    shot: Shot,
    simulated: Path,
    renderer: Renderer = layered.render,
    time_s: float = 0.0,
    last_gain: float | None = None,
) -> LabelledImage:
    """In a clip, exposure moves only part of the way from `last_gain`, as a camera's does."""
    frame = renderer(plate, shot, simulated)
    layered.add_air(frame, plate, shot)
    lamplight = float(frame.ambient @ LUMINANCE) / layered.WHITE_IN_MEANS
    gain = shot.sensor.exposure(frame.image[shot.lens.footprint(*plate.depth.shape)], lamplight)
    gain = gain if last_gain is None else last_gain**0.85 * gain**0.15
    flames, slight = _label_flames(frame, plate, shot, gain, time_s)
    if slight:  # a flame too slight to box is left out of the picture too: no visible fire goes unlabelled
        return take(
            plate, replace(shot, glow_only=(*shot.glow_only, *slight)), simulated, renderer, time_s, last_gain
        )
    boxes = (*flames, *_label_plumes(frame, shot, gain))
    noise = stream(shot.name, "noise", time_s)
    return LabelledImage(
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
    uncovered = ~overlay.covered(behind.shape, shot.faults.text_seed, time_s)
    for volumes, light in frame.flames:
        red = np.ascontiguousarray(light[..., 0])
        exposed = shot.lens.apply(red) * gain
        mask = labels.flame_mask(exposed * uncovered, behind)
        if mask is None:
            slight += [volumes.fire.site] if exposed.any() else []
            continue
        middle = np.add(plate.view.sites[volumes.fire.site].position, (0, 0, volumes.fire.height_m / 2))
        offset, pixel_m2 = middle - camera.position, camera.pixel_area_m2(middle)
        seen = red[shot.lens.footprint(*red.shape)].sum() * pixel_m2 / volumes.intensity[0]
        if shot.haze:  # it dims a flame, but hides no part of it
            seen /= haze.transmittance(shot.haze, offset)
        described = {
            "heat_kw": round(volumes.fire.heat_kw, 1),
            "visible_fraction": round(min(1.0, float(seen)), 2),
        }
        found.append((mask, {"kind": volumes.fire.kind, **described}))
    return labels.boxes("fire", list(found)), slight


def _label_plumes(frame: Frame, shot: Shot, gain: float) -> list[Box]:
    found = []
    for volumes, opacity, change in frame.plumes:
        shown = shot.lens.apply(frame.image @ LUMINANCE) * gain
        mask = labels.smoke_mask(shot.lens.apply(opacity), shot.lens.apply(change) * gain, shown)
        if mask is not None:
            found.append((mask, _describe_plume(volumes)))
    return labels.boxes("smoke", list(found))


def _describe_plume(volumes: FireVolumes) -> dict[str, Any]:
    assert volumes.fire.plume
    return {"kind": volumes.fire.kind, "albedo": volumes.fire.plume.albedo, "flaming": bool(volumes.flame)}
