"""`generate` through real Blender, stopped in every way, against a run that was left alone."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from generators.jobs import store


@pytest.fixture
def unfinished(generated, tmp_path):
    """A copy that lacks two of its three plates, and their images."""
    out = shutil.copytree(generated, tmp_path / "the set")
    for path in [*out.glob(".work/plates/*[12].exr"), *out.glob("images/view-00000[12]-*")]:
        path.unlink()
    return out


@pytest.fixture
def arguments(unfinished, options):
    return ["generate", unfinished, "--count", 20, *options]


def tracers(process):
    """The processes below this one that have loaded Blender."""
    below = process.children(recursive=True)
    return [each for each in below if "/bpy/" in Path(f"/proc/{each.pid}/maps").read_text()]


def test_ctrl_c_kill_and_a_crash_in_blender_lose_nothing(
    start, until, ended, tree, generated, unfinished, arguments
):
    kept = unfinished / "images/view-000000-00.jpg"
    made = kept.stat().st_mtime_ns
    for stop in (lambda run: os.killpg(run.pid, signal.SIGINT), psutil.Popen.kill):
        run = start("stokehold", *arguments, "--workers", 1)
        busy = until(lambda run=run: tracers(run))
        stop(run)
        assert run.wait(60) and "Traceback" not in run.log.read_text()
        until(lambda busy=busy: all(map(ended, busy)))

    run = start("stokehold", *arguments, "--workers", 1)
    until(lambda: tracers(run))[0].send_signal(signal.SIGSEGV)
    assert run.wait(300) == 0
    assert "Segmentation fault" in run.log.read_text()
    assert tree(unfinished) == tree(generated)
    assert kept.stat().st_mtime_ns == made


@pytest.fixture
def on_small_disk(arguments):
    """Run `generate` with a folder on a disk that has `room` bytes left."""
    if subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    script = """
        mv "$SMALL" "$SMALL.kept" && mkdir "$SMALL" && mount -t tmpfs -o size=64m none "$SMALL"
        cp -a "$SMALL.kept/." "$SMALL" && rm -r "$SMALL.kept"
        fallocate -l $(( $(df -B1 --output=avail "$SMALL" | tail -1) - ROOM )) "$SMALL/filler"
        "$@"; status=$?
        rm "$SMALL/filler" && cp -a "$SMALL" "$SMALL.kept" && umount "$SMALL" && mv -T "$SMALL.kept" "$SMALL"
        exit $status
    """

    def run(folder, room, **environment):
        done = subprocess.run(
            ["unshare", "-Urm", "sh", "-c", script, "sh", "stokehold", *map(str, arguments), "--workers=1"],
            env=os.environ | {"SMALL": str(folder), "ROOM": str(room), **environment},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
        assert re.fullmatch("error: .*No space left.*Make room.*", done.stderr.splitlines()[-1])

    return run


def test_a_full_disk_gets_one_line_and_loses_nothing(
    command, on_small_disk, tree, generated, unfinished, arguments, tmp_path
):
    (scratch := tmp_path / "scratch").mkdir()
    on_small_disk(scratch, 500_000, TMPDIR=str(scratch))  # Blender's passes break off
    on_small_disk(unfinished, (generated / ".work/plates/view-000001.exr").stat().st_size - 4096)
    command(*arguments)
    assert tree(unfinished) == tree(generated)


def test_changed_settings_leave_no_old_image_even_if_the_run_is_killed(
    start, until, options, generated, tmp_path
):
    out = shutil.copytree(generated, tmp_path / "copy")
    run = start(
        "stokehold", "generate", out, "--count", 20, *options, "--renderer=cycles", "--workers=1", "--replace"
    )
    until(lambda: tracers(run))
    run.kill()
    assert not (out / "annotations.json").exists()
    assert all(
        path.read_bytes() != (generated / "images" / path.name).read_bytes() for path in out.glob("images/*")
    )


def test_a_second_run_is_refused_whichever_stage_the_first_is_in(command, tree, unfinished):
    before = tree(unfinished)
    with store.hold(unfinished, "generate"):
        assert "another run is using" in command("generate", unfinished, "--seed", 99, ok=False).stderr
    assert tree(unfinished) == before


def test_another_commands_folder_is_refused(command, tree, unfinished):
    before = tree(unfinished)
    assert "not made by this command" in command("generate", unfinished / ".work/plates", ok=False).stderr
    assert tree(unfinished) == before


def test_a_dask_cluster_that_loses_a_worker_makes_the_same_files(
    start, until, ended, tree, generated, unfinished, arguments, tmp_path
):
    (unfinished / ".work/simulations/pool-val-0.npz").unlink()
    file = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", file)
    until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    address = json.loads(file.read_text())["address"]
    doomed = start("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny")
    spared = start("dask", "worker", address, *local, "--nthreads", 1)
    until(lambda: all("Registered to" in worker.log.read_text() for worker in (doomed, spared)))

    run = start("stokehold", *arguments, "--scheduler", address)
    busy = until(lambda: tracers(doomed))
    doomed.kill()
    assert run.wait(300) == 0, run.log.read_text()
    assert tree(unfinished) == tree(generated)
    assert all(map(ended, busy))
    assert not any("generators.jobs.process" in each.cmdline() for each in spared.children(recursive=True))


@pytest.mark.parametrize("address", ["absent.json", "smoke://signals"])
def test_a_scheduler_that_cannot_be_reached_gets_one_line(command, arguments, address):
    (line,) = command(*arguments, "--scheduler", address, ok=False).stderr.splitlines()
    assert address in line
