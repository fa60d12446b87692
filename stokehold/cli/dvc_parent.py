"""Ties a stage to the DVC that started it."""

import os
import signal
import threading
import time

_POLL_EVERY_S = 0.2


def end_with_dvc() -> None:
    """A killed `dvc repro` would leave its stage running unseen, and in the way of the next one."""
    if "DVC_STAGE" in os.environ:
        threading.Thread(target=_watch, daemon=True).start()


def _watch() -> None:
    import psutil

    # Some shells stay between DVC and the stage, and so does torchrun.
    for parent in psutil.Process().parents():
        try:
            if "DVC_STAGE" in parent.environ():
                continue
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_EVERY_S)
        except psutil.NoSuchProcess:
            pass
        except psutil.AccessDenied:
            return
        os.kill(os.getpid(), signal.SIGKILL)
