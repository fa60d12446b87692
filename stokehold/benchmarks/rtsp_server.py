"""Stand-in cameras for benchmarks and tests: MediaMTX on loopback, playing encoded clips round and round."""

import json
import secrets
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import av

from stokehold_core.errors import UserError


class Cameras:
    """Each clip, which must have no B-frames, is served under its name behind a password.

    Its first frame is due at `epoch`, by `time.monotonic`, whether or not the server is up. `more` has
    further settings for MediaMTX.
    """

    def __init__(
        self, folder: Path, clips: Mapping[str, Path], more: Mapping[str, object] | None = None
    ) -> None:
        if not (program := shutil.which("mediamtx")):
            raise UserError("this needs the RTSP server mediamtx on the PATH; conda-forge has it")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.password, self.epoch = secrets.token_hex(8), time.monotonic()
        actions = [{"action": "publish"}, {"action": "read"}]
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "crew", "pass": self.password, "permissions": actions}],
            "paths": {"all_others": None},
            **(more or {}),
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._command, self._ending = [program, str(folder / "mediamtx.yml")], threading.Event()
        self._players = [threading.Thread(target=self._play, args=each) for each in clips.items()]

    def __enter__(self) -> "Cameras":
        self.start()
        for player in self._players:
            player.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self.kill()
        for player in self._players:
            player.join()

    def url(self, name: str) -> str:
        return f"rtsp://crew:{self.password}@127.0.0.1:{self.port}/{name}"

    def start(self) -> None:
        self.server = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)

    def kill(self) -> None:
        self.server.kill()
        self.server.wait()

    def _play(self, name: str, clip: Path) -> None:
        with av.open(str(clip)) as source:
            track = source.streams.video[0]
            packets = [(bytes(each), each.is_keyframe) for each in source.demux(track) if each.size]
            assert track.guessed_rate
            period_s, options = 1 / track.guessed_rate, {"rtsp_transport": "tcp", "timeout": "5000000"}
            while not self._ending.wait(0.2):
                with suppress(av.FFmpegError), av.open(self.url(name), "w", "rtsp", options) as server:
                    copy = server.add_stream_from_template(track)
                    server.start_encoding()
                    first = number = int((time.monotonic() - self.epoch) / period_s)
                    while not self._ending.wait(self.epoch + number * period_s - time.monotonic()):
                        content, key = packets[number % len(packets)]
                        packet = av.Packet(content)
                        packet.stream, packet.is_keyframe, packet.time_base = copy, key, period_s
                        packet.pts = packet.dts = number - first
                        server.mux(packet)
                        number += 1
