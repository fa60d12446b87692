"""A folder with dvc.yaml and params.yaml."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from curation.settings import SourceSettings
from stokehold.settings import PARAMS, Settings, parse, read
from stokehold.workspace.params import with_source
from stokehold.workspace.paths import RELATIVE, Paths
from stokehold_core.atomic import atomic_write
from stokehold_core.errors import UserError


@dataclass(frozen=True)
class Workspace(Paths):
    """Its paths, with its settings."""

    @classmethod
    def find(cls) -> "Workspace":
        """The workspace that holds the current folder."""
        here = Path.cwd()
        for folder in (here, *here.parents):
            if Paths(folder).params.is_file() and Paths(folder).pipeline.is_file():
                return cls(folder)
        raise UserError(f"{here} is not in a workspace: go to one, or make one with `stokehold init DIR`")

    @cached_property
    def settings(self) -> Settings:
        return read(self.params)

    def require_curated(self) -> Path:
        """The curated dataset's folder, once there is one."""
        if not self.curated.exists():
            raise UserError("Nothing is curated yet: run `dvc repro curate`")
        return self.curated

    def check(self) -> None:
        """Refuse wrong settings, and a source whose data is not here."""
        for name in self.settings.sources:
            source = self.sources / name
            if not source.exists():
                tracked = source.with_suffix(".dvc").exists()
                remedy = "run `dvc pull`" if tracked else f"`stokehold add` it, or take it out of {PARAMS}"
                raise UserError(f"the source {RELATIVE.sources / name} is missing: {remedy}")

    def record_source(self, name: str, source: SourceSettings) -> None:
        """Add or replace one entry of `sources` in params.yaml, keeping the user's comments."""
        path = self.params.resolve()
        source = _inert(source)
        # Read again, as the user may have edited it during a long copy.
        before = read(path)
        text = with_source(path.read_text(encoding="utf-8-sig"), name, source.model_dump(mode="json"))
        settings = parse(text)
        if settings != before.model_copy(update={"sources": before.sources | {name: source}}):
            raise UserError(f"{PARAMS} is laid out so that {name} cannot be put in safely: add it by hand")
        with atomic_write(path) as partial:
            partial.write_text(text, encoding="utf-8")
            shutil.copymode(path, partial)
        vars(self)["settings"] = settings

    def track(self, path: Path, lock: int) -> None:
        """Put a folder under DVC's control. DVC holds the `lock` too, as it outlives a killed caller."""
        command = [sys.executable, "-m", "dvc", "add", "--", str(path)]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, pass_fds=[lock])
        if done.returncode:
            raise UserError(f"dvc add failed: {done.stderr.strip()}")


def _inert(source: SourceSettings) -> SourceSettings:
    """A credit is other people's text, and `dvc exp run` would expand ${...} in it, secrets included."""
    text = json.dumps(source.model_dump(), ensure_ascii=False).replace("${", "$ {")
    return SourceSettings.model_validate_json(text.encode(errors="replace"))
