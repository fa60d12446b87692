"""FiftyOne set up for review: a database of its own, and a dataset's fields, views, sidebar and colours."""

import hashlib
import os
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from curation.dataset import CLASSES
from curation.review.catalogue import VIEWS
from curation.review.fiftyone.messages import FIRE_WITHOUT_BOX
from curation.review.fiftyone.samples import (
    ACCEPTED,
    BADGE,
    BOX_ATTRIBUTES,
    CONFLICTING,
    LABELS,
    LAYOUT,
    LISTS,
    MASKS,
    NO_FIRE,
    RANKS,
    REJECTED,
    TEXTS,
    found_field,
)
from stokehold_core.errors import UserError

NUMBERS = ("mistake", "fire_score", "misses", "false_alarms")
GREEN, YELLOW, GREY = "#2ee66b", "#ffd23f", "#5c6370"
FOUND_COLOURS = ("#ff4d4d", "#4cc3ff", "#d98cff")
BADGE_COLOURS = {
    ACCEPTED: "#15803d",
    REJECTED: "#c81e1e",
    NO_FIRE: "#1d63d8",
    "conflict": "#b45309",
    "unreviewed": GREY,
    "set aside": GREY,
}


def open_dataset(folder: Path, name: str) -> Any:
    """In the database under `folder`. FiftyOne is set up as it is imported, so a process has one folder."""
    for setting in [each for each in os.environ if each.startswith("FIFTYONE_")]:
        if not setting.startswith("FIFTYONE_APP_"):
            del os.environ[setting]
    os.environ.update(
        FIFTYONE_CONFIG_PATH=str(folder / "config.json"),  # the user's own may name their database
        FIFTYONE_DATABASE_DIR=str(folder),
        FIFTYONE_DATABASE_VALIDATION="false",  # it only warns that the pinned MongoDB is old
        FIFTYONE_DO_NOT_TRACK="true",
        FIFTYONE_EXECUTION_STORE_NOTIFICATION_SERVICE_DISABLED="true",
        FIFTYONE_LOGGING_LEVEL="WARNING",
        FIFTYONE_PLUGINS_DIR=str(Path(__file__).parent / "plugins"),
        FIFTYONE_PLUGINS_CACHE_ENABLED="true",
        FIFTYONE_SERVER="1",
    )
    import fiftyone as fo
    import psutil
    from fiftyone.core.service import DatabaseService, ServiceListenTimeout

    # FiftyOne joins any running service of this name, whatever folder that one keeps its data in.
    DatabaseService.service_name = f"stokehold-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]}"
    try:
        return fo.load_dataset(name) if fo.dataset_exists(name) else fo.Dataset(name, persistent=True)
    except (ServiceListenTimeout, psutil.NoSuchProcess):
        raise UserError(
            f"FiftyOne's database did not start: see {folder / 'log/mongo.log'}. "
            f"{folder} holds no decision, and may be deleted"
        ) from None


def lay_out(dataset: Any, models: Sequence[str]) -> None:
    found = list(map(found_field, models))
    layout = repr((LAYOUT, found, list(VIEWS)))
    if dataset.info.get("layout") != layout:
        _add_fields(dataset, found)
        _save_views(dataset)
        _arrange_app(dataset, found)
        dataset.info["layout"] = layout
        dataset.save()


def _add_fields(dataset: Any, found: Sequence[str]) -> None:
    import fiftyone as fo

    dataset.media_type = "image"
    dataset.add_sample_field(BADGE, fo.EmbeddedDocumentField, embedded_doc_type=fo.Classification)
    for name in (LABELS, MASKS, CONFLICTING, *found):
        dataset.add_sample_field(name, fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
    for name, kind in BOX_ATTRIBUTES.items():
        dataset.add_sample_field(f"{LABELS}.detections.{name}", getattr(fo, kind))
    dataset.add_sample_field(f"{CONFLICTING}.detections.version", fo.StringField)
    for name in (*TEXTS, "ticket", "stamp"):
        dataset.add_sample_field(name, fo.StringField)
    for name in LISTS:
        dataset.add_sample_field(name, fo.ListField, subfield=fo.StringField)
    for name in (*NUMBERS, *RANKS.values()):
        dataset.add_sample_field(name, fo.FloatField)
    dataset.create_index("image_id")
    schema = dataset.generate_label_schemas(LABELS, scan_samples=False)
    # A decision holds no attribute, so Annotate must not offer to change one.
    schema |= {"classes": list(CLASSES), "component": "radio", "attributes": []}
    dataset.set_label_schemas({LABELS: schema})
    dataset.activate_label_schemas(LABELS)


def _save_views(dataset: Any) -> None:
    import fiftyone as fo

    for name, rank in RANKS.items():
        view = dataset.match(fo.ViewField(rank) > 0).sort_by([(rank, -1), ("group", 1)], create_index=False)
        dataset.save_view(name, view, description=VIEWS[name].description, overwrite=True)


def _arrange_app(dataset: Any, found: Sequence[str]) -> None:
    import fiftyone as fo

    groups = {
        "tags": ["tags", "_label_tags"],
        "labels": [BADGE, LABELS, *found, MASKS, CONFLICTING],
        "image": [*TEXTS, *LISTS],
        "model": NUMBERS,
        "metadata": [f"metadata.{key}" for key in fo.ImageMetadata._fields if key != "_cls"],
        "internal": ["id", "filepath", "created_at", "last_modified_at", "ticket", "stamp", *RANKS.values()],
    }
    dataset.app_config.sidebar_groups = [
        fo.SidebarGroupDocument(name=name, paths=list(paths), expanded=name not in ("metadata", "internal"))
        for name, paths in groups.items()
    ]
    dataset.app_config.color_scheme = fo.ColorScheme(color_by="value", opacity=0.6, fields=_colours(found))
    dataset.app_config.active_fields = fo.ActiveFields(paths=[BADGE, LABELS, *found[:1], CONFLICTING])


def _colours(found: Sequence[str]) -> list[dict[str, Any]]:
    """A box has its field's colour, and a badge that of its status."""
    boxes = {LABELS: GREEN, CONFLICTING: YELLOW} | dict(zip(found, cycle(FOUND_COLOURS), strict=False))
    values = {path: dict.fromkeys(CLASSES, colour) for path, colour in boxes.items()}
    values[BADGE] = {
        status + fire: colour
        for status, colour in BADGE_COLOURS.items()
        for fire in ("", *FIRE_WITHOUT_BOX.values())
    }
    return [
        {
            "path": path,
            "fieldColor": boxes.get(path, GREY),
            "colorByAttribute": "label",
            "valueColors": [{"value": value, "color": colour} for value, colour in colours.items()],
        }
        for path, colours in values.items()
    ]
