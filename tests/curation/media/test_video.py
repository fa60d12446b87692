"""A video gives all of its frames at their own times, or an error."""

import numpy as np
import pytest

from curation.media.video import DamagedVideo, Video
from stokehold_core.errors import UserError

KINDS = [(".mp4", "libx264"), (".mkv", "libx264"), (".avi", "mpeg4"), (".flv", "flv"), (".wmv", "wmv2")]


def noise(count, width=96, height=64):
    return np.random.default_rng(0).integers(0, 255, (count, height, width, 3), np.uint8)


@pytest.mark.parametrize(("suffix", "codec"), [*KINDS, (".ts", "libx264"), (".avi", "libx264")])
def test_every_frame_comes_at_its_time(tmp_path, encode, suffix, codec):
    frames = list(Video(encode(tmp_path / f"a{suffix}", noise(30), codec=codec)))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 10, abs=1e-3)
    assert frames[0].rgb().shape == (64, 96, 3)
    assert frames[0].rgb(48).shape == (32, 48, 3)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_variable_frame_rate_keeps_its_times(tmp_path, encode, suffix):
    times = [0, 0.04, 0.08, 1.0, 1.5, 1.54, 4.0]
    frames = Video(encode(tmp_path / f"a{suffix}", noise(7), times=times))
    assert [frame.time_s for frame in frames] == pytest.approx(times, abs=1e-3)


def test_joined_recordings_may_change_size_and_time_runs_on(tmp_path, encode):
    parts = [encode(tmp_path / f"{width}.ts", noise(10, width)) for width in (96, 128)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(Video(tmp_path / "a.ts"))
    assert [frame.size for frame in frames] == [(96, 64)] * 10 + [(128, 64)] * 10
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(20) / 10)


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
@pytest.mark.parametrize("share", [0.3, 0.8])
def test_a_cut_file_gives_what_it_has_and_then_an_error(tmp_path, encode, suffix, codec, share):
    header_first = {"movflags": "faststart"} if suffix == ".mp4" else {}
    path = encode(tmp_path / f"a{suffix}", noise(50), codec=codec, **header_first)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    frames = []
    with pytest.raises(DamagedVideo, match=path.name):
        frames.extend(Video(path))
    assert 0 < len(frames) < 50


def test_reading_goes_on_past_damage_and_says_so(tmp_path, encode):
    path = encode(tmp_path / "a.mp4", noise(50))
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    path.write_bytes(content)
    frames = []
    with pytest.raises(DamagedVideo, match="cannot be decoded"):
        frames.extend(Video(path))
    assert frames[-1].time_s == pytest.approx(4.9)


@pytest.mark.parametrize("content", [None, b"", b"words", b"#EXTM3U\n#EXTINF:1,\nother.ts\n"])
def test_what_is_no_video_is_refused_at_once(tmp_path, content):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(UserError, match=r"Cannot read .*a\.mp4"):
        Video(tmp_path / "a.mp4")
