"""Makes a plate of a real no-fire photograph, with places for a fire and an estimate of its glow."""

from dataclasses import replace

import cv2
import numpy as np

from blender_scenes.scene import (
    KINDS,
    MAIN_LAMPS,
    Camera,
    Landmark,
    Site,
    View,
    as_vector,
    glow_group,
    look_at,
)
from curation.dataset import Record
from curation.errors import UserError
from curation.images import read_image
from generators import physics
from generators.plan import log_uniform
from generators.plates import GREY, LUMINANCE, PHOTOGRAPH, Plate

_SITES = 3
_KIND_ODDS = np.array([4, 1, 2, 1.5, 2, 3, 1]) / 14.5
_FAR_M = 14.0
_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)


def read(record: Record, size: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The photograph with its longer side at `size`, and the mask of where fire may start, if it has one."""
    image = read_image(record.path)
    scale = size / max(image.shape[:2])
    shape = [max(16, 2 * round(side * scale / 2)) for side in image.shape[1::-1]]
    image = cv2.resize(image, shape, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    if "mask" not in record.attributes:
        return image, None
    path = record.path.parent / record.attributes["mask"]
    allowed = cv2.resize(read_image(path).max(2), shape, interpolation=cv2.INTER_AREA) > 127
    if not allowed.any():
        raise UserError(f"{path} is black all over: paint white where fire may start")
    return image, allowed


def plate_of(image: np.ndarray, allowed: np.ndarray | None, rng: np.random.Generator) -> Plate:
    """Depth is unknown, so each call imagines anew how far away the fire is and what stands before it."""
    height, width = image.shape[:2]
    light = cv2.LUT(image, _LINEAR)
    mean = max(float(light[::4, ::4].mean()), 0.03)
    albedo = 0.04 + light / (light + 1.5 * mean) * 0.7
    # What clipped in the photograph was brighter than white, and must still clip when the scene is dimmed.
    light *= 1 + log_uniform(rng, 2, 12) * np.clip((light @ LUMINANCE - 0.8) * 5, 0, 1)[..., None] ** 2
    light *= (GREY / mean) ** 0.7
    sight = np.array((0, 1, -rng.uniform(0, 0.35)))
    camera = look_at(np.zeros(3), sight, 2 * np.arctan(0.7 * width / max(width, height)), width, height)
    depth = np.full((height, width), _FAR_M, np.float32)
    sites = [_site(camera, allowed, rng) for _ in range(_SITES)]
    glows = {glow_group(number): _glow(camera, site.heart, rng) for number, site in enumerate(sites)}
    if allowed is None:
        for site in sites:
            if rng.random() < 0.3:
                _occlude(depth, image, camera, site, rng)
    plate = Plate(
        View(camera, tuple(sites)), PHOTOGRAPH, depth, albedo, dict.fromkeys(MAIN_LAMPS, light / 2), glows
    )
    return _with_lamp(plate, rng) if rng.random() < 0.4 else plate


def _site(camera: Camera, allowed: np.ndarray | None, rng: np.random.Generator) -> Site:
    if allowed is None:
        x, y = rng.uniform(0.03, 0.97) * camera.width, rng.uniform(0.25, 0.95) * camera.height
    else:
        y, x = divmod(int(rng.choice(np.flatnonzero(allowed))), camera.width)
    distance = log_uniform(rng, 2.2, 12)
    position = camera.rays() @ (x + 0.5, y + 0.5, 1) * distance
    kind = str(rng.choice(KINDS, p=_KIND_ODDS))
    return Site(
        kind, as_vector(position), round(rng.uniform(-np.pi, 0), 4), 1.3, round(rng.uniform(2.2, 3.5), 3)
    )


def _glow(camera: Camera, source: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Light of unit intensity on surfaces that are taken to lie a metre or so behind the source."""
    x, y, depth = camera.project(source)
    rows, columns = np.ogrid[1 : camera.height : 2, 1 : camera.width : 2]
    squared_m = ((rows - y) ** 2 + (columns - x) ** 2) * (depth / camera.focal_px) ** 2
    irradiance = 1 / (np.pi * (squared_m + log_uniform(rng, 0.5, 2.5) ** 2))
    return cv2.merge([irradiance.astype(np.float32)] * 3)


def _occlude(
    depth: np.ndarray, image: np.ndarray, camera: Camera, site: Site, rng: np.random.Generator
) -> None:
    """Bring forward a patch of even colour at the fire's foot, so that a real edge hides some flame."""
    x, y, distance = camera.project(site.position)
    seed = np.clip((x + rng.normal(0, 0.02) * camera.width, y), 0, (camera.width - 1, camera.height - 1))
    patch = np.zeros((camera.height + 2, camera.width + 2), np.uint8)
    flags = 4 | cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE
    area, *_ = cv2.floodFill(
        cv2.medianBlur(image, 5), patch, seed.astype(int).tolist(), (0,), (22,) * 3, (22,) * 3, flags
    )
    if area < 0.06 * depth.size:
        depth[cv2.morphologyEx(patch[1:-1, 1:-1], cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0] = (
            0.5 * distance
        )


def _with_lamp(plate: Plate, rng: np.random.Generator) -> Plate:
    """A lamp, with as warm a glow as a fire's, so that brightness and colour alone never mean fire."""
    camera = plate.view.camera
    centre = rng.uniform(0.05, 0.95, 2) * (camera.width, camera.height)
    position = camera.rays() @ (*centre, 1) * log_uniform(rng, 2.5, 9)
    shade = np.zeros((camera.height // 2, camera.width // 2), np.float32)
    radius = log_uniform(rng, 0.004, 0.035) * camera.width / 2 + 0.6
    outline = np.array([(-rng.uniform(0.5, 1), -1), (rng.uniform(0.5, 1), -1), (1, 1), (-1, 1)])
    if rng.random() < 0.6:
        turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        outline = np.stack([np.cos(turn), np.sin(turn)], 1)
    stretch = log_uniform(rng, 0.6, 1.7)
    corners = (outline * radius * (stretch, 1 / stretch) + centre / 2) * 16
    cv2.fillConvexPoly(shade, corners.astype(np.int32), (log_uniform(rng, 2, 40),), shift=4)
    lens = cv2.GaussianBlur(shade, (0, 0), 0.5 + radius * rng.uniform(0, 0.25))[..., None]
    glow = _glow(camera, position, rng) * log_uniform(rng, 0.1, 4) + lens / 0.35
    warmth = physics.lamp_colour(rng.uniform(3000, 7000)).astype(np.float32)
    view = replace(plate.view, landmarks=(Landmark("work-lamp", as_vector(position)),))
    return replace(plate, view=view, glows={**plate.glows, "work": glow * warmth})
