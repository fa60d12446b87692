"""The text of params.yaml: written whole with every key explained, or changed in one source."""

import json
import re
from collections.abc import Iterator, Mapping
from textwrap import wrap
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode

from curation.settings import SourceSettings
from stokehold.schema import Node, Schema
from stokehold.settings import Settings, preset

WIDTH = 120
COMMENT_COLUMN = 34


def commented(name: str) -> str:
    """The whole of params.yaml for a preset."""
    schema = Schema(Settings)
    lines = [
        f"# Stokehold's settings, from the `{name}` preset. Change any, then run `dvc repro`: only the",
        "# stages that a change affects run again. A key left out takes its value in `quick`.",
    ]
    for key, value in preset(name).model_dump(mode="json").items():
        node = schema.child(schema.root, key)
        lines += ["", f"# {node['description']}", f"{key}:{'' if value else ' {}'}"]
        lines += _section(schema, node, value, "  ")
    return "\n".join(lines) + "\n"


def with_source(text: str, name: str, source: Mapping[str, Any]) -> str:
    """params.yaml with one entry of `sources` added or replaced, and every other line as it was."""
    lines = text.rstrip("\n").split("\n")
    sections = {key.value: (key, value) for key, value in YAML().compose(text).value}
    if "sources" not in sections:
        return with_source("\n".join([*lines, "sources: {}"]), name, source)
    key, section = sections["sources"]
    if section.flow_style:
        entries = YAML(typ="safe").load(text)["sources"] | {name: source}
        remark = lines[section.end_mark.line][section.end_mark.column :]
        lines[key.start_mark.line : section.end_mark.line + 1] = [f"sources:{remark}", *_entries(entries, 2)]
    elif (old := _entry(section, name)) and isinstance(old[1], MappingNode) and not old[1].flow_style:
        before = SourceSettings.model_validate(YAML(typ="safe").load(text)["sources"][name]).model_dump()
        _update(lines, old[1], {key: value for key, value in source.items() if value != before[key]})
    else:
        stop = _last_line(old[1] if old else section) + 1
        start = old[0].start_mark.line if old else stop
        lines[start:stop] = _entries({name: source}, section.value[0][0].start_mark.column)
    return "\n".join(lines) + "\n"


def _entry(mapping: Any, name: str) -> tuple[Any, Any] | None:
    return next(((key, value) for key, value in mapping.value if key.value == name), None)


def _update(lines: list[str], block: Any, changed: Mapping[str, Any]) -> None:
    """Set some keys of a block mapping, from its end, so that the user's comments in it stay."""
    indent, end = " " * block.value[0][0].start_mark.column, _last_line(block) + 1
    lines[end:end] = [f"{indent}{key}: {_flow(changed[key])}" for key in changed if not _entry(block, key)]
    for key, value in reversed(block.value):
        if key.value in changed:
            last = _last_line(value)
            remark = lines[last][value.end_mark.column :] if value.end_mark.line == last else ""
            lines[key.start_mark.line : last + 1] = [
                f"{indent}{key.value}: {_flow(changed[key.value])}{remark}"
            ]


def _entries(entries: Mapping[str, Mapping[str, Any]], column: int) -> Iterator[str]:
    for name, values in entries.items():
        yield f"{' ' * column}{_flow(name)}:{'' if values else ' {}'}"
        yield from (f"{' ' * column}  {key}: {_flow(value)}" for key, value in values.items())


def _last_line(node: Any) -> int:
    """A block's own end lies beyond the comments that follow it, so this is the line of its last value."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return node.end_mark.line - (node.end_mark.column == 0)
    return _last_line(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _section(schema: Schema, section: Node, values: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in sorted(values.items(), key=lambda item: item[0] != "kind"):
        node = schema.child(section, key)
        if tag := node.get("discriminator"):
            node = schema.child(node, value[tag["propertyName"]])
        about = " ".join(node.get("description", "").split())
        about += "." if about and not about.endswith(".") else ""
        if isinstance(value, dict) and value:
            yield from _lines(indent, f"{key}:", about)
            yield from _section(schema, node, value, indent + "  ")
        else:
            obvious = isinstance(value, bool | dict) or "const" in node or not about
            allowed = "" if obvious else schema.allowed(node, nouns=False)
            yield from _lines(indent, f"{key}: {_flow(value)}", about, allowed and f"[{allowed}]")


def _lines(indent: str, setting: str, about: str, allowed: str = "") -> Iterator[str]:
    """A setting with its comment beside it, or beneath it when the setting is long."""
    room = WIDTH - COMMENT_COLUMN - 2
    comments = wrap(about, room)
    if comments and len(comments[-1]) + len(allowed) < room:
        comments[-1] = f"{comments[-1]} {allowed}".strip()
    else:
        comments += wrap(allowed, room, break_on_hyphens=False)
    start = indent + setting
    if len(start) >= COMMENT_COLUMN or not comments:
        yield start
        start = ""
    for comment in comments:
        yield f"{start:{COMMENT_COLUMN}}# {comment}"
        start = ""


def _flow(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?!null$|true$|false$)[a-z][\w-]*", value):
        return value
    # YAML forbids some characters that JSON leaves as they are, and takes others for the end of a line.
    return "".join(
        letter if letter.isprintable() else f"\\U{ord(letter):08x}"
        for letter in json.dumps(value, ensure_ascii=False)
    )
