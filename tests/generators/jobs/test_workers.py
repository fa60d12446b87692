"""Supervision, with real processes that do toy jobs."""

import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

from blender_scenes import gpus
from generators.jobs import process_pool, store, workers
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError
from stokehold_core.fingerprint import fingerprint

JOBS = """
import ctypes, os, time

def note(folder, job):
    with (folder / str(job)).open("a") as file:
        print(os.getpid(), file=file)

def crash(folder, times, job):
    note(folder, job)
    if len((folder / str(job)).read_text().split()) <= times.get(job, 0):
        ctypes.string_at(0)

def fail_or_sleep(folder, job):
    note(folder, job)
    time.sleep(600 if job else 0)
    raise OSError(28, "No space left on device")
"""


@pytest.fixture
def toys(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("toys")
    (folder / "toy_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(folder)
    return import_module("toy_jobs")


def pids(folder):
    return {int(path.name): path.read_text().split() for path in folder.iterdir()}


def test_every_job_is_done_once_and_processes_are_recycled(toys, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "SCENES_PER_PROCESS", 4)
    monkeypatch.setattr(workers, "_JOBS_AHEAD", 3)
    workers.run(partial(toys.note, tmp_path), range(10), 1, "noting", recycle=True)
    served = [pid for _, (pid,) in sorted(pids(tmp_path).items())]
    assert [served.count(pid) for pid in dict.fromkeys(served)] == [4, 4, 2]
    assert not any(Path(f"/proc/{pid}").exists() for pid in served)


def test_a_crashed_job_is_done_again_and_the_others_are_not(toys, tmp_path):
    workers.run(partial(toys.crash, tmp_path, {1: 2}), range(4), 2, "noting")
    assert {job: len(each) for job, each in pids(tmp_path).items()} == {0: 1, 1: 3, 2: 1, 3: 1}


def test_a_job_that_always_crashes_is_named_once_the_rest_are_done(toys, tmp_path):
    with pytest.raises(UserError, match=r"1 of 9 jobs crashed 3 times each, first 0 \(Segmentation fault\)"):
        workers.run(partial(toys.crash, tmp_path, {0: 99}), range(9), 1, "noting")
    assert len(pids(tmp_path)) == 9


def test_a_machine_on_which_everything_crashes_is_given_up_early(toys, tmp_path):
    with pytest.raises(UserError, match="stokehold doctor"):
        workers.run(partial(toys.crash, tmp_path, dict.fromkeys(range(500), 99)), range(500), 1, "noting")
    assert len(pids(tmp_path)) < 10


def test_an_error_ends_the_run_without_waiting_for_busy_workers(toys, tmp_path):
    with pytest.raises(OSError, match="No space"):
        workers.run(partial(toys.fail_or_sleep, tmp_path), [1, 0, 2, 3], 2, "noting")
    assert not any(Path(f"/proc/{pid}").exists() for each in pids(tmp_path).values() for pid in each)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"source": "other"}, "other Stokehold code"), ({"shared": "absent"}, "cannot see")],
)
def test_a_worker_with_other_code_or_without_the_folder_refuses(tmp_path, changes, cause):
    shared = tmp_path / changes.get("shared", ".")
    with pytest.raises(UserError, match=cause):
        process_pool.run_job(
            process_pool.Batch(
                "refused", 1, shared, changes.get("source", fingerprint(*process_pool.JOB_CODE))
            ),
            b"",
        )


def test_a_job_that_outlives_its_run_adds_nothing_to_the_next(tmp_path):
    out = tmp_path / "out"
    with store.claim(out, "old") as drafts:
        pass
    drafts.mkdir()  # as a killed run leaves it
    late = atomic_write(out / "plate.exr", drafts)
    late.__enter__().write_text("of the old recipe")
    with store.claim(out, "new"), pytest.raises(FileNotFoundError):
        late.__exit__(None, None, None)
    assert {path.name for path in out.iterdir()} == {".stokehold-lock", ".stokehold-recipe"}


def test_readers_share_a_folder_and_keep_a_writer_out(tmp_path):
    with store.claim(tmp_path, "old"):
        (tmp_path / "plate.exr").touch()
    with (
        store.reading(tmp_path),
        store.reading(tmp_path) as recipe,
        pytest.raises(UserError, match="another run"),
        store.claim(tmp_path, "new"),
    ):
        pass
    assert recipe == "old" and (tmp_path / "plate.exr").exists()


def test_processes_spread_over_the_gpus_and_a_dead_ones_is_taken_next(tmp_path):
    script = (
        f"from {gpus.__name__} import Gpu, take;"
        f"gpu = take([Gpu('CUDA', name, name + {str(tmp_path)!r}) for name in 'abc']);"
        "print(gpu.name, flush=True); input()"
    )
    started = []

    def start():
        command = [sys.executable, "-c", script]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1].stdout.readline().strip()

    try:
        assert [start() for _ in range(4)] == list("abca")
        started[2].kill()
        started[2].wait()
        assert start() == "c"
    finally:
        for process in started:
            process.kill()
            process.communicate()
