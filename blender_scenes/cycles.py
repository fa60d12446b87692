"""Runs Cycles on the scene that Blender holds, and gives back its passes as arrays."""

import errno
import tempfile
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from blender_scenes import gpus
from blender_scenes.console import quiet
from blender_scenes.materials import Nodes
from blender_scenes.scene import Gains


def device() -> str:
    """What Cycles traces on: the name of the GPU where there is one, or else CPU."""
    gpu = gpus.own()
    return f"{gpu.name} ({gpu.backend})" if gpu else "CPU"


def configure(threads: int) -> None:
    import bpy

    scene = bpy.context.scene
    render, cycles = scene.render, scene.cycles
    render.engine, render.compositor_device = "CYCLES", "CPU"
    render.threads_mode, render.threads = "FIXED", threads
    render.use_persistent_data = render.use_compositing = True
    render.use_freestyle = render.use_multiview = False
    render.use_sequencer = render.use_border = render.film_transparent = render.use_motion_blur = False
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.shading_system = False
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.max_bounces, cycles.diffuse_bounces, cycles.glossy_bounces = 2, 2, 2
    cycles.sample_clamp_indirect, cycles.filter_width, cycles.light_sampling_threshold = 4.0, 1.2, 0.0
    cycles.use_light_tree = False
    cycles.device = "CPU"
    if gpu := gpus.own():
        preferences = bpy.context.preferences.addons["cycles"].preferences
        preferences.compute_device_type, cycles.device = gpu.backend, "GPU"
        for found in preferences.get_devices_for_type(gpu.backend):
            found.use = found.id == gpu.id
    layer = bpy.context.view_layer
    layer.use_pass_z = layer.use_pass_emit = layer.cycles.denoising_store_passes = True


def trace(
    samples: int, percent: int, mixes: Mapping[str, Gains], raw: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """Render at `percent` of the camera's size. Gives denoised mixes of light groups and raw passes, by name.

    Each is (height, width, 3).
    """
    import bpy

    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.cycles.samples, scene.render.resolution_percentage = samples, percent
    for group in {group for gains in mixes.values() for group in gains} - set(layer.lightgroups.keys()):
        layer.lightgroups.add(name=group)
    layer.update_render_passes()
    scene.compositing_node_group = bpy.data.node_groups.new("passes", "CompositorNodeTree")
    nodes = Nodes(scene.compositing_node_group)
    passes = nodes.add("CompositorNodeRLayers", scene=scene, layer=layer.name)
    albedo = nodes.add(
        "ShaderNodeVectorMath", {0: passes["Denoising Albedo"], 1: passes["Denoising Specular Albedo"]}
    )[0]
    guides = {"Albedo": albedo, "Normal": passes["Denoising Normal"], "Prefilter": "None", "Quality": "Fast"}
    sockets = {name: albedo if name == "Albedo" else passes[name] for name in raw}
    for name, gains in mixes.items():
        mix = (0.0, 0.0, 0.0)
        for group, gain in gains.items():
            inputs = {0: passes[f"Combined_{group}"], 1: gain, 2: mix}
            mix = nodes.add("ShaderNodeVectorMath", inputs, operation="MULTIPLY_ADD")[0]
        sockets[name] = nodes.add("CompositorNodeDenoise", {"Image": mix, **guides})[0]
    with tempfile.TemporaryDirectory() as folder, quiet():
        _write_to(nodes, sockets, folder)
        bpy.ops.render.render()
        pixels = _read(Path(folder))
    if len(pixels) < len(sockets):  # Blender does not report a write that failed
        raise OSError(errno.ENOSPC, "No space left for Blender's temporary files (see TMPDIR)")
    return {name: np.nan_to_num(pixels[f"pass{n}"][..., :3]) for n, name in enumerate(sockets)}


def light_only(groups: Container[str]) -> None:
    """Switch off the lamps of all other groups, so that no samples are spent on them."""
    import bpy

    for thing in bpy.context.scene.objects:
        if thing.type == "LIGHT" and thing.lightgroup:
            thing.hide_render = thing.lightgroup not in groups


def _read(folder: Path) -> dict[str, np.ndarray]:
    """The passes that were written in full."""
    import OpenEXR

    for path in folder.iterdir():
        with suppress(RuntimeError), OpenEXR.File(str(path)) as file:
            return {name: channel.pixels for part in file.parts for name, channel in part.channels.items()}
    return {}


def _write_to(nodes: Nodes, sockets: Mapping[str, object], folder: str) -> None:
    output = nodes.tree.nodes.new("CompositorNodeOutputFile")
    output.directory, output.file_name = folder, "passes"
    output.format.color_depth, output.format.exr_codec = "32", "NONE"
    for number, socket in enumerate(sockets.values()):
        output.file_output_items.new("RGBA", f"pass{number}")
        nodes.feed(output.inputs[f"pass{number}"], socket)
