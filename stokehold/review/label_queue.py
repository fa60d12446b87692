"""Which images `label send` puts before the user, and with whose boxes."""

from collections.abc import Sequence
from pathlib import Path

from curation.review import catalogue
from curation.review.catalogue import Item
from curation.review.label_studio.project import Project, Proposer
from stokehold.review.detectors import CachedDetector, detectors_of, ready_detector
from stokehold.workspace import Workspace
from stokehold_core.errors import UserError


class LabelQueue:
    """A view, a source or both. A wrong name is refused here, before anything is made on the server."""

    def __init__(
        self,
        items: Sequence[Item],
        view: str | None,
        source: str | None,
        proposals: str | None,
        workspace: Workspace,
        state: Path,
    ) -> None:
        if not view and not source:
            raise UserError(f"say what to send: --source NAME, or --view {' | '.join(catalogue.VIEWS)}")
        self.items = [item for item in items if item.snapshot]
        self.candidates = _of_source(self.items, source) if source else self.items
        self.view, self.proposals = view, proposals
        self.ranked = bool(view and catalogue.view_named(view).needs_model)
        self.detector: CachedDetector | None = None
        if proposals or self.ranked:
            self.detector = (detectors_of(workspace, proposals, state) or [ready_detector(state)])[0]

    def send(self, project: Project, limit: int | None) -> str:
        """What was done, in a sentence."""
        chosen, proposer = self._chosen(), None
        if self.detector and self.proposals:
            proposer = Proposer(self.detector.name, self.detector.predict_missing)
        new, renewed = project.send(chosen, proposer, limit, self.items)
        also = f", and renewed {renewed:,} tasks that were out of date" if renewed else ""
        return f"Sent {new:,} of the {len(chosen):,} images chosen{also}. They are at {project.url}"

    def _chosen(self) -> list[Item]:
        if self.detector:
            self.detector.attach(self.items)
        if self.detector and self.ranked:
            self.detector.predict_missing([item for item in self.candidates if not item.record.synthetic])
            catalogue.measure_items(self.candidates, self.detector.name)
        return catalogue.in_view(self.candidates, self.view) if self.view else self.candidates


def _of_source(items: Sequence[Item], source: str) -> list[Item]:
    names = sorted({item.record.source for item in items})
    if source not in names:
        raise UserError(
            f"no source {source} has been through `dvc repro curate`; these have: {', '.join(names)}"
        )
    return [item for item in items if item.record.source == source]
