"""Tasks sent to a Label Studio project, and its annotations as decisions."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from io import BytesIO
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from tqdm import tqdm

from curation.media.images import read_image
from curation.review import decisions
from curation.review.catalogue import Item
from curation.review.decisions import Decision
from curation.review.label_studio import tasks
from curation.review.label_studio.client import Connection
from curation.review.label_studio.tasks import Json, ParsedAnnotation
from curation.review.snapshots import Edit, LabelSnapshot, save_edits
from stokehold_core.errors import UserError

BATCH = 50  # the server takes at most 100 files in a request
PAGE = 200
SIDE_PX = 2048


class Task(NamedTuple):
    id: int
    data: Json
    annotations: Sequence[Json]
    begun: bool


class Proposer(NamedTuple):
    """A model's name, and the call that gives items its predictions."""

    name: str
    predict_missing: Callable[[Sequence[Item]], object]


class Sent(NamedTuple):
    new: int
    renewed: int


class Pulled(NamedTuple):
    new: list[Decision]
    notes: list[str]


class Project:
    def __init__(self, server: Connection, title: str, create: bool) -> None:
        with server.user_errors():
            projects = server.client.projects
            similar: Iterable[Any] = projects.list(title=title)
            project: Any = next((each for each in similar if each.title == title), None)
            if project is None and not create:
                raise UserError(
                    f"{server.url} has no project named {title!r}: run `stokehold label send` first"
                )
            if project is None:
                project = projects.create(
                    title=title,
                    label_config=tasks.CONFIG,
                    show_collab_predictions=True,
                    request_options={"additional_body_parameters": {"model_version": tasks.VERSION}},
                )
            elif 'RectangleLabels name="boxes"' not in project.label_config:
                raise UserError(
                    f"the project {title!r} was not made by Stokehold: name another with --project"
                )
            elif (config := tasks.upgraded(project.label_config)) != project.label_config:
                projects.update(project.id, label_config=config)
        self.server, self.id = server, project.id
        self.url = f"{server.url}/projects/{self.id}/data"

    def tasks(self) -> Iterator[Task]:
        """Those that Stokehold sent."""
        with self.server.user_errors():
            listed: Iterable[Any] = self.server.client.tasks.list(project=self.id, page_size=PAGE)
            for task in listed:
                if task.data.keys() >= {"ticket", "image_id"}:
                    annotations = task.annotations or []
                    yield Task(task.id, task.data, annotations, bool(annotations or task.drafts))

    def send(
        self,
        items: Sequence[Item],
        model: Proposer | None = None,
        limit: int | None = None,
        others: Sequence[Item] = (),
    ) -> Sent:
        """One task an image, and at most `limit` new ones.

        A task that nobody has begun is renewed if its boxes are out of date. So is that of an image among the
        `others`, if a model of this name filled it.
        """
        there, name = {task.data["image_id"]: task for task in self.tasks()}, model.name if model else None
        wanted = {item.record.id for item in items}
        wanted |= {image for image, task in there.items() if tasks.proposer(task.data) == name}
        known = {item.record.id: item for item in (*items, *others) if item.record.id in wanted}
        waiting = [item for image, item in known.items() if image in there and not there[image].begun]
        new = [item for item in items if item.record.id not in there][:limit]
        if model:
            model.predict_missing([*waiting, *new])
        with self.server.user_errors():
            renewed = self._renew([(there[item.record.id], tasks.task_of(item, name)) for item in waiting])
            self._add(new, name)
        return Sent(len(new), renewed)

    def pull(self, decisions_file: Path, fires: Container[str]) -> Pulled:
        """Only submitted annotations count: not drafts, skips, or the boxes that were filled in.

        `fires` has the ids of the images that their sources file as fire.
        """
        edits, notes = [], []
        earlier = decisions.read(decisions_file)
        no_fire = {each.by for each in earlier if each.verdict == "accepted" and each.rules_out("fire")}
        for task in self.tasks():
            where = f"{task.data.get('file')!r}, {self.url}?task={task.id}"
            for annotation in (each for each in task.annotations if not each["was_cancelled"]):
                by = f"label-studio:{annotation['id']}@{annotation['created_at']}"
                try:
                    snapshot = LabelSnapshot.model_validate_json(task.data["ticket"])
                    parsed = _read(task, snapshot, annotation, snapshot.image in fires, by in no_fire)
                except UserError as error:
                    notes.append(f"Not pulled: {where}: {error}")
                except (ValueError, TypeError, LookupError, AttributeError):
                    notes.append(f"Not pulled: {where}: the task or its annotation is damaged")
                else:
                    edits.append(Edit(by, snapshot, parsed.state))
                    notes += [f"{where}: {note}" for note in parsed.notes]
        return Pulled(save_edits(decisions_file, edits), notes)

    def _renew(self, pairs: Sequence[tuple[Task, dict[str, Any]]]) -> int:
        """A new task takes the old one's place, so a page left open cannot submit old boxes as the new."""
        outdated = [
            (old, task)
            for old, task in pairs
            if any(old.data.get(key) != value for key, value in task["data"].items())
        ]
        for batch in batched(outdated, BATCH):
            for old, task in batch:
                task["data"]["image"] = old.data["image"]
                self.server.client.tasks.delete(str(old.id))
            self._import([task for _, task in batch])
        return len(outdated)

    def _add(self, items: Sequence[Item], model: str | None) -> None:
        """The server gets copies of these images, so it needs no access to any folder."""
        with tqdm(desc="Sending", total=len(items), unit="image", leave=False, disable=None) as progress:
            for batch in batched(items, BATCH):
                files = {f"{number}.jpg": _jpeg(item.record.path) for number, item in enumerate(batch)}
                addresses = self.server.upload(self.id, files)
                new = [tasks.task_of(item, model) for item in batch]
                for task, name in zip(new, files, strict=True):
                    task["data"]["image"] = addresses[name]
                self._import(new)
                progress.update(len(batch))

    def _import(self, new: Sequence[Any]) -> None:
        self.server.client.projects.import_tasks(self.id, request=new)


def _read(
    task: Task, snapshot: LabelSnapshot, annotation: Json, filed_as_fire: bool, was_no_fire: bool
) -> ParsedAnnotation:
    boxed = snapshot.shown.has_box("fire")
    stays_fire = boxed or (filed_as_fire and not snapshot.shown.rules_out("fire"))
    # Tasks without `filed_as` had a page with no choice to tick. There, deleting the labels said "no fire",
    # and what has been pulled as no-fire stands.
    if "filed_as" not in task.data and (was_no_fire or (boxed and not tasks.proposer(task.data))):
        stays_fire = False
    return tasks.read(annotation["result"], task.data, snapshot, stays_fire)


def _jpeg(path: Path) -> bytes:
    image, jpeg = Image.fromarray(read_image(path)), BytesIO()
    image.thumbnail((SIDE_PX, SIDE_PX))
    image.save(jpeg, "JPEG", quality=92)
    return jpeg.getvalue()
