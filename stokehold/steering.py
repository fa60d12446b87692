"""The settings of a generation outside a workspace, from a file, named options and single keys."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

import stokehold.settings
from generators.settings import GenerateSettings
from stokehold.schema import Schema
from stokehold_core.errors import UserError

Size = int | str | tuple[int, int]  # a width, "WIDTHxHEIGHT", or both numbers
Kinds = str | Sequence[str] | Mapping[str, float]


def resolve(
    params: str | Path | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    count: int | None = None,
    seed: int | None = None,
    per_view: int | None = None,
    size: Size | None = None,
    kinds: Kinds | None = None,
) -> GenerateSettings:
    """The defaults, then the `params` file, then the named options, then `changes` by their dotted keys."""
    values = GenerateSettings().model_dump()
    for section, given in (_read(Path(params)) if params else {}).items():
        values[section] |= given
    values = _validated(values).model_dump()
    named = {"plan.count": count, "plan.seed": seed, "plan.images_per_view": per_view, "render.kinds": kinds}
    for key, value in named.items():
        if value is not None:
            _put(values, key, value)
    if size is not None:
        values["render"] |= _sides(size)
    for key, value in (changes or {}).items():
        if key == "compose.per_photograph":
            raise UserError(
                f"{key} holds only in a workspace: here the count is shared among the photographs"
            )
        # Made whole, so that a change can alter one weight among those before it. A fault waits for the end,
        # since a later change may mend it.
        with suppress(UserError):
            values = _validated(values).model_dump()
        _put(values, key, value)
    return _validated(values)


def assignments(texts: Sequence[str]) -> dict[str, Any]:
    """Each KEY=VALUE, with its value read as it would be in params.yaml."""
    changes = {}
    for text in texts:
        key, _, value = map(str.strip, text.partition("="))
        if not (key and value):
            raise UserError(f"--set takes KEY=VALUE, such as compose.fire_share=0.5, not {text!r}")
        try:
            changes[key] = YAML(typ="safe").load(value)
        except (YAMLError, ValueError):
            raise UserError(f"--set {key}: {value!r} is not a number, a word, [a, b] or {{a: 1}}") from None
    return changes


def _read(path: Path) -> dict[str, Any]:
    """What the file says of generation. It may be a workspace's whole params.yaml, or a few lines."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        settings = stokehold.settings.read(path, {"models": stokehold.settings.preset("quick").models})
    except UserError as error:
        raise UserError(str(error).replace(stokehold.settings.PARAMS, str(path), 1)) from None
    return settings.model_dump(include=set(GenerateSettings.model_fields), exclude_unset=True)


def _sides(size: Size) -> dict[str, int | None]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    if not (sides := re.fullmatch(r"(\d{1,9})(?:\s*[xX\u00d7]\s*(\d{1,9}))?", text.strip())):
        raise UserError(
            f"the size is {text!r}; allowed: a width such as 640, or both sides, such as 1920x1080"
        )
    return {"size": int(sides[1]), "height": int(sides[2]) if sides[2] else None}


def _put(values: dict[str, Any], key: str, value: object) -> None:
    *above, last = key.split(".")
    parent: Any = values
    for word in above:
        parent = parent.get(word) if isinstance(parent, dict) else None
    if not (above and isinstance(parent, dict)):
        keys = list(_keys(GenerateSettings().model_dump()))
        guesses = [each for each in keys if last in each.split(".")] or get_close_matches(key, keys, n=1)
        hint = f" (did you mean {guesses[0]}?)" if guesses else ""
        raise UserError(f"{key} is not a setting{hint}; allowed: {', '.join(keys)}")
    parent[last] = value


def _keys(values: Mapping[str, Any], above: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield from _keys(value, f"{above}{key}.") if isinstance(value, dict) and value else [above + key]


def _validated(values: Mapping[str, Any]) -> GenerateSettings:
    try:
        return GenerateSettings.model_validate(values)
    except ValidationError as error:
        raise UserError(Schema(GenerateSettings).explain(error.errors()[0])) from None
