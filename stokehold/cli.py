"""The `stokehold` command. It imports nothing heavy, so that it answers at once."""

import errno
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from curation.errors import UserError
from stokehold import commands
from stokehold.lifeline import end_with_dvc

# The help lists commands in the order in which they are needed. Any others come after these.
ORDER = (
    "init add inspect generate review label decisions detect watch score export-model calibrate export "
    "convert study experiment"
)


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys(name for name in (*ORDER.split(), *self.commands) if name in self.commands))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"stokehold {version('stokehold')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Synthetic engine-room fire images, curated with real ones, to train fire detectors.

    Start with `stokehold init DIR`, then run `dvc repro` in DIR.
    """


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


def main() -> None:
    try:
        typer.main.get_command(build())(prog_name="stokehold")
    except (UserError, OSError) as error:  # a full disk or a folder that may not be written is no bug either
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = ". Make room, and run the command again" if full else ""
        sys.exit(f"error: {' '.join(str(error).splitlines())}{remedy}")
