import hashlib
import os
import signal
import sysconfig
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import psutil
import pytest
from hypothesis import settings

import stokehold  # noqa: F401  (turns the libraries' calls home off before any test imports one)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Pipeline stages run the `stokehold` that the shell finds.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[1]


@pytest.fixture
def start(tmp_path_factory):
    """Start a command in the background, with its output in `.log`. What is left of it ends with the test."""
    started = []

    def run(*command, **options):
        log = tmp_path_factory.mktemp("log") / "log"
        with log.open("w") as file:
            started.append(
                psutil.Popen(
                    list(map(str, command)),
                    stdout=file,
                    stderr=file,
                    start_new_session=True,
                    # A shell's background job, such as a CI run, would hand on that it ignores Ctrl-C.
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                    **options,
                )
            )
        started[-1].log = log
        return started[-1]

    yield run
    for process in started:
        if process.poll() is None:
            for each in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()


@pytest.fixture(scope="session")
def until():
    """Wait for a condition, and give its value."""

    def wait(condition, timeout_s=300):
        deadline = time.monotonic() + timeout_s
        while True:
            with suppress(FileNotFoundError, ProcessLookupError):
                if value := condition():
                    return value
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    return wait


@pytest.fixture(scope="session")
def ended():
    def check(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check


@pytest.fixture(scope="session")
def tree():
    """A digest of every file below a folder, hidden ones too, by its path."""
    return lambda folder: {
        str(path.relative_to(folder)): path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
    }


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Compiled models stay out of the developer's home."""
    os.environ["STOKEHOLD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def encode():
    def write(path, pictures, fps=10, codec="libx264", times=None, crf=20, x264=None, **options):
        """`times` are seconds, for a variable frame rate. `x264` replaces the encoder's options."""
        pictures = list(pictures)
        with av.open(str(path), "w", container_options=options) as video:
            height, width = pictures[0].shape[:2]
            track = video.add_stream(codec, fps, width=width, height=height, gop_size=fps, thread_count=1)
            if codec == "libx264":
                track.codec_context.options = {"preset": "veryfast", "bf": "0"} | (x264 or {"crf": str(crf)})
            if times:
                track.codec_context.time_base = Fraction(1, 1000)
            for number, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                if times:
                    frame.pts, frame.time_base = round(times[number] * 1000), Fraction(1, 1000)
                video.mux(track.encode(frame))
            video.mux(track.encode())
        return path

    return write
