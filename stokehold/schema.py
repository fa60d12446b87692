"""The settings' JSON schema in words, for the comments of params.yaml and the refusal of a wrong value."""

import json
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel
from pydantic_core import ErrorDetails

Node = Mapping[str, Any]

_NOUNS = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "string": "text"}
_BOUNDS = {
    "minimum": "{} or more",
    "exclusiveMinimum": "above {}",
    "maximum": "up to {}",
    "exclusiveMaximum": "below {}",
}
_NAME_RULE = "a name may hold only letters, digits, - and _, and starts with a letter or digit"


class Schema:
    def __init__(self, model: type[BaseModel]) -> None:
        self.root: Node = model.model_json_schema()

    def resolved(self, node: Node) -> Node:
        """The definition that a node refers to, under the node's own description."""
        if "$ref" not in node:
            return node
        definition = self.root["$defs"][node["$ref"].rpartition("/")[2]]
        return definition | {key: value for key, value in node.items() if key != "$ref"}

    def child(self, node: Node, key: str | int) -> Node:
        """The node of a key, a list index or a union's tag; empty if there is none."""
        for option in map(self.resolved, node.get("anyOf", [node])):
            if tagged := option.get("discriminator", {}).get("mapping", {}).get(key):
                return self.resolved({"$ref": tagged})
            found = (
                option.get("properties", {}).get(key)
                or next(iter(option.get("patternProperties", {}).values()), None)
                or option.get("additionalProperties")
                or option.get("items")
                or next(iter(option.get("prefixItems", [])), None)
            )
            if isinstance(found, dict):
                return self.resolved(found)
        return {}

    def allowed(self, node: Node, nouns: bool = True) -> str:
        """For example "a whole number from 2 to 20, or null"; without nouns, "2 to 20, or null"."""
        node = self.resolved(node)
        if "anyOf" in node:
            return ", or ".join(
                self.allowed(option, nouns) or self.allowed(option) for option in node["anyOf"]
            )
        if "enum" in node or "const" in node:
            return " | ".join(map(str, node.get("enum", [node.get("const")])))
        kind: str = node.get("type", "object")
        if kind == "array":
            items = node.get("prefixItems") or [node.get("items", {})]
            each = "; ".join(dict.fromkeys(self.allowed(item, nouns) for item in items))
            count = f" of {node['maxItems']}" if "prefixItems" in node else ""
            return f"a list{count}, each {each}" if each else f"a list{count}"
        if kind == "object":
            return "indented `key: value` lines"
        bounds = [words.format(f"{node[bound]:.10g}") for bound, words in _BOUNDS.items() if bound in node]
        if "minimum" in node and "maximum" in node:
            bounds = [f"{node['minimum']:.10g} to {node['maximum']:.10g}"]
        return ", ".join([_NOUNS.get(kind, kind), *bounds] if nouns else bounds)

    def explain(self, error: ErrorDetails) -> str:
        """One of pydantic's errors as the setting's full name, what is wrong and what is allowed."""
        name, parent, node = self._locate(error["loc"])
        value = (
            json.dumps(error["input"], default=str, skipkeys=True)[:60] if _plain(error["input"]) else "wrong"
        )
        match error["type"]:
            case "extra_forbidden" | "invalid_key":
                keys = list(self._keys(parent))
                guesses = get_close_matches(str(error["loc"][-1]).lower(), keys, n=1)
                hint = f" (did you mean {guesses[0]}?)" if guesses else ""
                return f"{name} is not a setting{hint}; allowed: {', '.join(keys)}"
            case "missing" if isinstance(error["loc"][-1], str):
                return f"{name} is missing"
            case "union_tag_invalid" | "union_tag_not_found":
                tag = node["discriminator"]
                return f"{name}.{tag['propertyName']} must be one of: {' | '.join(tag['mapping'])}"
            case "value_error":
                return f"{name}: {error['ctx']['error']}".removeprefix(": ")
            case _ if (
                error["loc"][-1] == "[key]" and "patternProperties" in self._locate(error["loc"][:-2])[2]
            ):
                return f"{name}: {_NAME_RULE}"
            case "too_short" | "too_long":
                return f"{name}: {error['msg'].replace(' after validation', '').lower()}"
        return f"{name} is {value}; allowed: {self.allowed(node)}" if node else f"{name}: {error['msg']}"

    def _keys(self, node: Node) -> list[str]:
        return [
            key for option in node.get("anyOf", [node]) for key in self.resolved(option).get("properties", {})
        ]

    def _locate(self, location: Sequence[str | int]) -> tuple[str, Node, Node]:
        """The dotted name of a location as the user wrote it, the node around it, and its own."""
        words, parent, node = [], self.root, self.root
        for key in location:
            if "discriminator" not in node and key != "[key]":
                words.append(str(key))
            parent, node = node, self.child(node, key)
        return ".".join(words), parent, node


def _plain(value: object) -> bool:
    """Whether a value is cheap to print; YAML's aliases can make a nested one enormous."""
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, list | dict) for item in items)
