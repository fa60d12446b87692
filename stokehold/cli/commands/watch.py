"""Video: watching it for fire, and scoring alarms on labelled ones."""

import json
import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stokehold.cli.commands.deployment import ModelOption
from stokehold_core.errors import UserError

if TYPE_CHECKING:
    from surveillance.settings import WatchSettings

app = typer.Typer()
stages = typer.Typer()

Threshold = Annotated[float | None, typer.Option(metavar="T", help="In place of the model's own, 0 to 1.")]
Params = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Take the settings under `watch:` in this params.yaml.")
]


@app.command()
def watch(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            envvar="STOKEHOLD_CAMERAS",
            help="Files, webcams (0, /dev/video0) or URLs (rtsp://...), each with NAME= before it if wished.",
        ),
    ],
    model: ModelOption = None,
    threshold: Threshold = None,
    mask: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]X1,Y1,X2,Y2",
            help="A zone to ignore, in shares of the picture from 0 to 1. More corners make a polygon.",
        ),
    ] = None,
    snapshots: Annotated[Path, typer.Option(metavar="DIR", help="Where alarms' pictures go.")] = Path(
        "alarms"
    ),
    no_snapshots: Annotated[bool, typer.Option("--no-snapshots", help="Save no pictures.")] = False,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", envvar="STOKEHOLD_WEBHOOK", help="POST each event there too.")
    ] = None,
    certificate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE", help="Trust this PEM file: a camera's own certificate, or its authority's."
        ),
    ] = None,
    params: Params = None,
) -> None:
    """Watch cameras or files for fire, and print each event as a line of JSON."""
    from stokehold import watching

    events = watching.watch(
        *inputs,
        model=model,
        threshold=threshold,
        masks=mask or (),
        snapshots=None if no_snapshots else snapshots,
        webhook=webhook,
        settings=_settings(params),
        certificates=certificate or (),
    )
    # A service manager's stop, like Ctrl-C, lets the webhook finish.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with closing(events):
        for event in events:
            print(json.dumps(event), flush=True)
            if "warning" in event:
                print(
                    f"warning: {typer.format_filename(event['camera'])}: {event['warning']}", file=sys.stderr
                )


@app.command()
def score(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Labelled clips.")],
    model: ModelOption = None,
    threshold: Threshold = None,
    params: Params = None,
    snapshots: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save alarms' pictures there.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON, with every alarm.")] = False,
) -> None:
    """Score alarms on labelled clips: fires caught, seconds to alarm, false alarms an hour."""
    from stokehold import watching

    results = watching.score(folders, model, threshold, snapshots, _settings(params))
    print(json.dumps(results) if as_json else "\n".join(map(_table, results.items())))
    if errors := [row["error"] for result in results.values() for row in result["clips"] if row["error"]]:
        raise UserError(f"{errors[0]}. The scores cover only what could be read")


@stages.command()
def alarms(name: Annotated[str, typer.Argument(help="A model in params.yaml.")]) -> None:
    """Score one model's alarms on the synthetic clips, and on those of each real test source."""
    from curation.dataset import SYNTHETIC
    from curation.settings import SourceSettings
    from stokehold.workspace import Workspace
    from surveillance.stages import alarms_stage as score_alarms

    workspace = Workspace.find()
    # The clips of a training source may have been trained on.
    sources = workspace.settings.sources.items()
    folders = {SYNTHETIC: (workspace.footage / "clips", SourceSettings())}
    folders |= {key: (workspace.sources / key, each) for key, each in sources if each.role == "test"}
    model = workspace.model(name)
    score_alarms(model.weights, folders, workspace.settings.watch, model.alarms)


def _settings(params: Path | None) -> "WatchSettings":
    from stokehold.settings import preset, read
    from surveillance.settings import WatchSettings

    return read(params, {"models": preset("quick").models}).watch if params else WatchSettings()


def _table(named: tuple[str, dict[str, Any]]) -> str:
    name, result = named
    lines = [name]
    for row in result["clips"]:
        parts = ["fire MISSED" if s is None else f"fire caught in {s:.1f} s" for s in row["delays_s"]]
        parts += [f"FALSE ALARM at {time_s:.1f} s" for time_s in row["false_alarms_s"]]
        parts += [f"BLIND for {row['blind_s']:.1f} s"] * bool(row["blind_s"])
        parts += ["DAMAGED"] * bool(row["error"])
        lines.append(f"  {typer.format_filename(row['clip'])}: {', '.join(parts) or 'no false alarm'}")
    return "\n".join([*lines, *(f"  {key:22}{value:g}" for key, value in result["scores"].items())])
