"""A filter as nested tuples, and the definition of what it matches.

A tree is `("and", parts)`, `("or", parts)`, `("not", part)`, `("has", name)` or `(operator, name, kind, operand)`.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from geeg.extensions.events.values import KINDS, Value

Tree = tuple[Any, ...]

TRUE: Tree = ("and", ())
FALSE: Tree = ("or", ())

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda value, values: value in values,
    "not in": lambda value, values: value not in values,
    "starts with": str.startswith,
}


def holds(tree: Tree, event: Mapping[str, Value]) -> bool:
    match tree:
        case "and", parts:
            return all(holds(part, event) for part in parts)
        case "or", parts:
            return any(holds(part, event) for part in parts)
        case "not", part:
            return not holds(part, event)
        case "has", name:
            return name in event
    test, name, kind, operand = tree
    if name not in event:
        return False
    return OPERATORS[test](event[name], operand) if KINDS[type(event[name])] == kind else test in ("!=", "not in")


def tests_in(tree: Tree) -> list[Tree]:
    """Its leaves, each of which has an attribute's name as its second item."""
    if tree[0] in ("and", "or"):
        return [test for part in tree[1] for test in tests_in(part)]
    return tests_in(tree[1]) if tree[0] == "not" else [tree]
