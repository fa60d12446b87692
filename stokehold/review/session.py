"""A review in FiftyOne, from finding the images to the count of what was decided."""

import hashlib
import signal
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import typer

from curation.review import catalogue, decisions
from curation.review.catalogue import Collection, Item
from curation.review.fiftyone_board import Board
from curation.review.notices import Notice
from curation.settings import SourceSettings
from stokehold.review.proposals import Opinion, opinions_of, ready_opinion
from stokehold.workspace import Workspace
from stokehold.workspace.paths import Paths
from stokehold_core.errors import UserError
from stokehold_core.locks import locked

if TYPE_CHECKING:
    from curation.review.fiftyone_server import Server

RANKED_BEFORE_OPENING = 500  # under a minute on two cores, and more than a sitting's worth to look at


@dataclass(frozen=True)
class Images:
    """What is reviewed. Its decisions and the database are under `root`, never in a dataset itself."""

    name: str
    collection: Collection
    root: Path
    workspace: Workspace | None

    @classmethod
    def of_workspace(cls) -> "Images":
        workspace = Workspace.find()
        return cls("workspace", collection_of(workspace), workspace.root, workspace)

    @classmethod
    def of_source(cls, path: Path, settings: SourceSettings) -> "Images":
        workspace, path = None, path.resolve()
        with suppress(UserError):
            workspace = Workspace.find()
        root = workspace.root if workspace else Path(typer.get_app_dir("stokehold"))
        words = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in path.name[:40])
        name = f"{words}-{hashlib.sha256(bytes(path)).hexdigest()[:6]}"
        return cls(
            name,
            catalogue.of_source(path, settings, Paths(root).review_state / "sources" / name),
            root,
            workspace,
        )


def review(images: Images, model: str | None, port: int, browser: bool) -> None:
    """Until Ctrl-C."""
    state, file = Paths(images.root).review_state, Paths(images.root).decisions
    opinions = opinions_of(images.workspace, model, state) or [ready_opinion(state)]
    state.mkdir(parents=True, exist_ok=True)
    with locked(state / f"{images.name}.lock", "the review of these images"):
        items = images.collection.items(decisions.read(file))
        board = Board(state / "fiftyone", images.name, file, items)
        for notice in board.recover():
            print(f"From the last run. {notice}")
        unseen = _rank_some(items, opinions)
        board.show([opinion.name for opinion in opinions])

        from curation.review.fiftyone_server import Server

        stop_like_ctrl_c()
        with suppress(KeyboardInterrupt), Server(board, port) as server:
            _announce(server, items, browser)
            if unseen:
                _rank_the_rest(server, items, unseen, opinions[0])
            server.wait()
    outcome = decisions.apply(images.collection.records, decisions.read(file))
    if images.name != "workspace":
        outcome.lapsed.clear()  # they are about other datasets' images
    print(*outcome.summary(), sep="\n")


def collection_of(workspace: Workspace) -> Collection:
    return catalogue.of_workspace(
        workspace.synthetic,
        workspace.curated,
        {name: (workspace.sources / name, workspace.ingested / name) for name in workspace.settings.sources},
    )


def summarise(workspace: Workspace) -> None:
    outcome = decisions.apply(collection_of(workspace).records, decisions.read(workspace.decisions))
    print(*outcome.summary(), sep="\n")


def stop_like_ctrl_c() -> None:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.default_int_handler)


def _rank_some(items: Sequence[Item], opinions: Sequence[Opinion]) -> list[Item]:
    """Enough for the page to open on mistakes. Gives the real images that the first model has yet to see."""
    for opinion in opinions:
        opinion.attach(items)
    first = opinions[0]
    unseen = [
        each
        for each in items
        if each.ticket and not each.record.synthetic and first.name not in each.findings
    ]
    Random(0).shuffle(unseen)  # so that every source has its share
    first.complete(unseen[:RANKED_BEFORE_OPENING])
    catalogue.judge(items, first.name)
    return unseen[RANKED_BEFORE_OPENING:]


def _rank_the_rest(server: "Server", items: Sequence[Item], unseen: Sequence[Item], opinion: Opinion) -> None:
    print(
        f"The model has {len(unseen):,} more images to see. They join the views when it is done.", flush=True
    )
    opinion.complete(unseen)

    def show() -> list[Notice]:
        catalogue.judge(items, opinion.name)
        server.board.show_findings(unseen, opinion.name)
        return [Notice("", "", "The model has now seen every real image, and the views hold them all.")]

    server.between_requests(show)


def _announce(server: "Server", items: Sequence[Item], browser: bool) -> None:
    doubted = bool(catalogue.in_view(items, "mistakes"))
    url = server.url + "?view=mistakes" * doubted
    print(f"{len(items):,} images are at {url}")
    print("It opens on the likeliest mistakes." if doubted else "No unreviewed real label is in doubt.")
    print("Open an image or select several, then press a button above them. Draw boxes under Annotate.")
    print(f"Decisions go to {server.board.file}. Ctrl-C stops.", flush=True)
    if browser:
        webbrowser.open(url)
