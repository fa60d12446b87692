"""Finds a place for a camera in the scene that Blender holds, by casting rays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blender_scenes.fire_kinds import FIRE_KINDS
from blender_scenes.scene import Camera, Landmark, Range, SceneError, Site, View, look_at

SITES_PER_VIEW = 4  # each costs a light group
FAR_M = 1000.0
_CLEARANCE_M = 0.35
_TRIES = 400


@dataclass(frozen=True)
class PlacementRanges:
    """Where a camera may be, and how much it takes in. Ranges are uniform."""

    four_by_three_share: float = 0.5  # the rest are 16:9
    main_machinery_share: float = 0.85  # aimed at the machinery that names the room; the rest at any point
    mounted_share: float = 0.7  # the rest are held in the hand
    below_deckhead_m: Range = (0.75, 1.1)
    highest_mount_m: float = 3.8
    hand_height_m: Range = (1.3, 1.8)
    distance_m: Range = (2.5, 10)  # to the ignition point, along the floor
    field_of_view_deg: Range = (58, 92)


def distance(origin: Sequence[float] | np.ndarray, direction: Sequence[float] | np.ndarray) -> float:
    """Metres to the first surface, or FAR_M."""
    import bpy

    hit, point, *_ = bpy.context.scene.ray_cast(bpy.context.view_layer.depsgraph, origin, direction)
    return float(np.linalg.norm(np.subtract(point, origin))) if hit else FAR_M


def find_camera(
    sites: Sequence[Site], width: int, height: int, ranges: PlacementRanges, rng: np.random.Generator
) -> Camera:
    """A camera with a clear line to an ignition point, so that it is never inside or behind anything."""
    mounted = rng.random() < ranges.mounted_share
    for attempt in range(_TRIES):
        site = _draw_site(sites, rng)
        centre = site.flame_centre
        floor = (
            centre[2] - distance(centre, (0, 0, -1)) if site.position[2] > 2.5 else min(0, site.position[2])
        )
        ceiling = site.position[2] + site.headroom_m
        if mounted:
            z = min(ceiling - rng.uniform(*ranges.below_deckhead_m), floor + ranges.highest_mount_m)
        else:
            z = floor + rng.uniform(*ranges.hand_height_m)
        # Ask for less as tries run out: a cramped compartment has no long views.
        patience = 1 - attempt / _TRIES
        reach = rng.uniform(*ranges.distance_m) * (0.3 + 0.7 * patience)
        bearing = rng.uniform(0, 2 * np.pi)
        position = np.array([centre[0] + reach * np.cos(bearing), centre[1] + reach * np.sin(bearing), z])
        if not _clear(centre, position, beyond=_CLEARANCE_M):
            continue
        aim = centre + rng.normal(0, 1, 3) * (0.16, 0.16, 0.05) * reach + (0, 0, 0.35)
        # Cameras watch the floor, not the deckhead.
        aim[2] = min(aim[2], z - reach * (0.2 if mounted else 0.0))
        camera = look_at(position, aim, np.radians(rng.uniform(*ranges.field_of_view_deg)), width, height)
        depths = _depths(camera)
        roomy = np.mean(depths < 1.5 * patience) < 0.04 and np.median(depths) > 3.2 * patience
        if roomy and depths.min() > _CLEARANCE_M and camera.frames(centre, 0.1):
            return camera
    raise SceneError("no camera position has a clear view of an ignition point: are they inside objects?")


def view_from(
    camera: Camera, sites: Sequence[Site], landmarks: Sequence[Landmark], rng: np.random.Generator
) -> View:
    """What the camera sees: ignition points of different kinds, some of them half hidden, and nuisances."""

    def seen(site: Site) -> bool:
        centre = site.flame_centre
        tip = centre + np.array((0, 0, min(0.4, 0.2 * site.headroom_m)))
        return camera.frames(centre, 0.04) and (
            _clear(camera.position, centre) or _clear(camera.position, tip)
        )

    candidates, chosen = [site for site in sites if seen(site)], list[Site]()
    while candidates and len(chosen) < SITES_PER_VIEW:
        fresh = [site for site in candidates if all(site.kind != other.kind for other in chosen)]
        chosen.append(_draw_site(fresh or candidates, rng))
        candidates.remove(chosen[-1])
    visible = [
        m for m in landmarks if camera.frames(m.position) and _clear(camera.position, m.position, -0.3)
    ]
    return View(camera, tuple(chosen), tuple(visible))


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
