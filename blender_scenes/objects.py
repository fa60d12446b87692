"""Puts a room, its lights and a camera into Blender's scene."""

from typing import Any

import numpy as np

from blender_scenes import materials
from blender_scenes.rooms.builder import Lamp
from blender_scenes.rooms.layout import Room
from blender_scenes.rooms.mesh import Mesh
from blender_scenes.rooms.nuisances import LIGHTS
from blender_scenes.scene import MAIN_LAMPS, Camera, Fisheye

# Of a lit lens, by light group, where a white wall under the main lamps is about 0.5.
_LENS_RADIANCE = {
    **dict.fromkeys(MAIN_LAMPS, 14.0),
    "emergency": 25.0,
    **{light.group: light.lens_radiance for light in LIGHTS.values()},
}


def clear() -> Any:
    """Start from an empty scene, and return it."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


def add(name: str, data: Any) -> Any:
    import bpy

    thing = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(thing)
    return thing


def add_quads(name: str, vertices: np.ndarray, quads: np.ndarray) -> Any:
    import bpy

    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.loops.add(quads.size)
    mesh.polygons.add(len(quads))
    mesh.attributes["position"].data.foreach_set("vector", vertices.astype(np.float32).ravel())
    mesh.attributes[".corner_vert"].data.foreach_set("value", quads.astype(np.int32).ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, quads.size, 4, dtype=np.int32))
    mesh.update(calc_edges=True)
    return add(name, mesh)


def set_room(room: Room, rng: np.random.Generator) -> None:
    clear()
    for group, mesh in room.meshes.items():
        thing = _add_mesh(group or "room", mesh)
        if group:
            thing.lightgroup = group
            thing.data.materials.append(materials.lens(_LENS_RADIANCE[group]))
        else:
            thing.data.materials.append(materials.painted(rng))
    for lamp in room.lamps:
        add_lamp(lamp)


def add_lamp(lamp: Lamp, radius_m: float = 0.06) -> Any:
    import bpy

    light = bpy.data.lights.new(lamp.group, "AREA" if lamp.strip else "POINT")
    light.energy, light.color = lamp.watts, lamp.colour
    if lamp.strip:
        light.shape, light.size, light.size_y = "RECTANGLE", 0.2, 1.2
    else:
        light.shadow_soft_size, light.use_soft_falloff = radius_m, True
    thing = add(lamp.group, light)
    thing.location, thing.lightgroup, thing.visible_camera = lamp.position, lamp.group, False
    return thing


def set_camera(camera: Camera) -> None:
    import bpy

    lens = bpy.data.cameras.new("camera")
    lens.sensor_fit, lens.clip_start = "HORIZONTAL", 0.05
    lens.lens = camera.focal_px / camera.width * lens.sensor_width
    if isinstance(camera, Fisheye):
        # Cycles' own equidistant lens stretches its circle to the frame. This takes millimetres to radians.
        lens.type, lens.panorama_type, lens.fisheye_fov = "PANO", "FISHEYE_LENS_POLYNOMIAL", 2 * np.pi
        for power, factor in enumerate((0, -camera.width / lens.sensor_width / camera.focal_px, 0, 0, 0)):
            setattr(lens, f"fisheye_polynomial_k{power}", factor)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = np.transpose(camera.axes) * (1, -1, -1), camera.position
    scene = bpy.context.scene
    scene.camera = add("camera", lens)
    scene.camera.matrix_world = pose.T.tolist()
    scene.render.resolution_x, scene.render.resolution_y = camera.width, camera.height


def _add_mesh(name: str, mesh: Mesh) -> Any:
    thing = add_quads(name, mesh.vertices, mesh.quads)
    for attribute, kind, field, values in (
        ("sharp_face", "BOOLEAN", "value", ~mesh.smooth),
        ("colour", "FLOAT_COLOR", "color", mesh.finish[:, [0, 1, 2, 4]]),
        ("finish", "FLOAT_VECTOR", "vector", mesh.finish[:, [3, 5, 6]]),
    ):
        thing.data.attributes.new(attribute, kind, "FACE").data.foreach_set(field, values.ravel())
    return thing
