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
from curation.review.catalogue import Catalogue, Item
from curation.review.fiftyone.messages import Message
from curation.review.fiftyone.sync import SyncedDataset
from curation.settings import SourceSettings
from stokehold.review.detectors import CachedDetector, detectors_of, ready_detector
from stokehold.workspace import Workspace
from stokehold.workspace.paths import Paths
from stokehold_core.errors import UserError
from stokehold_core.locks import locked

if TYPE_CHECKING:
    from curation.review.fiftyone.server import AppServer

RANKED_BEFORE_OPENING = 500  # under a minute on two cores, and more than anyone reviews at one go


@dataclass(frozen=True)
class Images:
    """What is reviewed. Its decisions and the database are under `root`, never in a dataset itself."""

    name: str
    catalogue: Catalogue
    root: Path
    workspace: Workspace | None

    @classmethod
    def of_workspace(cls) -> "Images":
        workspace = Workspace.find()
        return cls("workspace", catalogue_of(workspace), workspace.root, workspace)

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
    detectors = detectors_of(images.workspace, model, state) or [ready_detector(state)]
    state.mkdir(parents=True, exist_ok=True)
    with locked(state / f"{images.name}.lock", "the review of these images"):
        items = images.catalogue.items(decisions.read(file))
        synced = SyncedDataset(state / "fiftyone", images.name, file, items)
        for message in synced.recover():
            print(f"From the last run. {message}")
        unseen = _rank_some(items, detectors)
        synced.populate([detector.name for detector in detectors])

        from curation.review.fiftyone.server import AppServer

        stop_like_ctrl_c()
        with suppress(KeyboardInterrupt), AppServer(synced, port) as server:
            _announce(server, items, browser)
            if unseen:
                _rank_the_rest(server, items, unseen, detectors[0])
            server.wait()
    outcome = decisions.apply(images.catalogue.records, decisions.read(file))
    if images.name != "workspace":
        outcome.stale.clear()  # they are about other datasets' images
    print(*outcome.summary(), sep="\n")


def catalogue_of(workspace: Workspace) -> Catalogue:
    return catalogue.of_workspace(
        workspace.synthetic,
        workspace.curated,
        {name: (workspace.sources / name, workspace.ingested / name) for name in workspace.settings.sources},
    )


def summarise(workspace: Workspace) -> None:
    outcome = decisions.apply(catalogue_of(workspace).records, decisions.read(workspace.decisions))
    print(*outcome.summary(), sep="\n")


def stop_like_ctrl_c() -> None:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.default_int_handler)


def _rank_some(items: Sequence[Item], detectors: Sequence[CachedDetector]) -> list[Item]:
    """Enough for the page to open on mistakes. Gives the real images that the first model has yet to see."""
    for detector in detectors:
        detector.attach(items)
    first = detectors[0]
    unseen = [
        each
        for each in items
        if each.snapshot and not each.record.synthetic and first.name not in each.predictions
    ]
    Random(0).shuffle(unseen)  # so that every source has its share
    first.predict_missing(unseen[:RANKED_BEFORE_OPENING])
    catalogue.measure_items(items, first.name)
    return unseen[RANKED_BEFORE_OPENING:]


def _rank_the_rest(
    server: "AppServer", items: Sequence[Item], unseen: Sequence[Item], detector: CachedDetector
) -> None:
    print(
        f"The model has {len(unseen):,} more images to see. They join the views when it is done.", flush=True
    )
    detector.predict_missing(unseen)

    def show_ranks() -> list[Message]:
        catalogue.measure_items(items, detector.name)
        server.synced.show_predictions(unseen, detector.name)
        return [Message("", "", "The model has now seen every real image, and the views hold them all.")]

    server.between_requests(show_ranks)


def _announce(server: "AppServer", items: Sequence[Item], browser: bool) -> None:
    has_suspects = bool(catalogue.in_view(items, "mistakes"))
    url = server.url + "?view=mistakes" * has_suspects
    print(f"{len(items):,} images are at {url}")
    print("It opens on the likeliest mistakes." if has_suspects else "No unreviewed real label is in doubt.")
    print("Open an image or select several, then press a button above them. Draw boxes under Annotate.")
    print(f"Decisions go to {server.synced.file}. Ctrl-C stops.", flush=True)
    if browser:
        webbrowser.open(url)
