"""Lifts Python's statements."""

import ast
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind
from geeg.refine.ir.places import links
from geeg.refine.ir.statements import Change
from geeg.refine.lift import attributes, calls, items, iteration, library, methods, operators, streams, terms
from geeg.refine.lift.builder import BROKE, RESULT, RETURNED, SKIPPING, Builder, Confinement, Obligation
from geeg.refine.lift.conversions import coerced, erased
from geeg.refine.lift.memory import current, make_room, path, read, widen, write
from geeg.refine.lift.values import UNBOUND, Cell, Pool, Ref, Static, Value, holds_mutable
from geeg.spec.language import types as t
from geeg.spec.language.annotations import type_of
from geeg.spec.language.errors import Held, Refused
from geeg.spec.language.machine import has_own_range
from geeg.spec.language.primitives import confined, obliged

_REWRITES = {
    ast.While: ("a `while` loop", "Use `for`, or make each round an action."),
    ast.Try: ("`try`", "Test first, as in `if key in table`. An exception is a violation."),
    ast.With: ("`with`", "Write out what it does."),
    ast.Global: ("`global`", "Keep state in the machine's fields."),
    ast.Nonlocal: ("`nonlocal`", "Return the value instead."),
    ast.Import: ("an import inside a function", "Move it to the top of the file."),
    ast.ImportFrom: ("an import inside a function", "Move it to the top of the file."),
}
_IN_PLACE: dict[tuple[type, type], str] = {
    (t.Set, ast.BitOr): "update",
    (t.Set, ast.BitAnd): "intersection_update",
    (t.Set, ast.Sub): "difference_update",
    (t.Set, ast.BitXor): "symmetric_difference_update",
    (t.Seq, ast.Add): "extend",
    (t.Map, ast.BitOr): "update",
}


def execute(b: Builder, body: Sequence[ast.stmt]) -> None:
    for index, node in enumerate(body):
        if b.flag(RETURNED) is not e.FALSE or b.flag(SKIPPING) is not e.FALSE:
            return unless(b, (RETURNED, SKIPPING), lambda: execute(b, body[index:]))  # noqa: B023
        b.frame.node = node
        if isinstance(node, ast.If) and node.body and _leaves(node.body[-1]):  # The rest is its `else`.
            return _if(b, node.test, node.body, [*node.orelse, *body[index + 1 :]])
        if update := b.frame.updates.get(node):
            update()
        else:
            _execute(b, node)


def unless(b: Builder, flags: Sequence[str], lift: Callable[[], None]) -> None:
    """Lift something for the paths on which none of these flags is set."""
    if not flags:
        return lift()

    def go_on() -> None:
        b.name(flags[0], e.FALSE)
        unless(b, flags[1:], lift)

    b.branch(b.flag(flags[0]), lambda: b.name(flags[0], e.TRUE), go_on)


def _leaves(node: ast.stmt) -> bool:
    return isinstance(node, ast.Return | ast.Continue | ast.Break)


def _if(b: Builder, test: ast.expr, then: Sequence[ast.stmt], otherwise: Sequence[ast.stmt]) -> None:
    b.branch(terms.test(b, test), lambda: execute(b, then), lambda: execute(b, otherwise))


