"""Using a trained model: on photographs and videos, and in other programs."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from stokehold.model_files import find_model
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError

app = typer.Typer()

ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="M", help="A model file, or a workspace's model by name. Default: the ready model."
    ),
]


@app.command()
def detect(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Images, videos, or folders of them.")
    ],
    model: ModelOption = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="T", help="Lowest score reported, 0 to 1. Default: the model's own."),
    ] = None,
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Write JSON there; - is standard output.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Write annotated copies: a new folder, or a .jpg, .png or .mp4."),
    ] = None,
    every: Annotated[
        float, typer.Option(metavar="SECONDS", help="Look at one frame of a video in this time; 0 is all.")
    ] = 0.0,
    precision: Annotated[
        Literal["auto", "int8", "bfloat16", "float32"],
        typer.Option(help="auto is the fastest that is accurate."),
    ] = "auto",
) -> None:
    """Find fire in images and videos."""
    from curation.media.file_types import MEDIA_SUFFIXES
    from training.detect.inputs import inputs_of
    from training.detect.search import Incomplete, find

    listed = inputs_of(inputs)
    files, model_file, printed = listed.media, find_model(model), json_file == Path("-")
    if json_file and not printed:
        # `--json *.jpg` would take the first photograph for the file to write.
        foreign = json_file.suffix.lower() in {*MEDIA_SUFFIXES, ".safetensors", ".onnx"} or json_file.is_dir()
        given = [model_file, *(file.path for file in files if file.path.exists())]
        if foreign or json_file == out or (json_file.exists() and any(map(json_file.samefile, given))):
            raise UserError(f"--json would overwrite {json_file}: give it a .json file, or - to print")
        nearest = next(path for path in (json_file, *json_file.parents) if path.exists())
        if not os.access(nearest, os.W_OK):  # or a long video's results would be lost at its end
            raise UserError(f"{json_file} cannot be written")
    results = find(files, model_file, threshold, out, every, precision)
    text = json.dumps(results.entries) if json_file else ""
    if json_file and not printed and results.entries:
        json_file.parent.mkdir(parents=True, exist_ok=True)
        # A device or a pipe holds no earlier result, and must stay what it is.
        special = json_file.exists() and not json_file.is_file()
        with nullcontext(json_file) if special else atomic_write(json_file.resolve()) as partial:
            partial.write_text(text, encoding="utf-8")
    if results.entries:
        unfinished = {str(file.path) for file in results.problems} | results.first_only.keys()
        print(text if printed else "\n".join(_summaries(results.entries, unfinished)))
        print(f"Ran on {results.engine}", file=sys.stderr)
    for notice in (*results.notices, *(f"Set aside. {why}" for why in results.failures[1:])):
        print(notice, file=sys.stderr)
    if listed.passed_over:
        print(typer.format_filename(listed.notice()), file=sys.stderr)
    if results.failures:
        raise Incomplete(results)


@app.command()
def export_model(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The .onnx file to write.")],
    model: ModelOption = None,
) -> None:
    """Write a model as ONNX, for any runtime."""
    if out.suffix != ".onnx":
        raise UserError(f"{out} must end in .onnx; the model to export is named by --model")
    if out.exists():
        raise UserError(f"{out} already exists: name another file, or remove it")
    model_file = _weights(model)
    from training.inference.onnx_export import export as write

    write(model_file, out)
    print(f"Written to {out}")


@app.command()
def calibrate(
    model: Annotated[str, typer.Argument(metavar="M", help="A model file, or a workspace's model by name.")],
    folder: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A curated dataset, such as data/curated.")
    ],
) -> None:
    """Check whether a model keeps its accuracy in int8. If so, `detect` and `watch` use that from then on."""
    model_file = _weights(model)
    from curation import dataset
    from training.inference.int8.calibration import calibrate as run
    from training.inference.int8.verdict import calibration_file

    print(run(model_file, dataset.load(folder)).verdict)
    print(f"Written to {calibration_file(model_file)}")


def _weights(model: str | None) -> Path:
    path = find_model(model)
    if path.suffix.lower() == ".onnx":
        raise UserError(f"{path} is already exported: give the .safetensors file that it was made from")
    return path


def _summaries(entries: Sequence[dict[str, Any]], unfinished: set[str]) -> Iterator[str]:
    """A line for each file."""
    for file, run in groupby(entries, lambda entry: entry["file"]):
        own = list(run)
        if "frame" in own[0]:
            text = _of_video(own)
        else:
            text = "; ".join(
                f"{one['label']} {one['score']:.2f} at {' '.join(f'{side:.0f}' for side in one['box'])}"
                for one in own[0]["detections"]
            )
        rest = ", but it could not all be read" if file in unfinished else ""
        yield f"{typer.format_filename(file)}: {text or 'nothing found'}{rest}"


def _of_video(frames: Sequence[dict[str, Any]]) -> str:
    times: dict[str, list[float]] = {}
    for frame in frames:
        for label in {one["label"] for one in frame["detections"]}:
            times.setdefault(label, []).append(frame["time_s"])
    found = [
        f"{label} in {len(seen)} of {len(frames)} frames, from {seen[0]:.1f} s to {seen[-1]:.1f} s"
        for label, seen in sorted(times.items())
    ]
    return "; ".join(found) or f"nothing found in {len(frames)} frames"
