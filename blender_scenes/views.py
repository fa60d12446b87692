"""Sets up one numbered view in Blender, and traces it once for all the images that it will serve."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from blender_scenes import camera_placement, cycles, objects, own_scene
from blender_scenes.camera_placement import PlacementRanges
from blender_scenes.rooms.builder import Lamp
from blender_scenes.rooms.layout import build_room
from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import MAIN_LAMPS, SceneError, View, as_vector, glow_group

_UNIT_INTENSITY_WATTS = 4 * np.pi**2  # Blender's point lamp of P watts has an intensity of P / (4 pi^2)
_GLOW_RADIUS_M = 0.22
_WHITE = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class ViewSpec:
    """All that decides a view: a generated room of `area`, or else the user's `scene` file."""

    seed: int
    number: int
    width: int
    area: str
    scene: Path | None = None
    placement: PlacementRanges = field(default_factory=PlacementRanges)


@dataclass(frozen=True)
class Passes:
    """Linear RGB by light group. `lamps` and `albedo` are full size; `glows` and `glow_albedo` half size.

    Glows light the room from one side and change slowly across a surface, so a quarter of the pixels will do.
    """

    depth: np.ndarray
    albedo: np.ndarray
    lamps: dict[str, np.ndarray]
    glow_albedo: np.ndarray
    glows: dict[str, np.ndarray]


def set_view(spec: ViewSpec, threads: int) -> View:
    import bpy

    rng, ranges = np.random.default_rng([spec.seed, spec.number, 1]), spec.placement
    aspect = 3 / 4 if rng.random() < ranges.four_by_three_share else 9 / 16
    size = spec.width, 2 * round(spec.width * aspect / 2)
    if spec.scene:
        view = _own_view(spec.scene, spec.number, size, ranges, rng)
    else:
        room = build_room(spec.area, rng)
        objects.set_room(room, rng)
        bpy.context.view_layer.update()
        aims = room.main_sites if rng.random() < ranges.main_machinery_share else room.sites
        camera = camera_placement.find_camera(aims, *size, ranges, rng)
        view = camera_placement.view_from(camera, room.sites, room.landmarks, rng)
    objects.set_camera(view.camera)
    cycles.configure(threads)
    return view


def trace_passes(view: View, samples: int) -> Passes:
    """Trace the view that `set_view` last set up."""
    import bpy

    for number, site in enumerate(view.sites):
        objects.add_lamp(
            Lamp(glow_group(number), as_vector(site.flame_centre), _UNIT_INTENSITY_WATTS), _GLOW_RADIUS_M
        )
    present = {thing.lightgroup for thing in bpy.context.scene.objects}
    wanted = {"emergency", *(LIGHTS[mark.name].group for mark in view.landmarks if mark.name in LIGHTS)}
    glows = sorted(present & wanted) + [glow_group(number) for number in range(len(view.sites))]
    cycles.light_only(MAIN_LAMPS)
    full = cycles.trace(samples, 100, {group: {group: _WHITE} for group in MAIN_LAMPS}, ("Depth", "Albedo"))
    cycles.light_only(glows)
    half = cycles.trace(2 * samples, 50, {group: {group: _WHITE} for group in glows}, ("Albedo",))
    depth = np.minimum(full.pop("Depth")[..., 0], camera_placement.FAR_M)
    return Passes(depth, full.pop("Albedo"), full, half.pop("Albedo"), half)


def _own_view(
    path: Path, number: int, size: tuple[int, int], ranges: PlacementRanges, rng: np.random.Generator
) -> View:
    sites = own_scene.open_scene(path)
    cameras = own_scene.own_cameras(*size) or [camera_placement.find_camera(sites, *size, ranges, rng)]
    views = [camera_placement.view_from(camera, sites, (), rng) for camera in cameras]
    if not any(view.sites for view in views):
        raise SceneError(f"none of the cameras in {path} sees an ignition point")
    return views[number % len(views)]
