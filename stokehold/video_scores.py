"""The pipeline's video scores: one model's alarms on every source that has clips to test it on."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from curation.dataset import SYNTHETIC
from curation.output import new_folder
from curation.settings import SourceSettings
from curation.whole import whole
from stokehold.snapshots import save_snapshot
from surveillance import scoring
from surveillance.settings import WatchSettings
from training.inference.detector import Detector


def write(root: Path, name: str, sources: Mapping[str, SourceSettings], settings: WatchSettings) -> None:
    """`reports/alarms/NAME` gets details.json and the snapshots, and `NAME.json` beside it the scores."""
    folders = {SYNTHETIC: (root / "data/footage/clips", SourceSettings())}
    # The clips of a training source may have been trained on.
    folders |= {
        key: (root / "data/sources" / key, each) for key, each in sources.items() if each.role == "test"
    }
    detector, out, results = Detector(root / f"models/{name}.safetensors"), root / "reports/alarms" / name, {}
    with new_folder(out, replace=(out / "details.json").exists()) as draft:
        for source, (folder, labelling) in folders.items():
            clips, problems = scoring.labelled_clips(folder, labelling)
            if clips or problems:
                results[source] = scoring.score(clips, detector, settings, partial(save_snapshot, draft))
                results[source]["problems"] = problems
        for alarm in (each for one in results.values() for row in one["clips"] for each in row["alarms"]):
            alarm["snapshot"] = alarm["snapshot"] and Path(alarm["snapshot"]).name
        (draft / "details.json").write_text(json.dumps(results), encoding="utf-8")
    with whole(out.with_name(f"{name}.json")) as path:
        path.write_text(json.dumps({source: one["scores"] for source, one in results.items()}, indent=2))
