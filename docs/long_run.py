"""Generate, curate and export a preset in full, recording time, disk and memory. For docs/figures.md.

    ./run python docs/long_run.py DIR [--preset paper] [--chart FILE]

Run it again after an interruption: the work and the record both go on. DIR/record.csv has a row for each
sample: stage, wall seconds, CPU seconds, memory in MB and disk in MB.
"""

import argparse
import csv
import subprocess
import sys
import time
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import numpy as np
import psutil

DISK_EVERY_S = 30


def follow(command: list[str], folder: Path, every_s: float) -> None:
    """Run a command, adding a row for each sample. A row's times are those since the row before."""
    run = psutil.Popen(command, cwd=folder / "workspace")
    wall_s, cpu_s, weighed_at, disk_mb = time.monotonic(), 0.0, -np.inf, 0
    with (folder / "record.csv").open("a", newline="", buffering=1) as file:
        while run.poll() is None:
            time.sleep(every_s)
            stage, used_s, memory_mb = "dvc" if command[0] == "dvc" else "export", 0.0, 0.0
            for process in (run, *run.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    used_s += sum(process.cpu_times()[:4])
                    memory_mb += process.memory_full_info().pss / 1e6  # shared pages count once
                    stage = process.environ().get("DVC_STAGE", stage)
            if time.monotonic() - weighed_at > DISK_EVERY_S:
                weighed_at, disk_mb = time.monotonic(), next(iter(sizes_mb(folder).values()))
            now_s, used_s = time.monotonic(), max(used_s, cpu_s)
            row = stage, round(now_s - wall_s, 2), round(used_s - cpu_s, 2), round(memory_mb), disk_mb
            csv.writer(file).writerow(row)
            wall_s, cpu_s = now_s, used_s
    if run.returncode:
        sys.exit(run.returncode)


def sizes_mb(*paths: Path) -> dict[str, int]:
    """A file with several names counts under the first path that holds it."""
    lines = subprocess.run(["du", "-sB1", *paths], capture_output=True, text=True).stdout.splitlines()
    return {Path(path).name: round(int(size) / 1e6) for size, path in (line.split("\t") for line in lines)}


def summarise(folder: Path, chart: Path) -> None:
    from matplotlib.figure import Figure

    with (folder / "record.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    stages = np.array([row[0] for row in rows])
    wall_s, cpu_s, memory_mb, disk_mb = np.array([row[1:] for row in rows], float).T
    print("| Stage | Wall s | CPU s | Peak MB in each quarter of it |\n|---|---|---|---|")
    for stage in dict.fromkeys(stages):
        own = stages == stage
        peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(memory_mb[own], 4) if part.size)
        print(f"| {stage} | {wall_s[own].sum():.0f} | {cpu_s[own].sum():.0f} | {peaks} |")
    print(f"| all | {wall_s.sum():.0f} | {cpu_s.sum():.0f} | |")
    data = [folder / "workspace/data" / name for name in ("simulations", "plates", "synthetic", "curated")]
    sizes = sizes_mb(*data, folder / "workspace/.dvc/cache", folder / "export")
    print("Disk, MB:", ", ".join(f"{name} {size}" for name, size in sizes.items()))

    figure, minutes = Figure(figsize=(8, 3), layout="constrained"), wall_s.cumsum() / 60
    axes = figure.subplots()
    axes.plot(minutes, memory_mb, label="memory, all processes")
    axes.plot(minutes, disk_mb, label="disk")
    for stage, places in groupby(range(len(rows)), stages.__getitem__):
        first, *_, last = (indices := list(places)) * 2
        if wall_s[indices].sum() > 0.08 * wall_s.sum():
            axes.axvspan(minutes[first], minutes[last], color="0.93", ec="white", lw=2)
            axes.text(minutes[first], 0.93, f" {stage}", transform=axes.get_xaxis_transform())
    axes.set(xlabel="minutes", ylabel="MB", ylim=(0, 1.15 * max(*memory_mb, *disk_mb)))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(chart, dpi=110)
    print(f"The chart is {chart}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--every", type=float, default=2, help="seconds between samples")
    parser.add_argument("--chart", type=Path, help="by default DIR/record.png")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if not (folder / "workspace/params.yaml").exists():
        subprocess.run(["stokehold", "init", folder / "workspace", "--preset", arguments.preset], check=True)
    if not (folder / "export").exists():
        follow(["dvc", "repro", "curate"], folder, arguments.every)
        follow(["stokehold", "export", str(folder / "export"), "--to", "yolo"], folder, arguments.every)
    summarise(folder, arguments.chart or folder / "record.png")


if __name__ == "__main__":
    main()
