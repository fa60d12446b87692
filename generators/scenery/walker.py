"""A crew member in orange who walks about a plate and stops to work, drawn as shaded limbs."""

from dataclasses import dataclass

import cv2
import numpy as np

from blender_scenes.scene import Vector
from generators.scenery.plates import Plate, positions

_OVERALLS, _SKIN, _BOOT = (230, 43, 4), (110, 60, 40), (6, 6, 6)  # linear albedo of 255
_HELMETS = ((230, 43, 4), (204, 133, 5), (204, 204, 196))
_STRIDE_M = 1.4  # two steps
_SHADES = ((1.0, 0.45), (0.75, 0.75), (0.4, 1.0))  # strokes within strokes: their width and their light
_SUBPIXEL_BITS = 4

_Limb = tuple[np.ndarray, np.ndarray, float, tuple[int, int, int]]


@dataclass(frozen=True)
class Walker:
    """At each of `times_s` they are at one of `places` (n, 3). Between two equal places they work."""

    times_s: np.ndarray
    places: np.ndarray
    helmet: tuple[int, int, int]
    working_hz: float

    def draw(self, image: np.ndarray, plate: Plate, ambient: np.ndarray, time_s: float) -> None:
        """Into linear light, behind whatever the room has in front."""
        camera, paint = plate.view.camera, np.zeros((*plate.depth.shape, 4), np.uint8)
        limbs = [(camera.project(a), camera.project(b), r, ink) for a, b, r, ink in self._limbs(time_s)]
        depth = float(np.median([start[2] for start, *_ in limbs]))
        for start, end, radius_m, colour in sorted(limbs, key=lambda limb: -limb[0][2] - limb[1][2]):
            ends = [(int(x * 2**_SUBPIXEL_BITS), int(y * 2**_SUBPIXEL_BITS)) for x, y, _ in (start, end)]
            for share, light in _SHADES:
                width = max(1, round(2 * share * radius_m * camera.focal_px / depth))
                ink = (*(light * part for part in colour), 255)
                cv2.line(paint, ends[0], ends[1], ink, width, cv2.LINE_AA, _SUBPIXEL_BITS)
        x, y, width, height = cv2.boundingRect(paint[..., 3].copy())
        window = np.s_[y : y + height, x : x + width]
        seen = paint[window] * ((plate.depth[window] > depth - 0.3) / 255)[..., None]
        image[window] = image[window] * (1 - seen[..., 3:]) + seen[..., :3] * ambient

    def _limbs(self, time_s: float) -> list[_Limb]:
        leg = int(np.searchsorted(self.times_s, time_s, "right")) - 1
        place = np.array([np.interp(time_s, self.times_s, axis) for axis in self.places.T])
        start, end = self.places[leg - leg % 2 : leg - leg % 2 + 2]
        yaw = np.arctan2(*(end - start)[1::-1])
        axes = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
        working, beat = leg % 2, np.sin(2 * np.pi * self.working_hz * time_s)
        swing = 0.0 if working else np.sin(2 * np.pi * np.linalg.norm(place - start) / _STRIDE_M)
        lean = 0.06 + working * (0.12 + 0.04 * beat)
        limbs: list[tuple[Vector, Vector, float, tuple[int, int, int]]] = [
            ((0, 0, 0.98), (lean, 0, 1.33), 0.17, _OVERALLS),
            ((lean, 0, 1.57), (lean, 0, 1.62), 0.085, _SKIN),
            ((lean - 0.02, 0, 1.7), (lean + 0.03, 0, 1.7), 0.1, self.helmet),
        ]
        for side in (-1, 1):
            step, y = side * swing, 0.1 * side
            knee, foot = (0.2 * step + 0.05, y, 0.5), (0.35 * step, y, 0.12)
            elbow = (lean - 0.13 * step + 0.15 * working, 2.6 * y, 1.12)
            reaching = (0.5 + 0.12 * side * beat, y, 1.15 + 0.15 * beat)
            hand = reaching if working else (lean + 0.1 - 0.28 * step, 2.5 * y, 0.88)
            limbs += [
                ((0, y, 0.92), knee, 0.085, _OVERALLS),
                (knee, foot, 0.066, _OVERALLS),
                (foot, (foot[0] + 0.15, y, 0.05), 0.055, _BOOT),
                ((lean, 2 * y, 1.4), elbow, 0.054, _OVERALLS),
                (elbow, hand, 0.044, _OVERALLS),
            ]
        return [(place + a @ axes, place + b @ axes, radius, colour) for a, b, radius, colour in limbs]


def draw_walker(plate: Plate, seconds: float, rng: np.random.Generator) -> Walker | None:
    """A round of places on the floor that the camera sees; None if it sees no floor."""
    camera = plate.view.camera
    offsets = positions(plate, 8).reshape(-1, 3)
    ahead = offsets @ np.array(camera.axes[2])
    low = offsets[(offsets[:, 2] < -1.2) & (ahead > 2.5) & (ahead < 9)]
    if not len(low):
        return None
    levels, counts = np.unique(np.round(low[:, 2], 1), return_counts=True)
    floor = low[np.abs(low[:, 2] - levels[counts.argmax()]) < 0.1] + camera.position
    times_s, places = [0.0], [rng.choice(floor)]
    while times_s[-1] <= seconds:
        goal = rng.choice(floor)
        arrival_s = times_s[-1] + 0.1 + float(np.linalg.norm(goal - places[-1])) / rng.uniform(0.8, 1.5)
        times_s += [arrival_s, arrival_s + rng.uniform(1, 7)]
        places += [goal, goal]
    return Walker(np.array(times_s), np.array(places), _HELMETS[rng.integers(3)], rng.uniform(0.3, 1.2))
