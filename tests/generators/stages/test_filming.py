"""Clips: a known ignition, labels that follow it, and crew who walk."""

import json

import av
import numpy as np

from curation.settings import SourceSettings
from generators.scenery.walker import Walker
from surveillance.scoring import labelled_clips


def test_a_clip_has_no_box_before_ignition_and_a_growing_one_after(command, tmp_path):
    options = ["--seconds", 4, "--fps", 6, "--size", 192, "--seed", 2, "--hand-held-share", 1]
    command("clips", tmp_path, "--count", 2, *options)
    burning, calm = (json.loads(path.read_bytes()) for path in sorted(tmp_path.glob("clips/*.json")))
    with av.open(str(tmp_path / "clips/clip-000000.mp4")) as video:
        assert video.streams.video[0].codec_context.name == "h264"
        assert len(list(video.decode(video=0))) == len(burning["frames"]) == 24
    heat = [box["heat_kw"] for boxes in burning["frames"] for box in boxes if box["label"] == "fire"]
    assert not any(burning["frames"][: round(burning["ignition_s"] * 6)])
    assert burning["first_flame_s"] >= burning["ignition_s"] and heat == sorted(heat) and heat[-1] > heat[0]
    assert calm["ignition_s"] is None and not any(calm["frames"]) and calm["view"] != burning["view"]

    report = json.loads(command("inspect", tmp_path / "clips", "--json").stdout)
    assert report["images"] > 0 and report["problems"] == []
    (lit, unlit), problems = labelled_clips(tmp_path / "clips", SourceSettings())
    assert lit.fires() == [(burning["first_flame_s"], np.inf)] and not problems
    assert lit.calm(0) and not lit.calm(burning["ignition_s"]) and unlit.calm(3.9)

    (mine := tmp_path / "clips/deck.mp4").write_text("mine")
    (tmp_path / "clips/clip-000001.json").unlink()
    command("clips", tmp_path, "--count", 2, *options)
    assert "holds 5 earlier files" in command("clips", tmp_path, "--count", 1, *options, ok=False).stderr
    assert len(list(tmp_path.glob("clips/*"))) == 6
    command("clips", tmp_path, "--count", 1, *options, "--seconds", 1, "--replace")
    assert len(list(tmp_path.glob("clips/*"))) == 4 and mine.read_text() == "mine"


def test_a_walker_is_as_tall_as_a_person_moves_and_is_hidden_by_what_is_nearer(bare_plate):
    walker = Walker(np.array([0, 2, 9]), np.array([(-1, 0, 0), (1, 0, 0), (1, 0, 0)]), (200, 200, 200), 1.0)
    camera = bare_plate.view.camera

    def drawn(time_s):
        image = np.zeros_like(bare_plate.albedo)
        walker.draw(image, bare_plate, np.ones(3), time_s)
        return np.nonzero(image.any(2))

    for time_s, x in ((0, -1), (1, 0), (5, 1)):
        rows, columns = drawn(time_s)
        assert abs(np.median(columns) - camera.project((x, 0, 1))[0]) < 12
        assert 1.7 < np.ptp(rows) * 5 / camera.focal_px < 1.95
    bare_plate.depth[:] = 3
    assert not drawn(1)[0].size
