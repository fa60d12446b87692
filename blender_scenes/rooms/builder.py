"""A room under construction: its shapes, and the places in it that matter to a fire or a camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blender_scenes.rooms.mesh import Modeller, Point
from blender_scenes.rooms.paints import draw_scheme
from blender_scenes.scene import Landmark, Site, as_vector


@dataclass(frozen=True)
class Lamp:
    """A light of one light group. `strip` lamps shine downwards from a tube; the others in all directions."""

    group: str
    position: tuple[float, float, float]
    watts: float
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    strip: bool = False


class RoomBuilder(Modeller):
    def __init__(self, rng: np.random.Generator, height_m: float) -> None:
        super().__init__()
        self.rng = rng
        self.height_m = height_m
        self.scheme = draw_scheme(rng)
        self.sites: list[Site] = []
        self.lamps: list[Lamp] = []
        self.landmarks: list[Landmark] = []

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def site(self, kind: str, point: Point, outward: Point, span_m: float) -> None:
        """Mark where a fire can start, facing away from what it burns on, and how wide it can get."""
        position = self.world(point)
        facing = self.world(np.add(point, outward)) - position
        yaw = float(np.arctan2(facing[1], facing[0]))
        self.sites.append(Site(kind, as_vector(position), yaw, span_m, self.height_m - float(position[2])))

    def lamp(
        self, group: str, point: Point, watts: float, colour: Point = (1, 1, 1), strip: bool = False
    ) -> None:
        self.lamps.append(Lamp(group, as_vector(self.world(point)), watts, as_vector(colour), strip))

    def landmark(self, name: str, point: Point) -> None:
        self.landmarks.append(Landmark(name, as_vector(self.world(point))))
