import shutil

import cv2
import numpy as np
import pytest
from joblib.externals import loky
from pycocotools.coco import COCO

from curation import dataset
from curation.duplicates.thumbnail import read_thumbnail
from curation.settings import SourceSettings
from curation.sources import reading
from curation.splits import origins
from curation.splits.hashing import split_of
from generators.render import capture, path_traced
from generators.render.measurements import fire_overlaps
from generators.scenery import plates
from generators.settings import ComposeSettings, RenderSettings
from generators.stages import composing, rendering


def contents(folder):
    return {
        path.name: path.read_bytes() for path in [folder / "annotations.json", *(folder / "images").iterdir()]
    }


def files(folder):
    return [folder / "annotations.json", *(record.path for record in dataset.load(folder))]


def times(folder):
    files = [*folder.glob("images/*"), *folder.glob(".work/*/*.exr"), *folder.glob(".work/*/*.npz")]
    return {path: path.stat().st_mtime_ns for path in files}


def test_the_dataset_is_coco_with_exactly_the_images_asked_for(generated):
    coco, records = COCO(generated / "annotations.json"), dataset.load(generated)
    assert len(coco.imgs) == len(list((generated / "images").iterdir())) == 20
    assert len({record.id for record in records}) == 20
    assert {record.shows("fire") for record in records} == {True, False}
    assert (
        len({(record.group, record.split) for record in records})
        == len({record.group for record in records})
        == 3
    )
    for annotation in coco.anns.values():
        x, y, width, height = annotation["bbox"]
        rows, columns = np.nonzero(coco.annToMask(annotation))
        assert (
            x <= columns.min() and columns.max() < x + width and y <= rows.min() and rows.max() < y + height
        )


def test_the_preview_shows_the_boxes_and_is_no_photograph(generated, tmp_path):
    sheet = cv2.imread(str(generated / "preview.jpg")).astype(int)
    assert (np.abs(sheet - (70, 230, 40)).max(2) < 30).sum() > 500
    source = reading.read(generated, SourceSettings())
    assert (len(source.records), source.problems) == (20, [])
    (tmp_path / "preview.jpg").write_bytes(source.records[0].path.read_bytes())
    assert len(reading.read(tmp_path, SourceSettings()).records) == 1


def test_a_strangers_preview_is_never_written_over(command, options, generated, tmp_path):
    out = shutil.copytree(generated, tmp_path / "copy")
    (out / "preview.jpg").write_text("mine")
    assert "move it" in command("generate", out, *options, "--replace", ok=False).stderr
    assert (out / "preview.jpg").read_text() == "mine"


def test_a_run_in_steps_with_one_worker_gives_the_same_bytes(command, options, generated, tmp_path):
    command("generate", tmp_path, "--count", 10, "--workers", 1, *options)
    first = times(tmp_path)
    command("generate", tmp_path, "--count", 20, "--workers", 1, *options)
    assert contents(tmp_path) == contents(generated)
    assert first.items() < times(tmp_path).items()


def test_a_rerun_mends_gaps_and_spares_the_users_files(command, options, generated, tmp_path):
    out = shutil.copytree(generated, tmp_path / "copy")
    (out / "images/view-000000-03.jpg").unlink()
    mine = [
        out / name for name in ("notes.txt", "images/mine.jpg", "images/view-000009-00.jpg", "images/a/b")
    ]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    command("generate", out, "--count", 20, *options)
    assert all(path.read_bytes() == (generated / path.relative_to(out)).read_bytes() for path in files(out))
    command("generate", out, "--count", 8, *options, "--replace")
    assert len(files(out)) == 9 and len(list(out.glob("images/view-00000[0-2]*"))) == 8
    assert [path.read_text() for path in mine] == ["mine"] * 4


@pytest.mark.parametrize(
    "change",
    [["--count", 19], ["--size", 128], ["--seed", 6], ["--per-view", 4], ["--set", "compose.camera.noise=2"]],
)
def test_earlier_images_are_not_deleted_unasked(command, options, generated, tree, tmp_path, change):
    out = shutil.copytree(generated, tmp_path / "copy")
    (line,) = command("generate", out, "--count", 20, *options, *change, ok=False).stderr.splitlines()
    assert "--replace" in line and f"holds {({19: 1, 4: 8}).get(change[1], 20)} earlier" in line
    assert tree(out) == tree(generated)


