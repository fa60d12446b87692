"""Sets up one numbered view in Blender, and traces it once for all the images that it will serve."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from blender_scenes import camera_placement, cycles, objects, own_scene
from blender_scenes.camera_placement import PlacementRanges
from blender_scenes.rooms.builder import Lamp
from blender_scenes.rooms.layout import build_room
from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import MAIN_LAMPS, SceneError, Site, View, as_vector, glow_group

_UNIT_INTENSITY_WATTS = 4 * np.pi**2  # Blender's point lamp of P watts has an intensity of P / (4 pi^2)
_GLOW_RADIUS_M = 0.22
_WHITE = (1.0, 1.0, 1.0)
_GOLDEN = (5**0.5 - 1) / 2
_ROOMS = 30  # built for one view, before what is asked of it is taken to be impossible


@dataclass(frozen=True)
class ViewSpec:
    """All that decides a view: a generated room of `area`, or else the user's `scene` file.

    `kinds` are the only kinds of fire that it may show, with their weights. If no room of `area` gives
    the view that is asked for, the `other_areas` are tried in turn.
    """

    seed: int
    number: int
    width: int
    area: str
    scene: Path | None
    placement: PlacementRanges
    height: int | None = None
    kinds: dict[str, float] = field(default_factory=dict)
    nuisances: dict[str, float] = field(default_factory=dict)
    other_areas: tuple[str, ...] = ()

    @property
    def aimed_kind(self) -> str | None:
        """Steps of the golden ratio spread evenly, so that even a few views have the mix asked for."""
        if not self.kinds:
            return None
        edges = np.cumsum(list(self.kinds.values()))
        return list(self.kinds)[np.searchsorted(edges, (self.number + 0.5) * _GOLDEN % 1 * edges[-1])]

    def wanted(self, sites: Sequence[Site]) -> list[Site]:
        return [site for site in sites if not self.kinds or site.kind in self.kinds]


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


def set_view(spec: ViewSpec, threads: int) -> tuple[View, str]:
    """Gives the view and its area."""
    rng = np.random.default_rng([spec.seed, spec.number, 1])
    aspect = 3 / 4 if rng.random() < spec.placement.four_by_three_share else 9 / 16
    size = spec.width, spec.height or 2 * round(spec.width * aspect / 2)
    view, area = (
        (_own_view(spec.scene, spec, size, rng), spec.area) if spec.scene else _room_view(spec, size, rng)
    )
    objects.set_camera(view.camera)
    cycles.configure(threads)
    return view, area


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


def _room_view(spec: ViewSpec, size: tuple[int, int], rng: np.random.Generator) -> tuple[View, str]:
    import bpy

    ranges, kind, areas = spec.placement, spec.aimed_kind, (spec.area, *spec.other_areas)
    failure = SceneError(
        f"{kind} fires have no ignition point in {' or '.join(sorted(areas))}: add to render.areas, "
        "or ask for other kinds"
    )
    for area in islice(cycle(areas), _ROOMS):
        room = build_room(area, rng, spec.nuisances)
        of_kind = [site for site in room.sites if site.kind == kind]
        if kind and not of_kind:
            continue
        objects.set_room(room, rng)
        bpy.context.view_layer.update()
        aims = of_kind or (room.main_sites if rng.random() < ranges.main_machinery_share else room.sites)
        try:
            camera = camera_placement.find_camera(aims, *size, ranges, rng, floor_m=0)
            return camera_placement.view_from(
                camera, spec.wanted(room.sites), room.landmarks, ranges, rng
            ), area
        except SceneError as error:
            failure = error
    raise failure


def _own_view(path: Path, spec: ViewSpec, size: tuple[int, int], rng: np.random.Generator) -> View:
    ranges, sites = spec.placement, spec.wanted(own_scene.open_scene(path))
    if missing := [kind for kind in spec.kinds if all(site.kind != kind for site in sites)]:
        raise SceneError(
            f"{path} has no ignition point for {missing[0]}: add an empty named fire_{missing[0]}"
        )
    aims = [site for site in sites if site.kind == spec.aimed_kind] or sites
    cameras = own_scene.own_cameras(*size) or [camera_placement.find_camera(aims, *size, ranges, rng)]
    views = [camera_placement.view_from(camera, sites, (), ranges, rng) for camera in cameras]
    narrowed = spec.kinds or ranges.sight_line_m or ranges.occlusion
    if not (seeing := [view for view in views if view.sites]):
        asked = " of the kinds, distance and occlusion asked for" if narrowed else ""
        raise SceneError(f"none of the cameras in {path} sees an ignition point{asked}")
    # A camera that sees none of what was asked for would only lower the share of images with fire.
    views = seeing if narrowed else views
    return views[spec.number % len(views)]
