"""A model file on cameras and files, with snapshots and a webhook, and its scores on labelled clips."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from curation.settings import SourceSettings
from stokehold.model_files import find_model
from stokehold_core.errors import UserError
from surveillance import scoring, watching, zones
from surveillance.camera import Event
from surveillance.feeds import addresses, tls
from surveillance.settings import WatchSettings
from surveillance.snapshots import save_snapshot
from surveillance.webhook import Webhook
from training.inference.detector import Detector


def watch(
    *inputs: str | Path,
    model: str | Path | None = None,
    threshold: float | None = None,
    masks: Sequence[str] = (),
    snapshots: str | Path | None = None,
    webhook: str | None = None,
    settings: WatchSettings | None = None,
    certificates: str | Path | Sequence[str | Path] = (),
) -> Generator[Event, None, None]:
    """The events that `stokehold watch` prints, until every file has ended or the caller stops.

    A file that cannot be read to its end gives an "error" event, and a `UserError` once the others are done.
    """
    trusted = [certificates] if isinstance(certificates, str | Path) else certificates
    cameras = tls.trusting(addresses.parse(inputs), trusted)
    masked = zones.parse([masks] if isinstance(masks, str) else masks, [camera.name for camera in cameras])
    hook = Webhook(webhook) if webhook else None
    snapshot = partial(save_snapshot, Path(snapshots)) if snapshots else None
    events = watching.watch(
        cameras, detector(model, threshold), settings or WatchSettings(), masked, snapshot
    )
    return _delivered(events, hook)


def score(
    folders: Sequence[Path],
    model: str | Path | None,
    threshold: float | None,
    snapshots: Path | None,
    settings: WatchSettings,
) -> dict[str, dict[str, Any]]:
    """Each folder's result. Every clip's labels are checked before any is watched."""
    clips = {str(folder): _labelled_clips(folder) for folder in folders}
    loaded, snapshot = detector(model, threshold), partial(save_snapshot, snapshots) if snapshots else None
    return {folder: scoring.score(each, loaded, settings, snapshot) for folder, each in clips.items()}


def detector(model: str | Path | None, threshold: float | None = None) -> Detector:
    """`threshold` replaces the model's own for every class."""
    if threshold is not None and not 0 < threshold <= 1:
        raise UserError(f"The threshold is {threshold}, but must be above 0 and at most 1")
    loaded = Detector(find_model(model))
    if threshold:
        loaded.thresholds = dict.fromkeys(loaded.thresholds, threshold)
    return loaded


def _labelled_clips(folder: Path) -> list[scoring.LabelledClip]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    clips, problems = scoring.labelled_clips(folder, SourceSettings())
    if problems or not clips:
        raise UserError(
            f"{folder}: {problems[0] if problems else 'it holds no clips'}. Sort clips into fire/ and "
            "no-fire/, or list them in a CSV of file,label,start_s,end_s"
        )
    return clips


def _delivered(events: Generator[Event, None, None], hook: Webhook | None) -> Generator[Event, None, None]:
    reasons = []
    try:
        with closing(events):
            for event in events:
                if hook:
                    hook.send(dict(event))
                if event["event"] == "error":
                    reasons.append(event["reason"])
                yield event
    finally:
        if hook:
            hook.close()
    if reasons:
        raise UserError(reasons[0] + (f" (and {len(reasons) - 1} more)" if reasons[1:] else ""))
