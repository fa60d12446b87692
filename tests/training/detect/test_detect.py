"""`stokehold detect`, `export-model` and the Python API, as a user meets them."""

import errno
import json
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import ExifTags, Image
from typer.testing import CliRunner

import stokehold
from curation.media.images import read_image
from stokehold import cli
from stokehold.model_files import READY
from stokehold_core.errors import UserError
from training.detect.drawing import COLOURS


def run(*arguments):
    return CliRunner().invoke(cli.build(), [*map(str, arguments)])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, fires, yolo_file):
    monkeypatch.chdir(tmp_path)
    shutil.copy(fires[0].path, "photo.jpg")
    Path("fire.safetensors").symlink_to(yolo_file)


def detect(*arguments):
    return run("detect", *arguments, "--model", "fire.safetensors")


def film(path, records, times_s, scale=2, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("libx264", 10, options={"qp": "4"}, time_base=Fraction(1, 1000))
        stream.width, stream.height = 96 * scale, 72 * scale
        for record, time_s in zip(records, times_s, strict=True):
            frame = av.VideoFrame.from_image(Image.open(record.path).resize((stream.width, stream.height)))
            frame.pts, frame.time_base = round(1000 * time_s), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def frames_of(path):
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def assert_boxed(entry, record, scale=1):
    assert entry["detections"][0]["label"] == "fire"
    assert entry["detections"][0]["box"] == pytest.approx(
        np.multiply(record.boxes[0].xyxy, scale), abs=4 * scale
    )


def test_nothing_is_called_clear_that_was_not_read(fires):
    Path("recorder").mkdir()
    Path("recorder/cam.raw").write_bytes(Path("photo.jpg").read_bytes() * 3)
    Path("recorder/cam.sec").write_bytes(bytes(100))
    black = Image.new("RGB", (96, 72))
    black.save("recorder/pages.tif", save_all=True, append_images=[Image.open("photo.jpg")])
    result = detect("recorder")
    assert result.stdout.splitlines() == [
        "recorder/cam.raw: fire in 3 of 3 frames, from 0.0 s to 0.1 s",
        "recorder/pages.tif: nothing found, but it could not all be read",
    ]
    assert "Passed over 1 file (hidden, or no image or video): recorder/cam.sec" in result.stderr


def test_nothing_found_in_a_nearly_black_image_comes_with_a_note():
    dark = np.full((288, 384, 3), 15, np.uint8)
    dark[0, 0] = 255
    Image.fromarray(dark).save("dark.png")
    Image.new("RGB", (96, 72), "grey").save("grey.png")
    notes = [line for line in detect("dark.png", "grey.png").stderr.splitlines() if "sixteenth" in line]
    assert [line.split()[0] for line in notes] == ["dark.png"]


def test_a_full_disk_leaves_the_earlier_result(monkeypatch):
    def fill(path, text, **_):
        path.write_bytes(text[:5].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("found.json").write_text("earlier")
    monkeypatch.setattr(Path, "write_text", fill)
    assert detect("photo.jpg", "--json", "found.json").exception.errno == errno.ENOSPC
    assert [path.read_text() for path in Path().glob("found*")] == ["earlier"]


def test_a_folder_is_read_and_annotated_and_a_broken_image_set_aside(fires):
    Path("my photos/deck 2").mkdir(parents=True)
    Image.open("photo.jpg").convert("RGBA").save("my photos/deck 2/FIRE.PNG")
    for name in ("thin.bmp", "thin.bmp.jpg"):
        Image.new("L", (1, 900)).save(f"my photos/{name}")
    for name in ("broken.jpg", "notes.txt", "._thin.jpg"):
        Path("my photos", name).write_text("no image")
    Path("my photos/loop").symlink_to(".")
    result = detect("my photos", "--json", "boxed/found.json", "--out", "boxed")
    assert result.exit_code == 0
    assert result.stderr.count("Set aside") == 1 and "broken.jpg" in result.stderr
    fire, *thin = json.loads(Path("boxed/found.json").read_text())
    assert list(fire) == ["file", "detections"] and fire["file"] == "my photos/deck 2/FIRE.PNG"
    assert [entry["file"] for entry in thin] == ["my photos/thin.bmp", "my photos/thin.bmp.jpg"]
    assert_boxed(fire, fires[0])
    assert {path.name for path in Path("boxed").glob("thin*")} == {"thin.bmp.jpg", "thin.bmp.jpg.jpg"}
    x1, _, _, y2 = map(round, fire["detections"][0]["box"])
    assert tuple(read_image(Path("boxed/deck 2/FIRE.PNG"))[y2 - 1, x1]) == COLOURS["fire"]


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_boxes_are_in_a_large_photographs_own_upright_pixels(fires, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    turned = (
        Image.open("photo.jpg").resize((1923, 1442)).rotate({1: 0, 3: 180, 6: 90}[orientation], expand=True)
    )
    turned.save("large.jpg", exif=exif, quality=95)
    assert_boxed(stokehold.detect("large.jpg", model="fire.safetensors")[0], fires[0], 20)


def test_the_ready_model_is_the_default_and_a_workspaces_is_had_by_name(yolo_file):
    Path("models").mkdir()
    shutil.copy(yolo_file, "models/yolo.safetensors")
    for name in ("dvc.yaml", "params.yaml"):
        Path(name).touch()
    result = run("detect", "photo.jpg", "--json", "-")
    assert [entry["file"] for entry in json.loads(result.stdout)] == ["photo.jpg"]
    assert str(READY) in result.stderr
    result = run("detect", "photo.jpg", "--model", "yolo", "--threshold", 1)
    assert result.stdout == "photo.jpg: nothing found\n" and "models/yolo.safetensors" in result.stderr


def test_python_and_an_exported_model_give_what_the_command_gives(fires):
    printed = json.loads(detect("photo.jpg", "--json", "-").stdout)
    assert run("export-model", "out/fire.onnx", "--model", "fire.safetensors").exit_code == 0
    assert stokehold.detect("photo.jpg", model="out/fire.onnx") == printed
    found = stokehold.load("fire.safetensors")(read_image(fires[0].path))
    assert found.boxes[0] == pytest.approx(printed[0]["detections"][0]["box"], abs=1)


def test_a_variable_frame_rate_is_kept_in_the_json_and_the_annotated_video(fires):
    times_s = [0, 0.1, 0.15, 0.9, 1.0, 2.5]
    film("film.mkv", fires[:6], times_s)
    result = detect("film.mkv", "--json", "found.json", "--out", "boxed.mp4")
    assert result.stdout == "film.mkv: fire in 6 of 6 frames, from 0.0 s to 2.5 s\n"
    entries = json.loads(Path("found.json").read_text())
    assert [(entry["frame"], entry["time_s"]) for entry in entries] == list(enumerate(times_s))
    for entry, record, (time_s, pixels) in zip(entries, fires[:6], frames_of("boxed.mp4"), strict=True):
        assert_boxed(entry, record, 2)
        assert time_s == pytest.approx(entry["time_s"])
        assert (np.abs(pixels - np.array(COLOURS["fire"])).max(-1) < 40).sum() > 100
    sparse = stokehold.detect("film.mkv", model="fire.safetensors", every_s=1)
    assert [entry["time_s"] for entry in sparse] == [0, 1.0, 2.5]


def test_a_change_of_resolution_gives_boxes_in_each_frames_pixels(fires):
    film("a.ts", fires[:2], [0, 0.1], scale=2)
    film("b.ts", fires[2:4], [0, 0.1], scale=3)
    Path("joined.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    entries = stokehold.detect("joined.ts", model="fire.safetensors", out="boxed")
    for entry, record, scale in zip(entries, fires[:4], (2, 2, 3, 3), strict=True):
        assert_boxed(entry, record, scale)
    assert [pixels.shape for _, pixels in frames_of("boxed/joined.ts.mp4")] == [(144, 192, 3)] * 4


def test_a_video_that_is_cut_short_gives_its_frames_and_then_an_error(fires):
    film("whole.mp4", fires * 3, np.arange(24) / 10, movflags="+faststart")
    content = Path("whole.mp4").read_bytes()
    Path("cut.mp4").write_bytes(content[: len(content) // 2])
    result = detect("cut.mp4", "--json", "found.json", "--out", "boxed.mp4", "--threshold", 1)
    assert "could not all be read" in result.stdout
    assert isinstance(result.exception, stokehold.Incomplete) and "cut.mp4" in str(result.exception)
    assert json.loads(Path("found.json").read_text()) == result.exception.entries
    assert 0 < len(result.exception.entries) == len(frames_of("boxed.mp4")) < 24


def test_an_undecodable_video_fails_a_folder_but_loses_nothing_else():
    Path("film.mp4").write_text("no video")
    with pytest.raises(stokehold.Incomplete, match=r"Cannot read film\.mp4") as caught:
        stokehold.detect(".", model="fire.safetensors")
    assert [entry["file"] for entry in caught.value.entries] == ["photo.jpg"]


MODEL = "--model fire.safetensors"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"detect absent.jpg {MODEL}", "absent.jpg does not exist"),
        (f"detect empty {MODEL}", "holds no images"),
        (f"detect text.jpg {MODEL} --json found.json", "not an image"),
        ("detect photo.jpg --model absent", "no model file absent"),
        ("detect photo.jpg --model text.jpg", "not a Stokehold model"),
        ("detect photo.jpg --model text.onnx", "not a Stokehold model"),
        (f"detect photo.jpg {MODEL} --threshold nan", "between 0 and 1"),
        (f"detect photo.jpg {MODEL} --every -1", "0 seconds or more"),
        (f"detect photo.jpg {MODEL} --json photo.jpg", "would overwrite"),
        (f"detect photo.jpg {MODEL} --json link.json", "would overwrite"),
        (f"detect --json text.jpg photo.jpg {MODEL}", "would overwrite"),
        (f"detect photo.jpg {MODEL} --out photo.jpg", "already exists"),
        (f"detect photo.jpg {MODEL} --out .", "already exists"),
        (f"detect photo.jpg {MODEL} --out boxed.mp4", "must end in .jpg"),
        (f"detect photo.jpg text.jpg {MODEL} --out boxed.jpg", "name a folder"),
        ("export-model fire.safetensors", "must end in .onnx"),
        (f"export-model text.onnx {MODEL}", "already exists"),
        ("export-model new.onnx --model text.onnx", "already exported"),
    ],
)
def test_what_is_wrong_is_named_and_no_file_changes(command, cause):
    Path("empty").mkdir()
    Path("link.json").symlink_to("photo.jpg")
    for name in ("text.jpg", "text.onnx"):
        Path(name).write_text("something else")
    before = {path: path.stat().st_mtime_ns for path in Path().iterdir()}
    error = run(*command.split()).exception
    assert isinstance(error, UserError) and cause in str(error)
    assert {path: path.stat().st_mtime_ns for path in Path().iterdir()} == before


def test_the_benchmark_times_the_fast_path_against_the_baseline():
    from stokehold.benchmarks import detection

    result = detection.run(None, small=True)
    assert result["speedup"] == result["baseline_ms"] / result["fast_ms"]
    assert "random" in result["weights"] and "speedup_if_int8" in result
