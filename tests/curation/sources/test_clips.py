"""Clips: frames are sampled, labelled by folder, CSV or FURG's XML, and kept in one group."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.settings import SourceSettings
from curation.sources.clips import ClipLabels, due_times, sample


@pytest.fixture
def clip(folder, picture):
    def write(name, seed=0, form=None, codec="mpeg4", colorspace=2):
        """Four seconds at five frames a second, each frame unlike the others."""
        path = folder.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(path, "w", form) as container:
            stream = container.add_stream(codec, rate=5, width=96, height=64)
            stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            stream.codec_context.colorspace = colorspace
            for number in range(20):
                container.mux(
                    stream.encode(
                        av.VideoFrame.from_image(picture(seed * 100 + number)).reformat(
                            format=stream.codec_context.pix_fmt
                        )
                    )
                )
            container.mux(stream.encode())

    return write


def test_clips_in_class_folders(folder, clip):
    clip("fire/a.avi", 1)
    clip("no-fire/b.mp4", 2)
    source, records = folder.read({"fire/broken.mp4": b"#EXTM3U\n"})
    assert source.format == "video"
    assert {name: record.shows("fire") for name, record in records.items()} == {
        f"{name}#{number}": fire
        for name, fire in (("fire/a.avi", True), ("no-fire/b.mp4", False))
        for number in (0, 5, 10, 15)
    }
    assert len({record.group for record in source.records}) == 2
    assert [problem.file for problem in source.problems] == ["fire/broken.mp4"]


def test_a_long_clip_is_sampled_from_end_to_end(folder, clip):
    clip("a.mp4")
    assert list(folder.read(frames_per_second=5, frames_per_clip=2)[1]) == ["a.mp4#0", "a.mp4#10"]


@pytest.mark.parametrize(
    ("rows", "no_fire", "expected"),
    [
        ("a.mp4,fire,1,2.5", False, [None, True, True, None]),
        ("a.mp4,fire,1,2.5", True, [False, True, True, False]),
        ("a.mp4,No Fire,,\nA.MP4,Fire,0:02,", False, [False, False, True, True]),
        ("a.mp4,no-fire,,\na.mp4,fire,soon,", True, [None] * 4),
        ("a.mp4,fire,3,1", True, [None] * 4),
    ],
)
def test_a_csv_says_when_there_is_fire(folder, clip, rows, no_fire, expected):
    clip("a.mp4")
    source, _ = folder.read({"clips.csv": f"file,label,start_s,end_s\n{rows}"}, no_fire=no_fire)
    assert [record.shows("fire") for record in source.records] == expected
    assert bool(source.problems) == (True not in expected)


def test_a_csv_that_cannot_be_read_does_not_leave_its_clips_as_no_fire(folder, clip):
    clip("a.mp4")
    source, _ = folder.read({"clips.csv": "a.mp4,fire,1,2"}, no_fire=True)
    assert [record.shows("fire") for record in source.records] == [None] * 4
    assert "file,label,start_s,end_s" in source.problems[0].reason


def test_furg_boxes_go_to_their_own_frames(folder, clip):
    clip("a.mp4")
    frames = "".join(
        f"<_><frameNumber>{n}</frameNumber><annotations>{f'<_>{n} 2 30 40</_>' * (n > 0)}</annotations></_>"
        for n in range(12)
    )
    source, _ = folder.read({"a.xml": f"<opencv_storage><frames>{frames}</frames></opencv_storage>"})
    assert [([box.xyxy for box in record.boxes], record.shows("fire")) for record in source.records] == [
        ([], False),
        ([(5, 2, 35, 42)], True),
        ([(10, 2, 40, 42)], True),
        ([], None),
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("file,label,start_s,duration_s\na.mp4,fire,1,1", [False, True, True, False]),
        ("Clip;Label;From;To;Camera\na;fire;1;2;7", [False, True, True, False]),
        ("", [None] * 4),
        ("file,label,start1,end1,start2,end2\na.mp4,fire,0,1,2,3", [None] * 4),
        ("file,label,start_s,end_s\na.mp4,fire,0.0000116,0.0000231", [None] * 4),
        ("file,label,end_s,duration_s\na.mp4,fire,3,1", [None] * 4),
        ("file,label,start_s,end_s", [None] * 4),
        ("file,label,first_frame,last_frame\na.mp4,fire,5,10", [None] * 4),
        ("file,label,start_s,end_s\na.mp4,no-fire,,\na.mp4,fire,00:01:00,00:02:00", [None] * 4),
        ("file,label,start_s,end_s\na.mp4,no-fire,,\nb.mp4,fire,1,2", [None] * 4),
    ],
)
def test_times_are_read_right_or_not_at_all(folder, clip, table, expected):
    clip("a.mp4")
    source, _ = folder.read({"clips.csv": table}, no_fire=True)
    assert [record.shows("fire") for record in source.records] == expected
    assert bool(source.problems) == (None in expected)


def test_a_span_between_two_even_steps_is_sampled(folder, clip):
    clip("a.mp4")
    table = {"clips.csv": "file,label,start_s,end_s\na.mp4,fire,0.6,0.9"}
    _, records = folder.read(table, frames_per_clip=3, no_fire=True)
    assert [record.shows("fire") for record in records.values()] == [False, True, False]


@given(st.floats(1, 20_000), st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), max_size=30))
def test_every_span_is_sampled_within_the_limit(length_s, shares):
    spans = [(min(ends) * length_s, max(ends) * length_s, frozenset({"fire"})) for ends in shares]
    times = due_times(ClipLabels(spans), length_s, SourceSettings())
    assert len(times) <= 100
    assert all(any(start <= time <= end for time in times) for start, end, _ in spans)


def test_a_clip_beside_labelled_stills_is_read_but_never_taken_for_no_fire(folder, clip):
    clip("a.mp4")
    source, _ = folder.read({"b.jpg": 1, "b.txt": "0 .5 .5 .2 .2"}, classes=["fire"], no_fire=True)
    assert [record.shows("fire") for record in source.records] == [True, None, None, None, None]


@pytest.mark.parametrize("name", ["a.264", "a.bin", "a"])
@pytest.mark.parametrize(
    ("form", "codec"), [("h264", "libx264"), ("hevc", "libx265"), ("asf", "wmv2"), ("mjpeg", "mjpeg")]
)
def test_a_recorders_file_is_a_clip_whatever_its_name(folder, clip, name, form, codec):
    clip(name, form=form, codec=codec)
    source, records = folder.read(frames_per_second=25)
    assert (source.format, len(records), source.problems) == ("video", 20, [])


def test_an_image_under_a_clips_name_is_an_image(folder):
    assert list(folder.read({"a.mp4": 1})[1]) == ["a.mp4"]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_display_matrix_turns_and_mirrors(tmp_path, picture, degrees, mirrored):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=5, width=96, height=64)
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux([*stream.encode(av.VideoFrame.from_image(picture(1))), *stream.encode()])
    [frame] = sample(tmp_path / "a.mp4", [0])
    upright = np.rot90(np.asarray(picture(1)), degrees // 90)[:, :: -1 if mirrored else 1]
    assert frame.size == upright.shape[1::-1]
    assert np.abs(frame.rgb().astype(int) - upright).mean() < 6


@pytest.mark.parametrize(("matrix", "frames"), [(10, 4), (8, 0)])
def test_an_odd_colour_matrix_costs_at_most_its_own_clip(folder, clip, matrix, frames):
    clip("odd.mp4", codec="libx264", colorspace=matrix)
    source, records = folder.read({"good.jpg": 1})
    assert len(records) == 1 + frames
    assert ["YCgCo" in problem.reason for problem in source.problems] == [True] * (not frames)
