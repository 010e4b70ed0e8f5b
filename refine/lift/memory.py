"""Python's references, on the IR's values: what a name for a container means now, and who may write through it."""

import dataclasses
from collections import Counter, defaultdict, deque
from enum import Enum
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.places import Path, links, path_of
from geeg.refine.ir.statements import Change, Let, Write
from geeg.refine.lift.builder import Builder, Event, Purpose, Widened
from geeg.refine.lift.conversions import coerced, common, is_storable, joined, joined_all, rebuilt, widened
from geeg.refine.lift.values import Either, Ref, Static, Stream, Text, Unusable, Value, holds_mutable, refs_in
from geeg.spec.language import types as t
from geeg.spec.language.annotations import NO_DEFAULTDICT, flaw
from geeg.spec.language.sorts import Sort
from geeg.spec.language.state import model_of

LONGEST_UNROLLED = 32
_DEEPEST_TYPE = 12
SHARED = "it shares containers with something else"
TWO_PLACES = "one mutable container would be stored in two places"
COPY = "Store a copy, as in `set(...)` or `copy.deepcopy(...)`."


def path(place: Expr) -> Path:
    found = path_of(place)
    assert found is not None
    return found


def place_of(b: Builder, ref: Ref) -> Expr:
    """Where a container is now. It is refused if a later write may have taken it away."""
    place = ref.place
    if ref.borrowed:
        b.borrowed_reads.append(ref.born)
    here = None
    for event in b.events:
        if event.when < ref.born:
            continue
        if ref.borrowed and event.path.root.born < ref.born:
            problem = f"this shallow copy may share a container that {_line_of(event)} changed"
            b.refuse(problem, "Read it before that write.")
        here = here or path(place)
        if event.unseats and len(here.steps) >= len(event.path.steps) + event.inside and event.path.overlaps(here):
            if event.new_home is None or not event.path.covers(here):
                problem = f"this names a container that {_line_of(event)} may have replaced or moved"
                b.refuse(problem, "Look it up again.")
            place, here = _moved(place, len(event.path.steps), event.new_home), None
    return place


def _line_of(event: Event) -> str:
    return f"line {event.span.line}" if event.span else "an earlier step"


def _moved(place: Expr, depth: int, home: Expr) -> Expr:
    """A place whose first `depth` steps now lead to `home`."""
    for link in links(place):
        if depth > 0:
            depth -= link.kind is not Kind.AS
        elif link.kind is Kind.AS:
            home = e.as_variant(home, link.type)
        else:
            home = e.get(home, link.detail) if link.kind is Kind.GET else e.item(home, link.args[1])
    return home


def read(b: Builder, value: Value) -> Expr:
    """A value as an expression, which must be pinned or used before the next write."""
    match value:
        case Expr():
            return value
        case Ref():
            return place_of(b, value)
        case tuple():
            items = [read(b, item) for item in value]
            return Op(Kind.MAKE, t.tuple_of(item.type for item in items), *items)
        case Either():
            return _choice(b, value.condition, read(b, value.then), read(b, value.otherwise))
        case Text():
            b.widths[value.site] = t.STR
            raise Widened
        case Unusable():
            b.refuse(value.problem, value.hint)
        case Stream(view="list"):
            b.refuse("the order of this list depends on the order of a set or dict", "Use a set, or sorted(...).")
        case Stream():
            b.refuse("an iterator or a dict's view is not a value here", "Wrap it in set(...) or deque(...).")
        case Static():
            b.refuse(f"{_describe(value.known)} is not a value in a model", "See the types in the language reference.")
    b.refuse("a function is not a value in a model", "Call it, or use an Enum to choose between functions.")


def contained(b: Builder, value: Value) -> Expr:
    """A value that goes into a container or a record, where its class matters as well as its contents."""
    if isinstance(value, tuple | Either):
        sides = value if isinstance(value, tuple) else (value.then, value.otherwise)
        kinds = [contained(b, side).type for side in sides] if any(refs_in(value)) else []
        common(b, [] if isinstance(value, tuple) else kinds)
    return read(b, value)


def _describe(known: Any) -> str:
    return f"`{known.__name__}`" if hasattr(known, "__name__") else f"a {type(known).__name__}"


