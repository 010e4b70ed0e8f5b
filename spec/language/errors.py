"""What a model can raise, and where in its source a fault lies."""

import ast
import inspect
import linecache
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from geeg.spec.language.deferred import annotations_of


class Span(NamedTuple):
    """A place in a source file. Lines count from 1, and columns from 0, in characters."""

    file: str
    line: int
    column: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        cell = _cell_name(self.file)
        return f"{cell}, line {self.line}" if cell else f"{self.file}:{self.line}"


class ModelError(Exception):
    """The model is outside the language. `hint` says how to rewrite it."""

    def __init__(self, message: str, span: Span | None = None, hint: str = "") -> None:
        super().__init__(message, span, hint)
        self.message, self.span, self.hint = message, span, hint

    def __str__(self) -> str:
        return (f"{self.span}: " if self.span else "") + self.message + (f". {self.hint}" if self.hint else "")


class Refused(Exception):
    """A guard did not hold, so the call changed nothing."""


class Held(Refused):
    """A handler left its message at the head of its lane."""


class Violation(AssertionError):
    """A step broke a rule of the language: it left a range, or its abstract machine could not follow."""


def span_of_function(function: Callable[..., Any]) -> Span | None:
    """The `def` line of a function."""
    function = inspect.unwrap(function)
    return _span_in(function, None) if inspect.isfunction(function) else None


def span_of_class(cls: type, field: str | None = None) -> Span | None:
    """The `class` line of a class, or the line that annotates one of its fields."""
    owners = [base for base in cls.__mro__ if field is None or field in annotations_of(base)]
    return next(filter(None, (_span_in(owner, field) for owner in [*owners, cls])), None)


def _span_in(definition: Any, field: str | None) -> Span | None:
    try:
        file, lines, first, node = _of_class(definition) or _in_file(definition)
    except (OSError, TypeError, SyntaxError):
        return None
    for child in getattr(node, "body", ()):
        if isinstance(child, ast.AnnAssign) and ast.unparse(child.target) == field:
            node = child
    text = lines[node.lineno - 1].rstrip()
    return Span(file, first + node.lineno - 1, len(text) - len(text.lstrip()), len(text))


def _in_file(definition: Any) -> tuple[str, list[str], int, ast.stmt]:
    """The file, some of its lines, the number of the first, and the definition's tree in those lines."""
    import textwrap  # Only a report of a fault needs it.

    lines, first = inspect.getsourcelines(definition)
    return inspect.getfile(definition), lines, first, ast.parse(textwrap.dedent("".join(lines))).body[0]


def is_from_cell(cls: Any) -> bool:
    """Whether this is a class that was typed into a notebook or a prompt, where `inspect` cannot find it."""
    return isinstance(cls, type) and cls.__module__ == "__main__" and not hasattr(sys.modules["__main__"], "__file__")


def _of_class(cls: Any) -> tuple[str, list[str], int, ast.stmt] | None:
    """A machine knows its file and line. Another class from a cell is taken to be from the last that has its name."""
    file, line = vars(cls).get("_written_at", (None, None))
    cells = filter(_cell_name, reversed(list(linecache.cache))) if not file and is_from_cell(cls) else ()
    for each in [file] if file else cells:
        linecache.checkcache(each)
        lines = linecache.getlines(each)
        for node in _classes_in("".join(lines)):
            if node.name == cls.__name__ and line in (None, node.lineno):
                return each, lines, 1, node
    if is_from_cell(cls):
        raise OSError(f"no cell defines {cls.__name__}")
    return None


@lru_cache(maxsize=8)
def _classes_in(text: str) -> list[ast.ClassDef]:
    """`inspect` would parse a file again for each of its classes."""
    with suppress(SyntaxError):
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.ClassDef)]
    return []


def _cell_name(file: str) -> str | None:
    """What IPython's own tracebacks call the cell that was compiled under this file name."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    label = shell and shell.compile.format_code_name(file)
    return " ".join(label) if label else None
