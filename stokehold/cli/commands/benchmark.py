"""`stokehold benchmark`: each module of `stokehold.benchmarks`, timed on this machine."""

import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from blender_scenes.console import STDERR, STDOUT, diverted
from stokehold_core.errors import UserError

app = typer.Typer()


@app.command()
def benchmark(
    parts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PART]...", help="Such as generation or detection; all by default."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(envvar="STOKEHOLD_DATA", help="Real images, for the parts that use them.")
    ] = None,
    small: Annotated[
        bool, typer.Option("--small", help="Tiny inputs: shows that it runs, not how fast.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")] = False,
) -> None:
    """Measure how fast each part is, against its plain baseline."""
    import json
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context
    from pkgutil import iter_modules

    from stokehold import benchmarks

    known = [module.name for module in iter_modules(benchmarks.__path__)]
    if unknown := [part for part in parts or () if part not in known]:
        raise UserError(f"there is no benchmark named {unknown[0]}; there are: {', '.join(known)}")
    if data and not data.is_dir():
        raise UserError(f"{data} is not a folder")

    results = {"machine": _machine()}
    stream = sys.stderr if as_json else sys.stdout
    print(_table("machine", results["machine"]), file=stream, flush=True)
    for part in dict.fromkeys(parts or known):
        # A process each: Blender cannot be loaded after OpenVINO, which brings another version of its TBB.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results[part] = process.submit(_run, part, data, small).result()
        print(_table(part, results[part]), file=stream, flush=True)
    if as_json:
        print(json.dumps(results, indent=2))


def _run(part: str, data: Path | None, small: bool) -> dict[str, float | str]:
    from importlib import import_module

    with diverted(STDOUT, to=STDERR):
        return import_module(f"stokehold.benchmarks.{part}").run(data, small)


def _machine() -> dict[str, float | str]:
    import torch
    from joblib import cpu_count

    return {
        "system": f"{platform.platform()}, Python {platform.python_version()}, torch {torch.__version__}",
        "processor": f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}",
        "cores": cpu_count(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else "none",
    }


def _table(title: str, figures: Mapping[str, float | str]) -> str:
    width = max(map(len, figures), default=0)
    return "\n".join([title, *(f"  {name:{width}}  {_shown(value)}" for name, value in figures.items())])


def _shown(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
