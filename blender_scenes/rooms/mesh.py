"""A small modelling kit. Every shape is a stack of rings joined by quads, so a room is a few flat arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

Point = Sequence[float] | np.ndarray
Profile = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Paint:
    """A surface. `wear` is how much grime it takes, `tread` how much chequer pattern it shows."""

    colour: tuple[float, float, float]
    roughness: float = 0.4
    metallic: float = 0.0
    wear: float = 0.6
    tread: float = 0.0
    light_group: str | None = None  # a lens or tube, which shines with that group


@dataclass(frozen=True)
class Mesh:
    """Vertices (n, 3) in metres; quads (m, 4); and for each quad, `smooth` (m,) and `finish` (m, 7).

    A finish is a Paint's red, green, blue, roughness, metallic, wear and tread.
    """

    vertices: np.ndarray
    quads: np.ndarray
    smooth: np.ndarray
    finish: np.ndarray


class Modeller:
    """Collects shapes, given in the frame that `at` has set."""

    def __init__(self) -> None:
        self._origin = np.zeros(3)
        self._turn = np.eye(3)
        self._shapes: dict[str | None, list[tuple[np.ndarray, np.ndarray, bool, Paint]]] = {}

    @contextmanager
    def at(self, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> Iterator[None]:
        before = self._origin, self._turn
        cos, sin = np.cos(yaw), np.sin(yaw)
        self._origin = self.world((x, y, z))
        self._turn = self._turn @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        yield
        self._origin, self._turn = before

    def world(self, points: Point) -> np.ndarray:
        return np.asarray(points, float) @ self._turn.T + self._origin

    def box(self, foot: Point, size: Point, paint: Paint) -> None:
        """A box on `foot`, the middle of its underside; bevelled unless too thin for that to show."""
        x, y, z = size[0] / 2, size[1] / 2, size[2]
        bevel = min(0.035, 0.12 * min(size))
        rings = _PLAIN_BOX * (x, y, z) if bevel < 0.012 else _BEVELLED_BOX * (x, y, z) + _BEVEL * bevel
        self._loft(rings + foot, paint, smooth=False)

    def lathe(self, start: Point, axis: Point, profile: Profile, paint: Paint, smooth: bool = False) -> None:
        """Turn (distance along the axis, radius) pairs about the axis. Corners stay sharp unless `smooth`."""
        along, radius = np.array(profile, float).T
        if not smooth:
            along, radius = along.repeat(2)[1:-1], radius.repeat(2)[1:-1]
        frame = _frame(*map(float, axis))
        circle = _circle(radius.max()) @ frame[:2]
        rings = np.add(start, along[:, None, None] * frame[2] + radius[:, None, None] * circle)
        self._loft(rings, paint, smooth=True, stride=1 if smooth else 2)

    def cylinder(self, start: Point, end: Point, radius: float, paint: Paint) -> None:
        axis = np.subtract(end, start)
        length = float(np.sqrt(axis @ axis))
        edge = min(0.1 * radius, 0.3 * length)
        wall = [(0, radius), (length, radius)]
        if radius > 0.08:
            wall = [(0, radius - edge), (edge, radius), (length - edge, radius), (length, radius - edge)]
        self.lathe(start, axis, [(0, 0), *wall, (length, 0)], paint)

    def vessel(self, start: Point, end: Point, radius: float, paint: Paint, dome: float = 0.5) -> None:
        """A cylinder with dished ends, each `dome` radii deep."""
        axis = np.subtract(end, start)
        length = float(np.sqrt(axis @ axis))
        arc = [(radius * dome * np.cos(a), radius * np.sin(a)) for a in np.linspace(0, np.pi / 2, 5)]
        profile = [(-d, r) for d, r in arc] + [(length + d, r) for d, r in reversed(arc)]
        self.lathe(start, axis, profile, paint, smooth=True)

    def ball(self, centre: Point, radius: float, paint: Paint) -> None:
        self.vessel(centre, np.add(centre, (0, 0, 1e-3)), radius, paint, dome=1)

    def ring(self, centre: Point, axis: Point, radius: float, thickness: float, paint: Paint) -> None:
        turn = np.linspace(0, 2 * np.pi, 7)
        profile = [(-thickness * np.cos(a), radius + thickness * np.sin(a)) for a in turn]
        self.lathe(centre, axis, profile, paint, smooth=True)

    def tube(self, corners: Sequence[Point], radius: float, paint: Paint) -> None:
        """A pipe through the corners, with a rounded bend at each."""
        path = _rounded(np.array(corners, float), 2.2 * radius)
        steps = np.diff(path, axis=0)
        steps /= np.linalg.norm(steps, axis=1, keepdims=True)
        across, circle, rings = _frame(*steps[0])[0], radius * _circle(radius), []
        for point, (before, after) in zip(path, pairwise([steps[0], *steps, steps[-1]]), strict=True):
            tangent = (before + after) / np.linalg.norm(before + after)
            across = across - tangent * (across @ tangent)
            across /= np.linalg.norm(across)
            rings.append(point + circle @ (across, _cross(tangent, across)))
        self._loft(np.array(rings), paint, smooth=True)

    def meshes(self) -> dict[str | None, Mesh]:
        """One mesh for each light group, and under None everything that does not shine."""
        return {group: _joined(shapes) for group, shapes in self._shapes.items()}

    def _loft(self, rings: np.ndarray, paint: Paint, smooth: bool, stride: int = 1) -> None:
        quads = _quads(*rings.shape[:2], stride)
        shape = (self.world(rings.reshape(-1, 3)), quads, smooth, paint)
        self._shapes.setdefault(paint.light_group, []).append(shape)


def _joined(shapes: list[tuple[np.ndarray, np.ndarray, bool, Paint]]) -> Mesh:
    vertices, quads, smooth, paints = zip(*shapes, strict=True)
    counts = [len(part) for part in quads]
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    finishes = [(*p.colour, p.roughness, p.metallic, p.wear, p.tread) for p in paints]
    return Mesh(
        np.concatenate(vertices).astype(np.float32),
        (np.concatenate(quads) + starts.repeat(counts)[:, None]).astype(np.int32),
        np.repeat(smooth, counts),
        np.repeat(np.array(finishes, np.float32), counts, axis=0),
    )


@cache
def _quads(rings: int, sides: int, stride: int) -> np.ndarray:
    row, here = np.arange(0, rings - 1, stride)[:, None] * sides, np.arange(sides)
    beside = (here + 1) % sides
    return np.stack([row + here, row + beside, row + sides + beside, row + sides + here], -1).reshape(-1, 4)


def _circle(radius: float) -> np.ndarray:
    return _CIRCLES[0 if radius < 0.035 else 1 if radius < 0.16 else 2]


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """np.cross, without its overhead on single vectors."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _frame(x: float, y: float, z: float) -> np.ndarray:
    """Rows: two directions across the axis, then the axis."""
    axis = np.array([x, y, z]) / (x * x + y * y + z * z) ** 0.5
    across = _cross(axis, np.eye(3)[0 if abs(axis[0]) < 0.9 else 1])
    across /= np.sqrt(across @ across)
    return np.array([across, _cross(axis, across), axis])


