"""A fire kind, a nuisance and an area are each one entry of one table."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import blender_scenes
from blender_scenes.fire_kinds import FIRE_KINDS, kind_named_in
from generators.fire import simulations
from generators.scenery import photographs

ENTRIES = {
    ("fire_kinds.py", "FIRE_KINDS"): """
        "oily-rag": FireKind(Emitter(lambda _: _disc(0.4), 0.3, 1, 3), (0, 0.4), height_in_widths=(1.5, 2)),
    """,
    ("rooms/nuisances.py", "NUISANCES"): """
        "red-lamp": Nuisance(
            lambda room: room.lamp("red", (0.3, 0, 2), 30, (1, 0, 0)) or (0.3, 0, 2),
            "bulkhead", share=1, tries=8, light=Light("red", 5),
        ),
    """,
    ("rooms/areas.py", "AREAS"): """
        "rag-store": Area((("rag_bin", 2),), 3, (3, 3), along_bulkheads=(), pipes=False),
    """,
}
MACHINE = "def rag_bin(room, length): room.site('oily-rag', (0, 0, 0), (1, 0, 0), 1)"
GENERATE = """
import json
from pathlib import Path
from generators.fire.simulations import Simulation, write_simulation
from generators.render import capture, shots
from generators.scenery import plates
from generators.settings import ComposeSettings, RenderSettings, SimulateSettings
from generators.stages.rendering import write_plate

simulation = Simulation("oily-rag", "train", 0)
write_simulation(0, SimulateSettings(particles=500, frames=12), simulation, Path(simulation.file))
steered = {"areas": ["rag-store"], "kinds": "oily-rag", "nuisances": {"red-lamp": 2}}
steered |= {"mount_height_m": 1, "field_of_view_deg": 110}  # so that it sees a bulkhead
write_plate(0, RenderSettings(size=64, samples=1, **steered), None, 1, 0, Path("plate.exr"))
plate = plates.load(Path("plate.exr"))
drawn = [shots.draw_shot(plate, str(n), "train", 1, ComposeSettings(fire_share=1)) for n in range(20)]
shot = next(shot for shot in drawn if "red" in shot.lighting.gains and not shot.steam)
kinds = [box.attributes["kind"] for box in capture.take(plate, shot, Path()).boxes]
Path("image.json").write_text(json.dumps({**shot.describe(plate), "kinds": kinds}))
"""


def test_one_new_entry_in_each_table_reaches_a_labelled_image(tmp_path):
    copy = shutil.copytree(Path(blender_scenes.__file__).parent, tmp_path / "blender_scenes")
    for (file, table), entry in ENTRIES.items():
        (copy / file).write_text((copy / file).read_text().replace(f"{table} = {{", f"{table} = {{{entry}"))
    with (copy / "rooms/auxiliaries.py").open("a") as machines:
        machines.write(MACHINE)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", GENERATE], cwd=tmp_path, env=environment, check=True)
    image = json.loads((tmp_path / "image.json").read_text())
    assert image["area"] == "rag-store" and "red-lamp" in image["nuisances"]
    assert set(image["kinds"]) == {"oily-rag"}


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["oil", "pool", "spray", "train", "0"]), min_size=2, max_size=3))
def test_a_kind_may_have_hyphens_and_another_kind_in_its_name(tmp_path_factory, words):
    name, folder = "-".join(words), tmp_path_factory.mktemp("simulations")
    with patch.dict(FIRE_KINDS, {name: FIRE_KINDS["pool"]}):
        for simulation in simulations.planned(["train"], variants=2):
            (folder / simulation.file).touch(exist_ok=False)
        assert simulations.require_complete(folder, ["train"]) == 2
        assert kind_named_in(f"Fire_{name.upper()}.001") == name
        assert kind_named_in("fire_pool") == "pool"


def test_a_new_kind_is_put_into_photographs_by_its_weight():
    image = np.full((32, 32, 3), 80, np.uint8)
    with patch.dict(FIRE_KINDS, {"oily-rag": FIRE_KINDS["pool"]}):
        views = [photographs.plate_of(image, None, np.random.default_rng(seed)).view for seed in range(100)]
        weights = {name: kind.photograph_weight for name, kind in FIRE_KINDS.items()}
    share = np.mean([site.kind == "oily-rag" for view in views for site in view.sites])
    assert abs(share - weights["oily-rag"] / sum(weights.values())) < 0.07
