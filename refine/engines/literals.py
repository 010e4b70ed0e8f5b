"""The constants in a model's code: values at which its behaviour is likely to change."""

import dis
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from geeg.refine.engines.blame import is_users
from geeg.spec.language import types as t
from geeg.spec.language.deferred import ANNOTATORS
from geeg.spec.language.model import Model

if TYPE_CHECKING:
    from geeg.refine.ir.program import Program

Literal = int | str | bytes

_FEW = 12
_PYTHONS_OWN = {"__firstlineno__", *ANNOTATORS}


def constants_of(model: Model, program: "Program | None" = None) -> list[Literal]:
    """Those of the model's classes, and of the functions that they call. `program` adds what the lifter worked out."""
    classes = [kind.cls for kind in t.within(model.type) if isinstance(kind, t.Object)]
    spaces = [vars(base) for cls in classes for base in cls.__mro__]
    members = [member for space in spaces for name, member in space.items() if name not in _PYTHONS_OWN]
    methods = (member.fget if isinstance(member, property) else member for member in members)
    found = [*constants_in(methods), *(member for member in members if type(member) is int)]
    kinds = [*t.within(model.type), *(k for a in model.actions for p in a.parameters for k in t.within(p.type))]
    found += [text for kind in kinds for text in _texts_in(kind)]
    if program is not None:
        from geeg.refine.ir.expressions import Const

        found += [expr.value for expr in program.expressions() if isinstance(expr, Const)]
    return list(dict.fromkeys(value for value in found if type(value) in (int, str, bytes)))


def _texts_in(kind: t.Type) -> Iterable[str | bytes]:
    """Those that only a type spells out."""
    if isinstance(kind, t.Enumeration) and issubclass(kind.cls, str):
        return map(str.__str__, kind.cls)
    return kind.values if isinstance(kind, t.Texts) else ()


def with_neighbours(constants: Iterable[Literal]) -> list[Literal]:
    """Each integer with those next to it, and each text as it is."""
    return [value for c in constants for value in ((c - 1, c, c + 1) if isinstance(c, int) else (c,))]


def literals_of(model: Model) -> list[Literal]:
    """A few constants for parameters to take, and the integers next to them."""
    constants = constants_of(model)
    return with_neighbours([*[n for n in constants if isinstance(n, int)][:_FEW], *_shortest_texts(constants)])


def texts_of(program: "Program") -> set[Literal]:
    """A few texts from the model's code and from each opaque body. Each comes as `str` and as `bytes`."""
    sources = [constants_of(program.model), *(constants_in([function]) for function in program.opaque)]
    texts = {text for source in sources for text in _shortest_texts(source)}
    for text in list(texts):
        with suppress(UnicodeError):
            texts.add(text.encode() if isinstance(text, str) else text.decode())
    return set(texts)


def _shortest_texts(constants: Iterable[Any]) -> list[str | bytes]:
    return sorted(dict.fromkeys(text for text in constants if type(text) in (str, bytes)), key=len)[:_FEW]


def constants_in(members: Iterable[Any]) -> Iterator[Literal]:
    """Those of some functions, and of the functions that they call."""
    seen: set[CodeType] = set()
    for member in members:
        if isinstance(member, FunctionType | staticmethod | classmethod):
            yield from (value for value in _in_function(member, seen) if type(value) in (int, str, bytes))


def _in_function(function: Any, seen: set[CodeType]) -> Iterator[Any]:
    function = inspect.unwrap(function)
    pending: list[Any] = [getattr(function, "__code__", None)]
    for item in pending:
        if isinstance(item, CodeType):
            if item not in seen and is_users(item.co_filename):
                seen.add(item)
                pending += [*_constants(item), *_named_by(item, function)]
        elif isinstance(item, FunctionType):
            yield from _in_function(item, seen)
        elif type(item) in (tuple, frozenset):
            pending += sorted(item, key=repr)
        elif not (isinstance(item, str) and item == function.__doc__):
            yield item


def _constants(code: CodeType) -> list[Any]:
    """From Python 3.14, an integer from 0 to 255 is in the instruction that loads it."""
    if "LOAD_SMALL_INT" not in dis.opmap:
        return list(code.co_consts)
    loaded = [step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_CONST", "LOAD_SMALL_INT")]
    return [*loaded, *code.co_consts]


def _named_by(code: CodeType, function: FunctionType) -> Iterator[Any]:
    """What some code reads from outside itself: globals, also as `module.name`, defaults and enclosed variables."""
    for value in map(function.__globals__.get, code.co_names):
        is_module = isinstance(value, ModuleType) and is_users(vars(value).get("__file__") or "<frozen")
        yield from map(vars(value).get, code.co_names) if is_module else (value,)
    if code is function.__code__:
        yield from function.__defaults__ or ()
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable is not set yet.
                yield cell.cell_contents
