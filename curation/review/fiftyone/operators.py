"""The App's buttons, and its messages, as FiftyOne operators. Importing this imports FiftyOne."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any, ClassVar, NamedTuple

from fiftyone.core.json import stringify
from fiftyone.operators import Operator, OperatorConfig, types

from curation.review.fiftyone import actions
from curation.review.fiftyone.actions import Action
from curation.review.fiftyone.messages import NOT_SAVED, SAVED, UNDONE, Message, merged
from curation.review.fiftyone.samples import Document
from curation.review.fiftyone.sync import SyncedDataset
from stokehold_core.errors import UserError

# An action of None is the undo, which needs the whole history and not only the image.
BUTTONS: dict[str, tuple[str, Action | None]] = {
    "approve": ("Labels are right", actions.approve),
    "no_fire": ("No fire here", actions.rule_out_fire),
    "reject": ("Reject image", actions.reject),
    "accept_box": ("Accept box", actions.accept_boxes),
    "remove_box": ("Remove box", actions.remove_boxes),
    "undo": ("Undo", None),
}
COLOURS = {SAVED: "success", UNDONE: "success", NOT_SAVED: "warning"}
MOST_MESSAGES = 3
MOST_REDRAWN = 200  # only an open image needs it, and one click on more than this is made in the grid


class PageUpdate(NamedTuple):
    messages: Sequence[Message]
    samples: Sequence[Document]


class Session:
    """What the operators act on. FiftyOne makes them itself, so it cannot be handed to them."""

    synced: ClassVar[SyncedDataset]
    pages: ClassVar[set[asyncio.Queue[PageUpdate]]] = set()

    @classmethod
    def publish(cls, messages: Sequence[Message]) -> PageUpdate:
        """To the terminal."""
        for message in messages:
            print(message, flush=True)
        return PageUpdate(messages, stringify(cls.synced.changed(MOST_REDRAWN)))

    @classmethod
    def broadcast(cls, messages: Sequence[Message]) -> None:
        """To the terminal, and to every open page."""
        if any(update := cls.publish(messages)):
            for page in cls.pages:
                page.put_nowait(update)


class Button(Operator):
    """An operator has one place, so each action has two: for the grid's selection, and for the open image."""

    key: ClassVar[str]
    in_grid: ClassVar[bool]

    @property
    def config(self) -> OperatorConfig:
        name = f"{self.key}_{'selected' if self.in_grid else 'open'}"
        return OperatorConfig(name, label=BUTTONS[self.key][0], unlisted=not self.in_grid)

    def resolve_placement(self, ctx: Any) -> types.Placement:
        places = types.Places
        place = places.SAMPLES_GRID_SECONDARY_ACTIONS if self.in_grid else places.SAMPLES_VIEWER_ACTIONS
        return types.Placement(place, types.Button(label=self.config.label, prompt=False))

    async def execute(self, ctx: Any) -> None:
        """A coroutine, so that FiftyOne runs it between requests and not in a thread."""
        synced, action = Session.synced, BUTTONS[self.key][1]
        ids = [ctx.current_sample] if ctx.current_sample else ctx.selected
        boxes = {label["label_id"] for label in ctx.selected_labels}
        try:
            if ctx.dataset_name != synced.dataset.name:
                raise UserError(f"this review is of {synced.dataset.name}. Choose it at the top of the page.")
            messages = synced.save_edits()
            messages += synced.act(action, ids, boxes, ctx.active_fields) if action else synced.undo(ids)
        except UserError as error:
            messages = [Message(NOT_SAVED, "", str(error))]
        _show(ctx, Session.publish(messages))
        if any(message.outcome != NOT_SAVED for message in messages):
            ctx.ops.clear_selected_labels()
            if not ctx.current_sample:
                ctx.ops.clear_selected_samples()


class Messages(Operator):
    """Runs for as long as a page is open, to tell it what came of a tag or a drawing."""

    @property
    def config(self) -> OperatorConfig:
        return OperatorConfig("messages", unlisted=True, on_dataset_open=True, execute_as_generator=True)

    async def execute(self, ctx: Any) -> AsyncIterator[Any]:
        Session.pages.add(page := asyncio.Queue[PageUpdate]())
        try:
            while True:
                for request in _show(ctx, await page.get()):
                    yield request
        finally:
            Session.pages.remove(page)


def register(plugin: Any) -> None:
    """FiftyOne passes over an operator that fiftyone.yml does not list."""
    plugin.register(Messages)
    for key in BUTTONS:
        for in_grid in (True, False):
            plugin.register(type(key, (Button,), {"key": key, "in_grid": in_grid}))


def _show(ctx: Any, update: PageUpdate) -> list[Any]:
    redraw = ctx.trigger("@stokehold/review/redraw", {"samples": update.samples})
    messages = [
        ctx.ops.notify(str(message), COLOURS.get(message.outcome, "info"))
        for message in merged(update.messages, MOST_MESSAGES)
    ]
    return [redraw, *messages]
