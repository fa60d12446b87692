"""Undo. It adds a decision that restores an earlier one, so it outlasts a restart and merges like any."""

from collections.abc import Callable, Iterable, Sequence

from curation.review.decisions import SOURCE, Decision, State
from curation.review.fiftyone.actions import Change, Screen
from curation.review.snapshots import LabelSnapshot
from stokehold_core.errors import UserError


class History:
    def __init__(self, decided: Sequence[Decision]) -> None:
        self._by_id = {each.id: each for each in decided}
        self._line = {each.id: number for number, each in enumerate(decided)}

    def undo(self, screen: Screen, unwanted: Callable[[State], bool] = lambda _: False) -> Change:
        """Take the last decision back, and those before it for as long as they are `unwanted`."""
        snapshot = screen.snapshot
        if not (last := self._last(snapshot.after)):
            raise UserError("there is no decision to undo")
        # Of two that conflict, the later one is taken back by standing by the other.
        conflicting = [each for each in snapshot.after if self._last([each]) != last]
        earlier = self._last(conflicting or last.after)
        while earlier and unwanted(earlier):
            earlier = self._last(earlier.after)
        state = earlier.state if earlier and earlier.verdict != "unreviewed" else snapshot.original
        return Change(state, restores=earlier.id if earlier else SOURCE)

    def last_click(self, snapshots: Iterable[LabelSnapshot], tool: str) -> list[str]:
        """The images of the latest click in `tool` that has not been taken back."""
        last_ones = [
            last for each in snapshots if (last := self._last(each.after)) and last.by.startswith(tool)
        ]
        latest = self._last([each.id for each in last_ones])
        return [each.image for each in last_ones if latest and each.by == latest.by]

    def _last(self, ids: Iterable[str]) -> Decision | None:
        """The one that was written last or, if that is an undo, the one that it restored."""
        known = [each for each in ids if each in self._by_id]
        if not known:
            return None
        last = self._by_id[max(known, key=self._line.__getitem__)]
        return self._by_id.get(last.restores) if last.restores else last
