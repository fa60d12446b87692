import os
from pathlib import Path

import pytest

from curation.settings import SourceSettings
from curation.sources import reading
from stokehold import settings
from stokehold.model_files import READY
from training.assess import assess
from training.inference.detector import Detector
from training.models.trained import Model
from training.settings import EvaluateSettings


def test_the_ready_model_was_made_by_its_recipe_and_fits_in_12_mb():
    recipe = settings.read(READY.with_name("params.yaml"))
    assert Model.load(READY).description.settings == recipe.models["ready"]
    assert READY.stat().st_size <= 12e6


@pytest.mark.skipif("STOKEHOLD_DATA" not in os.environ, reason="needs the real data")
def test_the_ready_model_scores_what_its_card_says():
    bench = Path(os.environ["STOKEHOLD_DATA"], "bench")
    records = reading.read(bench / "indoor", SourceSettings(role="test")).records
    (details,) = assess(Model.load(READY), records, EvaluateSettings(resamples=20)).values()
    card = READY.with_name("README.md").read_text(encoding="utf-8")
    row = next(line for line in card.splitlines() if line.startswith("| indoor"))
    assert details["scores"]["ap50"] == pytest.approx(float(row.split("|")[2].split()[0]), abs=1)


def test_it_runs_in_float32_unless_asked_since_bfloat16_costs_it_accuracy():
    assert Detector(READY, gpu=False).engine.precision == "float32"
