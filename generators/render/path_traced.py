"""The reference renderer: the same room and volumes as the layered one's, path-traced by Cycles."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from blender_scenes import views, volumes
from blender_scenes.scene import MAIN_LAMPS, Volume, as_vector
from generators.render import layered
from generators.render.layered import Frame
from generators.render.shots import Shot
from generators.scenery.plates import Plate

SAMPLES = 8


class PathTracer:
    """A renderer for the shots of one view. The plate gives it only the lamps' level and smoke labels."""

    def __init__(self, spec: views.ViewSpec, samples: int = SAMPLES, threads: int = 1) -> None:
        views.set_view(spec, threads)
        self.samples = samples

    def __call__(self, plate: Plate, shot: Shot, simulated: Path) -> Frame:
        frame = layered.render(plate, shot, simulated)
        gains = {
            group: as_vector(np.multiply(gain, plate.lamp_gain if group in MAIN_LAMPS else 1))
            for group, gain in shot.lighting.gains.items()
        }
        image, lights = volumes.trace_frame(gains, *_volumes(frame), self.samples)
        flames = [(each, light) for (each, _), light in zip(frame.flames, lights, strict=True)]
        return replace(frame, image=np.ascontiguousarray(image), flames=flames)


def save_blend(path: Path, spec: views.ViewSpec, plate: Plate, shot: Shot, simulated: Path) -> None:
    views.set_view(spec, threads=1)
    volumes.save_blend(path, shot.lighting.gains, *_volumes(layered.render(plate, shot, simulated)))


def _volumes(frame: Frame) -> tuple[list[Volume], list[tuple[Volume, float]]]:
    flames = [each.flame for each, _ in frame.flames if each.flame]
    return flames, [
        (each.smoke, min(1.0, each.fire.plume.albedo))
        for each in frame.volumes
        if each.smoke and each.fire.plume
    ]
