"""Finds a place for a camera in the scene that Blender holds, by casting rays."""

from collections.abc import Sequence

import numpy as np

from blender_scenes.scene import KINDS, Camera, Landmark, SceneError, Site, View, look_at

SITES_PER_VIEW = 4  # each costs a light group
FAR_M = 1000.0
_CLEARANCE_M = 0.35
_TRIES = 400


def distance(origin: Sequence[float] | np.ndarray, direction: Sequence[float] | np.ndarray) -> float:
    """Metres to the first surface, or FAR_M."""
    import bpy

    hit, point, *_ = bpy.context.scene.ray_cast(bpy.context.view_layer.depsgraph, origin, direction)
    return float(np.linalg.norm(np.subtract(point, origin))) if hit else FAR_M


def find_camera(sites: Sequence[Site], width: int, height: int, rng: np.random.Generator) -> Camera:
    """A camera with a clear line to an ignition point, so that it is never inside or behind anything."""
    mounted = rng.random() < 0.7
    for attempt in range(_TRIES):
        site = _draw(sites, rng)
        heart = site.heart
        floor = heart[2] - distance(heart, (0, 0, -1)) if site.position[2] > 2.5 else min(0, site.position[2])
        ceiling = site.position[2] + site.headroom_m
        z = min(ceiling - rng.uniform(0.75, 1.1), floor + 3.8) if mounted else floor + rng.uniform(1.3, 1.8)
        # Ask for less as tries run out: a cramped compartment has no long views.
        patience = 1 - attempt / _TRIES
        reach, bearing = rng.uniform(2.5, 10) * (0.3 + 0.7 * patience), rng.uniform(0, 2 * np.pi)
        position = np.array([heart[0] + reach * np.cos(bearing), heart[1] + reach * np.sin(bearing), z])
        if not _clear(heart, position, beyond=_CLEARANCE_M):
            continue
        aim = heart + rng.normal(0, 1, 3) * (0.16, 0.16, 0.05) * reach + (0, 0, 0.35)
        aim[2] = min(
            aim[2], z - reach * (0.2 if mounted else 0.0)
        )  # cameras watch the floor, not the deckhead
        camera = look_at(position, aim, np.radians(rng.uniform(58, 92)), width, height)
        depths = _depths(camera)
        roomy = np.mean(depths < 1.5 * patience) < 0.04 and np.median(depths) > 3.2 * patience
        if roomy and depths.min() > _CLEARANCE_M and camera.frames(heart, 0.1):
            return camera
    raise SceneError("no camera position has a clear view of an ignition point: are they inside objects?")


def survey(
    camera: Camera, sites: Sequence[Site], landmarks: Sequence[Landmark], rng: np.random.Generator
) -> View:
    """What the camera sees: ignition points of different kinds, some of them half hidden, and nuisances."""

    def seen(site: Site) -> bool:
        heart = site.heart
        tip = heart + np.array((0, 0, min(0.4, 0.2 * site.headroom_m)))
        return camera.frames(heart, 0.04) and (_clear(camera.position, heart) or _clear(camera.position, tip))

    candidates, chosen = [site for site in sites if seen(site)], list[Site]()
    while candidates and len(chosen) < SITES_PER_VIEW:
        fresh = [site for site in candidates if all(site.kind != other.kind for other in chosen)]
        chosen.append(_draw(fresh or candidates, rng))
        candidates.remove(chosen[-1])
    visible = [
        m for m in landmarks if camera.frames(m.position) and _clear(camera.position, m.position, -0.3)
    ]
    return View(camera, tuple(chosen), tuple(visible))


def _draw(sites: Sequence[Site], rng: np.random.Generator) -> Site:
    """Each kind is as likely as the next, however many points it has; a fire up to the deckhead is rarer."""
    kinds = [kind for kind in KINDS if any(site.kind == kind for site in sites)]
    odds = np.array([0.5 if kind == "deckhead" else 1.0 for kind in kinds])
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
