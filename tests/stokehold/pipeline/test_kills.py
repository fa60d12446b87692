"""`dvc repro`, killed: once in every run of the tests, and twenty times under `pytest -m slow -s`."""

import os
import random
import re
import signal
import sys
import time
from functools import partial

import psutil
import pytest
from ruamel.yaml import YAML

SEED = 9
START_UP_S = 3
# How many kills aim at each stage. A late one lands in the next.
KILLS = {
    "simulate": 3, "render": 4, "ingest@web": 2, "compose": 4, "curate": 2, "augment": 2, "train@yolo": 3,
}  # fmt: skip
DATASETS = ("simulations", "plates", "ingested", "synthetic", "curated", "augmented")
# A training this short would end before its first checkpoint.
OFTEN = """#!{python}
import sys
from stokehold.cli import main
if sys.argv[1:3] == ["stage", "train"]:
    import training.trainer
    training.trainer.CHECKPOINT_EVERY_S = 0.3
main()
"""


@pytest.mark.parametrize("shell_name", ["sh", "bash"])
def test_a_killed_dvc_takes_its_stage_and_workers_along(shell, start, until, ended, tmp_path, shell_name):
    shell(tmp_path, "stokehold", "init", ".", "--preset", "smoke")
    dvc = start("dvc", "repro", "simulate", cwd=tmp_path, env=os.environ | {"SHELL": f"/bin/{shell_name}"})
    until(lambda: list(tmp_path.glob("data/simulations/*.npz")))
    below = dvc.children(recursive=True)
    assert len(below) >= 2
    dvc.kill()
    until(lambda: all(map(ended, below)))
    assert len(list(tmp_path.glob("data/simulations/*.npz"))) < 21


@pytest.mark.slow
def test_twenty_kills_change_no_byte(shell, start, until, ended, tree, photographs, tmp_path):
    (script := tmp_path / "stokehold").write_text(OFTEN.format(python=sys.executable))
    script.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    web = photographs(tmp_path / "web", 1, True, count=300)
    calm, troubled = (_workspace(shell, tmp_path / name, web) for name in ("calm", "troubled"))

    def repro(root):
        return start("dvc", "repro", "train@yolo", cwd=root, env=environment)

    run, since, began, spans = repro(calm), time.time(), {}, {}
    while run.poll() is None:
        if (stage := _stage(run)) in KILLS and (stage in began or _written(calm, stage, since)):
            spans[stage] = time.time() - began.setdefault(stage, time.time())
        time.sleep(0.02)
    assert run.returncode == 0, run.log.read_text()

    # Starting up is most of so small a stage, so three kills in four wait until it has begun to write.
    rng, order, logs, hit = random.Random(SEED), list(began), [], set()
    for number, target in enumerate((stage for stage in order for _ in range(KILLS[stage])), 1):
        since, run, delay_s = time.time(), repro(troubled), rng.uniform(0, START_UP_S)
        if number % 4:
            until(partial(_reached, run, troubled, order[order.index(target) :], since))
            delay_s = rng.uniform(0, spans[target] / KILLS[target])
        time.sleep(delay_s)
        stage, process, below = _stage(run), _process(run), run.children(recursive=True)
        victim = rng.choice(["dvc", "its group", "the stage"] if process else ["dvc"])
        if victim == "its group":
            os.killpg(run.pid, signal.SIGKILL)
        else:
            (run if victim == "dvc" else process).kill()
        assert run.wait(60), "the run ended before it could be killed"
        until(lambda below=below: all(map(ended, below)), 30)
        hit.add(stage)
        logs.append(run.log.read_text())
        print(f"kill {number}: {victim}, after {time.time() - since:.1f} s, in {stage or 'DVC itself'}")
    run = repro(troubled)
    assert run.wait(600) == 0, run.log.read_text()

    assert len(logs) == 20
    assert hit & {"simulate", "render", "compose"} and hit & {"curate", "augment"} and "train@yolo" in hit
    resumed = re.findall(r"Resuming from step \d+", "".join(logs) + run.log.read_text())
    print(*resumed, sep="\n")
    assert resumed
    for name in DATASETS:
        assert tree(troubled / "data" / name) == tree(calm / "data" / name), name
    assert tree(troubled / "data").keys() == tree(calm / "data").keys()
    for name in ("data/splits.csv", "models/yolo.safetensors"):
        assert (troubled / name).read_bytes() == (calm / name).read_bytes(), name


def _workspace(shell, root, source):
    shell(root.parent, "stokehold", "init", root, "--preset", "smoke")
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    params["plan"].update(count=320, images_per_view=32)
    params["augment"].update(copies=2)
    params["models"]["yolo"].update(steps=60)
    yaml.dump(params, root / "params.yaml")
    shell(root, "stokehold", "add", source, "--classes=fire")
    return root


def _process(dvc):
    """The stage's own process, if one is running."""
    return next((each for each in reversed(dvc.children(recursive=True)) if "stage" in each.cmdline()), None)


def _stage(dvc):
    try:
        process = _process(dvc)
        return process and process.environ().get("DVC_STAGE")
    except psutil.NoSuchProcess:
        return None


def _reached(dvc, root, stages, since):
    """Whether the first of the stages is writing, or over."""
    assert dvc.poll() is None, dvc.log.read_text()
    stage = _stage(dvc)
    return stage in stages[1:] or (stage == stages[0] and _written(root, stage, since))


def _written(root, stage, since):
    if stage == "curate":  # it writes for a moment at its very end, so all of it counts
        return True
    pattern = {
        "simulate": "data/simulations/*.npz",
        "render": "data/plates/*.exr",
        "ingest@web": "data/ingested/.web.*/new",
        "compose": "data/synthetic/images",
        "augment": "data/.augmented.*/new",
        "train@yolo": ".stokehold/checkpoints/*",
    }[stage]
    try:
        return any(path.stat().st_mtime > since for path in root.glob(pattern))
    except FileNotFoundError:
        return False
