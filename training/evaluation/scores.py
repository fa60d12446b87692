"""Every score of one model on each test source. Sources are never pooled."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from curation.dataset import Record
from training.data.ground_truth import must_find_fire, scored_boxes
from training.evaluation.bootstrap import estimate, group_weights, percent, share
from training.evaluation.matches import RECALLS, Matches, match, resampled_ap50, weighted_ap50
from training.evaluation.slices import TITLES, in_order, nuisances_of, slices_of
from training.inference.detections import Predictions
from training.settings import EvaluateSettings


def score(
    records: Sequence[Record],
    predictions: Predictions,
    thresholds: Mapping[str, float],
    draws_boxes: bool,
    settings: EvaluateSettings,
) -> dict[str, dict[str, Any]]:
    """For each source: its counts, `scores` in percent, their `intervals`, PR curves, slices and nuisances.

    `thresholds` is the model's, in the order of its classes. A score that a source cannot give is left out.
    """
    by_source = defaultdict(list)
    for record in records:
        by_source[record.source].append(record)
    sources = [
        SourceScorer(name, part, predictions, thresholds, draws_boxes, settings)
        for name, part in sorted(by_source.items())
    ]
    return {
        source.name: source.details([other for other in sources if other.kind == source.kind])
        for source in sources
    }


def found_at(rate: float, fire: np.ndarray, no_fire: np.ndarray, weights: Iterable[np.ndarray]) -> np.ndarray:
    """(rows, fire images): which pass the lowest threshold that flags at most `rate` of the others.

    Each row of `weights` is of the no-fire images. A fire image that only ties with a false alarm is missed.
    """
    order = np.argsort(-no_fire)
    flagged = (row[order].cumsum(dtype=float) for row in weights)
    first_too_many = [(counts > rate * counts[-1] + 1e-9).argmax() for counts in flagged]
    return fire > no_fire[order][first_too_many, None]


class SourceScorer:
    def __init__(
        self,
        name: str,
        records: Sequence[Record],
        predictions: Predictions,
        thresholds: Mapping[str, float],
        draws_boxes: bool,
        settings: EvaluateSettings,
    ) -> None:
        self.name, self.records, self.predictions = name, records, predictions
        self.thresholds, self.draws_boxes, self.settings = thresholds, draws_boxes, settings
        # No-fire images are shared only among sources of one kind: a held-out benchmark must not be measured
        # against the sources that were trained on, nor a real one against renders.
        self.kind = (records[0].synthetic, records[0].role == "test")
        self.weights = group_weights(records, settings.resamples, np.random.default_rng(list(name.encode())))
        self.fire = np.array([must_find_fire(record) for record in records])
        self.shows_fire = any(record.shows("fire") for record in records)
        self.no_fire = np.array([record.shows("fire") is False for record in records])
        self.image_scores = np.array([predictions[record.id].fire_score for record in records])
        self.flagged = self.image_scores >= thresholds["fire"]

    @cached_property
    def matches(self) -> dict[str, Matches]:
        """For each class that the source has boxes of."""
        classes = list(self.thresholds) if self.draws_boxes else []
        matched = {label: match(self.records, self.predictions, classes, label) for label in classes}
        return {label: matches for label, matches in matched.items() if matches.boxes}

    def details(self, peers: Sequence["SourceScorer"]) -> dict[str, Any]:
        lenders = [peer for peer in peers if peer.no_fire.any()]
        # In footage of fires, a frame without a box is often a fire that the labeller missed.
        lenders = [peer for peer in lenders if not peer.shows_fire] or lenders
        rows = self._box_scores() | self._image_scores(lenders)
        estimates = {
            name: found for name in rows if (found := estimate(rows[name], self._groups(slice(None))))
        }
        return {
            "synthetic": self.records[0].synthetic,
            "role": self.records[0].role,
            "images": len(self.records),
            "fire_images": int(self.fire.sum()),
            "no_fire_images": int(self.no_fire.sum()),
            "boxes": sum(len(scored_boxes(record, "fire")) for record in self.records),
            "groups": self._groups(slice(None)),
            "scores": {name: found.value for name, found in estimates.items()},
            "intervals": {
                name: found.interval
                for name, found in estimates.items()
                if found.interval and len(rows[name]) > 1
            },
            "negatives": {
                "sources": [lender.name for lender in lenders],
                "images": int(sum(lender.no_fire.sum() for lender in lenders)),
            },
            "pr_curves": {
                label: {
                    "recall": [*map(percent, RECALLS)],
                    "precision": [*map(percent, matches.precisions[0])],
                }
                for label, matches in self.matches.items()
            },
            "slices": self._slices(),
            "nuisances": self._nuisances(),
        }

    def _box_scores(self) -> dict[str, np.ndarray]:
        rows: dict[str, np.ndarray] = {}
        for label, matches in self.matches.items():
            prefix, passed = "" if label == "fire" else f"{label}_", matches.scores >= self.thresholds[label]
            resampled = resampled_ap50(matches, self.weights[1:])
            rows |= {
                f"{prefix}ap50": np.array([matches.ap50, *resampled]),
                f"{prefix}ap50_95": np.array([matches.ap50_95]),
                f"{prefix}precision": self._share(matches.images[passed], matches.correct[passed]),
                f"{prefix}recall": self._share(
                    matches.box_images, matches.box_scores >= self.thresholds[label]
                ),
            }
        return rows

    def _image_scores(self, lenders: Sequence["SourceScorer"]) -> dict[str, np.ndarray]:
        rows = {
            "fire_flagged": self._share(self.fire, self.flagged[self.fire]),
            "false_alarms": self._share(self.no_fire, self.flagged[self.no_fire]),
        }
        if lenders:
            found = found_at(
                self.settings.false_alarm_rate,
                self.image_scores[self.fire],
                np.concatenate([lender.image_scores[lender.no_fire] for lender in lenders]),
                (
                    np.concatenate([lender.weights[row, lender.no_fire] for lender in lenders])
                    for row in range(len(self.weights))
                ),
            )
            drawn = self.weights[:, self.fire]
            with np.errstate(invalid="ignore"):
                rows["fire_found"] = drawn.sum(1, where=found) / drawn.sum(1)
        if not self.draws_boxes:
            known = self.fire | self.no_fire
            rows["accuracy"] = self._share(known, (self.flagged == self.fire)[known])
            rows["recall_fire"], rows["recall_no_fire"] = rows["fire_flagged"], 1 - rows["false_alarms"]
        return rows

    def _slices(self) -> dict[str, list[dict[str, Any]]]:
        """Recall of boxes by their kind. A classifier's images are sorted by their largest flame."""
        matches = self.matches.get("fire")
        if matches:
            boxes, images, scores = matches.boxes, matches.box_images, matches.box_scores
        else:
            flames = [scored_boxes(record, "fire") for record in self.records]
            images = np.flatnonzero([bool(own) and not self.draws_boxes for own in flames])
            boxes = [max(flames[image], key=lambda box: _area(box.xyxy)) for image in images]
            scores = self.image_scores[images]
        sorts = [slices_of(self.records[image], box) for image, box in zip(images, boxes, strict=True)]
        tables = defaultdict(list)
        for title in TITLES:
            for value in in_order({sort[title] for sort in sorts if title in sort}):
                inside = np.array([sort.get(title) == value for sort in sorts])
                row = self._row(value, "recall", images[inside], scores[inside] >= self.thresholds["fire"])
                if matches:
                    # A slice answers only for its share of the false detections, or small ones would fail.
                    weights = np.where(matches.correct, inside[matches.partners], inside.mean())
                    row["ap50"] = percent(weighted_ap50(matches, weights, inside.sum()))
                tables[title].append(row)
        return dict(tables)

    def _nuisances(self) -> list[dict[str, Any]]:
        images = defaultdict(list)
        for image in np.flatnonzero(self.no_fire).tolist():
            for name in set(nuisances_of(self.records[image])):
                images[name].append(image)
        return [
            self._row(name, "false_alarms", np.array(images[name]), self.flagged[images[name]])
            for name in sorted(images)
        ]

    def _row(self, value: str, name: str, images: np.ndarray, flags: np.ndarray) -> dict[str, Any]:
        found = estimate(self._share(images, flags), self._groups(images))
        assert found is not None
        interval = {"interval": found.interval} if found.interval else {}
        return {"value": value, "count": len(images), name: found.value, **interval}

    def _share(self, images: np.ndarray, flags: np.ndarray) -> np.ndarray:
        """`images` are indices of records, or a mask over them."""
        return share(self.weights, np.arange(len(self.records))[images], flags)

    def _groups(self, images: np.ndarray | slice) -> int:
        return len({self.records[image].group for image in np.arange(len(self.records))[images]})


def _area(xyxy: tuple[float, float, float, float]) -> float:
    return (xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1])
