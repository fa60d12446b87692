"""`add`: a real source is copied into a workspace, tracked and recorded, all of that or none."""

import filecmp
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from curation.dataset import SYNTHETIC
from curation.settings import SourceSettings
from curation.sources import intake
from curation.sources.ingest import prepare
from curation.sources.source import Source
from stokehold.options import validated
from stokehold.settings import Settings
from stokehold.workspace import Workspace
from stokehold.workspace.paths import RELATIVE, Paths
from stokehold_core.atomic import UNFINISHED
from stokehold_core.errors import UserError
from stokehold_core.locks import locked


@dataclass(frozen=True)
class Added:
    """`set_aside` is where files went that lay in the source's place and were no source's."""

    source: Source
    settings: SourceSettings
    set_aside: Path | None


def add(root: Path, origin: str, name: str, given: Mapping[str, Any], replace: bool) -> Added:
    """`given` holds the settings that the user named. A source that is replaced keeps its others."""
    workspace = Workspace(root)  # its settings are read once the lock is held
    workspace.state.mkdir(exist_ok=True)
    with locked(workspace.add_lock, f"{workspace.sources}", wait=True) as lock, ExitStack() as stack:
        target = workspace.sources / name
        earlier = workspace.settings.sources.get(name)
        settings = _settings(workspace.settings, name, given, replace)
        if target.resolve() in Path(origin).expanduser().resolve().parents:
            raise UserError(f"{origin} lies inside {target}, which it would replace: pass another --name")
        folder, stated = stack.enter_context(intake.fetch(origin))
        source = prepare(folder, settings, name)
        source.licence = settings.licence or stated.get("licence") or source.licence
        source.credit = settings.credit or stated.get("credit") or source.credit
        settings = settings.model_copy(update={"licence": source.licence, "credit": source.credit})
        set_aside = stack.enter_context(_copied(folder, target, earlier is not None, replace))
        with ExitStack() as undo:
            if earlier:  # at once, or a kill during DVC's long run would leave new data in the old role
                workspace.record_source(name, settings)
                undo.callback(workspace.record_source, name, earlier)
            workspace.track(target, lock)
            workspace.record_source(name, settings)
            undo.pop_all()
    return Added(source, settings, set_aside)


def _settings(current: Settings, name: str, given: Mapping[str, Any], replace: bool) -> SourceSettings:
    earlier = current.sources.get(name, SourceSettings())
    values = {**earlier.model_dump(), **given, "rename": {**earlier.rename, **given.get("rename", {})}}
    settings = validated(SourceSettings, **values)
    validated(Settings, sources=current.sources | {name: settings}, models=current.models)
    if name == SYNTHETIC:
        raise UserError(f"--name: {SYNTHETIC} is the name of the generated images")
    if name in current.sources and not replace:
        raise UserError(f"There is already a source named {name}: pass --name for another, or --replace")
    return settings


@contextmanager
def _copied(folder: Path, target: Path, listed: bool, replace: bool) -> Iterator[Path | None]:
    """Make `target` a copy of `folder`, and put back what was there if the block fails.

    Gives the place to which the earlier files were moved, unless they were a `listed` source's or are copies.
    """
    if target.is_dir() and not target.is_symlink() and target.samefile(folder):
        intake.require_utf8_names(target)
        yield None
        return
    # Always the same name, so that the next run clears what a killed one left.
    holder, pointer = target.with_name(f".incoming{UNFINISHED}"), _pointer(target)
    shutil.rmtree(holder, ignore_errors=True)
    with ExitStack() as undo:
        undo.callback(shutil.rmtree, holder, ignore_errors=True)
        intake.copy_source(folder, holder / "new", replace=False)
        intake.require_utf8_names(holder / "new")
        set_aside = None if listed or _within(target, holder / "new") else _place_aside(target, replace)
        if os.path.lexists(target):
            undo.callback(target.rename(set_aside or holder / "old").rename, target)
        undo.callback((holder / "new").rename(target).rename, holder / "new")
        if pointer.exists():
            undo.callback(pointer.write_bytes, pointer.read_bytes())
        else:
            undo.callback(pointer.unlink, missing_ok=True)
        yield set_aside
        undo.pop_all()
    shutil.rmtree(holder)


def _within(earlier: Path, copy: Path) -> bool:
    """Whether all that is at `earlier` is in `copy` too, as when the same source was added before."""
    files = (path for path in earlier.rglob("*") if path.is_symlink() or not path.is_dir())
    pairs = ((path, copy / path.relative_to(earlier)) for path in files)
    return not earlier.is_file() and all(
        old.is_file() and new.is_file() and filecmp.cmp(old, new, shallow=False) for old, new in pairs
    )


def _place_aside(target: Path, replace: bool) -> Path:
    """For a removed source, which DVC still tracks. Anything else is moved only if the user asks."""
    if not replace and not _pointer(target).exists():
        raise UserError(
            f"{target} holds other files, and is no source: pass another --name, "
            f"or --replace to move them to {RELATIVE.set_aside}"
        )
    (folder := Paths(target.parents[2]).set_aside).mkdir(exist_ok=True)
    return next(path for n in count(1) if not os.path.lexists(path := folder / f"{target.name}-{n}"))


def _pointer(target: Path) -> Path:
    return target.with_name(f"{target.name}.dvc")
