"""Reads and writes attributes: fields, methods, properties, and what a step was lent."""

from collections.abc import Callable
from enum import Enum
from operator import attrgetter
from types import FunctionType, ModuleType
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr
from geeg.refine.ir.places import Path, links
from geeg.refine.ir.statements import Mark
from geeg.refine.lift import calls, intrinsics, library, methods, operators
from geeg.refine.lift.builder import Builder, Purpose
from geeg.refine.lift.memory import constant, merged, part, path, read, store, writable
from geeg.refine.lift.values import UNBOUND, Callee, Either, Plain, Ref, Static, Stream, Value
from geeg.spec.language import types as t
from geeg.spec.language.machine import has_own_range
from geeg.spec.language.model import ISSUED, Field
from geeg.spec.language.node import Port
from geeg.spec.language.state import ABSENT, State, model_of


def attribute(b: Builder, value: Value, name: str) -> Value:
    result: Value = operators.split(b, value, lambda one: _attribute(b, one, name))
    return result


def _attribute(b: Builder, value: Value, name: str) -> Value:
    if isinstance(value, Static):
        return _of_static(b, value.known, name)
    if isinstance(value, Plain):
        return _of_plain(b, value, name)
    if isinstance(value, Stream):
        return methods.method(b, value, name)
    expr = read(b, value)
    kind = expr.type
    if isinstance(kind, t.Set | t.Map | t.Seq | t.Ring) or kind.cls is tuple:
        return methods.method(b, value, name)
    if isinstance(kind, t.Record) and name in kind.names:
        if name == "abstract" and isinstance(kind, t.Object):
            _keep_from_views(b, kind)
        if name == ISSUED and b.confinements:
            b.refuse(f"{b.confinements[-1].who} cannot ask which ids are used up", "Only a claim can. Keep a field.")
        if name in getattr(kind.cls, "_for_claims", ()) and b.confinements:
            b.refuse(f"{b.confinements[-1].who} cannot read `{name}`", "Only a claim can. Keep a field.")
        if expr in b.building:
            _check_set(b, expr, name)
        return part(b, value, e.get(expr, kind.names.index(name)))
    if isinstance(kind, t.Object):
        model = model_of(kind.cls)
        return _lent(b, expr, name) if name in model.lent else _of_class(b, value, model.runs_as.__mro__, name)
    if isinstance(kind, t.Enumeration) and name in ("name", "value"):
        return of_member(b, expr, attrgetter(name))
    if t.is_tuple(kind) and name == "_replace":
        return Callee(lambda given, changes: b.fail("TypeError") if given else library.replaced(b, value, changes))
    return _of_class(b, value, kind.cls.__mro__, name)


def _keep_from_views(b: Builder, refinement: t.Object) -> None:
    """A view that read the abstract state would tie that state to itself."""
    if any(frame.function in model_of(refinement.cls).views for frame in b.frames):
        hint = "Compute it from `self.concrete` and the refinement's own fields, or tie the states with an @invariant."
        b.refuse("a view cannot read the abstract machine, since it says what that machine must hold", hint)


def _of_static(b: Builder, known: Any, name: str) -> Value:
    if not isinstance(known, type | ModuleType) and not library.is_logger(known):
        b.refuse(f"a {type(known).__name__} is not a value in a model", "See the types in the language reference.")
    if not hasattr(known, name):
        b.fail(f"AttributeError: {name}")
    return constant(b, getattr(known, name))


def _of_plain(b: Builder, value: Plain, name: str) -> Value:
    if value.cls is super:
        receiver, after = value.attributes["self"], value.attributes["after"]
        assert isinstance(after, Static)
        cls = read(b, receiver).type.cls
        bases = (model_of(cls).runs_as if issubclass(cls, State) else cls).__mro__
        return _of_class(b, receiver, bases, name, bases.index(after.known) + 1)
    if name.startswith("_") and not b.frame.is_library:
        b.refuse("a node knows only its own fields", "Use the port's `send`.")
    for confinement in (each for each in b.confinements if value.cls is Port and "" in each.fixed):
        b.refuse(f"{confinement.who} cannot send", "Send from a hook that may write, such as `held`.")
    return value.attributes[name] if name in value.attributes else _of_class(b, value, value.cls.__mro__, name)


def _of_class(b: Builder, receiver: Value, bases: tuple[type, ...], name: str, skipped: int = 0) -> Value:
    member = next((vars(base)[name] for base in bases[skipped:] if name in vars(base)), ABSENT)
    if member is ABSENT:
        if any("__getattr__" in vars(base) for base in bases) or issubclass(bases[0], Enum):
            b.refuse(f"`{name}` is not a field or a method of {bases[0].__name__}", "Make it one.")
        b.fail(f"AttributeError: {bases[0].__name__} has no `{name}`")
    if member is object.__init__:
        return Callee(lambda arguments, keywords: b.fail("TypeError") if arguments or keywords else e.NONE)
    if isinstance(member, staticmethod):
        return Static(member.__func__)
    if isinstance(member, property):
        return calls.call(b, Static(member.fget), [receiver], {})
    if isinstance(member, FunctionType | classmethod):
        function = Static(getattr(member, "__func__", member))
        first = Static(bases[0]) if isinstance(member, classmethod) else receiver
        return Callee(lambda arguments, keywords: calls.call(b, function, [first, *arguments], keywords))
    if hasattr(type(member), "__get__"):
        b.refuse(f"`{name}` of a {bases[0].__name__} is not in the language", "See the language reference.")
    return constant(b, member)