def _rounded(corners: np.ndarray, reach: float) -> np.ndarray:
    path = [corners[0]]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        back, on = (leg * min(0.45, reach / np.linalg.norm(leg)) for leg in (before - corner, after - corner))
        path += [corner + (1 - t) ** 2 * back + t**2 * on for t in (0, 0.33, 0.67, 1)]
    return np.array([*path, corners[-1]])


def _stack(outline: np.ndarray, levels: Sequence[tuple[float, float]]) -> np.ndarray:
    return np.array([[(x * scale, y * scale, z) for x, y in outline] for scale, z in levels])


_CIRCLES = [
    np.stack([np.cos(turn), np.sin(turn)], 1)
    for turn in (np.linspace(0, 2 * np.pi, sides, endpoint=False) for sides in (6, 10, 20))
]
_SQUARE = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
_PLAIN_BOX = _stack(_SQUARE, [(0, 0), (1, 0), (1, 1), (0, 1)])
_BEVELLED_BOX = _stack(_SQUARE.repeat(2, 0), [(0, 0), (1, 0), (1, 0), (1, 1), (1, 1), (0, 1)])
# How far each vertex of the bevelled box moves, in bevels: corners are cut, and top and bottom drawn in.
_CUT = np.array([(0, -1), (-1, 0), (1, 0), (0, -1), (0, 1), (1, 0), (-1, 0), (0, 1)])
_BEVEL = _stack(_CUT, [(0, 0), (1, 0), (1, 1), (1, -1), (1, 0), (0, 0)]) + _stack(
    _SQUARE.repeat(2, 0), [(0, 0), (-1, 0), (0, 0), (0, 0), (-1, 0), (0, 0)]
)
