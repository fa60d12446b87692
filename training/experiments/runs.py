"""One run of an experiment: trained, scored, and kept so that a killed experiment carries on."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from curation.dataset import Record
from curation.settings import AugmentSettings
from training.assess import assess
from training.digests import dataset_version
from training.models.trained import Model
from training.settings import EvaluateSettings, ModelSettings
from training.stages import write_json
from training.trainer import train

Splits = tuple[list[Record], list[Record], list[Record]]
Row = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """What every run of an experiment shares. Finished runs are kept in `cache`, to resume from."""

    records: Sequence[Record]
    settings: ModelSettings
    augment: AugmentSettings | None
    evaluate: EvaluateSettings
    cache: Path
    code: str  # changes whenever the code that trains and scores does

    def run(
        self, name: str, changes: dict[str, Any], splits: Splits, rows: Callable[[Model], list[Row]]
    ) -> list[Row]:
        settings = self.settings.model_copy(update=changes)
        data = [(dataset_version(split), _provenance(split)) for split in splits]
        key = repr((name, settings, self.augment, self.evaluate, self.code, data))
        done = self.cache / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
        with suppress(FileNotFoundError, ValueError):  # a damaged result is worked out again
            return json.loads(done.read_bytes())
        print(name, file=sys.stderr)
        model, _ = train(*splits[:2], settings, self.augment, checkpoint=done.with_suffix(".pt"))
        write_json(done, rows(model))
        return json.loads(done.read_bytes())

    def scores(self, model: Model, test: Sequence[Record], **columns: Any) -> list[Row]:
        return [
            {"source": source, **columns, **details["scores"]}
            for source, details in assess(model, test, self.evaluate).items()
        ]


def _provenance(records: Sequence[Record]) -> list[tuple[str, str, bool]]:
    """What decides a score's row, and the no-fire images behind it, besides pixels and labels."""
    return [(record.source, record.role, record.synthetic) for record in records]
