"""Makes a plate of a real no-fire photograph, with places for a fire and an estimate of its glow."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from blender_scenes.fire_kinds import FIRE_KINDS
from blender_scenes.scene import (
    MAIN_LAMPS,
    Camera,
    Landmark,
    Range,
    Site,
    View,
    as_vector,
    glow_group,
    look_at,
)
from curation.dataset import Record
from curation.media.images import read_image
from generators.fire import physics
from generators.sampling import log_uniform
from generators.scenery.plates import GREY, LUMINANCE, PHOTOGRAPH, Plate
from generators.settings import RenderSettings
from stokehold_core.errors import UserError

_SITES = 3
_FAR_M = 17.0
_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)


@dataclass(frozen=True)
class PhotographRanges:
    """What is imagined of a photograph, whose depth and lights are unknown."""

    distance_m: Range = (1.3, 14)  # log; to an ignition point
    headroom_m: Range = (2.2, 3.5)
    occluder_shares: tuple[float, ...] = (0.45, 0.25, 0.15, 0.15)  # of none to three things before a fire
    spread_share: float = 0.35  # the ignition points lie together, as when one fire has spread
    recoloured_share: float = 0.4  # with its channels exchanged, anything may be a flame's colour
    hot_work_share: float = 0.2
    work_lamp_share: float = 1.0
    kinds: dict[str, float] = field(default_factory=dict)  # weights; if none, those in FIRE_KINDS


RANGES = PhotographRanges()


def ranges_of(settings: RenderSettings) -> PhotographRanges:
    return replace(
        RANGES,
        distance_m=settings.distance_m or RANGES.distance_m,
        hot_work_share=RANGES.hot_work_share * settings.nuisances.get("hot-work", 1),
        work_lamp_share=RANGES.work_lamp_share * settings.nuisances.get("work-lamp", 1),
        kinds=settings.kinds,
    )


def read(record: Record, size: int, height: int | None = None) -> tuple[np.ndarray, np.ndarray | None]:
    """The photograph, and the mask of where fire may start, if it has one.

    Its longer side becomes `size`. Given a `height`, its middle is cut out to be `size` wide and that high.
    """
    image = _middle(read_image(record.path), size, height)
    scale = size / (image.shape[1] if height else max(image.shape[:2]))
    shape = (
        [size, height] if height else [max(16, 2 * round(side * scale / 2)) for side in image.shape[1::-1]]
    )
    image = cv2.resize(image, shape, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    if "mask" not in record.attributes:
        return image, None
    path = record.path.parent / record.attributes["mask"]
    painted = _middle(read_image(path).max(2), size, height)
    allowed = cv2.resize(painted, shape, interpolation=cv2.INTER_AREA) > 127
    if not allowed.any():
        where = f"in the middle that fits {size}x{height}" if height else "all over"
        raise UserError(f"{path} is black {where}: paint white where fire may start")
    return image, allowed


def _middle(image: np.ndarray, width: int, height: int | None) -> np.ndarray:
    """The largest part that has the shape of `width` by `height`."""
    if not height:
        return image
    rows, columns = image.shape[:2]
    scale = min(columns / width, rows / height)
    top, left = int((rows - height * scale) / 2), int((columns - width * scale) / 2)
    return image[top : rows - top, left : columns - left]


def plate_of(
    image: np.ndarray, allowed: np.ndarray | None, rng: np.random.Generator, ranges: PhotographRanges = RANGES
) -> Plate:
    """Depth is unknown, so each call imagines anew how far away the fire is and what stands before it."""
    height, width = image.shape[:2]
    channels = rng.permutation(3) if rng.random() < ranges.recoloured_share else np.arange(3)
    light = cv2.LUT(image.take(channels, axis=2), _LINEAR)
    mean = max(float(light[::4, ::4].mean()), 0.03)
    albedo = 0.04 + light / (light + 1.5 * mean) * 0.7
    # What clipped in the photograph was brighter than white, and must still clip when the scene is dimmed.
    light *= 1 + log_uniform(rng, 2, 12) * np.clip((light @ LUMINANCE - 0.8) * 5, 0, 1)[..., None] ** 2
    light *= (GREY / mean) ** 0.7
    sight = np.array((0, 1, -rng.uniform(0, 0.35)))
    camera = look_at(np.zeros(3), sight, 2 * np.arctan(0.7 * width / max(width, height)), width, height)
    depth = np.full((height, width), _FAR_M, np.float32)
    ground = _visible(image) if allowed is None else allowed
    sites = [_site(camera, ground, ranges, rng) for _ in range(_SITES)]
    if allowed is None:
        if rng.random() < ranges.spread_share:
            places = sites[0].position + rng.normal(0, (0.3, 0.3, 0.35), (_SITES, 3))
            sites = [replace(site, position=as_vector(at)) for site, at in zip(sites, places, strict=True)]
        for site in sites:
            for _ in range(rng.choice(len(ranges.occluder_shares), p=ranges.occluder_shares)):
                _occlude(depth, image, camera, site, rng)
    glows = {glow_group(number): _glow(camera, site.flame_centre, rng) for number, site in enumerate(sites)}
    lamps = [_anywhere(camera, rng) for _ in range(rng.integers(1, 5))]
    glows["work"] = np.sum([_lamp(camera, position, rng) for position in lamps], axis=0)
    marks = [Landmark("work-lamp", as_vector(lamps[0]))]
    if rng.random() < ranges.hot_work_share:
        arc = _anywhere(camera, rng)
        glows["arc"] = _glow(camera, arc, rng) * log_uniform(rng, 0.3, 5)
        marks.append(Landmark("hot-work", as_vector(arc)))
    if rng.random() >= ranges.work_lamp_share:
        del marks[0]
    view = View(camera, tuple(sites), tuple(marks))
    return Plate(
        view, PHOTOGRAPH, depth, albedo, dict.fromkeys(MAIN_LAMPS, light / 2), glows, kinds=ranges.kinds
    )


def _visible(image: np.ndarray) -> np.ndarray:
    """Where a fire's foot may be: low enough to leave it room, and not in a white sky that would hide it."""
    low = np.arange(len(image))[:, None] >= len(image) // 4
    dark = low & (cv2.blur(image[..., 2], (len(image) // 8 | 1,) * 2) < 215)
    return dark if dark.any() else np.broadcast_to(low, dark.shape)


def _site(camera: Camera, allowed: np.ndarray, ranges: PhotographRanges, rng: np.random.Generator) -> Site:
    y, x = divmod(int(rng.choice(np.flatnonzero(allowed))), camera.width)
    distance = log_uniform(rng, *ranges.distance_m)
    position = camera.rays() @ (x + 0.5, y + 0.5, 1) * distance
    weights = ranges.kinds or {name: kind.photograph_weight for name, kind in FIRE_KINDS.items()}
    odds = np.array(list(weights.values()))
    kind = str(rng.choice(list(weights), p=odds / odds.sum()))
    yaw, headroom_m = round(rng.uniform(-np.pi, 0), 4), round(rng.uniform(*ranges.headroom_m), 3)
    return Site(kind, as_vector(position), yaw, span_m=1.3, headroom_m=headroom_m)


def _glow(camera: Camera, source: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Light of unit intensity on surfaces that are taken to lie a metre or so behind the source."""
    x, y, depth = camera.project(source)
    rows, columns = np.ogrid[1 : camera.height : 2, 1 : camera.width : 2]
    squared_m = ((rows - y) ** 2 + (columns - x) ** 2) * (depth / camera.focal_px) ** 2
    irradiance = 1 / (np.pi * (squared_m + log_uniform(rng, 0.5, 2.5) ** 2))
    if rng.random() < 0.6:  # and on something close by, such as what burns
        gap_m = log_uniform(rng, 0.1, 0.5)
        irradiance += rng.uniform(0.2, 1) * gap_m / (np.pi * (squared_m + gap_m**2) ** 1.5)
    return cv2.merge([irradiance.astype(np.float32)] * 3)


def _occlude(
    depth: np.ndarray, image: np.ndarray, camera: Camera, site: Site, rng: np.random.Generator
) -> None:
    """Bring forward a patch of even colour near the fire's foot, so that a real edge hides some flame."""
    x, y, distance = camera.project(site.position)
    x, y = x + rng.normal(0, 0.02) * camera.width, y - rng.exponential(0.25) * camera.focal_px / distance
    seed = np.clip((x, y), 0, (camera.width - 1, camera.height - 1))
    patch = np.zeros((camera.height + 2, camera.width + 2), np.uint8)
    flags = 4 | cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE
    area, *_ = cv2.floodFill(
        cv2.medianBlur(image, 5), patch, seed.astype(int).tolist(), (0,), (22,) * 3, (22,) * 3, flags
    )
    if area < 0.06 * depth.size:
        depth[cv2.morphologyEx(patch[1:-1, 1:-1], cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0] = (
            0.5 * distance
        )


def _lamp(camera: Camera, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A lamp with its glow, some as warm as a fire, so that brightness and colour alone never mean fire."""
    shade = np.zeros((camera.height // 2, camera.width // 2), np.float32)
    radius = log_uniform(rng, 0.004, 0.05) * camera.width / 2 + 0.6
    top = rng.uniform(0.5, 1)
    outline = np.array([(-top, -1), (top, -1), (1, 1), (-1, 1)])
    if rng.random() < 0.5:
        turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        outline = np.stack([np.cos(turn), np.sin(turn)], 1)
    stretch = log_uniform(rng, 0.5, 1.7)
    corners = (outline * radius * (stretch, 1 / stretch) + camera.project(position)[:2] / 2) * 16
    cv2.fillConvexPoly(shade, corners.astype(np.int32), (log_uniform(rng, 3, 110),), shift=4)
    lens = cv2.GaussianBlur(shade, (0, 0), 0.4 + radius * rng.uniform(0, 0.2))[..., None]
    beacon = np.array((1.5, rng.uniform(0.07, 0.6), 0.03))
    colour = beacon if rng.random() < 0.2 else physics.lamp_colour(rng.uniform(3000, 8000))
    return (_glow(camera, position, rng) * log_uniform(rng, 0.03, 2) + lens) * colour.astype(np.float32)


def _anywhere(camera: Camera, rng: np.random.Generator) -> np.ndarray:
    x, y = rng.uniform(0.03, 0.97, 2) * (camera.width, camera.height)
    return camera.rays() @ (x, y, 1) * log_uniform(rng, 2.5, 9)
