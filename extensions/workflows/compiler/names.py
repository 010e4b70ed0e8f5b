"""What the names in a process stand for, scope by scope."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from geeg.extensions.workflows.activities import Activity
from geeg.extensions.workflows.compiler.links import refuse
from geeg.extensions.workflows.compiler.tree import Node
from geeg.extensions.workflows.expressions import Code, Expression, Term, variables_of
from geeg.extensions.workflows.plan import pack


@dataclass(eq=False)
class Frame:
    """The names that one scope, or one catch, declares. The process has all that no other does."""

    label: str
    outer: "Frame | None"
    declared: set[tuple[str, str]] = field(default_factory=set)
    """Each with its kind: "variable", "correlation" or "exchange"."""
    requests: list[str] = field(default_factory=list)

    def owner(self, kind: str, name: str) -> "Frame":
        frame = self
        while frame.outer and (kind, name) not in frame.declared:
            frame = frame.outer
        return frame

    def slot(self, kind: str, name: str) -> str:
        owner = self.owner(kind, name)
        return name if kind == "variable" and not owner.outer and name[:1] != "#" else f"#{kind} {name!r} {owner.label}"

    def own_slots(self) -> list[str]:
        return [self.slot(kind, name) for kind, name in sorted(self.declared) if kind != "exchange"]

    def request(self, operation: str, exchange: str) -> str:
        owner = self.owner("exchange", exchange)
        if (slot := f"#request {operation!r} {exchange!r} {owner.label}") not in owner.requests:
            owner.requests.append(slot)
        return slot


@dataclass(eq=False)
class Undoable:
    """A scope that can be compensated once it has completed."""

    name: str
    done: str
    own: list[str]
    handler: Activity
    frame: Frame
    node: Node
    inner: "list[Undoable]"


class Coder:
    """Turns expressions to code, and gives each Python function a name that is the same in every process."""

    def __init__(self, process: str) -> None:
        self._process = process
        self.functions: dict[str, Callable[..., Any]] = {}
        self.read: dict[str, tuple[Node, str]] = {}
        """For each slot, the first node that reads it, and by what name."""

    def code(self, expression: Expression, node: Node, frame: Frame, given: Iterable[str] = ()) -> Code:
        term = self._term(expression, node)
        slots = {name: "" if name in given else frame.slot("variable", name) for name in term.variables}
        for name, slot in slots.items():
            if slot and term.language in ("python", "variable"):
                self.read.setdefault(slot, (node, name))
        return Code(term.language, term.source, slots)

    def _term(self, expression: Expression, node: Node) -> Term:
        if isinstance(expression, Term):
            term = expression
        elif isinstance(expression, str):
            term = Term("variable", expression, (expression,))
        elif callable(expression):
            term = self._function(expression, node)
        elif isinstance(expression, timedelta):
            term = Term("constant", expression.total_seconds())
        elif isinstance(expression, datetime) and not expression.tzinfo:
            refuse(node, f"{node.label} has a datetime with no time zone")
        else:
            term = Term("constant", expression)
        try:
            pack(term.source)
        except (TypeError, OverflowError, ValueError) as error:
            refuse(node, f"{node.label} has a constant that a token cannot carry: {error}")
        return term

    def _function(self, function: Expression, node: Node) -> Term:
        try:
            variables = variables_of(function)
        except ValueError:
            refuse(node, f"the parameters of {function!r} name no variables: wrap it in a lambda")
        name = first = f"{self._process}/{node.label}({', '.join(variables)})"
        count = 1
        while self.functions.setdefault(name, function) is not function:
            name = f"{first} {(count := count + 1)}"
        return Term("python", name, variables)
