"""Reviewing labels: `review` (FiftyOne), `label` (Label Studio) and `decisions`."""

import os
import signal
import time
from collections.abc import Sequence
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
    from curation.review.label_studio import Project
    from stokehold.proposals import Opinion

app = typer.Typer()
label = typer.Typer(help="Draw and correct boxes in Label Studio.", no_args_is_help=True)
app.add_typer(label, name="label")

STATE = ".stokehold/review"
SAVE_EVERY_S = 2

Port = Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]
Url = Annotated[
    str | None,
    typer.Option(envvar="LABEL_STUDIO_URL", help="Your own server. Put its token in LABEL_STUDIO_API_KEY."),
]
Title = Annotated[
    str | None, typer.Option("--project", help="By default, named after the workspace's folder.")
]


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

    ports.require_free(port)
    root, workspace = _home(dataset)
    state, file = root / STATE, root / DECISIONS
    name = _short_name(dataset) if dataset else "workspace"
    if dataset:
        settings = SourceSettings(classes=classes.split(",") if classes else None)
        collection = catalogue.of_source(dataset.resolve(), settings, state / "sources" / name)
    else:
        collection = _collection(Workspace.find())
    opinions = _opinions(workspace, model, state)
    state.mkdir(parents=True, exist_ok=True)
    with locked(state / f"{name}.lock", "the review of these images"):
        board = Board(state / "fiftyone", name, file)
        board.save()
        items = collection.items(decisions.read(file))
        for opinion in opinions:
            opinion.attach(items)
        for item in items if opinions else ():
            item.judge(opinions[0].name)
        board.show(items, [opinion.name for opinion in opinions])
        _stop_like_ctrl_c()
        with suppress(KeyboardInterrupt), board.served(port) as url:
            print(f"{len(items):,} images are at {url}")
            print("Tag an image or a box `accepted` or `rejected`, tag an image `no-fire`, or edit boxes.")
            print(f"Decisions go to {file}. Ctrl-C stops.", flush=True)
            if not no_browser:
                webbrowser.open(url)
            if not opinions:
                print("There is no trained detector, so the views that need one are empty. See --model.")
            elif fresh := opinions[0].complete([item for item in items if not item.record.synthetic]):
                for item in fresh:
                    item.judge(opinions[0].name)
                board.add_findings(fresh, opinions[0].name)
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
    _summarise(Workspace.find())


@label.command()
def start(port: Port = 8080, no_browser: NoBrowser = False) -> None:
    """Run a local server for this workspace until Ctrl-C."""
    import webbrowser

    from curation.review import label_server, ports

    folder, url = Workspace.find().root / STATE / "label-studio", f"http://{ports.LOOPBACK}:{port}"
    ports.require_free(port)
    print("Starting Label Studio. The first time, it is installed and takes a minute or two.", flush=True)
    _stop_like_ctrl_c()
    with suppress(KeyboardInterrupt), label_server.running(folder, port) as server:
        print(f"It is at {url}; the email and password are in {label_server.login_file(folder)}")
        print(
            "In another terminal, run `stokehold label send`, and later `stokehold label pull`.", flush=True
        )
        if not no_browser:
            webbrowser.open(url)
        server.wait()
        raise UserError(f"Label Studio stopped: see {folder / 'server.log'}. Submitted work is kept")


@label.command()
def send(
    view: Annotated[
        str | None, typer.Option(help="A view of `stokehold review`, such as unboxed or mistakes.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="One source's images, or `synthetic`.")] = None,
    proposals: Annotated[
        str | None,
        typer.Option(metavar="M", help="Fill in this model's boxes in place of the current labels."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Send at most this many new tasks.")] = None,
    url: Url = None,
    project: Title = None,
) -> None:
    """Send a view or a source. An image that is already there is not sent again."""
    from curation.review import catalogue, decisions

    if not view and not source:
        raise UserError(f"say what to send: --source NAME, or --view {' | '.join(catalogue.VIEWS)}")
    workspace = Workspace.find()
    items = [
        item
        for item in _collection(workspace).items(decisions.read(workspace.root / DECISIONS))
        if item.ticket
    ]
    if source:
        names = sorted({item.record.source for item in items})
        if source not in names:
            raise UserError(
                f"no source {source} has been through `dvc repro curate`; these have: {', '.join(names)}"
            )
        items = [item for item in items if item.record.source == source]
    catalogue.in_view([], view or "unboxed")  # refuses a wrong name before anything is made on the server
    target = _project(workspace, url, project, create=True)
    opinion = next(iter(_opinions(workspace, proposals, workspace.root / STATE)), None)
    if opinion:
        opinion.attach(items)
        if view and catalogue.VIEWS[view].needs_model:
            opinion.complete([item for item in items if not item.record.synthetic])
            for item in items:
                item.judge(opinion.name)
    items = catalogue.in_view(items, view) if view else items
    if opinion and proposals:
        opinion.complete(items)
    sent = target.send(items, opinion.name if opinion and proposals else None, limit)
    print(f"Sent {sent:,} of the {len(items):,} images chosen. They are at {target.url}")


@label.command()
def pull(url: Url = None, project: Title = None) -> None:
    """Bring the submitted annotations back as decisions."""
    workspace = Workspace.find()
    new = _project(workspace, url, project, create=False).pull(workspace.root / DECISIONS)
    print(f"Brought back {len(new):,} new decisions.{' Run `dvc repro` to use them.' if new else ''}")
    _summarise(workspace)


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


def _collection(workspace: Workspace) -> "Collection":
    from curation.review.catalogue import of_workspace

    return of_workspace(workspace.root / "data", workspace.settings.sources)


def _opinions(workspace: Workspace | None, first: str | None, state: Path) -> Sequence["Opinion"]:
    """The named model, then the workspace's other trained models that draw boxes."""
    from stokehold.model_files import find_model
    from stokehold.proposals import Opinion

    files: dict[Path, Path | None] = {find_model(first).resolve(): None} if first else {}
    for name, settings in workspace.settings.models.items() if workspace else ():
        assert workspace
        if settings.kind != "cnn-svm" and (file := workspace.root / f"models/{name}.safetensors").exists():
            files[file.resolve()] = workspace.root / f"predictions/{name}.json"
    opinions: dict[str, Opinion] = {}
    for file, predictions in files.items():
        if file.stem not in opinions:
            opinions[file.stem] = Opinion(file, predictions, state / "predictions")
    return list(opinions.values())


def _project(workspace: Workspace, url: str | None, title: str | None, create: bool) -> "Project":
    from curation.review.label_server import read_login
    from curation.review.label_studio import Project, Server

    if url:
        if not (token := os.environ.get("LABEL_STUDIO_API_KEY")):
            raise UserError(
                "put the token from your server's Account & Settings page in LABEL_STUDIO_API_KEY"
            )
        server = Server(url, token, "check the address, and that the server is running")
    elif login := read_login(workspace.root / STATE / "label-studio"):
        server = Server(login.url, login.token, "run `stokehold label start` in another terminal")
    else:
        raise UserError("run `stokehold label start` in another terminal, or give your own server's --url")
    # Label Studio allows titles of 50 characters.
    return Project(server, title or f"Stokehold: {workspace.root.name}"[:50].strip(), create)


def _summarise(workspace: Workspace) -> None:
    from curation.review import decisions

    outcome = decisions.apply(_collection(workspace).records, decisions.read(workspace.root / DECISIONS))
    print(*outcome.summary(), sep="\n")


def _stop_like_ctrl_c() -> None:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.default_int_handler)
