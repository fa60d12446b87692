"""The processes that work for one machine's threads, be those this command's own or a Dask worker's."""

import hashlib
import socket
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from curation.errors import UserError
from generators.jobs.process import CrashError, Process

TRIES = 3
_PACKAGES = ("blender_scenes", "curation", "generators")

_lock = threading.Lock()
_hired: dict[int, tuple[str, Process]] = {}  # by thread, with the name of the shift
_ended: set[str] = set()


@dataclass(frozen=True)
class Shift:
    """One list of jobs. Its processes serve no other, so none holds files of an earlier recipe in memory.

    Another machine must see the `shared` folder, and have the `source` that `source_digest` gives here.
    """

    name: str
    jobs_per_process: int
    shared: Path | None = None
    source: str | None = None


def do(shift: Shift, job: bytes) -> str | None:
    """Do a job in this thread's process, and again in a new one if that crashes. Says how it last crashed."""
    for attempt in range(1, TRIES + 1):
        if not (process := _process(shift, fresh=attempt > 1)):
            break
        try:
            process.do(job)
            break
        except CrashError as crash:
            if attempt == TRIES:
                return str(crash)
            if shift.name not in _ended:
                print(f"\nA worker crashed ({crash}), so its job is done again", file=sys.stderr)
    return None


def dismiss(shift: Shift) -> None:
    """End the shift's processes, busy or not, and start no more."""
    with _lock:
        _ended.add(shift.name)
        for thread in [thread for thread, (name, _) in _hired.items() if name == shift.name]:
            _hired.pop(thread)[1].end()


def source_digest() -> str:
    folder, digest = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(path for package in _PACKAGES for path in (folder / package).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _process(shift: Shift, fresh: bool) -> Process | None:
    thread = threading.get_ident()
    with _lock:
        if shift.name in _ended:
            return None
        if thread in _hired:
            name, process = _hired[thread]
            if name == shift.name and process.jobs < shift.jobs_per_process and not fresh:
                return process
            _hired.pop(thread)[1].end()
        _check(shift)
        _hired[thread] = shift.name, Process()
        return _hired[thread][1]


def _check(shift: Shift) -> None:
    worker = f"the worker on {socket.gethostname()}"
    if shift.source and shift.source != source_digest():
        raise UserError(f"{worker} has other Stokehold code than this command: install the same on both")
    if shift.shared and not shift.shared.is_dir():
        raise UserError(f"{worker} cannot see {shift.shared.parent}: every machine needs it at that path")
