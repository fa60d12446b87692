"""The render stage: a plate for each planned view."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from blender_scenes import cycles, views
from blender_scenes.camera_placement import PlacementRanges
from blender_scenes.scene import SCENE_SUFFIXES
from generators.jobs import store, workers
from generators.sampling import digest
from generators.scenery import plates
from generators.settings import RenderSettings
from generators.stages.plan import PlannedView
from stokehold_core.atomic import atomic_write
from stokehold_core.checksum import checksum
from stokehold_core.errors import UserError

_ALBEDO_FLOOR = 0.03  # even black paint has highlights, which dividing by its albedo would blow up


def view_spec(number: int, seed: int, settings: RenderSettings, scene: Path | None) -> views.ViewSpec:
    # An extra step every five views keeps five areas from falling in step with the five turns of the splits.
    turn = number + (number // 5 if len(settings.areas) % 5 == 0 else 0) + seed
    first = turn % len(settings.areas)
    area, *others = ("own-ship",) if scene else settings.areas[first:] + settings.areas[:first]
    placement = PlacementRanges(
        field_of_view_deg=settings.field_of_view_deg,
        fisheye=settings.fisheye,
        mount_height_m=settings.mount_height_m,
        sight_line_m=settings.distance_m,
        occlusion=settings.occlusion,
    )
    return views.ViewSpec(
        seed, number, settings.size, area, scene, placement,
        settings.height, settings.kinds, settings.nuisances, tuple(others),
    )  # fmt: skip


def render(
    folder: Path,
    planned: list[PlannedView],
    seed: int,
    settings: RenderSettings,
    scene: Path | None,
    code: str,
    pool: workers.Workers,
) -> None:
    """`code` is the fingerprint of `write_plate`."""
    with store.claim(folder, recipe(seed, settings, scene, code)) as drafts:
        store.prune(folder, keep={view.plate for view in planned})
        missing = [view for view in planned if not (folder / view.plate).exists()]
        threads = workers.threads_each(pool, len(missing))
        write = partial(write_plate, seed, settings, scene, threads)
        work = partial(_render_one, folder, drafts, write, missing[:1])
        workers.run(work, missing, pool, "tracing rooms", recycle=True, shared=drafts)


def recipe(seed: int, settings: RenderSettings, scene: Path | None, code: str) -> str:
    return digest(seed, settings, scene and scene_digest(scene), code)


def scene_digest(scene: Path) -> str:
    if not scene.is_file():
        raise UserError(f"{scene}: no such file")
    if scene.suffix.lower() not in SCENE_SUFFIXES:
        raise UserError(f"{scene}: a scene must be a {' or '.join(SCENE_SUFFIXES)} file")
    return checksum(scene)


def _render_one(
    folder: Path,
    drafts: Path,
    write: Callable[[int, Path], None],
    announcers: list[PlannedView],
    planned: PlannedView,
) -> None:
    with atomic_write(folder / planned.plate, drafts) as path:
        write(planned.number, path)
    if planned in announcers:
        print(f"\rCycles is tracing on: {cycles.device()}".ljust(79), file=sys.stderr)


def write_plate(
    seed: int, settings: RenderSettings, scene: Path | None, threads: int, number: int, path: Path
) -> None:
    view, area = views.set_view(view_spec(number, seed, settings, scene), threads)
    passes = views.trace_passes(view, settings.samples)
    lit = np.sum(list(passes.lamps.values()), axis=0) @ plates.LUMINANCE
    gain = plates.GREY / max(float(np.median(lit)), 0.25 * float(lit.mean()), 1e-6)
    plate = plates.Plate(
        view,
        area,
        passes.depth,
        passes.albedo + _ALBEDO_FLOOR,
        {group: image * gain for group, image in passes.lamps.items()},
        {group: image / (passes.glow_albedo + _ALBEDO_FLOOR) for group, image in passes.glows.items()},
        gain,
        settings.kinds,
    )
    plates.save(plate, path)
