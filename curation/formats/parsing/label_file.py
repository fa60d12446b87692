"""A file that may hold labels, parsed at most once however many readers look at it."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from curation.formats.parsing import markup, table
from curation.media.listing import Name

MAX_BYTES = 1 << 30
# Enough to tell a file's format, so that a large one of none is not read whole.
HEAD_BYTES = 1 << 16
# What parsing a file raises, or a reader that finds it to be of another shape than its format's.
UNREADABLE = (OSError, ValueError, RecursionError, LookupError, TypeError, AttributeError, yaml.YAMLError)


class LabelFile:
    """`json`, `xml` and `yaml` are None for a file of another suffix."""

    def __init__(self, root: Path, name: Name) -> None:
        self.path, self.name, self.suffix = root / name, name, name.suffix.lower()

    @cached_property
    def size(self) -> int:
        if not self.path.is_file():
            raise ValueError("a broken link, or not a plain file")
        return self.path.stat().st_size

    @cached_property
    def content(self) -> bytes:
        if self.size > MAX_BYTES:
            raise ValueError(f"larger than the limit of {MAX_BYTES >> 30} GB")
        return self.path.read_bytes()

    def start(self, most_bytes: int = HEAD_BYTES) -> str:
        """What is legible of its first bytes: to be searched, and never to be taken for its text."""
        if self.size <= most_bytes:
            head = self.content
        else:
            with self.path.open("rb") as file:
                head = file.read(most_bytes)
        return "\n".join(head.replace(b"\0", b"").decode("utf-8-sig", "ignore").splitlines())

    @cached_property
    def text(self) -> str:
        if "\0" in (text := self.content.decode("utf-8-sig")):
            raise UnicodeError
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def json(self) -> Any:
        return json.loads(self.content) if self.suffix == ".json" else None

    @cached_property
    def xml(self) -> markup.Element | None:
        return markup.parse(self.content) if self.suffix == ".xml" else None

    @cached_property
    def yaml(self) -> Any:
        # The base loader keeps every value as text: a class named "no" is not False.
        return yaml.load(self.text, yaml.BaseLoader) if self.suffix in (".yaml", ".yml") else None

    def rows(self, *columns: str) -> list[tuple[int, dict[str, str]]]:
        """A CSV's, if it has these columns."""
        if self.suffix in (".csv", ".tsv") and any(table.rows(self.start(), *columns)):
            return list(table.rows(self.text, *columns))
        return []


def reason(error: Exception) -> tuple[str, int | None]:
    """Why a file is `UNREADABLE`, and at which line."""
    match error:
        case json.JSONDecodeError():
            return f"not valid JSON: {error.msg}", error.lineno
        case UnicodeError():
            return "not UTF-8 text; save it as UTF-8", None
        case OSError():
            return str(error.strerror), None
        case KeyError():
            return f"not laid out as its format is: no key {error}", None
        case LookupError() | TypeError() | AttributeError():
            return f"not laid out as its format is: {error}", None
    return " ".join(str(error).split()), None
