"""Bringing a workspace's dvc.yaml up to date: what changed in ours is changed in theirs, and nothing else."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from stokehold.workspace.paths import Paths
from stokehold.workspace.scaffold import TEMPLATE
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError

_ABSENT: Any = object()


@dataclass(frozen=True)
class Upgrade:
    """The new `text` of dvc.yaml. At the `conflicts` both sides changed, and the user's side stays."""

    text: str
    changed: bool
    conflicts: list[str]


def plan(root: Path) -> Upgrade:
    """A three-way merge. The first release kept no copy of the pipeline that it gave to a workspace."""
    paths = Paths(root)
    base_file = paths.pipeline_base if paths.pipeline_base.exists() else TEMPLATE / "first-pipeline.yaml"
    theirs, base, ours = (
        path.read_text(encoding="utf-8-sig")
        for path in (paths.pipeline, base_file, TEMPLATE / "pipeline.yaml")
    )
    if theirs in (base, ours):
        return Upgrade(ours, theirs != ours, [])
    yaml, plain = YAML(), YAML(typ="safe").load
    yaml.preserve_quotes, yaml.width = True, 1000
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document = yaml.load(theirs)
    except YAMLError as error:
        raise UserError(f"{paths.pipeline} is not valid YAML: {' '.join(str(error).split())}") from None
    conflicts = list(_merge(document, plain(base), plain(ours), ""))
    yaml.dump(document, merged := io.StringIO())
    changed = plain(merged.getvalue()) != plain(theirs)
    return Upgrade(merged.getvalue() if changed else theirs, changed, conflicts)


def upgrade(root: Path) -> Upgrade:
    done, paths = plan(root), Paths(root)
    latest = (TEMPLATE / "pipeline.yaml").read_text(encoding="utf-8")
    # In this order, since merging a second time changes nothing.
    for path, text in {paths.pipeline: done.text, paths.pipeline_base: latest}.items():
        if not path.exists() or path.read_text(encoding="utf-8-sig") != text:
            with atomic_write(path) as partial:
                partial.write_text(text, encoding="utf-8")
    return done


def _merge(theirs: Any, base: dict, ours: dict, where: str) -> Iterator[str]:
    """Change `theirs` as `base` changed into `ours`, and name each place where it cannot be."""
    for key in {**base, **ours}:
        own, old, new = (each.get(key, _ABSENT) for each in (theirs, base, ours))
        if old == new or own == new:
            continue
        if all(isinstance(each, dict) for each in (own, old, new)):
            yield from _merge(own, old, new, f"{where}{key}.")
        elif all(isinstance(each, list) for each in (own, old, new)):
            yield from _merge_entries(own, old, new, f"{where}{key}")
        elif own != old:
            yield _conflict(f"{where}{key}", new)
        elif new is _ABSENT:
            del theirs[key]
        else:
            theirs[key] = new


def _merge_entries(theirs: list, base: list, ours: list, where: str) -> Iterator[str]:
    """DVC's lists hold paths, each alone or with its options."""
    own, old, new = (
        {next(iter(entry)) if isinstance(entry, dict) else entry: entry for entry in entries}
        for entries in (theirs, base, ours)
    )
    for path in {**old, **new}:
        if old.get(path) == new.get(path) or own.get(path) == new.get(path):
            continue
        if own.get(path) != old.get(path):
            yield _conflict(f"{where}: {path}", new.get(path, _ABSENT))
            continue
        if path in own:
            del theirs[theirs.index(own[path])]
        if path in new:
            theirs.append(new[path])


def _conflict(where: str, new: Any) -> str:
    return f"{where}: this version {'removes it' if new is _ABSENT else f'has {new}'}"
