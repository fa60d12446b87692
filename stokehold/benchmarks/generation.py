"""What a generated image costs, and how closely the layers agree with path-tracing every frame."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from joblib import cpu_count

from generators.jobs import workers
from generators.render import capture, path_traced
from generators.render.measurements import fire_overlaps, measure_pool
from generators.scenery import plates
from generators.settings import ComposeSettings, PlanSettings, RenderSettings
from generators.stages import composing, rendering
from generators.stages.plan import PlannedView, planned_views

_SEED = 7
_POOLS_M = (0.3, 0.6, 1.0)


def run(data: Path | None, small: bool) -> dict[str, float | str]:
    count, size = (40, 96) if small else (960, 640)
    with tempfile.TemporaryDirectory() as temporary:
        out = Path(temporary, "set")
        before, started = os.times(), time.perf_counter()
        options = ["--count", str(count), "--size", str(size), "--seed", str(_SEED)]
        subprocess.run([sys.executable, "-m", "stokehold", "generate", str(out), *options], check=True)
        wall_s, cpu_s = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
        views = planned_views(PlanSettings(count=count, images_per_view=32))
        workers.run(partial(_compare, out / ".work", size), views, cpu_count(), "path-tracing")
        compared = [json.loads((out / ".work" / f"{view.name}.json").read_bytes()) for view in views]
        pools = {diameter: measure_pool(out / ".work/simulations", diameter) for diameter in _POOLS_M}
    cycles_s = float(np.mean([each["cpu_s"] for each in compared]))
    overlaps = [overlap for each in compared for overlap in each["ious"]]
    figures: dict[str, float | str] = {
        "images": count,
        "width_px": size,
        "wall_s": wall_s,
        "layers_cpu_s_per_image": cpu_s / count,
        "cycles_cpu_s_per_image": cycles_s,
        "speed_up": cycles_s / (cpu_s / count),
        "scenes_compared": len(compared),
        "scenes_with_fire": sum(bool(each["ious"]) for each in compared),
        "median_box_iou": float(np.median(overlaps)) if overlaps else "no fire was drawn",
        "mean_pixel_difference_of_255": float(np.mean([each["difference"] for each in compared])),
    }
    for diameter, pool in pools.items():
        figures[f"pool_{diameter}_m"] = (
            f"height {pool.height_m:.2f} m (formula {pool.formula_height_m:.2f}), "
            f"puffing {pool.puffing_hz:.2f} Hz (formula {pool.formula_puffing_hz:.2f})"
        )
    return figures


def _compare(work: Path, size: int, view: PlannedView) -> None:
    """The view's first image, whatever it shows, by both renderers. Building the room is not timed."""
    plate, simulated = plates.load(work / "plates" / view.plate), work / "simulations"
    shot = composing.ComposeRun(work, simulated, _SEED, ComposeSettings()).shot(
        plate, view.name, view.split, 0
    )
    layered = capture.take(plate, shot, simulated)
    tracer = path_traced.PathTracer(rendering.view_spec(view.number, _SEED, RenderSettings(size=size), None))
    started = time.process_time()
    traced = capture.take(plate, shot, simulated, tracer)
    result = {
        "cpu_s": time.process_time() - started,
        "ious": fire_overlaps(layered, traced),
        "difference": float(np.abs(layered.pixels.astype(float) - traced.pixels).mean()),
    }
    (work / f"{view.name}.json").write_text(json.dumps(result))
