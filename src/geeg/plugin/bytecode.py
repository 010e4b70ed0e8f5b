"""Catches a module that was imported from a stale .pyc, about which a test could prove what is no longer so.

Python and pytest trust a .pyc of the right size and second, so they can miss a quick edit.
"""

import ast
import marshal
import os
import sys
import warnings
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

import pytest

from geeg.plugin.isolation import is_rewriter, source_of

_MARGIN = 2.0
"""A .pyc that was written so many seconds after the last change to its source is current."""

_SEEN = pytest.StashKey[dict[str, object]]()
_STALE = pytest.StashKey[list[str]]()


def refuse_stale(item: pytest.Item) -> None:
    seen, stale = item.config.stash.setdefault(_SEEN, {}), item.config.stash.setdefault(_STALE, [])
    for name, module in list(sys.modules.items()):
        if seen.get(name) is not module:
            seen[name] = module
            if (file := source_of(module)) and (compiled := _stale_pyc(module, file, item.config)):
                stale.append(file)
                with suppress(OSError):
                    os.remove(compiled)
    if stale:
        advice = "geeg trusts no verdict of this run. Run pytest again, and if this stays, delete __pycache__."
        pytest.fail(f"{stale[0]} was imported from a .pyc that is not what the file says, so {advice}", pytrace=False)


def _stale_pyc(module: ModuleType, file: str, config: pytest.Config) -> str | None:
    loader, compiled = module.__loader__, cache_from_source(file)
    if is_rewriter(loader):
        compiled = f"{compiled.removesuffix('.pyc')}-pytest-{pytest.__version__}.pyc"
    elif type(loader) is not SourceFileLoader:
        return None
    with suppress(OSError, SyntaxError, ValueError, EOFError, ImportError), warnings.catch_warnings(action="ignore"):
        status, data = os.stat(file), Path(compiled).read_bytes()
        is_hashed = data[4:8] != bytes(4)
        if not is_hashed and os.stat(compiled).st_mtime > status.st_ctime + _MARGIN:
            return None
        source = Path(file).read_bytes()
        tree = ast.parse(source, file)
        if isinstance(loader, SourceFileLoader):
            loaded = loader.get_code(loader.name)
        elif not is_hashed and data[8:16] == _stamp(status):  # pytest checks a hash, if it wrote one.
            from _pytest.assertion.rewrite import rewrite_asserts

            rewrite_asserts(tree, source, file, config)
            loaded = marshal.loads(data[16:])
        else:
            return None
        fresh = compile(tree, file, "exec", dont_inherit=True)
        is_same = loaded == fresh or marshal.dumps(loaded, 2) == marshal.dumps(fresh, 2)  # A NaN equals nothing.
        return None if is_same else compiled
    return None


def _stamp(status: os.stat_result) -> bytes:
    return b"".join((int(number) & 0xFFFFFFFF).to_bytes(4, "little") for number in (status.st_mtime, status.st_size))
