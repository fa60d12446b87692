"""The App's buttons, and its messages, as FiftyOne operators. Importing this imports FiftyOne."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any, ClassVar, NamedTuple

from fiftyone.core.json import stringify
from fiftyone.operators import Operator, OperatorConfig, types

from curation.review import actions
from curation.review.actions import Action
from curation.review.fiftyone_board import Board
from curation.review.fiftyone_samples import Document
from curation.review.notices import NOT_SAVED, SAVED, UNDONE, Notice, merged
from stokehold_core.errors import UserError

# An action of None is the undo, which the board makes from the decisions.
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


class News(NamedTuple):
    notices: Sequence[Notice]
    samples: Sequence[Document]


class Session:
    """What the operators act on. FiftyOne makes them itself, so it cannot be handed to them."""

    board: ClassVar[Board]
    pages: ClassVar[set[asyncio.Queue[News]]] = set()

    @classmethod
    def publish(cls, notices: Sequence[Notice]) -> News:
        """To the terminal."""
        for notice in notices:
            print(notice, flush=True)
        return News(notices, stringify(cls.board.changed(MOST_REDRAWN)))

    @classmethod
    def tell(cls, notices: Sequence[Notice]) -> None:
        """The terminal, and every open page."""
        if any(news := cls.publish(notices)):
            for page in cls.pages:
                page.put_nowait(news)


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
        board, action = Session.board, BUTTONS[self.key][1]
        ids = [ctx.current_sample] if ctx.current_sample else ctx.selected
        boxes = {label["label_id"] for label in ctx.selected_labels}
        try:
            if ctx.dataset_name != board.dataset.name:
                raise UserError(f"this review is of {board.dataset.name}. Choose it at the top of the page.")
            notices = board.settle()
            notices += board.act(action, ids, boxes, ctx.active_fields) if action else board.undo(ids)
        except UserError as error:
            notices = [Notice(NOT_SAVED, "", str(error))]
        _show(ctx, Session.publish(notices))
        if any(notice.outcome != NOT_SAVED for notice in notices):
            ctx.ops.clear_selected_labels()
            if not ctx.current_sample:
                ctx.ops.clear_selected_samples()


class Notices(Operator):
    """Runs for as long as a page is open, to tell it what came of a tag or a drawing."""

    @property
    def config(self) -> OperatorConfig:
        return OperatorConfig("notices", unlisted=True, on_dataset_open=True, execute_as_generator=True)

    async def execute(self, ctx: Any) -> AsyncIterator[Any]:
        Session.pages.add(page := asyncio.Queue[News]())
        try:
            while True:
                for request in _show(ctx, await page.get()):
                    yield request
        finally:
            Session.pages.remove(page)


def register(plugin: Any) -> None:
    """FiftyOne passes over an operator that fiftyone.yml does not list."""
    plugin.register(Notices)
    for key in BUTTONS:
        for in_grid in (True, False):
            plugin.register(type(key, (Button,), {"key": key, "in_grid": in_grid}))


def _show(ctx: Any, news: News) -> list[Any]:
    redraw = ctx.trigger("@stokehold/review/redraw", {"samples": news.samples})
    messages = [
        ctx.ops.notify(str(notice), COLOURS.get(notice.outcome, "info"))
        for notice in merged(news.notices, MOST_MESSAGES)
    ]
    return [redraw, *messages]
