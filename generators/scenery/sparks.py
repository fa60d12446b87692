"""The arc and sparks of welding and grinding, drawn as the streaks that an exposure records."""

import cv2
import numpy as np

from blender_scenes.scene import Vector
from generators.fire import physics
from generators.scenery.plates import Plate

_GRAVITY = np.array((0, 0, -9.8))
_EXPOSURE_S = 0.025
_SUBPIXEL_BITS = 4


def draw(image: np.ndarray, plate: Plate, origin: Vector, welding: bool, rng: np.random.Generator) -> None:
    camera = plate.view.camera
    count = int(rng.integers(15, 60) if welding else rng.integers(60, 200))
    bearing = np.random.default_rng(abs(hash(origin))).uniform(0, 2 * np.pi)  # the same from frame to frame
    throw = np.array((0, 0, 0.8)) if welding else 5.5 * np.array((np.cos(bearing), np.sin(bearing), -0.1))
    velocity = throw * rng.uniform(0.5, 1.2, (count, 1)) + rng.normal(0, 1.2 if welding else 0.55, (count, 3))
    age = rng.uniform(0, 0.55, (count, 1)) ** 1.5
    tails, heads = (
        camera.project(origin + velocity * t + _GRAVITY * t**2 / 2) for t in (age, age + _EXPOSURE_S)
    )
    streaks = np.zeros(plate.depth.shape, np.uint8)
    for tail, head, brightness in zip(tails, heads, 255 * np.exp(-4 * age[:, 0]), strict=True):
        inside = 0 <= head[0] < camera.width and 0 <= head[1] < camera.height and min(head[2], tail[2]) > 0.3
        if inside and head[2] < plate.depth[int(head[1]), int(head[0])]:
            cv2.line(streaks, _fixed(tail), _fixed(head), int(brightness), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    brightness = rng.uniform(0.5, 1.5) * (camera.width / 640) ** 1.5
    image += streaks[..., None] * (physics.lamp_colour(2300) * brightness / 255).astype(np.float32)
    if welding:
        centre = camera.project(origin)
        radius = max(1.0, 0.035 * camera.focal_px / centre[2]) * 2**_SUBPIXEL_BITS
        arc = rng.uniform(40, 200) * np.array((0.7, 0.85, 1.2))
        cv2.circle(image, _fixed(centre), int(radius), arc.tolist(), -1, cv2.LINE_8, _SUBPIXEL_BITS)


def _fixed(point: np.ndarray) -> tuple[int, int]:
    return int(point[0] * 2**_SUBPIXEL_BITS), int(point[1] * 2**_SUBPIXEL_BITS)
