"""Tasks sent to a Label Studio server, and its annotations as decisions."""

from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from itertools import batched
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import requests
from PIL import Image
from tqdm import tqdm

from curation.errors import UserError
from curation.images import read_image
from curation.review.catalogue import Item
from curation.review.decisions import Decision, State
from curation.review.tickets import DRAWN, Edit, Mark, Ticket, bring_back

TIMEOUT_S = (10, 600)
BATCH = 50  # the server takes at most 100 files in a request
PAGE = 200
SIDE_PX = 2048
VERSION = "stokehold"
SIDES = ("x", "y", "width", "height")
REJECT = "Reject this image"
CONFIG = f"""<View>
  <Text name="hint" value="Box every flame, then submit. No fire box means that there is no fire."/>
  <Choices name="verdict" toName="image" choice="multiple"><Choice value="{REJECT}" hotkey="0"/></Choices>
  <RectangleLabels name="boxes" toName="image" canRotate="false" strokeWidth="2" opacity="0.05">
    <Label value="fire" hotkey="1" background="#2ee66b"/>
    <Label value="smoke" hotkey="2" background="#4cc3ff"/>
  </RectangleLabels>
  <Image name="image" value="$image" zoom="true" zoomControl="true" rotateControl="false"
    maxHeight="calc(100vh - 290px)"/>
</View>"""


class Server:
    """`token` is a legacy token or a personal access token. `remedy` says what to do if nothing answers."""

    def __init__(self, url: str, token: str, remedy: str) -> None:
        address = urlsplit(url.strip())
        if address.scheme not in ("http", "https") or not address.hostname:
            raise UserError("Label Studio's address must start with http:// or https://")
        self.url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.partition('/projects')[0].rstrip('/')}"
        self.token, self.remedy, self.session = token.strip(), remedy, requests.Session()
        if (
            not self.token.replace(".", "").replace("-", "").replace("_", "").isalnum()
            or not self.token.isascii()
        ):
            raise UserError("that is not a Label Studio token: copy it again from Account & Settings")
        self.session.trust_env = address.hostname not in ("127.0.0.1", "localhost")  # no proxy for loopback
        self.authorization = f"Token {self.token}"

    def call(self, method: str, path: str, **options: Any) -> Any:
        response = self._request(method, path, **options)
        # A personal access token is a JWT, which buys an access token good for a few minutes.
        if response.status_code == 401 and self.token.count(".") == 2:
            self.authorization = ""
            response = self._request("POST", "token/refresh/", json={"refresh": self.token})
            if response.ok:
                self.authorization = f"Bearer {response.json()['access']}"
                response = self._request(method, path, **options)
        if response.status_code in (401, 403):
            raise UserError(
                f"{self.url} refused the token: copy a current one from its Account & Settings page"
            )
        try:
            answer = response.json() if response.status_code != 204 else None
        except ValueError:
            raise UserError(f"{self.url} does not answer as Label Studio does: {self.remedy}") from None
        if not response.ok:
            raise UserError(
                f"Label Studio refused {method} /api/{path} ({response.status_code}): {answer!r:.300}"
            )
        return answer

    def _request(self, method: str, path: str, **options: Any) -> requests.Response:
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = self.authorization
            return request

        try:
            return self.session.request(
                method, f"{self.url}/api/{path}", auth=sign, timeout=TIMEOUT_S, **options
            )
        except requests.RequestException as error:
            raise UserError(f"no answer from {self.url} ({type(error).__name__}): {self.remedy}") from None


