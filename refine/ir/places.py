"""Which parts of which mutable variables a piece of IR touches."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var, resolved, same
from geeg.refine.ir.statements import Change, For, Statement, Write, operands
from geeg.spec.language import types as t

Step: TypeAlias = int | Expr | None
"""A field's index, an item's key, or None for any item."""


class Path(NamedTuple):
    root: Var
    steps: tuple[Step, ...]

    def plus(self, step: Step) -> "Path":
        return Path(self.root, (*self.steps, step))

    def overlaps(self, other: "Path") -> bool:
        """Whether one of the two may lie within the other."""
        return self.root is other.root and all(map(_may_meet, self.steps, other.steps))

    def covers(self, other: "Path") -> bool:
        """Whether the other is certain to lie within this one."""
        return (
            self.root is other.root
            and len(self.steps) <= len(other.steps)
            and all(map(must_meet, self.steps, other.steps))
        )


def _may_meet(a: Step, b: Step) -> bool:
    if isinstance(a, int) and isinstance(b, int):
        return a == b
    x, y = (resolved(step) if isinstance(step, Expr) else None for step in (a, b))
    if isinstance(x, Const) and isinstance(y, Const):
        return bool(x.value == y.value or (x.type is t.INT and min(x.value, y.value) < 0))  # Index -1 may be 0.
    return True


def must_meet(a: Step, b: Step) -> bool:
    return same(a, b) if isinstance(a, Expr) and isinstance(b, Expr) else a is not None and a == b


def links(place: Expr) -> list[Op]:
    """The operations of a place, from its root outwards."""
    if isinstance(place, Op) and place.kind in (Kind.GET, Kind.ITEM, Kind.AS):
        return [*links(place.args[0]), place]
    return []


def path_of(expr: Expr) -> Path | None:
    """The path of an expression that is a place."""
    chain = links(expr)
    root = chain[0].args[0] if chain else expr
    if not isinstance(root, Var) or not root.volatile:
        return None
    return Path(root, tuple(op.detail if op.kind is Kind.GET else op.args[1] for op in chain if op.kind is not Kind.AS))


class Read(NamedTuple):
    path: Path
    shallow: bool = False
    """Whether only the presence of the last step's key matters, and not what is under it."""


def reads(expr: Expr) -> Iterator[Read]:
    if not expr.volatile:
        return
    if path := path_of(expr):
        yield Read(path)
        yield from _key_reads(path)
    elif isinstance(expr, Op):
        if expr.kind in (Kind.HAS, Kind.SIZE) and (path := path_of(expr.args[0])):
            path = path.plus(expr.args[1] if expr.kind is Kind.HAS else None)
            yield Read(path, shallow=True)
            yield from _key_reads(path)
        else:
            for arg in expr.args:
                yield from reads(arg)


def _key_reads(path: Path) -> Iterator[Read]:
    for step in path.steps:
        if isinstance(step, Expr):
            yield from reads(step)


def read_by(statement: Statement) -> Iterator[Read]:
    if isinstance(statement, Write):
        yield from reads(statement.value)
        yield from _key_reads(written_by(statement))
    elif (
        isinstance(statement, For) and isinstance(statement.source.type, t.Map) and (path := path_of(statement.source))
    ):
        yield Read(path.plus(None), shallow=True)
    else:
        for expr in operands(statement):
            yield from reads(expr)


def written_by(write: Write) -> Path:
    path = path_of(write.place)
    assert path is not None
    return path.plus(write.value) if write.change in (Change.INSERT, Change.REMOVE) else path
