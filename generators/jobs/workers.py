"""Runs jobs over this machine's cores or a Dask cluster, with progress and time left."""

import pickle
import secrets
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from tqdm import tqdm

from blender_scenes.scene import SceneError
from generators.jobs import process_pool
from stokehold_core.errors import UserError
from stokehold_core.fingerprint import fingerprint

Workers = int | str  # how many processes to use here, or the address of a Dask scheduler

SCENES_PER_PROCESS = 30  # Blender leaks some memory with every scene
_JOBS_AHEAD = 4096  # enough to keep any cluster busy, while memory stays flat for any count
_HOPELESS = 5  # so many more jobs given up than done is the machine's fault


def threads_each(workers: Workers, jobs: int) -> int:
    """With fewer jobs than cores, each may use those that would be idle."""
    return max(1, workers // max(1, jobs)) if isinstance(workers, int) else 1


def run[Job](
    work: Callable[[Job], object],
    jobs: Sequence[Job],
    workers: Workers,
    doing: str,
    recycle: bool = False,
    shared: Path | None = None,
) -> None:
    """Each job saves its own result, so that no order, interruption or repetition matters.

    A job that keeps crashing fails the run only once the others are done. `recycle` is for jobs that use
    Blender, and `shared` is a folder that a cluster's workers must see.
    """
    if not jobs:
        return
    batch = process_pool.Batch(secrets.token_hex(8), SCENES_PER_PROCESS if recycle else len(jobs))
    if isinstance(workers, str):
        batch = replace(batch, shared=shared, source=fingerprint(*process_pool.JOB_CODE))
    crashes: list[tuple[Job, str]] = []
    with (
        _executor(workers, partial(process_pool.shut_down, batch)) as executor,
        tqdm(total=len(jobs), desc=doing, mininterval=2, smoothing=0.05) as progress,
    ):
        try:
            for job, crash in _outcomes(executor, batch, work, jobs):
                if crash:
                    crashes.append((job, crash))
                else:
                    progress.update()
                if len(crashes) >= progress.n + _HOPELESS:
                    break
        except SceneError as error:
            raise UserError(str(error)) from None
        except KeyboardInterrupt:
            print("\nStopped. Finished work is kept: the same command goes on from here", file=sys.stderr)
            raise
    if crashes:
        job, crash = crashes[0]
        remedy = "use fewer workers if memory ran out" if crash == "Killed" else "try `stokehold doctor`"
        raise UserError(
            f"while {doing}, {len(crashes)} of {len(jobs)} jobs crashed {process_pool.TRIES} times each, "
            f"first {getattr(job, 'name', job)} ({crash}). Finished work is kept: {remedy}, and run again"
        )


def _executor(workers: Workers, at_end: Callable[[], None]) -> AbstractContextManager[Executor]:
    if isinstance(workers, int):
        return _threads(workers, at_end)
    from generators.jobs import cluster  # Dask takes half a second to import

    return cluster.connect(workers, at_end)


@contextmanager
def _threads(count: int, at_end: Callable[[], None]) -> Iterator[Executor]:
    with ThreadPoolExecutor(count) as executor:
        try:
            yield executor
        finally:
            at_end()


def _outcomes[Job](
    executor: Executor, batch: process_pool.Batch, work: Callable[[Job], object], jobs: Sequence[Job]
) -> Iterator[tuple[Job, str | None]]:
    """Each job as it ends, with how it crashed if it did."""
    running: dict[Future[str | None], Job] = {}
    ended: SimpleQueue[Future[str | None]] = SimpleQueue()
    for number, job in enumerate(jobs, 1):
        future = executor.submit(process_pool.run_job, batch, pickle.dumps(partial(work, job)))
        running[future] = job
        future.add_done_callback(ended.put)
        while len(running) > (_JOBS_AHEAD if number < len(jobs) else 0):
            future = ended.get()
            yield running.pop(future), future.result()
