"""Video scores, against cases worked out by hand."""

from pathlib import Path

import pytest

from curation.class_names import NO_FIRE
from curation.settings import SourceSettings
from curation.sources.clips import ClipLabels
from stokehold.cli.commands import watch
from stokehold.report import video
from stokehold.workspace.params import commented
from surveillance import scoring, stages
from surveillance.settings import WatchSettings


def outcome(folder, rows, alarms_s, last=None):
    (folder / "a.mp4").touch()
    (folder / "clips.csv").write_text(f"file,label,start_s,end_s\n{rows}")
    [clip], problems = scoring.labelled_clips(folder, SourceSettings())
    assert not problems
    alarms = [{"event": "alarm", "time_s": time_s} for time_s in alarms_s]
    return scoring.outcome(clip, [*alarms, last or {"event": "end", "time_s": 200.0}])


def test_delays_false_alarms_and_their_rate(tmp_path):
    rows = "a.mp4,no-fire,,\na.mp4,fire,20,50\na.mp4,fire,1:40,1:55\na.mp4,fire,150,175"
    row = outcome(tmp_path, rows, [10, 23, 40, 70, 108])
    assert (row["delays_s"], row["false_alarms_s"], row["calm_s"]) == ([3, 8, None], [10, 70], 115)
    assert scoring.summary([row]) == {
        **{"clips": 1, "fires": 3, "caught": 2, "caught_in_5_s": 1, "caught_in_10_s": 2},
        **{"median_s_to_alarm": 5.5, "longest_s_to_alarm": 8},
        **{"no_fire_minutes": 1.92, "false_alarms": 2, "false_alarms_an_hour": 62.6},
    }


def test_unlabelled_time_and_smoke_count_neither_way(tmp_path):
    row = outcome(tmp_path, "a.mp4,no-fire,0,60\na.mp4,smoke,30,60", [45, 100])
    assert (row["delays_s"], row["false_alarms_s"], row["calm_s"]) == ([], [], 30)


def test_a_fire_behind_damage_is_missed_and_unread_time_is_not_calm(tmp_path):
    cut = {"event": "error", "time_s": 10.0, "reason": "cut short"}
    row = outcome(tmp_path, "a.mp4,no-fire,,\na.mp4,fire,20,", [], cut)
    assert (row["delays_s"], row["calm_s"], row["error"]) == ([None], 10, "cut short")


def test_time_in_which_the_camera_cannot_see_is_told_and_is_not_calm():
    clip = scoring.LabelledClip("a.mp4", Path("a.mp4"), ClipLabels([(0, 200, frozenset({NO_FIRE}))]))
    events = [
        {"event": "blind", "time_s": 23, "since_s": 20},
        {"event": "online", "time_s": 50},
        {"event": "frozen", "time_s": 180, "since_s": 170},
        {"event": "end", "time_s": 200},
    ]
    row = scoring.outcome(clip, events)
    assert (row["calm_s"], row["blind_s"], scoring.summary([row])["blind_minutes"]) == (140, 60, 1)


def test_folders_and_furg_boxes_label_clips(tmp_path, encode, scenes, orange):
    for folder in ("Fire", "No Fire"):
        (tmp_path / folder).mkdir()
    encode(tmp_path / "Fire/a.mp4", scenes.clip(5, scenes.flame()))
    encode(tmp_path / "Fire/b.mp4", scenes.clip(7, scenes.flame(start_s=2)))
    encode(tmp_path / "No Fire/c.mp4", scenes.clip(4, scenes.beacon))
    encode(tmp_path / "d.mp4", scenes.clip(1))
    frames = "".join(
        f"<_><frameNumber>{n}</frameNumber><annotations>{'<_>1 2 30 40</_>' * (n >= 20)}</annotations></_>"
        for n in range(70)
    )
    (tmp_path / "Fire/b.xml").write_text(f"<opencv_storage><frames>{frames}</frames></opencv_storage>")
    clips, problems = scoring.labelled_clips(tmp_path, SourceSettings())
    assert [clip.fires() for clip in clips] == [[(0, float("inf"))], [(2, 7)], []]
    assert problems == ["d.mp4: it has no label that can be used"]
    found = scoring.score(clips, orange(), WatchSettings())["scores"]
    assert (found["fires"], found["caught_in_5_s"], found["false_alarms"]) == (2, 2, 0)
    assert found["no_fire_minutes"] == pytest.approx(5.9 / 60, abs=0.01)


def test_the_pipeline_scores_only_test_sources(tmp_path, encode, scenes, orange, monkeypatch):
    monkeypatch.setattr(stages, "Detector", lambda path: orange())
    for folder in ("footage/clips/no-fire", "sources/drills/fire", "sources/web/fire"):
        (tmp_path / "data" / folder).mkdir(parents=True)
        encode(tmp_path / "data" / folder / "a.mp4", scenes.clip(4, scenes.flame(), fps=5), fps=5)
    params = commented("smoke").replace("sources: {}", "sources: {drills: {role: test}, web: {}}")
    (tmp_path / "params.yaml").write_text(params)
    (tmp_path / "dvc.yaml").touch()
    monkeypatch.chdir(tmp_path)
    watch.alarms("yolo")
    real, synthetic = video.gather(tmp_path / "reports/alarms", ["yolo"])
    assert (real.name, real.facts["scores"]["caught"]) == ("drills", 1)
    assert [(each["false"], each["path"].is_file()) for each in synthetic.snapshots("yolo")] == [(True, True)]
