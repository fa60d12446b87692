"""Runs jobs over the cores, with progress and time left."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

import cv2
from tqdm import tqdm

from blender_scenes.scene import SceneError
from curation.errors import UserError

_JOBS_PER_PROCESS = 60  # Blender leaks some memory with every scene


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_each(workers: int, jobs: int) -> int:
    """With fewer jobs than workers, each may use the cores of those that would be idle."""
    return max(1, workers // max(1, jobs))


def run[Job](
    work: Callable[[Job], object], jobs: Sequence[Job], workers: int, doing: str, recycle: bool = False
) -> None:
    """Each job saves its own result, so that neither their order nor an interruption matters."""
    batch = workers * _JOBS_PER_PROCESS if recycle else max(1, len(jobs))
    with tqdm(total=len(jobs), desc=doing, mininterval=2, smoothing=0.05, disable=not jobs) as progress:
        for start in range(0, len(jobs), batch):
            context = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(workers, context, initializer=_one_thread)
            try:
                for done in as_completed([pool.submit(work, job) for job in jobs[start : start + batch]]):
                    done.result()
                    progress.update()
            except SceneError as error:
                raise UserError(str(error)) from None
            except BrokenProcessPool:
                raise UserError(f"a worker crashed or was killed while {doing}; run again to go on") from None
            finally:
                pool.shutdown(cancel_futures=True)


def _one_thread() -> None:
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)