def _choice(b: Builder, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    kind = joined(then.type, otherwise.type)
    return e.choice(condition, widened(b, then, kind), widened(b, otherwise, kind))


def merged(b: Builder, condition: Expr, then: Value, otherwise: Value) -> Value:
    """One value that is `then` if the condition holds, and else `otherwise`."""
    if then is otherwise or (
        isinstance(then, Static) and isinstance(otherwise, Static) and then.known is otherwise.known
    ):
        return then
    if isinstance(then, Expr) and isinstance(otherwise, Expr):
        return b.bind(_choice(b, condition, then, otherwise))
    if isinstance(then, tuple) and isinstance(otherwise, tuple) and len(then) == len(otherwise):
        return tuple(merged(b, condition, x, y) for x, y in zip(then, otherwise, strict=True))
    return Either(condition, then, otherwise)


def fresh(b: Builder, expr: Expr, *, borrowed: bool = False, frozen: str = "", name: str = "") -> Value:
    """A new object with this value."""
    if not holds_mutable(expr.type):
        return b.pin(expr)
    return Ref(local(b, expr, name), frozen=frozen or (SHARED if borrowed else ""), borrowed=borrowed)


def local(b: Builder, expr: Expr, name: str = "") -> Var:
    """A mutable variable, whose type is wide enough for whatever is put in it later."""
    nodes: list[Any] = [frame.node for frame in b.frames if frame.node]
    site = (name, expr.type, *((node.lineno, node.col_offset) for node in nodes))
    var = b.variable(widened(b, expr, b.widths.get(site, expr.type)))
    b.sites[var] = site
    return var


def widen(b: Builder, place: Expr, kind: t.Type) -> None:
    """Let a place of no declared type hold values of another type too."""
    root, wanted = path(place).root, joined(place.type, kind)
    if root not in b.sites or wanted is place.type or not is_storable(place.type, wanted):
        return
    for link in reversed(links(place)):
        holder = link.args[0].type
        if isinstance(holder, t.Object):
            return
        parts = list(holder.parts)
        at = link.detail if link.kind is Kind.GET else -1 if link.kind is Kind.ITEM else parts.index(link.type)
        parts[at] = wanted
        wanted = rebuilt(holder, tuple(parts))
    if _depth(wanted) > _DEEPEST_TYPE:
        b.refuse("the type of this container keeps growing", "Do not put a container inside itself.")
    b.widths[b.sites[root]] = wanted
    raise Widened


def _depth(kind: t.Type) -> int:
    return 1 + max(map(_depth, kind.parts), default=0)


def make_room(b: Builder, container: Value, *parts: t.Type) -> None:
    """A local that began as `set()` or `[1]` takes on the type of what is put in it."""
    if isinstance(container, Ref) and not container.frozen:
        place = place_of(b, container)
        widen(b, place, rebuilt(place.type, parts))


def current(b: Builder, value: Value) -> Value:
    """A new name for a container, which no earlier write can put in doubt."""
    return Ref(place_of(b, value), frozen=value.frozen) if isinstance(value, Ref) and not value.frozen else value


def shallow(b: Builder, expr: Expr) -> Value:
    """A new container with the same items as an old one."""
    copy = fresh(b, expr, borrowed=any(map(holds_mutable, expr.type.parts)))
    original = path_of(expr.args[0] if isinstance(expr, Op) and expr.kind in (Kind.CAST, Kind.SLICE) else expr)
    if isinstance(copy, Ref) and copy.borrowed and original and original.root is b.state:
        copy.lender = original
    return copy


def part(b: Builder, whole: Value, expr: Expr) -> Value:
    """A field or item of a value, given as an expression on `read(whole)`."""
    if not holds_mutable(expr.type):
        return b.pin(expr)
    if not isinstance(whole, Ref):
        return fresh(b, expr, borrowed=True)
    inner = Ref(expr, frozen=whole.frozen, borrowed=whole.borrowed, born=whole.born if whole.borrowed else None)
    inner.lender = whole.lender if isinstance(whole.place, Var) else None
    return inner


def write(
    b: Builder, change: Change, place: Expr, value: Expr = e.NONE, *, in_place: bool = False, reuses: bool = False
) -> None:
    """An assignment `in_place` gives a container new contents, so names for it go on naming it.

    One that `reuses` the old container's items leaves no name for it or for them that can be followed.
    """
    target = path(place)
    gone = place if change is Change.ASSIGN and not in_place else None
    _permit(b, place, target, replaces=gone is not None)
    span = b.span()
    if change is Change.REMOVE and isinstance(place.type, t.Map):
        gone = e.item(place, value)
    if gone is not None and holds_mutable(gone.type):
        home = None if b.loops or reuses else b.variable(gone)
        event = Event(e.serial(), path(gone), span, unseats=True, new_home=home)
    else:
        shifts = in_place or (isinstance(place.type, t.Seq) and change not in (Change.ASSIGN, Change.PUSH))
        event = Event(e.serial(), target, span, unseats=shifts, inside=True)
    b.emit(statement := Write(change, place, value, span))
    if gone is not None and not reuses:
        b.replacements.append(statement)
    b.events += (event,)


def writable(b: Builder, value: Value) -> Expr:
    """The place of a container that is about to be changed."""
    if not isinstance(value, Ref):
        b.fail(f"TypeError: a {read(b, value).type} cannot be changed")
    if value.frozen:
        b.refuse(f"this cannot be changed: {value.frozen}", "Change a deep copy, or the original.")
    return place_of(b, value)


def _permit(b: Builder, place: Expr, target: Path, *, replaces: bool) -> None:
    if b.gathers and target.root.born < b.gathers[-1]:
        b.refuse("a comprehension, or a loop that can end early, cannot write", "Write in a plain `for` loop.")
    if b.purpose is Purpose.CLAIM and target.root is b.state:
        b.refuse("a claim cannot write to the state", "Compute what it needs without changing anything.")
    for link in links(place):
        owner = link.args[0].type
        if link.kind is Kind.GET and isinstance(owner, t.Object):
            field = model_of(owner.cls).fields[owner.names[link.detail]]
            filling = b.purpose is Purpose.START and not (replaces and link is place)
            if field.final and link.args[0] not in b.building and not filling:
                b.refuse(f"`{field.name}` is Final, so only __init__ can change it", "Remove Final, or this write.")
    for who, _, fixed, _ in b.confinements:
        for name in (name for name, kept in fixed.items() if kept.overlaps(target)):
            hint = "Only the gateway does." if name else "Keep the write for a hook or a command that may."
            b.refuse(f"{who} cannot write" + (name and f" `{name}`"), hint)
    for obligation in b.obligations:
        if obligation.fixed and obligation.fixed.overlaps(target):
            b.refuse("a refinement cannot change its concrete machine", "Keep history in the refinement's fields.")
        if obligation.driven and obligation.driven.overlaps(target):
            actions = [f.receiver for f in b.frames[obligation.depth :] if hasattr(f.function, "installed")]
            if not any(isinstance(on, Ref) and path(on.place).covers(obligation.driven) for on in actions):
                b.refuse("only its own actions can change the abstract machine", "Call one of them.")


def owned(b: Builder, value: Value, kind: t.Type) -> Expr:
    """A value that is about to be stored. A container that is stored elsewhere has to leave that place."""
    if isinstance(value, Either):
        result: Expr = b.branch(
            value.condition,
            lambda: b.bind(owned(b, value.then, kind)),
            lambda: b.bind(owned(b, value.otherwise, kind)),
        )
        return result
    expr = read(b, value)
    if isinstance(value, Ref):
        if value.frozen:
            b.refuse(f"this cannot be stored: {value.frozen}", COPY)
        source = path(expr)
        if isinstance(expr, Var):
            is_shared = expr is b.state or bool(b.loops and expr.born < b.loops[-1].born)
        else:
            is_shared = bool(b.loops or b.gathers) or b.rules_out(e.TRUE)  # A refusal ends a path that cannot run.
        if is_shared:
            b.refuse(TWO_PLACES, COPY)
        if not isinstance(expr, Var):
            moved = Var(expr.type, "moved")
            b.emit(Let(moved, expr))
            b.moves[moved], expr = (source, b.span()), moved
        b.events += (Event(e.serial(), source, b.span(), unseats=True),)
    return coerced(b, expr, kind)


def store(b: Builder, place: Expr, value: Value) -> None:
    """Assign a value to a place. Names for a container that is stored follow it to its new home."""
    if any(e.same(place, place_of(b, ref)) for ref in refs_in(value)) and not isinstance(value, tuple):
        if isinstance(value, Either):
            b.branch(value.condition, lambda: store(b, place, value.then), lambda: store(b, place, value.otherwise))
        return
    if isinstance(value, Ref) and isinstance(value.place, Var) and value.lender and path(place).covers(value.lender):
        return write(b, Change.ASSIGN, place, b.pin(coerced(b, read(b, value), place.type)), reuses=True)
    known, source = len(b.events), place_of(b, value) if isinstance(value, Ref) else None
    whole = (
        source is not None and source.type is place.type and all(op.kind is not Kind.AS for op in links(source)[-1:])
    )
    expr = b.pin(owned(b, value, place.type))
    b.events, moves = b.events[:known], b.events[known:]
    write(b, Change.ASSIGN, place, expr)
    for move in moves:
        b.events += (move._replace(when=e.serial(), new_home=place if whole else None),)


def constant(b: Builder, known: Any) -> Value:
    """A Python object that a model mentions: a literal, a global, a default."""
    cls: Any = type(known)
    if known is None or cls is bool:
        return e.NONE if known is None else e.boolean(known)
    if cls in (int, str, bytes):
        return Const(t.INT if cls is int else t.Atom(cls), known)
    if cls is tuple:
        return tuple(constant(b, item) for item in known)
    if isinstance(known, Sort):
        return Unusable(f"{known!r} is a sort's literal", "Make it a Final field that __init__ takes as a parameter.")
    if isinstance(known, Enum):
        reason = flaw(cls)
        return (
            Unusable(f"{cls.__name__} is not in the language", reason) if reason else Const(t.Enumeration(cls), known)
        )
    if hasattr(cls, "__dataclass_fields__") and not isinstance(known, t.Type) and not flaw(cls):
        return record(b, cls, {f.name: constant(b, getattr(known, f.name)) for f in dataclasses.fields(cls)})
    if t.is_named_tuple(cls) and not cls.__module__.startswith("geeg.spec") and not flaw(cls):
        return record(b, cls, {name: constant(b, item) for name, item in known._asdict().items()})
    if cls is defaultdict:
        return Unusable("a defaultdict is not in the language", f"{NO_DEFAULTDICT}.")
    if cls in (*t.MUTABLE, frozenset) and getattr(known, "maxlen", None) is None:
        value = fresh(b, _container(b, known), frozen="it belongs to a module or a class")
        if isinstance(value, Ref) and cls is list and len(known) <= LONGEST_UNROLLED:
            value.items = tuple(constant(b, item) for item in known)
        return value
    return Static(known)


def _container(b: Builder, known: Any) -> Expr:
    cls = type(known)
    items = [read(b, constant(b, item)) for item in (sorted(known, key=repr) if cls in (set, frozenset) else known)]
    if cls not in (dict, Counter):
        return literal(b, cls, items)
    values = [_container(b, v) if type(v) is dict else read(b, constant(b, v)) for v in known.values()]
    value_type = t.INT if cls is Counter else common(b, [value.type for value in values])
    var = b.variable(e.default(t.Map(cls, joined_all([key.type for key in items]), value_type)))
    for key, value in zip(items, values, strict=True):
        b.emit(
            Write(Change.ASSIGN, e.item(var, widened(b, key, var.type.parts[0])), widened(b, value, value_type), None)
        )
    return var


def literal(b: Builder, cls: type, items: list[Expr]) -> Expr:
    item = common(b, [item.type for item in items])
    kind = t.Seq(cls, item, None) if cls in (list, deque, tuple) else t.Set(cls, item)
    return Op(Kind.LITERAL, kind, *(widened(b, each, item) for each in items))


def record(b: Builder, cls: type, fields: dict[str, Value]) -> Expr:
    """A dataclass or a NamedTuple. It has its arguments' types until it is stored where others are declared."""
    items = [contained(b, value) for value in fields.values()]
    if any(holds_mutable(item.type) for item in items):
        b.refuse(f"a {cls.__name__} cannot hold a mutable container", "Use a frozenset or a tuple.")
    return Op(Kind.MAKE, t.Record(cls, tuple(fields), tuple(item.type for item in items)), *items)
