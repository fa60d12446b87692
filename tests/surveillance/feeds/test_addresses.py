"""Cameras as they are typed. Nothing here connects to anything."""

from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stokehold_core.errors import UserError
from surveillance.feeds import addresses


@pytest.mark.parametrize(
    ("typed", "name", "kind"),
    [
        ("rtsp://admin:hunter2@cam.example:554/main", "rtsp://cam.example:554", "rtsp"),
        (" RTSP://admin:hun@ter2@cam.example/main\r", "rtsp://cam.example", "rtsp"),
        ("aft=rtsp://admin:hunter2@cam.example/main", "aft", "rtsp"),
        (
            "rtsp://a:hunter2@cam.example/x?channel=2&subtype=0",
            "rtsp://cam.example?channel=2&subtype=0",
            "rtsp",
        ),
        ("http://cam.example/video.cgi?user=a&pwd=hunter2", "http://cam.example", "http"),
        ("http://cam.example/hunter2/live", "http://cam.example", "http"),
        ("rtsp://cam.example/user=a_password=hunter2_channel=1", "rtsp://cam.example?channel=1", "rtsp"),
        ("0", "webcam0", "webcam"),
        ("/dev/video2", "webcam2", "webcam"),
    ],
)
def test_a_name_holds_no_password(typed, name, kind):
    [address] = addresses.parse([typed])
    assert (address.name, address.kind) == (name, kind)
    assert "ter2" not in repr(address)


@given(
    st.text("ab1:/?#@=&%_- ", max_size=4),
    st.text("ab1:/?#@=&%_- ", max_size=4),
    st.sampled_from(
        [
            "rtsp://u:{}@h/p",
            "rtsp:/u:{}@h/p",
            "u:{}@h",
            "rtps://u:{}@h",
            "http://h/v?key={}",
            "http://h/{}/live",
        ]
    ),
    st.booleans(),
)
def test_no_password_shows_however_it_is_typed(before, after, form, escaped):
    password = f"{before}SECRET{after}"
    try:
        shown = repr(addresses.parse([form.format(quote(password, safe="") if escaped else password)]))
    except UserError as error:
        shown = str(error)
    assert "SECRET" not in shown


def test_files_keep_their_names_and_no_two_inputs_share_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a=b.mp4", "0"):
        (tmp_path / name).touch()
    found = addresses.parse(["a=b.mp4", "0", "0", "aft=0"])
    assert [each.name for each in found] == ["a=b.mp4", "0", "0#2", "aft"]
    assert {each.kind for each in found} == {"file"}
    with pytest.raises(UserError, match=r"gone\.mp4 does not exist"):
        addresses.parse(["gone.mp4"])


def test_two_cameras_on_one_host_are_told_apart_without_their_paths():
    found = addresses.parse(["rtmp://nvr.example/live/KEY1", "rtmp://nvr.example/live/KEY2"])
    assert [each.name for each in found] == ["rtmp://nvr.example", "rtmp://nvr.example#2"]
