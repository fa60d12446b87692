"""The page that Label Studio shows for an image, and what a submitted one says of it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from curation import class_names
from curation.dataset import CLASSES
from curation.formats.tools.label_studio import corners, regions
from curation.review.catalogue import Item
from curation.review.decisions import State, Verdict
from curation.review.snapshots import DRAWN, LabelSnapshot, RelativeBox
from curation.settings import SourceSettings
from stokehold_core.errors import UserError

Json = Mapping[str, Any]

VERSION = "stokehold"
SIDES = ("x", "y", "width", "height")
REJECT, NO_FIRE = "Reject this image", "No fire here"
# The same for every task: the server takes uploads only while the picture is the page's one variable.
HINT = (
    f"If there is no fire, tick “{NO_FIRE}”. Submitting with no fire box says so too, "
    "except of an image that is filed as fire."
)
NO_FIRE_CHOICE = f'<Choice value="{NO_FIRE}" hotkey="9"/>'
CONFIG = f"""<View>
  <Text name="hint" value="Box every flame, then submit. {HINT}"/>
  <Choices name="verdict" toName="image" choice="multiple" showInline="true">
    {NO_FIRE_CHOICE}<Choice value="{REJECT}" hotkey="0"/>
  </Choices>
  <RectangleLabels name="boxes" toName="image" canRotate="false" strokeWidth="2" opacity="0.05">
    <Label value="fire" hotkey="1" background="#2ee66b"/>
    <Label value="smoke" hotkey="2" background="#4cc3ff"/>
  </RectangleLabels>
  <Image name="image" value="$image" zoom="true" zoomControl="true" rotateControl="false"
    maxHeight="calc(100vh - 320px)"/>
</View>"""


class ParsedAnnotation(NamedTuple):
    state: State
    notes: list[str]


def upgraded(config: str) -> str:
    """A project's page with the no-fire choice, and all that its owner added."""
    if NO_FIRE in config:
        return config
    reject = f'<Choice value="{REJECT}"'
    return config.replace(reject, NO_FIRE_CHOICE + reject).replace(
        "No fire box means that there is no fire.", HINT
    )


def task_of(item: Item, model: str | None) -> dict[str, Any]:
    """Without its picture. With a `model`, its boxes take the place of the labels of its classes."""
    snapshot = item.snapshot
    assert snapshot
    boxes, proposals = snapshot.shown_boxes(), []
    if model:
        found = item.predictions[model]
        proposals = [
            RelativeBox(label, snapshot.to_relative(xyxy), f"proposal:{model}")
            for label, xyxy, _ in found.confident()
        ]
        boxes = [box for box in boxes if box.label not in found.thresholds] + proposals
    result: list[Json] = [
        {
            "id": f"box{number}",
            "from_name": "boxes",
            "to_name": "image",
            "type": "rectanglelabels",
            "value": {
                "rectanglelabels": [box.label],
                **dict(zip(SIDES, (100 * x for x in box.xywh), strict=True)),
            },
        }
        for number, box in enumerate(boxes)
    ]
    if snapshot.shown.verdict == "rejected":
        result.append(
            {"from_name": "verdict", "to_name": "image", "type": "choices", "value": {"choices": [REJECT]}}
        )
    shapes = [(box.label, *(round(share, 4) for share in box.xywh)) for box in proposals]
    data = {
        "source": snapshot.source,
        "file": snapshot.file,
        "image_id": snapshot.image,
        "filed_as": {True: "fire", False: "no-fire", None: "unknown"}[item.record.shows("fire")],
        "proposals": f"{model} {shapes}" if model else "",
        "origins": {f"box{number}": box.origin for number, box in enumerate(boxes)},
        "ticket": snapshot.model_dump_json(),
    }
    return {"data": data, "predictions": [{"model_version": VERSION, "result": result}] if result else []}


def proposer(data: Json) -> str:
    """The model whose boxes a task was filled with, if any."""
    return data.get("proposals", "").rpartition(" [")[0]


def read(result: Sequence[Json], data: Json, snapshot: LabelSnapshot, stays_fire: bool) -> ParsedAnnotation:
    """`stays_fire`: the lack of a fire box is not enough to make this image no-fire."""
    choices = {choice for each in result for choice in each.get("value", {}).get("choices", ())}
    boxes, others = _boxes(result, snapshot, data["origins"])
    notes = [f"passed over what is labelled {name!r}" for name in others]
    verdict: Verdict = "rejected" if REJECT in choices else "accepted"
    state = snapshot.state(verdict, boxes, ["fire"])
    if state.has_box("fire") and NO_FIRE in choices and verdict != "rejected":
        raise UserError(f"it has a fire box, and “{NO_FIRE}” is ticked")
    # A label that we do not know may be another word for fire.
    if state.has_box("fire") or NO_FIRE in choices or not (stays_fire or others or verdict == "rejected"):
        return ParsedAnnotation(state, notes)
    if proposer(data):  # the labels were not on the page, so nobody took them away
        boxes += [box for box in snapshot.shown_boxes() if box.label == "fire"]
    if verdict != "rejected":
        verdict = "accepted" if snapshot.shown.verdict == "accepted" else "unreviewed"
        notes.append(f"not taken as no-fire: box the fire, or tick “{NO_FIRE}”")
    return ParsedAnnotation(snapshot.state(verdict, boxes), notes)


def _boxes(
    result: Sequence[Json], snapshot: LabelSnapshot, origins: Mapping[str, str]
) -> tuple[list[RelativeBox], list[str]]:
    """The fire and smoke regions, and the other labels. A relation, a choice or a text is no region."""
    boxes, others = [], set()
    for key, region in regions(result).items():
        if not region.keys() & {"x", "points", "vertices", "rle", "imageDataURL"}:
            continue
        names = [name for kind, named in region.items() if kind.endswith("labels") for name in named]
        if not names:
            raise UserError("a region has no label: make it fire or smoke")
        for name in names:
            if meant := class_names.meaning(name, SourceSettings()).intersection(CLASSES):
                if not (xyxy := corners(region, *snapshot.size)):
                    raise UserError(f"{name!r} is marked with a shape that has no extent: draw a box instead")
                xywh = snapshot.to_relative(xyxy)
                boxes += [RelativeBox(label, xywh, origins.get(str(key), DRAWN)) for label in sorted(meant)]
            else:
                others.add(name)
    return boxes, sorted(others)
