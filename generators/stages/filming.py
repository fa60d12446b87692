"""The film stage: a video and its boxes for each planned clip, and a table of when each has a fire."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from generators.fire import simulations
from generators.jobs import store, workers
from generators.render.clips import Clip, draw_clip, render_frames
from generators.scenery import plates
from generators.scenery.plates import Plate
from generators.settings import FilmSettings
from generators.stages.plan import PlannedView
from stokehold_core.atomic import atomic_write

_SUBJECTS = ("beacon", "hot-work", "crew", "alarm-column")  # of the clips without fire, in turn


@dataclass(frozen=True)
class PlannedClip:
    """`subject` is "fire", or the nuisance that the camera is aimed at."""

    name: str
    view: PlannedView
    subject: str


@dataclass(frozen=True)
class FilmRun:
    folder: Path
    plated: Path
    simulated: Path
    settings: FilmSettings
    seed: int


def make_clips(run: FilmRun, views: list[PlannedView], recipe: str, pool: workers.Workers) -> None:
    """Fills the folder: for each clip a video and a JSON file of its boxes, and one clips.csv."""
    clips, settings = run.folder, run.settings
    planned = plan_clips(views, run.plated, settings) if views else []
    with store.claim(clips.parent, recipe, lambda: store.remove(own_files(clips))) as drafts:
        clips.mkdir(exist_ok=True)
        missing = [clip for clip in planned if not (clips / f"{clip.name}.json").exists()]
        workers.run(partial(film_clip, run, drafts), missing, pool, "filming", shared=drafts)
        with atomic_write(clips / "clips.csv", drafts) as path, path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["file", "label", "start_s", "end_s"])
            for clip in planned:
                about = json.loads((clips / f"{clip.name}.json").read_bytes())
                # A fire that is lit but hidden may show by its glow, so that time has no label.
                lit_s, first_s = about["ignition_s"], about["first_flame_s"]
                calm_s = "" if lit_s is None else round(max(0, lit_s - 0.5 / settings.fps), 3)
                table.writerow([f"{clip.name}.mp4", "no-fire", 0, calm_s])
                if first_s is not None:
                    table.writerow([f"{clip.name}.mp4", "fire", first_s, ""])


def own_files(clips: Path) -> list[Path]:
    """What `make_clips` has written there."""
    return [path for path in clips.glob("*") if re.fullmatch(r"clip-\d{6}\.(mp4|json)|clips\.csv", path.name)]


def plan_clips(views: Sequence[PlannedView], plated: Path, settings: FilmSettings) -> list[PlannedClip]:
    """Fires come in turn rather than at random, so that even a few clips have the share asked for.

    Each clip takes the least used view that shows its subject. A view is used again only if all others have
    been, or if there are more clips than views and only it shows that subject.
    """
    views = views[: 4 * settings.count]  # enough to choose from, without opening every plate
    shown = {view: {mark.name for mark in plates.load(plated / view.plate).view.landmarks} for view in views}
    uses, planned, share = dict.fromkeys(views, 0), [], settings.fire_share
    for number in range(settings.count):
        fires = int(number * share + 0.5)
        flaming = int((number + 1) * share + 0.5) > fires
        subject = "fire" if flaming else _SUBJECTS[(number - fires) % len(_SUBJECTS)]
        free = [view for view in views if settings.count > len(views) or not uses[view]]
        view = min([view for view in free if subject in shown[view]] or free, key=uses.__getitem__)
        uses[view] += 1
        planned.append(PlannedClip(f"clip-{number:06d}", view, subject))
    return planned


def film_clip(run: FilmRun, drafts: Path, planned: PlannedClip) -> None:
    import av

    plate, split = plates.load(run.plated / planned.view.plate), planned.view.split
    variants = simulations.count_variants(run.simulated, split)
    clip = draw_clip(plate, f"{run.seed}/{planned.name}", planned.subject, split, variants, run.settings)
    (height, width), frames = plate.depth.shape, []
    with atomic_write(run.folder / f"{planned.name}.mp4", drafts) as path, av.open(str(path), "w") as video:
        options = {"crf": "23", "preset": "veryfast", "threads": "1"}
        track = video.add_stream("libx264", clip.fps, options=options, width=width, height=height)
        for pixels, boxes in render_frames(plate, clip, run.simulated):
            video.mux(track.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            frames.append(boxes)
        video.mux(track.encode())
    with atomic_write(run.folder / f"{planned.name}.json", drafts) as path:
        path.write_text(json.dumps(_describe(clip, planned.view, plate, frames)))


def _describe(
    clip: Clip, view: PlannedView, plate: Plate, frames: list[list[dict[str, Any]]]
) -> dict[str, Any]:
    flaming = [number for number, boxes in enumerate(frames) if any(box["label"] == "fire" for box in boxes)]
    about: dict[str, Any] = {
        "fps": clip.fps,
        "ignition_s": clip.ignition_s if clip.shot.fires else None,
        "first_flame_s": flaming[0] / clip.fps if flaming else None,
        "view": view.name,
        "hand_held": clip.shake is not None,
        **clip.shot.describe(plate),
        "frames": frames,
    }
    about["nuisances"] += ["walking-crew"] if clip.walker else []
    return about