class Project:
    def __init__(self, server: Server, title: str, create: bool) -> None:
        found = server.call("GET", "projects/", params={"title": title, "page_size": 100})["results"]
        project = next((each for each in found if each["title"] == title), None)
        if project is None and not create:
            raise UserError(f"{server.url} has no project named {title!r}: run `stokehold label send` first")
        if project is None:
            settings = {"title": title, "label_config": CONFIG, "show_collab_predictions": True}
            project = server.call("POST", "projects/", json=settings | {"model_version": VERSION})
        elif 'RectangleLabels name="boxes"' not in project["label_config"]:
            raise UserError(f"the project {title!r} was not made by Stokehold: name another with --project")
        self.server, self.id = server, project["id"]
        self.url = f"{server.url}/projects/{self.id}/data"

    def tasks(self) -> Iterator[Mapping[str, Any]]:
        """Ours, with their annotations and drafts."""
        query, page, total = {"project": self.id, "fields": "all", "page_size": PAGE}, 0, 1
        while page * PAGE < total:
            page += 1
            answer = self.server.call("GET", "tasks/", params=query | {"page": page})
            total = answer["total"]
            yield from (task for task in answer["tasks"] if "ticket" in task["data"])

    def send(self, items: Sequence[Item], model: str | None = None, limit: int | None = None) -> int:
        """One task an image. A task that nobody has begun is renewed if its boxes are out of date."""
        there = {task["data"]["image_id"]: task for task in self.tasks()}
        new, outdated = [], []
        for item in items:
            task, old = _task(item, model), there.get(item.record.id)
            begun = old and (old["annotations"] or old.get("drafts"))
            if not old or (
                not begun
                and any(old["data"].get(key) != task["data"][key] for key in ("ticket", "proposals"))
            ):
                new.append((item, task))
                outdated.append(old)
            if len(new) == limit:
                break
        for old in filter(None, outdated):
            self.server.call("DELETE", f"tasks/{old['id']}/")
        with tqdm(desc="Sending", total=len(new), unit="image", leave=False, disable=None) as progress:
            for batch in batched(new, BATCH):
                addresses = self._upload([item for item, _ in batch])
                for (_, task), address in zip(batch, addresses, strict=True):
                    task["data"]["image"] = address
                self.server.call("POST", f"projects/{self.id}/import", json=[task for _, task in batch])
                progress.update(len(batch))
        return len(new)

    def pull(self, decisions_file: Path) -> list[Decision]:
        """Only submitted annotations count: not drafts, skips, or the boxes that were filled in."""
        edits = []
        for task in self.tasks():
            ticket = Ticket.model_validate_json(task["data"]["ticket"])
            for annotation in task["annotations"]:
                if not annotation["was_cancelled"]:
                    by = f"label-studio:{annotation['id']}@{annotation['created_at']}"
                    edits.append(
                        Edit(by, ticket, _state(annotation["result"], ticket, task["data"]["origins"]))
                    )
        return bring_back(decisions_file, edits)

    def _upload(self, items: Sequence[Item]) -> list[str]:
        """The server gets copies of these images, so it needs no access to any folder."""
        files = {
            f"{number}.jpg": (f"{number}.jpg", _jpeg(item.record.path)) for number, item in enumerate(items)
        }
        answer = self.server.call("POST", f"projects/{self.id}/import?commit_to_project=false", files=files)
        uploads = self.server.call(
            "GET", f"projects/{self.id}/file-uploads", params={"ids": str(answer["file_upload_ids"])}
        )
        # The server puts a random prefix and a hyphen before each name.
        stored = {PurePosixPath(each["file"]).name.partition("-")[2]: each["file"] for each in uploads}
        return [f"{urlsplit(self.server.url).path}/data/{stored[name]}" for name in files]


def _task(item: Item, model: str | None) -> dict[str, Any]:
    ticket = item.ticket
    assert ticket
    marks = [Mark(box.label, ticket.share(box.xyxy), box.origin) for box in ticket.shown.boxes]
    proposals = []
    if model:
        found = item.findings[model]
        proposals = [
            Mark(label, ticket.share(xyxy), f"proposal:{model}") for label, xyxy, _ in found.confident()
        ]
        marks = [mark for mark in marks if mark.label not in found.thresholds] + proposals
    result: list[dict[str, Any]] = [
        {
            "id": f"box{number}",
            "from_name": "boxes",
            "to_name": "image",
            "type": "rectanglelabels",
            "value": {
                "rectanglelabels": [mark.label],
                **dict(zip(SIDES, (100 * x for x in mark.xywh), strict=True)),
            },
        }
        for number, mark in enumerate(marks)
    ]
    if ticket.shown.verdict == "rejected":
        result.append(
            {"from_name": "verdict", "to_name": "image", "type": "choices", "value": {"choices": [REJECT]}}
        )
    data = {
        "source": ticket.source,
        "file": ticket.file,
        "image_id": ticket.image,
        "proposals": f"{model} {[round(mark.xywh[0], 4) for mark in proposals]}" if model else "",
        "origins": {f"box{number}": mark.origin for number, mark in enumerate(marks)},
        "ticket": ticket.model_dump_json(),
    }
    return {"data": data, "predictions": [{"model_version": VERSION, "result": result}] if result else []}


def _state(result: Sequence[Mapping[str, Any]], ticket: Ticket, origins: Mapping[str, str]) -> State:
    marks = [
        Mark(label, [region["value"][side] / 100 for side in SIDES], origins.get(region.get("id", ""), DRAWN))
        for region in result
        for label in region["value"].get("rectanglelabels", ())
    ]
    rejected = any(REJECT in region["value"].get("choices", ()) for region in result)
    return ticket.state("rejected" if rejected else "accepted", marks, ["fire"])


def _jpeg(path: Path) -> bytes:
    image, jpeg = Image.fromarray(read_image(path)), BytesIO()
    image.thumbnail((SIDE_PX, SIDE_PX))
    image.save(jpeg, "JPEG", quality=92)
    return jpeg.getvalue()
