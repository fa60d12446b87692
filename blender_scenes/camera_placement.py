"""Finds a place for a camera in the scene that Blender holds, by casting rays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blender_scenes.fire_kinds import FIRE_KINDS
from blender_scenes.scene import Camera, Fisheye, Landmark, Range, SceneError, Site, View, look_at

SITES_PER_VIEW = 4  # each costs a light group
FAR_M = 1000.0
_CLEARANCE_M = 0.35
_TRIES = 400
_FLAME_GRID = (3, 5)  # points across and up a typical flame, at which its occlusion is measured
_SLACK_M = 0.01


@dataclass(frozen=True)
class PlacementRanges:
    """Where a camera may be, and how much it takes in. Ranges are uniform."""

    field_of_view_deg: Range
    fisheye: bool = False
    four_by_three_share: float = 0.5  # the rest are 16:9
    main_machinery_share: float = 0.85  # aimed at the machinery that names the room; the rest at any point
    mounted_share: float = 0.7  # the rest are held in the hand
    below_deckhead_m: Range = (0.75, 1.1)
    highest_mount_m: float = 3.8
    hand_height_m: Range = (1.3, 1.8)
    distance_m: Range = (2.5, 10)  # to the ignition point, along the floor
    # What a user may insist on. The last two hold for every ignition point that the view keeps.
    mount_height_m: Range | None = None
    sight_line_m: Range | None = None
    occlusion: Range | None = None


def distance(origin: Sequence[float] | np.ndarray, direction: Sequence[float] | np.ndarray) -> float:
    """Metres to the first surface, or FAR_M."""
    import bpy

    hit, point, *_ = bpy.context.scene.ray_cast(bpy.context.view_layer.depsgraph, origin, direction)
    return float(np.linalg.norm(np.subtract(point, origin))) if hit else FAR_M


def find_camera(
    sites: Sequence[Site],
    width: int,
    height: int,
    ranges: PlacementRanges,
    rng: np.random.Generator,
    floor_m: float | None = None,
) -> Camera:
    """A camera with a clear line to an ignition point, so that it is never inside or behind anything.

    `floor_m` is the level of the floor, where that is known.
    """
    mounted = rng.random() < ranges.mounted_share or bool(ranges.mount_height_m)
    for attempt in range(_TRIES):
        site = _draw_site(sites, rng)
        centre = site.flame_centre
        floor = (
            centre[2] - distance(centre, (0, 0, -1)) if site.position[2] > 2.5 else min(0, site.position[2])
        )
        ceiling = site.position[2] + site.headroom_m
        if ranges.mount_height_m:
            z = (floor if floor_m is None else floor_m) + rng.uniform(*ranges.mount_height_m)
        elif mounted:
            z = min(ceiling - rng.uniform(*ranges.below_deckhead_m), floor + ranges.highest_mount_m)
        else:
            z = floor + rng.uniform(*ranges.hand_height_m)
        # Ask for less as tries run out: a cramped compartment has no long views.
        patience = 1 - attempt / _TRIES
        reach = rng.uniform(*ranges.distance_m) * (0.3 + 0.7 * patience)
        if ranges.sight_line_m:
            reach = np.sqrt(
                max(rng.uniform(*ranges.sight_line_m) ** 2 - (z - centre[2]) ** 2, _CLEARANCE_M**2)
            )
        bearing = rng.uniform(0, 2 * np.pi)
        position = np.array([centre[0] + reach * np.cos(bearing), centre[1] + reach * np.sin(bearing), z])
        starts = _flame_points(site, position) if ranges.occlusion else [centre]
        if not (
            any(_clear(start, position, _CLEARANCE_M) for start in starts) and _suits(site, position, ranges)
        ):
            continue
        aim = centre + rng.normal(0, 1, 3) * (0.16, 0.16, 0.05) * reach + (0, 0, 0.35)
        # Cameras watch the floor, not the deckhead.
        aim[2] = min(aim[2], z - reach * (0.2 if mounted else 0.0))
        fov = np.radians(rng.uniform(*ranges.field_of_view_deg))
        # A fisheye's rim always has something near, so it is judged by its middle.
        camera = look_at(position, aim, min(fov, np.pi / 2) if ranges.fisheye else fov, width, height)
        depths = _depths(camera)
        roomy = np.mean(depths < 1.5 * patience) < 0.04 and np.median(depths) > 3.2 * patience
        if roomy and depths.min() > _CLEARANCE_M and camera.frames(centre, 0.1):
            return (
                Fisheye(camera.position, camera.axes, round(float(width / fov), 3), width, height)
                if ranges.fisheye
                else camera
            )
    if ranges.mount_height_m or ranges.sight_line_m or ranges.occlusion:
        raise SceneError(
            "no place for a camera fits the settings: "
            "widen render.distance_m, render.occlusion or render.mount_height_m"
        )
    raise SceneError("no camera position has a clear view of an ignition point: are they inside objects?")


def view_from(
    camera: Camera,
    sites: Sequence[Site],
    landmarks: Sequence[Landmark],
    ranges: PlacementRanges,
    rng: np.random.Generator,
) -> View:
    """What the camera sees: ignition points of different kinds, some of them half hidden, and nuisances."""

    def seen(site: Site) -> bool:
        centre = site.flame_centre
        tip = centre + np.array((0, 0, min(0.4, 0.2 * site.headroom_m)))
        if not (camera.frames(centre, 0.04) and _suits(site, np.array(camera.position), ranges)):
            return False
        return bool(ranges.occlusion) or _clear(camera.position, centre) or _clear(camera.position, tip)

    candidates, chosen = [site for site in sites if seen(site)], list[Site]()
    while candidates and len(chosen) < SITES_PER_VIEW:
        fresh = [site for site in candidates if all(site.kind != other.kind for other in chosen)]
        chosen.append(_draw_site(fresh or candidates, rng))
        candidates.remove(chosen[-1])
    visible = [
        m for m in landmarks if camera.frames(m.position) and _clear(camera.position, m.position, -0.3)
    ]
    return View(camera, tuple(chosen), tuple(visible))


def _suits(site: Site, position: np.ndarray, ranges: PlacementRanges) -> bool:
    """Whether the site is as far from there, and as hidden, as the user asked."""
    if ranges.sight_line_m:
        near, far = ranges.sight_line_m
        if not near - _SLACK_M <= np.linalg.norm(site.flame_centre - position) <= far + _SLACK_M:
            return False
    if not ranges.occlusion:
        return True
    hidden = [not _clear(position, point) for point in _flame_points(site, position)]
    slack = 0.51 / len(hidden)  # any share is this near to one that so few points can give
    return ranges.occlusion[0] - slack <= sum(hidden) / len(hidden) <= ranges.occlusion[1] + slack


def _flame_points(site: Site, position: np.ndarray) -> list[np.ndarray]:
    """Spread over a typical flame at the site, as it is seen from there."""
    centre, (columns, rows) = site.flame_centre, _FLAME_GRID
    sideways = np.cross(centre - position, (0, 0, 1))
    sideways /= max(float(np.linalg.norm(sideways)), 1e-6)
    half_height = 0.8 * (centre[2] - site.position[2])
    half_height = min(half_height, 0.8 * (site.headroom_m - (centre[2] - site.position[2])))
    return [
        centre + sideways * across + (0, 0, up)
        for across in np.linspace(-0.15, 0.15, columns)
        for up in np.linspace(-half_height, half_height, rows)
    ]


def _draw_site(sites: Sequence[Site], rng: np.random.Generator) -> Site:
    """A kind's chance follows its weight, however many ignition points it has."""
    kinds = [kind for kind in FIRE_KINDS if any(site.kind == kind for site in sites)]
    odds = np.array([FIRE_KINDS[kind].camera_weight for kind in kinds])
    kind = rng.choice(kinds, p=odds / odds.sum())
    of_kind = [site for site in sites if site.kind == kind]
    return of_kind[rng.integers(len(of_kind))]


def _clear(
    start: Sequence[float] | np.ndarray, end: Sequence[float] | np.ndarray, beyond: float = 0.0
) -> bool:
    line = np.subtract(end, start)
    length = float(np.linalg.norm(line))
    return distance(start, line / length) > length + beyond


def _depths(camera: Camera) -> np.ndarray:
    x, y = np.meshgrid(np.linspace(0, camera.width, 17), np.linspace(0, camera.height, 7))
    rays = np.stack([x.ravel(), y.ravel(), np.ones(x.size)], 1) @ camera.rays().T
    return np.array([distance(camera.position, ray / np.linalg.norm(ray)) for ray in rays])
