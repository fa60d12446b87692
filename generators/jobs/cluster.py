"""A Dask cluster, as an executor."""

import logging
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from pathlib import Path

from distributed import Client, KilledWorker
from distributed.comm import get_address_host_port

from stokehold_core.errors import UserError

_CONNECT_TIMEOUT_S = 20


@contextmanager
def connect(address: str, at_end: Callable[[], None]) -> Iterator[Executor]:
    """`address` is the scheduler's, or its scheduler file. `at_end` is called on every worker."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs as tracebacks what is said below
    where = {"scheduler_file" if address.endswith(".json") else "address": address}
    if "scheduler_file" in where and not Path(address).is_file():  # Dask would wait for it for ever
        raise UserError(f"{address} does not exist: start `dask scheduler --scheduler-file` first")
    try:
        if "address" in where:
            get_address_host_port(address)  # a Client refuses a bad address too, but then hangs as it closes
        client = Client(**where, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"cannot reach a Dask scheduler at {address} (write tcp://HOST:PORT): {error}"
        ) from None
    with client:
        threads = sum(client.nthreads().values())
        state = f"workers for {threads} jobs at a time" if threads else "no worker yet, so this waits for one"
        print(f"The scheduler has {state}", file=sys.stderr)
        try:
            yield client.get_executor(pure=False)
        except CancelledError:
            raise UserError(f"lost the scheduler at {address}; run again to go on") from None
        except KilledWorker:
            raise UserError("one job lost several workers in a row; run again to go on") from None
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(at_end, on_error="ignore")
