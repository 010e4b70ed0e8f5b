"""What a model can raise, and where in its source a fault lies."""

import ast
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple


class Span(NamedTuple):
    """A place in a source file. Lines count from 1, and columns from 0, in characters."""

    file: str
    line: int
    column: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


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
    owners = [base for base in cls.__mro__ if field is None or field in inspect.get_annotations(base)]
    return next(filter(None, (_span_in(owner, field) for owner in [*owners, cls])), None)


def _span_in(definition: Any, field: str | None) -> Span | None:
    import textwrap  # Only a report of a fault needs it.

    try:
        file, (lines, first) = inspect.getfile(definition), inspect.getsourcelines(definition)
        node = ast.parse(textwrap.dedent("".join(lines))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    for child in getattr(node, "body", ()):
        if isinstance(child, ast.AnnAssign) and ast.unparse(child.target) == field:
            node = child
    text = lines[node.lineno - 1].rstrip()
    return Span(file, first + node.lineno - 1, len(text) - len(text.lstrip()), len(text))
