"""Blender materials: one for every painted surface, driven by mesh attributes, and one for lamp lenses."""

from typing import Any

import cv2
import numpy as np

_GRIME_TILE_M, _TREAD_TILE_M = 3.7, 0.11


class Nodes:
    """Builds a node tree from calls whose arguments are constants or other nodes' sockets."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        tree.nodes.clear()

    def add(self, kind: str, inputs: dict[Any, Any] | None = None, **properties: Any) -> Any:
        node = self.tree.nodes.new(kind)
        for name, value in properties.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            self.feed(node.inputs[key], value)
        return node.outputs

    def feed(self, socket: Any, value: Any) -> None:
        if hasattr(value, "is_output"):
            self.tree.links.new(value, socket)
        else:
            socket.default_value = value

    def attribute(self, name: str) -> Any:
        return self.add("ShaderNodeAttribute", attribute_name=name)

    def multiply(self, a: Any, b: Any) -> Any:
        return self.add("ShaderNodeMath", {0: a, 1: b}, operation="MULTIPLY")[0]

    def tint(self, colour: Any, by: Any, amount: Any) -> Any:
        return self.add("ShaderNodeMixRGB", {0: amount, 1: colour, 2: by}, blend_type="MULTIPLY")[0]


def painted(rng: np.random.Generator) -> Any:
    """Paint with grime and chequer pattern. Both are small images: procedural noise traces much slower."""
    import bpy

    material = bpy.data.materials.new("painted")
    nodes = Nodes(material.node_tree)
    colour = nodes.attribute("colour")
    roughness, wear, tread = nodes.add("ShaderNodeSeparateXYZ", {0: nodes.attribute("finish")["Vector"]})
    grimy = nodes.tint(colour["Color"], _tiled(nodes, "grime", _grime(rng), _GRIME_TILE_M), wear)
    base = nodes.tint(grimy, _tiled(nodes, "tread", _tread(), _TREAD_TILE_M), tread)
    surface = nodes.add(
        "ShaderNodeBsdfPrincipled",
        {"Base Color": base, "Roughness": roughness, "Metallic": colour["Alpha"]},
        distribution="GGX",
    )
    nodes.add("ShaderNodeOutputMaterial", {"Surface": surface[0]})
    return material


def lens(radiance: float) -> Any:
    """A lens or tube to look at. The light that it gives comes from a lamp beside it, which is less noisy."""
    import bpy

    material = bpy.data.materials.new("lens")
    material.cycles.emission_sampling = "NONE"
    nodes = Nodes(material.node_tree)
    colour = nodes.attribute("colour")["Color"]
    surface = nodes.add(
        "ShaderNodeBsdfPrincipled",
        {
            "Base Color": nodes.tint(colour, (0.6, 0.6, 0.6, 1), 1.0),
            "Emission Color": colour,
            "Emission Strength": nodes.multiply(nodes.add("ShaderNodeLightPath")["Is Camera Ray"], radiance),
        },
    )
    nodes.add("ShaderNodeOutputMaterial", {"Surface": surface[0]})
    return material


def _tiled(nodes: Nodes, name: str, rgb: np.ndarray, tile_m: float) -> Any:
    import bpy

    image = bpy.data.images.new(name, *rgb.shape[:2], float_buffer=True)
    image.pixels.foreach_set(cv2.cvtColor(rgb.astype(np.float32), cv2.COLOR_RGB2RGBA).ravel())
    position = nodes.add("ShaderNodeNewGeometry")["Position"]
    scaled = nodes.add("ShaderNodeVectorMath", {0: position, "Scale": 1 / tile_m}, operation="SCALE")[0]
    return nodes.add("ShaderNodeTexImage", {0: scaled}, image=image, projection="BOX")["Color"]


def _grime(rng: np.random.Generator, size: int = 384) -> np.ndarray:
    """A tile to multiply paint by: soot, oil stains, runs of rust and chips."""

    def noise(falloff: float, stretch: float = 1.0) -> np.ndarray:
        frequency = np.hypot(np.fft.fftfreq(size)[:, None] * stretch, np.fft.rfftfreq(size)) + 2 / size
        values = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((size, size))) / frequency**falloff)
        return ((values - values.mean()) / values.std())[..., None]

    def stain(values: np.ndarray, start: float, full: float, colour: tuple[float, ...]) -> np.ndarray:
        return 1 - np.clip((values - start) / (full - start), 0, 1) * (1 - np.array(colour))

    return (
        stain(noise(1.3), -1.2, 2.8, (0.5, 0.45, 0.38))
        * stain(noise(1.7), 1.45, 2.0, (0.35, 0.27, 0.18))
        * stain(noise(1.2, stretch=9), 1.2, 3.0, (0.5, 0.3, 0.16))
        * stain(noise(0.8), 2.4, 2.8, (0.25, 0.15, 0.1))
    )


def _tread(size: int = 32) -> np.ndarray:
    tile = np.full((size, size, 3), 0.92, np.float32)
    for x, y, slope in ((8, 8, 1), (24, 24, 1), (24, 8, -1), (8, 24, -1)):
        for shift, shade in ((2, 0.45), (0, 1.7)):
            cv2.line(tile, (x - 4, y - 4 * slope + shift), (x + 4, y + 4 * slope + shift), (shade,) * 3, 2)
    return tile
