"""Hides what pytest has imported, so that a model is loaded just as the command line would load it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from types import ModuleType

from geeg.loading import is_library, is_standard, locate

_KEPT = {
    "geeg",
    "__main__",
    "pytest",
    "_pytest",
    "hypothesis",
    "llvmlite",
    "networkx",
    "sympy",
    *sys.stdlib_module_names,
}
"""What the verifier itself holds on to, wherever it is installed."""


@contextmanager
def isolated(file: str) -> Iterator[None]:
    """Within the block, a user's modules are imported afresh, first from beside this file, and not rewritten.

    pytest's copies may be from an old .pyc, or from another folder that has a module of the same name.
    """
    folder, path, finders = locate(file)[0], sys.path[:], sys.meta_path[:]
    hidden = _take_out(folder)
    sys.path.sort(key=lambda entry: not is_standard(entry))
    sys.meta_path[:] = [finder for finder in finders if not is_rewriter(finder)]
    try:
        yield
    finally:
        _take_out(folder)
        sys.modules.update(hidden)
        sys.path[:], sys.meta_path[:] = path, finders


def is_rewriter(loader: object) -> bool:
    return type(loader).__name__ == "AssertionRewritingHook"


def source_of(module: object) -> str | None:
    """The file of a module that is the user's own. This runs none of a lazy module's code."""
    is_module = issubclass(type(module), ModuleType)  # `isinstance` believes a proxy's `__class__`, as of cffi's `Lib`.
    file = object.__getattribute__(module, "__dict__").get("__file__") if is_module else None
    return file if isinstance(file, str) and file.endswith(".py") and not is_library(file) else None


def _take_out(folder: str) -> dict[str, ModuleType]:
    """Removes the user's packages from `sys.modules`, and any installed copy of one that the folder has."""
    tops = {name.partition(".")[0] for name, module in list(sys.modules.items()) if source_of(module)}
    beside = {name.partition(".")[0] for name in os.listdir(folder)} if os.path.isdir(folder) else set()
    for top in (beside & sys.modules.keys()) - tops - _KEPT:
        spec = PathFinder.find_spec(top, [folder])
        if spec is not None and spec.origin is not None and not is_library(spec.origin):
            tops.add(top)
    tops -= _KEPT
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}
