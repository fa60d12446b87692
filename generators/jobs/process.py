"""A process that does one job at a time for its parent, and never outlives it.

Blender has one scene for each process, leaks memory and can crash, so no job runs in the caller's own.
`multiprocessing` will not do: Dask's workers may not use it, and its children survive a killed parent.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# glibc would hand each picture's arrays back to the system, and fault them in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_PR_SET_PDEATHSIG = 1


class CrashError(Exception):
    """The process ended in the middle of a job. The message says how."""


class Process:
    """Linux ends it along with the thread that made it."""

    def __init__(self) -> None:
        self.jobs = 0
        self._line, theirs = Pipe()
        self._scratch = tempfile.TemporaryDirectory(prefix="stokehold-", ignore_cleanup_errors=True)
        places = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": self._scratch.name}
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD | _KEEP_MEMORY | places,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is the parent's to handle
            )

    def run_job(self, job: bytes) -> None:
        """Call a pickled function, and raise what it raises."""
        self.jobs += 1
        try:
            self._line.send_bytes(job)
            error = self._line.recv()
        except (EOFError, ConnectionError):
            status = self._child.wait()
            raise CrashError(signal.strsignal(-status) if status < 0 else f"exit status {status}") from None
        if error:
            raise error

    def end(self) -> None:
        """Any thread may call this, at any time."""
        self._child.kill()
        self._child.wait()
        self._scratch.cleanup()


def _serve(line: Connection, parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    with suppress(EOFError, ConnectionError):
        while os.getppid() == parent:
            job = line.recv_bytes()
            try:
                pickle.loads(job)()
            except Exception as error:
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
                line.send(error)
            else:
                line.send(None)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
