"""A digest of the code that one function can reach, found by reading the source and never by running it.

It follows names from definition to definition across our packages, and takes in the data files and modules
that they name in strings. Comments, docstrings, help texts and layout do not count. Where in doubt, as with
a module that is passed around whole, it takes in too much rather than too little.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from stokehold_core import installation

# These only hand a stage its section of params.yaml, but they reach the settings of every other stage.
OPAQUE = ("stokehold.settings", "stokehold.workspace")
# Being listed in the command line does not tie a function to the other commands.
REGISTERS = ("app", "stages")
# The calls whose argument of this name is only for people to read.
PROSE = {"Field": "description", **dict.fromkeys(("Argument", "Option", "Typer"), "help")}

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def fingerprint(*names: str) -> str:
    """That of functions or modules of the running installation, given by their dotted names."""
    return "".join(map(_installed().fingerprint, names))


@cache
def _installed() -> "Code":
    return Code(installation.FOLDER, installation.PACKAGES)


class Code:
    """The packages of one installation."""

    def __init__(self, folder: Path, packages: Iterable[str]) -> None:
        paths = (path for package in packages for path in (folder / package).rglob("*.py"))
        self._modules = {module.name: module for module in (_Module(folder, path) for path in paths)}
        self._read: dict[ast.stmt, tuple[set[bytes], list[str]]] = {}

    def fingerprint(self, function: str) -> str:
        """One line for each module that the function, given by its dotted name, reaches."""
        parts: dict[str, set[bytes]] = defaultdict(set)
        waiting, seen = [function], set()
        while waiting:
            name = waiting.pop()
            for module, statement in self._statements(name):
                if statement in seen:
                    continue
                seen.add(statement)
                if statement not in self._read:
                    self._read[statement] = self._content(module, statement)
                content, reached = self._read[statement]
                parts[module.name] |= content
                waiting += reached
        return "".join(f"{_digest(sorted(parts[name]))}  {name}\n" for name in sorted(parts))

    def _content(self, module: "_Module", statement: ast.stmt) -> tuple[set[bytes], list[str]]:
        """What a statement adds to a fingerprint, and the dotted names that it leads to."""
        nodes = list(_without_prose(statement))
        reached = sorted(module.references(nodes))
        content = {f"{ast.unparse(statement)}\n{reached}".encode()}
        for text in _strings(nodes):
            reached += self._modules_named(text)
            content.update(module.data(text))
        return content, reached

    def _statements(self, dotted: str) -> Iterator[tuple["_Module", ast.stmt]]:
        """What defines a dotted name, and what runs on the way when its module is imported."""
        words = dotted.split(".")
        for count in range(1, len(words) + 1):
            name = ".".join(words[:count])
            if name in OPAQUE or not (module := self._modules.get(name)):
                return
            yield from ((module, statement) for statement in module.effects)
            if count == len(words):
                yield from ((module, statement) for statement in module.tree.body)
            else:
                yield from ((module, statement) for statement in module.definitions.get(words[count], ()))

    def _modules_named(self, text: str) -> list[str]:
        """For "a.b", "a.b:function" and the "a.b." that starts an f-string."""
        if text.endswith("."):
            return [name for name in self._modules if name.startswith(text)]
        name = text.partition(":")[0]
        return [name] if "." in name and name in self._modules else []


class _Module:
    def __init__(self, folder: Path, path: Path) -> None:
        self.path = path
        words = path.relative_to(folder).with_suffix("").parts
        self.package = words[:-1]
        self.name = ".".join(words).removesuffix(".__init__")

    @cached_property
    def tree(self) -> ast.Module:
        tree = ast.parse(self.path.read_bytes(), self.path)
        tree.body = [part for each in tree.body if not _is_prose(each) for part in _single_imports(each)]
        return tree

    @cached_property
    def definitions(self) -> dict[str, list[ast.stmt]]:
        found = defaultdict(list)
        for statement in self.tree.body:
            for name in _bound(statement):
                found[name].append(statement)
            # `@table.register` makes a function part of `table`, though nothing calls it by name.
            for name in map(_head, getattr(statement, "decorator_list", ())):
                if name in found and name not in self._top_imports:
                    found[name].append(statement)
        return found

    @cached_property
    def effects(self) -> list[ast.stmt]:
        return [statement for statement in self.tree.body if not _bound(statement)]

    def references(self, nodes: Sequence[ast.AST]) -> set[str]:
        """The full dotted names of all that a statement uses, given its nodes."""
        found, local = set(), self._imports(nodes)
        if isinstance(nodes[0], ast.Import | ast.ImportFrom):
            return set().union(*local.values())
        for head, *rest in _chains(nodes):
            own = {f"{self.name}.{head}"} if head in self.definitions else set()
            owners = local.get(head, set()) | self._top_imports.get(head, own)
            found |= {".".join([owner, *rest]) for owner in owners}
        return found

    def data(self, text: str) -> Iterator[bytes]:
        """The content of the data file or folder beside this module that a string names, if any."""
        if entry := self._data.get(text.partition("/")[0]):
            for path in (entry, *entry.rglob("*")):
                if path.is_file():
                    yield path.name.encode() + path.read_bytes()

    @cached_property
    def _data(self) -> dict[str, Path]:
        entries = (path for path in self.path.parent.iterdir() if path.suffix != ".py")
        return {path.name: path for path in entries if not (path / "__init__.py").exists()}

    @cached_property
    def _top_imports(self) -> dict[str, set[str]]:
        outside = (each for each in self.tree.body if not isinstance(each, Definition | ast.Assign))
        return self._imports(node for each in outside for node in ast.walk(each))

    def _imports(self, nodes: Iterable[ast.AST]) -> dict[str, set[str]]:
        """What each name that these nodes import stands for."""
        found = defaultdict(set)
        for node in nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    head = alias.name.partition(".")[0]
                    found[alias.asname or head].add(alias.name if alias.asname else head)
            elif isinstance(node, ast.ImportFrom):
                base = self.package[: len(self.package) - node.level + 1] if node.level else ()
                for alias in node.names:
                    found[alias.asname or alias.name].add(
                        ".".join(filter(None, [*base, node.module, alias.name]))
                    )
        return found


def _single_imports(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _bound(statement: ast.stmt) -> list[str]:
    """The names that a top-level statement defines; none if it may do anything else."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.TypeAlias(name=ast.Name(id=name)):
            return [name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
        case ast.If(test=ast.Name(id="TYPE_CHECKING"), body=body):
            return [name for inner in body for name in _bound(inner)]
    return []


def _without_prose(statement: ast.stmt) -> Iterator[ast.AST]:
    """Each node of a statement, which loses its docstrings and help texts on the way."""
    waiting: list[ast.AST] = [statement]
    for node in waiting:
        if isinstance(node, Definition):
            node.body = [each for each in node.body if not _is_prose(each)]
            node.decorator_list = [each for each in node.decorator_list if _head(each) not in REGISTERS]
        elif isinstance(node, ast.Call) and (prose := PROSE.get("".join(_words(node.func)[-1:]))):
            node.keywords = [each for each in node.keywords if each.arg != prose]
        waiting += ast.iter_child_nodes(node)
        yield node


def _chains(nodes: Sequence[ast.AST]) -> Iterator[list[str]]:
    """Each whole `a.b.c` among the nodes as its words, and each quoted annotation's."""
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if node not in inner and (words := _words(node)):
            yield words
        for annotation in (getattr(node, "annotation", None), getattr(node, "returns", None)):
            if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
                yield from _chains(list(ast.walk(ast.parse(annotation.value))))


def _words(node: ast.AST) -> list[str]:
    """Those of `a.b.c`, and none for anything else."""
    if isinstance(node, ast.Attribute):
        return [*before, node.attr] if (before := _words(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []


def _head(decorator: ast.expr) -> str:
    return "".join(_words(decorator.func if isinstance(decorator, ast.Call) else decorator)[:1])


def _is_prose(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _strings(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