def _execute(b: Builder, node: ast.stmt) -> None:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Pass() | ast.AnnAssign(value=None):
            pass
        case ast.Expr():
            terms.evaluate(b, node.value)
        case ast.Assign(targets=[target], value=ast.BinOp() as sum_) if b.loops and _is_same_total(
            b, target, sum_.left
        ):
            augment(b, target, sum_.op, sum_.right)
        case ast.Assign():
            value = terms.evaluate(b, node.value)
            for each in node.targets:
                assign(b, each, value)
        case ast.AnnAssign(value=ast.expr() as source):
            assign(b, node.target, _annotated(b, terms.evaluate(b, source), node.annotation))
        case ast.AugAssign():
            augment(b, node.target, node.op, node.value)
        case ast.Return():
            result = terms.evaluate(b, node.value) if node.value else e.NONE
            b.name(RESULT, current(b, result))
            if not isinstance(result, Expr):
                b.last_return = b.span() or b.last_return
            b.name(RETURNED, e.TRUE)
        case ast.If():
            _if(b, node.test, node.body, node.orelse)
        case ast.For():
            iteration.ForLoop(b, node).lift()
        case ast.Continue() | ast.Break() | iteration.Exit():
            if isinstance(node, iteration.Exit):
                node.reached()
            b.name(SKIPPING, e.TRUE)
            b.name(BROKE, e.boolean(not isinstance(node, ast.Continue)))
        case ast.Match():
            _cases(b, terms.evaluate(b, node.subject), node.cases)
        case ast.Assert():
            _assert(b, node)
        case ast.Raise():
            _raise(b, node.exc)
        case ast.Delete():
            for each in node.targets:
                _delete(b, each)
        case ast.FunctionDef(decorator_list=[]):
            b.name(node.name, calls.closure(b, node))
        case ast.With(items=[ast.withitem(context_expr=ast.Call() as call)]) if _names(b, call.func) is obliged:
            _obliged(b, call, node.body)
        case ast.With(items=[ast.withitem(context_expr=ast.Call() as call)]) if _names(b, call.func) is confined:
            _confined(b, call, node.body)
        case _:
            what, hint = _REWRITES.get(type(node), ("this kind of statement", "See the language reference."))
            b.refuse(f"{what} is not in the language", hint)


def _names(b: Builder, node: ast.expr) -> Any:
    value = terms.evaluate(b, node)
    return value.known if isinstance(value, Static) else None


def bind(b: Builder, name: str, value: Value) -> None:
    cell = b.frame.names.get(name)
    if isinstance(cell, Cell):
        if holds_mutable(read(b, value).type):
            b.refuse(f"`{name}` depends on the order of the loop's iterations", "Use another name inside the loop.")
        widen(b, cell.var, read(b, value).type)
        write(b, Change.ASSIGN, cell.var, coerced(b, read(b, value), cell.var.type))
    elif isinstance(cell, Pool):
        b.refuse(cell.problem, cell.hint)
    else:
        b.name(name, value)


