"""Writes out all that a program means, the same in every process. Two programs with one listing are one machine."""

from enum import Enum
from types import FunctionType, NoneType
from typing import Any

from geeg.refine.ir.expressions import Const, Op, Var
from geeg.refine.ir.program import Program, Routine
from geeg.spec.language import types as t
from geeg.spec.language.errors import Span


def listing(subject: Program | t.Type) -> list[object]:
    """Plain values. Whatever has an identity is written once, and is then called by its place in the list.

    It follows every field, so a new one cannot be overlooked, and it raises at an object that it does not know.
    Only lines of source are left out, and the rules, which follow from the actions.
    """
    words: list[object] = []
    places: dict[object, int] = {}

    def write(item: Any) -> None:
        cls = type(item)
        if cls in _PLAIN:
            words.append(item)
        elif cls is Span:
            words.append(None)
        elif isinstance(item, Enum):
            words.extend(("member", item.name))
            write(cls)
        elif isinstance(item, list | tuple):
            words.extend((cls.__name__, len(item)))
            for part in item._replace(source=None) if isinstance(item, Routine) else item:
                write(part)
        elif item in places:
            words.append((places[item],))
        else:
            places[item] = len(words)
            words.append(cls.__name__)
            for part in _parts(item):
                write(part)

    write(subject)
    return words


_PLAIN = {NoneType, bool, int, str, bytes}

_SLOTS = {cls: [slot for slot in ("type", "volatile", *cls.__slots__) if slot != "born"] for cls in (Const, Var, Op)}


def _parts(item: Any) -> list[Any]:
    if slots := _SLOTS.get(type(item)):
        return [getattr(item, slot) for slot in slots]
    if isinstance(item, Program | t.Type):
        return [[pair for pair in vars(item).items() if pair[0] not in ("model", "rules")]]
    if isinstance(item, FunctionType):  # It is opaque, so a proof holds for any body.
        return [item.__name__]
    if isinstance(item, type):
        members = [member.name for member in item] if issubclass(item, Enum) else None
        return [item.__qualname__, members]
    raise TypeError(f"a program cannot hold a {type(item).__name__}")