def of_member(b: Builder, member: Expr, aspect: Callable[[Any], Any]) -> Value:
    *others, last = member.type.cls
    result = constant(b, aspect(member.value if isinstance(member, Const) else last))
    for other in () if isinstance(member, Const) else others:
        result = merged(b, e.equal(member, Const(member.type, other)), constant(b, aspect(other)), result)
    return result


def _check_set(b: Builder, machine: Expr, name: str) -> None:
    unset = read(b, b.facts.names["unset", machine, name])
    if unset is not e.FALSE:
        b.check(e.negation(unset), f"AttributeError: `{name}` is not set yet")


def lend(b: Builder, machine: Value, name: str, value: Value) -> None:
    own = path(read(b, machine))
    b.name(("lent", own, name), UNBOUND if name == "out" and _is_called_as_a_part(b, own) else value, b.facts)


def _is_called_as_a_part(b: Builder, machine: Path) -> bool:
    """An extension's method sends its notes nowhere. That is right on its own, but would lose those of a part."""
    called = (frame.receiver for frame in b.frames if hasattr(frame.function, "installed"))
    is_called = b.frame.is_library and any(isinstance(on, Ref) and path(on.place) == machine for on in called)
    return is_called and bool(machine.steps) and all(each.driven != machine for each in b.obligations)


def is_inside(b: Builder, machine: Value) -> Expr:
    own = path(read(b, machine))
    alike = [each.machine for each in b.confinements if len(each.machine.steps) == len(own.steps)]
    if any(other.covers(own) for other in alike):
        return e.TRUE
    assert not any(other.overlaps(own) for other in alike), "an extension's code can reach no other of its family"
    return e.FALSE


def took(b: Builder, machine: Value, action: Const) -> None:
    chain = links(read(b, machine))
    if chain and chain[0].args[0] is b.state and all(op.kind is e.Kind.GET for op in chain):
        fields = [op.args[0].type.names[op.detail] for op in chain]  # type: ignore[attr-defined]
        b.emit(Mark(".".join([*fields, action.value])))


def _lent(b: Builder, machine: Expr, name: str) -> Value:
    value = b.facts.names.get(("lent", path(machine), name), UNBOUND)
    if name == "_before" and value is UNBOUND:
        b.refuse("`before` means something only in a @step", "Keep what you need in a field of the refinement.")
    if value is UNBOUND and b.confinements and b.purpose is Purpose.START:
        b.refuse(f"{b.confinements[-1].who} cannot send, since it also runs as a trial", "Send from `enabled`.")
    if value is UNBOUND or (isinstance(value, Either) and UNBOUND in (value.then, value.otherwise)):
        b.refuse(f"`{name}` is connected only during the node's own steps in a Network", "Verify the network.")
    return value


def field_of(b: Builder, machine: Value, name: str) -> tuple[Expr, Field]:
    """The place of a field that is about to be assigned, and its declaration."""
    kind = read(b, machine).type
    if not isinstance(kind, t.Object):
        b.fail(f"AttributeError: a {kind} cannot be changed")
    if name not in kind.names:
        default = getattr(kind.cls, name, ABSENT)
        example = f"{type(default).__name__} = {default!r}" if type(default) in (bool, int, str) else "TYPE"
        b.refuse(f"`{name}` is not a field of {kind}", f"Annotate it in the class's body, as in `{name}: {example}`.")
    return e.get(writable(b, machine), kind.names.index(name)), model_of(kind.cls).fields[name]


def check_range(b: Builder, place: Expr, field: Field, stored: Value | None = None) -> None:
    if has_own_range(field):
        value = stored if isinstance(stored, Expr) and stored.type is place.type else part(b, Ref(place), place)
        b.check(intrinsics.conforms(b, value, Static(field.type)), f"`{field.name}` leaves its declared range")


def assign(b: Builder, target: Value, name: str, value: Value) -> None:
    if isinstance(target, Plain) and b.frame.is_library:
        target.attributes[name] = value
    else:
        operators.split(b, target, lambda machine: _assign(b, machine, name, value))


def _assign(b: Builder, machine: Value, name: str, value: Value) -> None:
    place, field = field_of(b, machine, name)
    owner = read(b, machine)
    if field.final and owner not in b.building:
        b.refuse(f"`{name}` is Final, so only __init__ can set it", "Remove Final, or this write.")
    if place is e.NONE:
        b.check(operators.equals(b, value, e.NONE), "TypeError: the value is not None")
    else:
        store(b, place, value)
    if owner in b.building and b.facts.names["unset", owner, name] is not e.FALSE:
        b.name(("unset", owner, name), e.FALSE, b.facts)
    check_range(b, place, field, value)
