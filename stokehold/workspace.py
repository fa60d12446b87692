"""A folder with dvc.yaml and params.yaml."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ruamel.yaml import YAML

from curation.errors import UserError
from curation.settings import SourceSettings
from stokehold.settings import Settings, read

PARAMS = "params.yaml"
PIPELINE = "dvc.yaml"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> "Workspace":
        """The workspace that holds the current folder."""
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / PARAMS).is_file() and (folder / PIPELINE).is_file():
                return cls(folder)
        raise UserError(f"{here} is not in a workspace: go to one, or make one with `stokehold init DIR`")

    @cached_property
    def settings(self) -> Settings:
        return read(self.root / PARAMS)

    def record_source(self, name: str, source: SourceSettings) -> None:
        """Add or replace one entry of `sources` in params.yaml, keeping the user's comments."""
        path = self.root / PARAMS
        yaml = YAML()
        yaml.preserve_quotes, yaml.width = True, 1000
        document = yaml.load(path.read_text(encoding="utf-8-sig"))
        document["sources"] = document.get("sources") or {}
        document["sources"][name] = source.model_dump(mode="json")
        partial = path.with_suffix(".partial")
        try:
            yaml.dump(document, partial)
            vars(self)["settings"] = read(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def track(self, path: Path) -> None:
        """Put a file or folder under DVC's control."""
        self.dvc("add", "--", str(path))

    def dvc(self, *arguments: str) -> None:
        done = subprocess.run(
            [sys.executable, "-m", "dvc", *arguments], cwd=self.root, capture_output=True, text=True
        )
        if done.returncode:
            raise UserError(f"dvc {arguments[0]} failed: {done.stderr.strip()}")
