"""The `stokehold` command. It imports nothing heavy, so that it answers at once."""

import errno
import os
import sys
import traceback
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from stokehold.cli import commands
from stokehold.cli.dvc_parent import end_with_dvc
from stokehold_core.errors import UserError

DEBUG = "STOKEHOLD_DEBUG"
# The help lists commands by job, in the order in which they are needed.
JOBS = {
    "Set up": "init params doctor upgrade",
    "Make synthetic data": "generate clips blend",
    "Bring in and hand on real data": "inspect add convert export",
    "Review labels": "review label decisions",
    "Train and compare": "study experiment models stage benchmark",
    "Use a model": "detect watch score export-model calibrate",
}


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            rows = [(x.ljust(width), self.commands[x].get_short_help_str(200)) for x in names.split()]
            with formatter.section(job):
                formatter.write_dl(rows)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"stokehold {version('stokehold')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help=f"Show the traceback of any error. So does {DEBUG}=1.")
    ] = False,
) -> None:
    """Synthetic engine-room fire images, curated with real ones, to train fire detectors.

    Start with `stokehold init DIR`, then run `dvc repro` in DIR.
    """
    if debug:
        os.environ[DEBUG] = "1"


def build() -> typer.Typer:
    """Merge the `app` (user commands) and `stages` (pipeline stages) of every module of `commands`."""
    app = typer.Typer(
        cls=_Commands,
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    stages = typer.Typer(
        callback=end_with_dvc,
        help="Run one stage of the pipeline, as `dvc repro` does.",
        no_args_is_help=True,
    )
    for name, parent in (("app", app), ("stages", stages)):
        for family in _families(name):
            parent.add_typer(family)
    app.add_typer(stages, name="stage")
    return app


def stage_functions() -> dict[str, str]:
    """The dotted name of each stage's function."""
    return {
        command.name or function.__name__.replace("_", "-"): f"{function.__module__}.{function.__name__}"
        for family in _families("stages")
        for command in family.registered_commands
        if (function := command.callback)
    }


def _families(name: str) -> list[typer.Typer]:
    modules = [
        import_module(found.name) for found in iter_modules(commands.__path__, f"{commands.__name__}.")
    ]
    return [getattr(module, name) for module in modules if hasattr(module, name)]


def _show_causes(error: BaseException) -> None:
    """The traceback, with those of the errors behind it that `raise ... from None` hides."""
    cause: BaseException | None = error
    while cause:
        cause.__suppress_context__ = cause.__cause__ is not None
        cause = cause.__cause__ or cause.__context__
    traceback.print_exception(error)


def main() -> None:
    try:
        typer.main.get_command(build())(prog_name="stokehold")
    except (UserError, OSError) as error:  # a full disk or a folder that may not be written is no bug either
        if os.environ.get(DEBUG, "0") not in ("", "0"):
            _show_causes(error)
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = ". Make room, and run the command again" if full else ""
        sys.exit(f"error: {' '.join(str(error).splitlines())}{remedy}")
