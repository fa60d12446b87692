"""Training curves for `dvc plots`, `dvc metrics` and `dvc exp`, written by DVCLive."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path


@contextmanager
def live_curves(folder: Path, enabled: bool = True) -> Iterator[Callable[[dict[str, float]], None]]:
    """Gives a function that logs one row. On a GPU host that has no DVC it does nothing."""
    if not enabled or find_spec("dvclive") is None:
        yield lambda row: None
        return
    from dvclive import Live
    from scmrepo.exceptions import SCMError

    class Curves(Live):
        def _init_dvc(self) -> None:
            # DVCLive asks for the last commit before it checks that the repository has one.
            with suppress(SCMError):
                super()._init_dvc()

    live = Curves(str(folder), save_dvc_exp=False, dvcyaml=None)

    def log(row: dict[str, float]) -> None:
        live.step = int(row["step"])
        for name, value in row.items():
            if name != "step":
                live.log_metric(name, value)
        live.make_summary()

    yield log
    live.end()
