import pytest

from stokehold.cli import stage_functions
from stokehold_core import installation
from stokehold_core.fingerprint import Code
from stokehold_core.fingerprint import fingerprint as fingerprint_of

FILES = {
    "p/__init__.py": "",
    "p/commands.py": """
from p import shapes
from p.shared import GAIN
stages = object()

@stages.command(help="Draw it.")
def draw():
    "A docstring."
    from .render import render
    return render(shapes.box() * GAIN)  # a comment

@stages.command()
def learn():
    from p.train import train
    return train(rate=1)
""",
    "p/shapes.py": "def box(): return _side()\ndef _side(): return 10\ndef ball(): return 11\n",
    "p/shared.py": "GAIN = 12\nOTHER = 13\nprint(14)\n",
    "p/render.py": """
from math import floor
from typing import TYPE_CHECKING
from p import whole
if TYPE_CHECKING:
    from p.options import Options
table = {}

@table.register
def plugged(): return 15

def render(options: "Options"):
    spawn("p.worker"), open("textures/steel.txt"), getattr(whole, options.name), table
    return floor(16), Model(description=24, help=25)
""",
    "p/options.py": "class Options:\n    n = Field(17, description='Its size.')\nclass Rest:\n    n = 18\n",
    "p/worker.py": "def main(): return 19\n",
    "p/whole.py": "def any_of_these(): return 20\n",
    "p/train.py": "def train(rate): return 21\n",
    "p/textures/steel.txt": "22",
    "p/notes.txt": "23",
}


def fingerprint(folder, old="", new=""):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace(old, new))
    return Code(folder, ["p"]).fingerprint("p.commands.draw")


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        pytest.param("10", "0", True, id="a function two calls away"),
        pytest.param("12", "0", True, id="a constant"),
        pytest.param("14", "0", True, id="what runs on import"),
        pytest.param("15", "0", True, id="a registered function"),
        pytest.param("16", "0", True, id="a relative import inside the function"),
        pytest.param("17", "0", True, id="a default behind a quoted annotation"),
        pytest.param("19", "0", True, id="a module named in a string"),
        pytest.param("20", "0", True, id="a module used whole"),
        pytest.param("22", "0", True, id="a data file"),
        pytest.param("24", "0", True, id="an argument that happens to be called description"),
        pytest.param("25", "0", True, id="one that happens to be called help"),
        pytest.param("from math", "from numpy", True, id="where a name comes from"),
        pytest.param("11", "0", False, id="an unused function of a used module"),
        pytest.param("13", "0", False, id="an unused constant"),
        pytest.param("18", "0", False, id="another section's default"),
        pytest.param("21", "0", False, id="another stage's module"),
        pytest.param("rate=1", "rate=2", False, id="another stage of the same file"),
        pytest.param("23", "0", False, id="an unnamed file"),
        pytest.param("a comment", "new", False, id="a comment"),
        pytest.param("A docstring", "New", False, id="a docstring"),
        pytest.param("Its size", "New", False, id="a description"),
        pytest.param("Draw it", "New", False, id="a help text"),
        pytest.param("\n", "\r\n\r\n", False, id="layout"),
    ],
)
def test_what_counts_as_a_change(tmp_path, old, new, counts):
    assert any(old in text for text in FILES.values())
    assert (fingerprint(tmp_path / "a") != fingerprint(tmp_path / "b", old, new)) == counts


@pytest.mark.parametrize(
    ("stage", "reaches", "avoids"),
    [
        ("simulate", "blender_scenes.", ("training", "stokehold.report")),
        ("render", "blender_scenes.", ("training", "stokehold.report")),
        ("compose", "generators.", ("training", "stokehold.report")),
        ("ingest", "curation.formats.voc", ("training", "generators", "blender_scenes")),
        ("curate", "curation.duplicates.search", ("training", "generators", "blender_scenes")),
        ("train", "training.trainer", ("generators", "blender_scenes", "curation.formats")),
        ("report", "stokehold.report.page", ("training", "generators", "blender_scenes")),
    ],
)
def test_each_stage_reaches_its_own_code_only(stage, reaches, avoids):
    code = Code(installation.FOLDER, installation.PACKAGES)
    modules = code.fingerprint(stage_functions()[stage]).split()[1::2]
    assert any(module.startswith(reaches) for module in modules)
    assert not [module for module in modules if module.startswith(avoids)]


@pytest.mark.parametrize("stage", ["train", "predict", "export", "evaluate", "alarms"])
def test_each_stage_that_runs_a_model_reaches_every_kinds_code(stage):
    folder = installation.FOLDER
    kinds = {
        ".".join(path.relative_to(folder).with_suffix("").parts)
        for path in folder.glob("training/models/*/[!_]*.py")
    }
    assert "training.models.yolo.loss" in kinds
    assert kinds <= set(fingerprint_of(stage_functions()[stage]).split()[1::2])