def assign(b: Builder, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name():
            bind(b, target.id, value)
        case ast.Attribute():
            attributes.assign(b, terms.evaluate(b, target.value), target.attr, value)
        case ast.Subscript(slice=ast.Slice() as cut):
            methods.splice(b, terms.evaluate(b, target.value), *terms.bounds(b, cut), value)
        case ast.Subscript():
            items.assign(b, terms.evaluate(b, target.value), terms.evaluate(b, target.slice), value)
        case ast.Tuple() | ast.List():
            star = next((i for i, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
            for each, part in zip(target.elts, streams.unpacked(b, value, len(target.elts), star), strict=True):
                assign(b, each.value if isinstance(each, ast.Starred) else each, part)


def _annotated(b: Builder, value: Value, annotation: ast.expr) -> Value:
    """An empty container takes its type from a local's annotation, which Python itself never evaluates."""
    if isinstance(value, Ref) and t.NEVER in value.place.type.parts and b.frame.function is not None:
        try:
            kind = erased(type_of(eval(ast.unparse(annotation), b.frame.function.__globals__)))
        except (NameError, AttributeError, TypeError):
            return value
        if kind.cls is value.place.type.cls and not any(isinstance(part, t.Foreign) for part in t.within(kind)):
            make_room(b, value, *kind.parts)
    return value


def _is_same_total(b: Builder, target: ast.expr, operand: ast.expr) -> bool:
    """Whether `target = operand + ...` is another way to write `+=` on an integer field."""
    match target:
        case ast.Attribute(value=ast.Name(id=owner)) if ast.unparse(target) == ast.unparse(operand):
            return _is_total(b, terms.look_up(b, owner), target.attr)
    return False


def augment(b: Builder, target: ast.expr, op: ast.operator, operand: ast.expr) -> None:
    """In a loop, `+=` on an integer does not read it, so that iterations can add to one total in any order."""
    adds = bool(b.loops) and isinstance(op, ast.Add | ast.Sub)

    def amount(total: Expr) -> Expr:
        known = len(b.events)
        n = operators.number(b, terms.evaluate(b, operand))
        if any(event.path.overlaps(path(total)) for event in b.events[known:]):
            b.refuse("working out this amount changes the total that it is added to", "Give the amount a name first.")
        return n if isinstance(op, ast.Add) else e.arithmetic(Kind.SUBTRACT, e.integer(0), n)

    def combine(old: Value, value: Value) -> Value:
        result: Value = operators.split(b, old, lambda x: operators.split(b, value, lambda y: _in_place(b, x, op, y)))
        return result

    def combined(old: Value) -> Value:
        return combine(old, terms.evaluate(b, operand))

    if isinstance(target, ast.Name):
        cell = b.frame.names.get(target.id)
        if adds and isinstance(cell, Cell) and cell.var.type is t.INT:
            return write(b, Change.INCREASE, cell.var, amount(cell.var))
        old = terms.look_up(b, target.id)
        return None if (new := combined(old)) is old else bind(b, target.id, new)
    if isinstance(target, ast.Attribute):
        whole = terms.evaluate(b, target.value)
        if adds and _is_total(b, whole, target.attr):
            return _increase_field(b, whole, target.attr, amount(attributes.field_of(b, whole, target.attr)[0]))
        return attributes.assign(b, whole, target.attr, combined(attributes.attribute(b, whole, target.attr)))
    if not isinstance(target, ast.Subscript) or isinstance(target.slice, ast.Slice):
        b.refuse("a slice cannot be changed with an operator", "Assign to it with =.")
    whole, key = terms.evaluate(b, target.value), terms.evaluate(b, target.slice)
    kind = operators.type_of(b, whole)
    if adds and isinstance(kind, t.Map) and kind.value is t.INT:
        if kind.cls is not Counter:
            b.check(items.look_up(b, read(b, whole), key)[0], "KeyError")
        place = items.slot(b, whole, key, t.INT)
        return write(b, Change.INCREASE, place, amount(place))
    old, known = items.item(b, whole, key), len(b.events)
    value = terms.evaluate(b, operand)
    stays = len(b.events) == known and isinstance(old, Ref) and kind is not None and t.is_mutable(kind)
    if (new := combine(old, value)) is not old or not stays:
        items.assign(b, whole, key, new)


def _is_total(b: Builder, machine: Value, name: str) -> bool:
    kind = operators.type_of(b, machine)
    is_integer = isinstance(kind, t.Object) and name in kind.names and kind.type_of(name) is t.INT
    return is_integer and b.facts.names.get(("unset", read(b, machine), name), e.FALSE) is e.FALSE


def _increase_field(b: Builder, machine: Value, name: str, amount: Expr) -> None:
    """A total that moves only one way stays in its range if it ends there, so its check can wait for the loop."""
    place, field = attributes.field_of(b, machine, name)
    write(b, Change.INCREASE, place, amount)
    assert isinstance(machine, Ref)
    where, born = path(place), b.loops[0].born
    outlasts = (machine.place is place.args[0] and machine.born < born) or (  # type: ignore[attr-defined]
        where.root.born < born and all(link.kind is Kind.GET for link in links(place))
    )
    if has_own_range(field) and isinstance(amount, Const) and outlasts:
        rises = amount.value > 0
        if all(way == rises for other, way, _ in b.deferred if other.overlaps(where)):
            return b.deferred.append((where, rises, lambda: attributes.check_range(b, place, field)))
    attributes.check_range(b, place, field)


def _in_place(b: Builder, old: Value, op: ast.operator, value: Value) -> Value:
    kind = operators.type_of(b, old)
    other = operators.type_of(b, value)
    if kind is None or not t.is_mutable(kind) or (isinstance(kind, t.Set) and not isinstance(other, t.Set)):
        return operators.binary(b, op, old, value)
    if kind.cls is Counter:
        methods.replace_contents(b, old, operators.binary(b, op, old, value))
    elif name := _IN_PLACE.get((type(kind), type(op))):
        calls.call(b, attributes.attribute(b, old, name), [value], {})
    else:
        b.refuse(f"this operator cannot change a {kind.cls.__name__} in place", "Use one of its methods.")
    return old


def _cases(b: Builder, subject: Value, cases: Sequence[ast.match_case]) -> None:
    if cases:
        case = cases[0]
        holds = library.rare("patterns").matches(b, case.pattern, subject)
        if (guard := case.guard) is not None:
            holds = b.branch(holds, lambda: terms.test(b, guard), lambda: e.FALSE)
        b.branch(holds, lambda: execute(b, case.body), lambda: _cases(b, subject, cases[1:]))


def _assert(b: Builder, node: ast.Assert) -> None:
    holds = terms.test(b, node.test)
    if (message := node.msg) is not None and not isinstance(message, ast.Constant):
        b.branch(e.negation(holds), lambda: (terms.evaluate(b, message), b.fail("AssertionError")))
    b.check(holds, "AssertionError")


def _raise(b: Builder, error: ast.expr | None) -> None:
    cls = None if error is None else _names(b, error.func if isinstance(error, ast.Call) else error)
    if not (isinstance(cls, type) and issubclass(cls, Exception)):
        b.refuse("`raise` needs an exception class here", "Write it like `raise ValueError(...)`.")
    if issubclass(cls, Refused):
        b.refuse(f"{cls.__name__} is not raised directly", "Call hold()." if cls is Held else "Call refuse().")
    if isinstance(error, ast.Call) and not b.frame.is_library:
        for argument in error.args:
            terms.evaluate(b, argument)
    b.fail(cls.__name__)


def _delete(b: Builder, target: ast.expr) -> None:
    if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
        assign(b, target, ())
    elif isinstance(target, ast.Subscript):
        items.delete(b, terms.evaluate(b, target.value), terms.evaluate(b, target.slice))
    elif isinstance(target, ast.Name) and not isinstance(b.frame.names.get(target.id), Cell | Pool):
        terms.look_up(b, target.id)
        b.name(target.id, UNBOUND)
    else:
        b.refuse("only an item or a local name can be deleted", "Assign a new value instead.")


def _obliged(b: Builder, call: ast.Call, body: Sequence[ast.stmt]) -> None:
    who = terms.evaluate(b, call.args[0])
    assert isinstance(who, Const)
    parts = {keyword.arg: path(read(b, terms.evaluate(b, keyword.value))) for keyword in call.keywords}
    b.obligations.append(Obligation(who.value, len(b.frames), parts.get("driven"), parts.get("fixed")))
    try:
        execute(b, body)
    finally:
        b.obligations.pop()


def _confined(b: Builder, call: ast.Call, body: Sequence[ast.stmt]) -> None:
    given: list[Any] = [terms.evaluate(b, argument) for argument in call.args]
    who, machine, fields, guards, *_ = *given, e.FALSE
    place = read(b, machine)
    names = place.type.names  # type: ignore[attr-defined]
    fixed = {"": path(place)}
    if fields is not e.NONE:
        fixed = {each.value: path(place).plus(names.index(each.value)) for each in fields if each.value in names}
    b.confinements.append(Confinement(who.value, path(place), fixed, guards.value))
    b.can_raise = True
    try:
        execute(b, body)
    finally:
        b.confinements.pop()
