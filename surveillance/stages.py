"""The pipeline's video scores: one model's alarms on every source that has clips to test it on."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from curation.settings import SourceSettings
from stokehold_core.atomic import atomic_write, new_folder
from surveillance import scoring
from surveillance.settings import WatchSettings
from surveillance.snapshots import save_snapshot
from training.inference.detector import Detector


def alarms_stage(
    model_file: Path, folders: Mapping[str, tuple[Path, SourceSettings]], settings: WatchSettings, out: Path
) -> None:
    """On each source's folder. `out` gets details.json and the snapshots, and `out`.json the scores."""
    detector, results = Detector(model_file), {}
    with new_folder(out, replace=(out / "details.json").exists()) as draft:
        for source, (folder, labelling) in folders.items():
            clips, problems = scoring.labelled_clips(folder, labelling)
            if clips or problems:
                results[source] = scoring.score(clips, detector, settings, partial(save_snapshot, draft))
                results[source]["problems"] = problems
        for alarm in (each for one in results.values() for row in one["clips"] for each in row["alarms"]):
            alarm["snapshot"] = alarm["snapshot"] and Path(alarm["snapshot"]).name
        (draft / "details.json").write_text(json.dumps(results), encoding="utf-8")
    with atomic_write(out.with_name(f"{out.name}.json")) as path:
        path.write_text(json.dumps({source: one["scores"] for source, one in results.items()}, indent=2))
