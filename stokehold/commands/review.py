"""Reviewing labels: `review` (FiftyOne) and `decisions`."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation.errors import UserError
from curation.settings import SourceSettings
from stokehold.workspace import DECISIONS, Workspace

if TYPE_CHECKING:
    from curation.review.catalogue import Collection
    from curation.review.fiftyone_app import Board

app = typer.Typer()

STATE = ".stokehold/review"
SAVE_EVERY_S = 2

Port = Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]


@app.command()
def review(
    dataset: Annotated[
        Path | None, typer.Argument(help="Any readable source. By default, the workspace's images.")
    ] = None,
    port: Port = 5151,
    no_browser: NoBrowser = False,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="The model that ranks the mistakes: a name or a file.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="Names of DATASET's class numbers.")
    ] = None,
) -> None:
    """Look through the images in FiftyOne, likeliest mistakes first. Edits are saved as you make them."""
    import webbrowser

    from curation.locks import locked
    from curation.review import catalogue, decisions, ports
    from curation.review.fiftyone_app import Board
    from stokehold.proposals import opinions_of

    ports.require_free(port)
    root, workspace = _home(dataset)
    state, file = root / STATE, root / DECISIONS
    name = _short_name(dataset) if dataset else "workspace"
    if dataset:
        settings = SourceSettings(classes=classes.split(",") if classes else None)
        collection = catalogue.of_source(dataset.resolve(), settings, state / "sources" / name)
    else:
        collection = collection_of(Workspace.find())
    opinions = opinions_of(workspace, model, state)
    state.mkdir(parents=True, exist_ok=True)
    with locked(state / f"{name}.lock", "the review of these images"):
        board = Board(state / "fiftyone", name, file)
        board.save()
        items = collection.items(decisions.read(file))
        for opinion in opinions:
            opinion.attach(items)
        if opinions:
            catalogue.judge(items, opinions[0].name)
        board.show(items, [opinion.name for opinion in opinions])
        stop_like_ctrl_c()
        with suppress(KeyboardInterrupt), board.served(port) as url:
            print(f"{len(items):,} images are at {url}")
            print("Tag an image or a box `accepted` or `rejected`, tag an image `no-fire`, or edit boxes.")
            print(f"Decisions go to {file}. Ctrl-C stops.", flush=True)
            if not no_browser:
                webbrowser.open(url)
            if not opinions:
                print("There is no trained detector, so the views that need one are empty. See --model.")
            elif opinions[0].complete([item for item in items if not item.record.synthetic]):
                board.add_findings(catalogue.judge(items, opinions[0].name), opinions[0].name)
                print("The model has now seen every real image: reload the page.", flush=True)
            _keep_saving(board)
        board.save()
        board.forget_saved()
    outcome = decisions.apply(collection.records, decisions.read(file))
    if dataset:
        outcome.lapsed.clear()  # they are about other datasets' images
    print(*outcome.summary(), *(f"Not saved, but kept: {fault}" for fault in board.faults.values()), sep="\n")


@app.command("decisions")
def list_decisions() -> None:
    """Count the review decisions, and list those in conflict or whose image has changed or gone."""
    summarise(Workspace.find())


def _keep_saving(board: "Board") -> None:
    told: set[str] = set()
    while True:
        for each in board.save_recent():
            print(f"Saved: {each.source} {each.file!r} is {each.verdict}", flush=True)
        for fault in set(board.faults.values()) - told:
            print(f"Not saved: {fault}", flush=True)
        told = set(board.faults.values())
        time.sleep(SAVE_EVERY_S)


def _home(dataset: Path | None) -> tuple[Path, Workspace | None]:
    """Where decisions and the database are kept: never in the dataset itself."""
    try:
        workspace = Workspace.find()
    except UserError:
        if dataset is None:
            raise
        return Path(typer.get_app_dir("stokehold")), None
    return workspace.root, workspace


def _short_name(dataset: Path) -> str:
    import hashlib

    path = dataset.resolve()
    words = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in path.name[:40])
    return f"{words}-{hashlib.sha256(bytes(path)).hexdigest()[:6]}"


def collection_of(workspace: Workspace) -> "Collection":
    from curation.review.catalogue import of_workspace

    return of_workspace(workspace.root / "data", workspace.settings.sources)


def summarise(workspace: Workspace) -> None:
    from curation.review import decisions

    outcome = decisions.apply(collection_of(workspace).records, decisions.read(workspace.root / DECISIONS))
    print(*outcome.summary(), sep="\n")


def stop_like_ctrl_c() -> None:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.default_int_handler)
