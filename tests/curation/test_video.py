"""Clips: frames are sampled, labelled by folder, CSV or FURG's XML, and kept in one group."""

import av
import pytest


@pytest.fixture
def clip(folder, picture):
    def write(name, seed=0):
        """Four seconds at five frames a second, each frame unlike the others."""
        path = folder.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(path, "w") as container:
            stream = container.add_stream("mpeg4", rate=5, width=96, height=64)
            for number in range(20):
                container.mux(stream.encode(av.VideoFrame.from_image(picture(seed * 100 + number))))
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
