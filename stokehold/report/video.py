"""Each model's alarms on each source of clips, arranged for the page."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from curation.dataset import SYNTHETIC
from stokehold_core.errors import UserError

MOST_SNAPSHOTS = 8


@dataclass(frozen=True)
class Footage:
    """One source's clips, with each model's result."""

    name: str
    folder: Path
    results: dict[str, Mapping[str, Any]]

    @property
    def synthetic(self) -> bool:
        return self.name == SYNTHETIC

    @property
    def facts(self) -> Mapping[str, Any]:
        """Any model's result, for what does not depend on the model."""
        return next(iter(self.results.values()))

    @property
    def problems(self) -> list[str]:
        damaged = [
            f"{row['clip']}: it cannot be read to its end" for row in self.facts["clips"] if row["error"]
        ]
        blind = [
            f"{row['clip']}: it is blind for {row['blind_s']:g} s, which does not count as time without fire"
            for row in self.facts["clips"]
            if row.get("blind_s")
        ]
        return [*self.facts["problems"], *damaged, *blind]

    def rows(self) -> list[tuple[Mapping[str, Any], ...]]:
        """For each clip, each model's outcome."""
        return list(zip(*(result["clips"] for result in self.results.values()), strict=True))

    def snapshots(self, model: str) -> list[dict[str, Any]]:
        """Of each clip's first alarm and first false alarm, the false ones first."""
        found = {}
        for row in self.results[model]["clips"]:
            for alarm in reversed(row["alarms"]):
                false = alarm["time_s"] in row["false_alarms_s"]
                if alarm["snapshot"]:
                    path = self.folder / model / alarm["snapshot"]
                    found[not false, row["clip"]] = {**alarm, "false": false, "path": path}
        return [found[key] for key in sorted(found)[:MOST_SNAPSHOTS]]


def gather(folder: Path, models: Sequence[str]) -> list[Footage]:
    """Real sources first."""
    results: dict[str, dict[str, Mapping[str, Any]]] = defaultdict(dict)
    for model in models:
        if not (path := folder / model / "details.json").is_file():
            raise UserError(f"{path} is missing: run `dvc repro`")
        for source, result in json.loads(path.read_bytes()).items():
            results[source][model] = result
    for source, by_model in results.items():
        if len({tuple(row["clip"] for row in result["clips"]) for result in by_model.values()}) > 1:
            raise UserError(f"the models were scored on different clips of {source}: run `dvc repro`")
    sources = [Footage(name, folder, by_model) for name, by_model in results.items()]
    return sorted(sources, key=lambda source: source.synthetic)
