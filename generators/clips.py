"""Video clips: a fire that starts at a known time and grows, or a room with only a beacon or hot work."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from curation.whole import whole
from generators import physics, pictures, plates, simulations, store, workers
from generators.lighting import draw_lighting
from generators.plan import PlannedView, digest, stream
from generators.settings import CameraSettings, ComposeSettings
from generators.shots import Shot, draw_shot

_FIRST_FLAME = 0.12  # size at ignition, beside the full-grown fire


@dataclass(frozen=True)
class ClipSettings:
    seed: int
    seconds: float
    fps: int
    fire_share: float


def make_clips(
    folder: Path,
    views: list[PlannedView],
    plated: Path,
    simulated: Path,
    settings: ClipSettings,
    code: str,
    processes: int,
) -> None:
    """Fills `folder/clips`: for each view a video and a JSON file of its boxes, and one clips.csv."""
    recipe, clips = (
        digest(settings, store.recipe_of(plated), store.recipe_of(simulated), code),
        folder / "clips",
    )
    with store.claim(folder, recipe, work="clips"):
        store.prune(clips, keep={f"{view.name}{suffix}" for view in views for suffix in (".mp4", ".json")})
        missing = [view for view in views if not (clips / f"{view.name}.json").exists()]
        workers.run(partial(_film, clips, plated, simulated, settings), missing, processes, "filming")
        with whole(clips / "clips.csv") as path, path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["file", "label", "start_s", "end_s"])
            for view in views:
                first = json.loads((clips / f"{view.name}.json").read_bytes())["first_flame_s"]
                span = ["no-fire", "", ""] if first is None else ["fire", first, settings.seconds]
                table.writerow([f"{view.name}.mp4", *span])


def moments(shot: Shot, ignition_s: float, growth_s: float, fps: int, frames: int) -> Iterator[Shot]:
    """The shot at each frame. Heat grows as time squared, as in design fires, and size as heat to the 2/5."""
    fires, steam = list(shot.fires), shot.steam
    for frame in range(frames):
        time_s = frame / fps
        size = max(_FIRST_FLAME, min(1.0, max(0.0, time_s - ignition_s) / growth_s) ** 0.8)
        fires = [
            replace(fire, puffs=fire.puffs + physics.puffing_hz(fire.width_m * size) / fps) for fire in fires
        ]
        steam = steam and replace(steam, puffs=steam.puffs + physics.puffing_hz(steam.width_m) / fps)
        burning = tuple(fire.scaled(size) for fire in fires) if time_s >= ignition_s else ()
        lighting = replace(
            shot.lighting, beacon_turn=shot.lighting.beacon_turn + shot.lighting.beacon_hz * time_s
        )
        if "arc" in lighting.gains:
            flicker = stream(shot.name, frame).uniform(0.3, 1.7)
            red, green, blue = (flicker * gain for gain in lighting.gains["arc"])
            lighting = replace(lighting, gains={**lighting.gains, "arc": (red, green, blue)})
        yield replace(shot, fires=burning, steam=steam, lighting=lighting)


def _film(folder: Path, plated: Path, simulated: Path, settings: ClipSettings, view: PlannedView) -> None:
    import av

    plate, name = plates.load(plated / view.plate), f"{settings.seed}/{view.name}/clip"
    # Dealt rather than drawn, so that even a few clips have the share that was asked for.
    flaming = int((view.number + 1) * settings.fire_share + 0.5) > int(
        view.number * settings.fire_share + 0.5
    )
    drawn = ComposeSettings(fire_share=float(flaming), smoulder_share=0, camera=CameraSettings(monochrome=0))
    shot = draw_shot(plate, name, view.split, simulations.count_variants(simulated, view.split), drawn)
    lighting = draw_lighting(plate, drawn.lighting, stream(name, "lighting"), insist=("beacon", "hot-work"))
    shot, rng = replace(shot, fires=shot.fires[:1], lighting=lighting), stream(name, "timing")
    ignition_s = round(rng.uniform(0.1, 0.3) * settings.seconds * settings.fps) / settings.fps
    growth_s, count = rng.uniform(0.2, 0.6) * settings.seconds, max(1, round(settings.seconds * settings.fps))
    frames, gain = [], None
    with whole(folder / f"{view.name}.mp4") as path, av.open(str(path), "w") as video:
        track = video.add_stream(
            "libx264", settings.fps, options={"crf": "23", "preset": "veryfast", "threads": "1"}
        )
        track.height, track.width = plate.depth.shape
        for number, moment in enumerate(moments(shot, ignition_s, growth_s, settings.fps, count)):
            picture = pictures.take(plate, moment, simulated, time_s=number / settings.fps, last_gain=gain)
            gain = picture.gain
            video.mux(track.encode(av.VideoFrame.from_ndarray(picture.pixels, format="rgb24")))
            frames.append([{"label": box.label, "box": box.xyxy, **box.attributes} for box in picture.boxes])
        video.mux(track.encode())
    showing = [
        n / settings.fps for n, boxes in enumerate(frames) if any(box["label"] == "fire" for box in boxes)
    ]
    about = {
        "fps": settings.fps,
        "ignition_s": ignition_s if shot.fires else None,
        "first_flame_s": showing[0] if showing else None,
        **shot.describe(plate),
        "frames": frames,
    }
    with whole(folder / f"{view.name}.json") as path:
        path.write_text(json.dumps(about))
