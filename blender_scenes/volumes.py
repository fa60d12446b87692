"""Flame and smoke as Blender volumes: to path-trace a whole frame, or to save it as a .blend."""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from blender_scenes import cycles, objects
from blender_scenes.console import quiet
from blender_scenes.materials import Nodes
from blender_scenes.scene import Gains, Volume

_WHITE = (1.0, 1.0, 1.0)


def trace_frame(
    gains: Gains, flames: list[Volume], smokes: list[tuple[Volume, float]], samples: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Path-trace the current view, lit by the flames themselves. Each smoke comes with its albedo.

    Returns the linear image, and the directly seen light of each flame.
    """
    import bpy

    bpy.context.scene.cycles.sample_clamp_indirect = 0  # only bounces find a flame, and it is bright
    cycles.light_only(gains)
    names = [f"flame_{number}" for number in range(len(flames))]
    mixes = {"image": {**gains, **dict.fromkeys(names, _WHITE)}}
    with tempfile.TemporaryDirectory() as folder, _in_scene(Path(folder), flames, smokes):
        passes = cycles.trace(samples, 100, mixes, ["Emission", *(f"Combined_{name}" for name in names)])
    # A light group includes the flame's glow, and the emission pass includes lamps; the flame is in both.
    return passes["image"], [np.minimum(passes["Emission"], passes[f"Combined_{name}"]) for name in names]


def save_blend(path: Path, gains: Gains, flames: list[Volume], smokes: list[tuple[Volume, float]]) -> None:
    """Save the current view with its fire as one file, textures and volumes packed."""
    import bpy

    for thing in bpy.context.scene.objects:
        if thing.type == "LIGHT" and thing.lightgroup:
            thing.data.color = np.multiply(thing.data.color, gains.get(thing.lightgroup, 0)).tolist()
    bpy.context.scene.render.threads_mode = "AUTO"
    bpy.context.scene.view_settings.view_transform = "Standard"  # the default, AgX, turns fire pink
    bpy.context.scene.cycles.samples, bpy.context.scene.cycles.use_denoising = 64, True
    with tempfile.TemporaryDirectory() as folder, _in_scene(Path(folder), flames, smokes), quiet():
        for image in bpy.data.images:
            if image.is_dirty:
                image.pack()
        bpy.ops.file.pack_all()
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True, copy=True)


@contextmanager
def _in_scene(folder: Path, flames: list[Volume], smokes: list[tuple[Volume, float]]) -> Iterator[None]:
    import bpy

    things = [_add(folder, f"flame_{n}", flame, None) for n, flame in enumerate(flames)]
    things += [_add(folder, f"smoke_{n}", smoke, albedo) for n, (smoke, albedo) in enumerate(smokes)]
    yield
    bpy.data.batch_remove(
        [block for thing in things for block in (thing.data.materials[0], thing.data, thing)]
    )


def _add(folder: Path, name: str, volume: Volume, albedo: float | None) -> Any:
    import bpy

    extinction, shade = volume.grid[..., 0], volume.grid[..., 1]
    grids = {"density": extinction}
    material = bpy.data.materials.new(name)
    nodes = Nodes(material.node_tree)
    inputs: dict[str, Any] = {"Color": (*[albedo or 0.0] * 3, 1)}
    if albedo is None:
        colours = volume.palette[np.rint(shade * (len(volume.palette) - 1)).astype(int)]
        grids["light"] = colours * extinction[..., None]
        inputs |= {"Emission Color": nodes.attribute("light")["Vector"], "Emission Strength": 1.0}
    nodes.add("ShaderNodeOutputMaterial", {"Volume": nodes.add("ShaderNodeVolumePrincipled", inputs)[0]})
    data = bpy.data.volumes.new(name)
    data.filepath = _write_vdb(folder / f"{name}.vdb", grids, volume.to_world)
    data.render.space, data.render.precision = "WORLD", "FULL"
    data.materials.append(material)
    thing = objects.add(name, data)
    thing.lightgroup = name
    return thing


def _write_vdb(path: Path, arrays: Mapping[str, np.ndarray], to_world: np.ndarray) -> str:
    import bpy

    # The bpy wheel ships OpenVDB's module, but not on the import path.
    bundled = str(next(Path(bpy.utils.resource_path("LOCAL")).glob("python/lib/*/site-packages")))
    if bundled not in sys.path:
        sys.path.append(bundled)
    import openvdb

    grids = []
    for name, array in arrays.items():
        grid = openvdb.Vec3SGrid() if array.ndim == 4 else openvdb.FloatGrid()
        grid.copyFromArray(np.ascontiguousarray(array, np.float32))
        grid.name, grid.transform = name, openvdb.createLinearTransform(to_world.T.tolist())
        grids.append(grid)
    openvdb.write(str(path), grids=grids)
    return str(path)
