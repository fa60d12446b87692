"""One machine's pool of processes: one for each thread that runs jobs, here or in a Dask worker."""

import socket
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from generators.jobs.process import CrashError, Process
from stokehold_core.errors import UserError
from stokehold_core.fingerprint import fingerprint

TRIES = 3
# All that a job can run is reached from here.
JOB_CODE = ("generators.runs.standalone.generate", "generators.runs.standalone.clips")

_lock = threading.Lock()
_processes: dict[int, tuple[str, Process]] = {}  # by thread, with the name of the batch
_ended: set[str] = set()


@dataclass(frozen=True)
class Batch:
    """One list of jobs. Its processes serve no other, so none holds files of an earlier recipe in memory.

    Another machine must see the `shared` folder, and have the same `source`: the fingerprint of JOB_CODE.
    """

    name: str
    jobs_per_process: int
    shared: Path | None = None
    source: str | None = None


def run_job(batch: Batch, job: bytes) -> str | None:
    """Do a job in this thread's process, and again in a new one if that crashes. Says how it last crashed."""
    for attempt in range(1, TRIES + 1):
        if not (process := _process(batch, fresh=attempt > 1)):
            break
        try:
            process.run_job(job)
            break
        except CrashError as crash:
            if attempt == TRIES:
                return str(crash)
            if batch.name not in _ended:
                print(f"\nA worker crashed ({crash}), so its job is done again", file=sys.stderr)
    return None


def shut_down(batch: Batch) -> None:
    """End the batch's processes, busy or not, and start no more."""
    with _lock:
        _ended.add(batch.name)
        for thread in [thread for thread, (name, _) in _processes.items() if name == batch.name]:
            _processes.pop(thread)[1].end()


def _process(batch: Batch, fresh: bool) -> Process | None:
    thread = threading.get_ident()
    with _lock:
        if batch.name in _ended:
            return None
        if thread in _processes:
            name, process = _processes[thread]
            if name == batch.name and process.jobs < batch.jobs_per_process and not fresh:
                return process
            _processes.pop(thread)[1].end()
        _check(batch)
        _processes[thread] = batch.name, Process()
        return _processes[thread][1]


def _check(batch: Batch) -> None:
    worker = f"the worker on {socket.gethostname()}"
    if batch.source and batch.source != fingerprint(*JOB_CODE):
        raise UserError(f"{worker} has other Stokehold code than this command: install the same on both")
    if batch.shared and not batch.shared.is_dir():
        raise UserError(f"{worker} cannot see {batch.shared.parent}: every machine needs it at that path")
