"""Opens the user's own ship from a .blend or .glb file."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from blender_scenes import objects
from blender_scenes.camera_placement import FAR_M, distance
from blender_scenes.console import quiet
from blender_scenes.fire_kinds import kind_named_in
from blender_scenes.rooms.builder import Lamp
from blender_scenes.scene import MAIN_LAMPS, Camera, SceneError, Site, as_vector

_IGNITION = re.compile(r"(fire|ignition)(?![a-z])|ignitionpoint", re.IGNORECASE)
_SPAN_M = 1.2  # the widest fire at an empty of scale 1
_OPEN_SKY_M = 4.0  # headroom where nothing is overhead


def open_scene(path: Path) -> list[Site]:
    """Load the file without running anything in it, and return its ignition points."""
    import bpy

    try:
        with quiet():
            if path.suffix.lower() == ".blend":
                bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
            else:
                objects.clear()
                bpy.ops.import_scene.gltf(filepath=str(path), loglevel=50)
    except RuntimeError as error:
        raise SceneError(f"Blender cannot open {path}: {str(error).strip().splitlines()[0]}") from None
    scene = bpy.context.scene
    for layer in scene.view_layers:
        layer.use = layer == bpy.context.view_layer
    scene.timeline_markers.clear()  # a marker would switch the camera
    bpy.context.view_layer.update()
    sites = [_site(thing) for thing in _objects("EMPTY") if _IGNITION.match(thing.name)]
    if not sites:
        raise SceneError(
            f"{path} has no ignition point: add an empty named fire, or fire_pool, fire_spray, ..."
        )
    _group_lights(sites)
    return sites


def own_cameras(width: int, height: int) -> list[Camera]:
    import bpy

    render, cameras = bpy.context.scene.render, []
    for thing in _objects("CAMERA"):
        lens = thing.data
        if lens.type != "PERSP":
            raise SceneError(f"camera {thing.name} is not a perspective camera")
        sensor = lens.sensor_width
        if lens.sensor_fit == "VERTICAL":
            sensor = lens.sensor_height * render.resolution_x / render.resolution_y
        right, up, back = np.array(thing.matrix_world.to_quaternion().to_matrix()).T
        axes = (as_vector(right), as_vector(-up), as_vector(-back))
        position = as_vector(thing.matrix_world.translation)
        cameras.append(Camera(position, axes, round(lens.lens / sensor * width, 3), width, height))
    return cameras


def _objects(kind: str) -> list[Any]:
    import bpy

    return sorted((thing for thing in bpy.context.scene.objects if thing.type == kind), key=lambda t: t.name)


def _site(empty: Any) -> Site:
    position, turn, scale = empty.matrix_world.decompose()
    kind = kind_named_in(empty.name) or "pool"
    headroom = distance(np.add(position, (0, 0, 0.3)), (0, 0, 1)) + 0.3
    headroom = _OPEN_SKY_M if headroom > FAR_M else headroom
    return Site(kind, as_vector(position), turn.to_euler().z, _SPAN_M * abs(scale.x), headroom)


def _group_lights(sites: list[Site]) -> None:
    """Split the file's lamps into two banks. A file with none gets one over each ignition point."""
    import bpy

    scene = bpy.context.scene
    for thing in scene.objects:
        thing.lightgroup = "" if thing.type == "LIGHT" else MAIN_LAMPS[0]
    if scene.world:
        scene.world.lightgroup = MAIN_LAMPS[0]
    lamps = [thing for thing in _objects("LIGHT") if not thing.hide_render]
    if not lamps:
        above = [np.add(site.position, (0, 0, 0.8 * site.headroom_m)) for site in sites]
        lamps = [
            objects.add_lamp(Lamp(MAIN_LAMPS[0], as_vector(point), 100), radius_m=0.2) for point in above
        ]
    for number, thing in enumerate(lamps):
        thing.lightgroup = MAIN_LAMPS[number % 2]