@pytest.mark.parametrize("name", ["annotations.json", "images/view-000002-04.jpg"])
def test_the_users_work_is_not_written_over(command, options, generated, tmp_path, name):
    out = shutil.copytree(generated, tmp_path / "copy")
    (out / name).write_text("mine")
    assert "--replace" in command("generate", out, "--count", 21, *options, ok=False).stderr
    assert (out / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "not made by this command"),
        (["--scene", "missing.blend"], "no such file"),
        (["--backgrounds", "missing"], "not a folder"),
        (["--size", 101], "even"),
        (["--kinds", "spray,jet"], "'jet' is not a kind of fire; allowed: pool | spray"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(command, tmp_path, arguments, cause):
    (tmp_path / "thesis.txt").write_text("years of work")
    (line,) = command("generate", tmp_path, *arguments, ok=False).stderr.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_layers_agree_with_path_tracing(generated, simulated):
    def compare():
        plate = plates.load(generated / ".work/plates/view-000000.exr")
        compose_run = composing.ComposeRun(
            generated, simulated, 5, ComposeSettings(fire_share=1, smoke_share=0, lighting={"full": 1})
        )
        tracer = path_traced.PathTracer(rendering.view_spec(0, 5, RenderSettings(size=160), None))
        shots = [compose_run.shot(plate, "agreement", "train", number) for number in range(4)]
        return [(capture.take(plate, s, simulated), capture.take(plate, s, simulated, tracer)) for s in shots]

    # Blender cannot be loaded into this process, which other tests have given OpenVINO.
    with loky.ProcessPoolExecutor(1) as process:
        pairs = process.submit(compare).result()
    for layered, traced in pairs:
        assert np.abs(layered.pixels.astype(float) - traced.pixels).mean() < 16
    assert np.median([overlap for pair in pairs for overlap in fire_overlaps(*pair)]) > 0.75


def test_the_cycles_renderer_makes_the_same_scenes(command, options, generated, tmp_path):
    out = shutil.copytree(generated, tmp_path / "copy")
    (out / "images/mine.jpg").write_text("mine")
    command("generate", out, "--count", 2, "--renderer", "cycles", *options, "--replace")
    assert (out / "images/mine.jpg").exists() and len(list(out.glob("images/*"))) == 3
    traced, layered = dataset.load(out), dataset.load(generated)[:2]
    assert [(r.id, r.shows("fire")) for r in traced] == [(r.id, r.shows("fire")) for r in layered]
    assert traced[0].path.read_bytes() != layered[0].path.read_bytes()


def test_fires_in_a_photograph_start_in_its_mask_and_stay_in_its_group(command, tmp_path):
    (tmp_path / "photos").mkdir()
    mask = np.zeros((120, 160), np.uint8)
    mask[100:106, 76:84] = 255
    wall = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 160, (120, 160, 3), np.uint8), (0, 0), 2)
    cv2.imwrite(str(tmp_path / "photos/wall.jpg"), wall)
    cv2.imwrite(str(tmp_path / "photos/wall.mask.png"), mask)
    arguments = ["generate", tmp_path / "out", "--size", 160, "--backgrounds", tmp_path / "photos"]
    command(*arguments, "--count", 3)
    first = times(tmp_path / "out")
    command(*arguments, "--count", 34)
    assert first.items() < times(tmp_path / "out").items()
    records = dataset.load(tmp_path / "out")
    assert len(records) == 34
    ((photograph,), thumbnails) = origins.photographs(records)
    assert np.array_equal(thumbnails[photograph.id], read_thumbnail(tmp_path / "photos/wall.jpg"))
    assert {(record.group, record.split) for record in records} == {
        (records[0].group, split_of(records[0].group))
    }
    boxes = np.array([box.xyxy for record in records for box in record.boxes if box.label == "fire"])
    assert np.mean((boxes[:, 0] < 92) & (boxes[:, 2] > 68) & (boxes[:, 3] > 88)) > 0.9
