"""The manifest: each extension that was proved, with all the modules that it is made of."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib.util import resolve_name
from types import ModuleType

from msgspec import json

from geeg.core.runtime.manifest import VERSION, Entry, Manifest, sources
from geeg.loading import is_library
from geeg.refine.results import Result, Verdict
from geeg.spec.extension.contract import Contract
from geeg.spec.language import Machine, Refinement
from geeg.spec.language import types as t
from geeg.spec.language.state import model_of
from geeg.targets import address_of

_RUNNING = ("spec", "core", "extensions", "proofs")
"""The parts of geeg that a gateway may load."""


def as_manifest(results: Sequence[Result]) -> str:
    """Any result that fails keeps its extensions out."""
    proofs, failed = defaultdict[type, list[Result]](list), set[type]()
    for result in results:
        with _entered(result):
            for cls in _extensions_in(result):
                if result.verdict is Verdict.PROVED:
                    proofs[cls].append(result)
                elif result.verdict.exit_code:
                    failed.add(cls)
    entries = []
    for cls in [cls for cls in proofs if cls not in failed]:
        with _entered(proofs[cls][0]):
            if sources.is_named(cls):
                entries.append(_entry(cls, [result.machine for result in proofs[cls]]))
    return json.format(json.encode(Manifest(VERSION, entries))).decode()


def _entered(result: Result) -> AbstractContextManager[None]:
    return address.entered() if (address := address_of(result.cls)) else nullcontext()


def _extensions_in(result: Result) -> list[type]:
    """Of a refinement, only the concrete side runs."""
    if not (result.cls and issubclass(result.cls, Machine)):
        return []
    with suppress(Exception):  # Then it was refused.
        model = model_of(result.cls)
        kind = model.fields["concrete"].type if issubclass(result.cls, Refinement) else model.type
        inside = [each.cls for each in t.within(kind) if isinstance(each, t.Object)]
        return [cls for cls in dict.fromkeys(inside) if issubclass(cls, Contract)]
    return []


def _entry(cls: type, proofs: list[str]) -> Entry:
    entry = Entry(cls.__module__, cls.__qualname__, proofs, {}, {})
    roots = {base.__module__ for base in cls.__mro__}
    own, due, seen = {_top(name) for name in roots}, sorted(roots), set[str]()
    modules, mentioned = list[ModuleType](), set[str]()
    while due:
        if (name := due.pop()) in seen or not _counts(name):
            continue
        seen.add(name)
        due += [package] if (package := name.rpartition(".")[0]) else []
        if not (file := sources.file_of(name)):
            continue
        if (text := sources.text_of(name)) is None:
            raise ValueError(f"the source of {name} cannot be read")
        entry.sources[name], is_foreign = sources.hashed(text), _top(name) not in own and is_library(file)
        imported = _imports(text, name if file.endswith("__init__.py") else package, is_foreign)
        due += [each for each in imported if _top(name) != "geeg" or _top(each) == "geeg"]
        if _top(name) != "geeg" and not is_foreign and (module := sys.modules.get(name)):
            if fault := sources.departure(name, text, {}):
                raise ValueError(f"{fault}. Was it edited during the run?")
            modules.append(module)
            mentioned.update(_mentioned(_parsed(text)))
            due += _homes(module)
    if entry.module not in entry.sources:
        raise ValueError(f"{cls.__name__} has no source file")
    entry.values = {module.__name__: _values(module, mentioned) for module in modules}
    entry.sources = dict(sorted(entry.sources.items()))
    return entry


def _top(name: str) -> str:
    return name.partition(".")[0]


def _counts(name: str) -> bool:
    top, *rest = name.split(".")
    if top == "geeg":
        return not rest or rest[0] in _RUNNING
    return bool(top) and top not in sys.stdlib_module_names


@cache
def _parsed(text: str) -> ast.Module:
    return ast.parse(text)


@cache
def _import_statements(text: str, is_foreign: bool) -> list[ast.Import | ast.ImportFrom]:
    nodes = _parsed(text).body if is_foreign else _running(_parsed(text))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def _imports(text: str, package: str, is_foreign: bool) -> Iterator[str]:
    """What may be modules. Of a library, only those that it always imports, since the rest depend on the machine."""
    for node in _import_statements(text, is_foreign):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        else:
            with suppress(ImportError):
                yield (module := resolve_name("." * node.level + (node.module or ""), package))
                if hasattr(sys.modules.get(module), "__path__") or module not in sys.modules:
                    yield from (f"{module}.{alias.name}" for alias in node.names)


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement but those that are only for a type checker."""
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
    for child in getattr(node, "orelse", ()) if is_for_types else ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _running(child)


def _homes(module: ModuleType) -> Iterator[str]:
    """Where its globals come from, however they were imported. A package's own modules get there by being used."""
    for _, value in sources.named_in(module):
        if isinstance(value, ModuleType) and not value.__name__.startswith(f"{module.__name__}."):
            yield value.__name__
        elif isinstance(value, type) or sources.function_in(value):
            yield str(getattr(value, "__module__", ""))


def _mentioned(tree: ast.Module) -> Iterator[str]:
    """The names in its classes and functions."""
    for definition in _running(tree):
        for node in ast.walk(definition) if isinstance(definition, ast.FunctionDef | ast.ClassDef) else ():
            yield from filter(None, (getattr(node, field, None) for field in ("id", "attr", "name")))


def _values(module: ModuleType, names: set[str]) -> dict[str, str]:
    """They may come from a data file or the environment, so the text does not settle them."""
    values = {}
    for path, value in sources.named_in(module):
        name = path.rpartition(".")[2]
        is_pythons = name.startswith("__") and not sources.function_in(value)
        if name in names and not is_pythons and (text := sources.described(value, module.__name__)):
            values[path] = sources.hashed(text)
    return values
