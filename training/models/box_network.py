"""What the networks that draw boxes share: the labels that they need, and how they are validated."""

from collections.abc import Sequence

import numpy as np

from curation.dataset import Record
from stokehold_core.errors import UserError
from training.data.ground_truth import fully_boxed, scored_boxes
from training.evaluation.matches import Matches, match
from training.inference.torch_runner import TorchRunner
from training.models.network import NEUTRAL_THRESHOLD, Network, Validation

_THRESHOLDS = np.arange(1, 100) / 100


class BoxNetwork(Network):
    def usable(self, records: Sequence[Record], split: str) -> list[Record]:
        usable = [r for r in records if any(fully_boxed(r, label) for label in self.settings.classes)]
        if not any(scored_boxes(record, "fire") and fully_boxed(record, "fire") for record in usable):
            raise UserError(
                f"The {split} split has no image with its fire boxed among its {len(records)} images: "
                "add or generate some"
            )
        return usable

    def validate(self, runner: TorchRunner, records: Sequence[Record]) -> Validation:
        predictions = runner.predict(records)
        # Both count equally however many there are of each, and neither hides in the other's score.
        origins = {
            "synthetic": [record for record in records if record.synthetic],
            "real": [record for record in records if not record.synthetic],
        }
        classes: Sequence[str] = self.settings.classes
        metrics, thresholds, merits = {}, {}, []
        for label in classes:
            matched = {origin: match(part, predictions, classes, label) for origin, part in origins.items()}
            for origin, matches in matched.items():
                if len(matches.boxes):
                    metrics[f"val_{'' if label == 'fire' else f'{label}_'}ap50_{origin}"] = 100 * matches.ap50
                    merits.append(matches.ap50 + matches.ap50_95)
            thresholds[label] = best_threshold(list(matched.values()))
        return Validation(float(np.mean(merits)), metrics, thresholds)


def best_threshold(parts: Sequence[Matches]) -> float:
    """The threshold with the best mean F1 over the parts; the middle one if several are as good."""
    curves = []
    for matches in parts:
        if len(matches.boxes):
            passed, right = (
                np.searchsorted(-scores, -_THRESHOLDS, "right")
                for scores in (matches.scores, matches.scores[matches.correct])
            )
            curves.append(2 * right / (passed + len(matches.boxes)))
    if not curves or not (f1 := np.mean(curves, 0)).any():
        return NEUTRAL_THRESHOLD
    best = _THRESHOLDS[f1 == f1.max()]
    return float(best[len(best) // 2])
