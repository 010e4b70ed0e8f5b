"""Lifts a `for` statement: unrolled if its items are known, as a search if it can end early, or else in bulk."""

import ast
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr
from geeg.refine.lift import blocks, calls, items, library, operators, streams, terms
from geeg.refine.lift.builder import BROKE, RETURNED, SKIPPING, Builder
from geeg.refine.lift.values import Cell, Ref, Stream, Unusable, Value


class Exit(ast.stmt):
    """Stands for the statements with which an iteration leaves its loop. They run after the search."""

    reached: Callable[[], None]


def for_loop(b: Builder, node: ast.For) -> None:
    stream, frame, broke = streams.of(b, terms.evaluate(b, node.iter)), b.frame, b.flag(BROKE)

    def iterate(body: Sequence[ast.stmt], item: Value) -> None:
        with b.within(frame):
            frame.node = node
            blocks.assign(b, node.target, item)
            blocks.execute(b, body)
            b.name(SKIPPING, e.FALSE)

    b.name(BROKE, e.FALSE)
    if stream.items is not None:
        for item in stream.items:
            blocks.unless(b, (RETURNED, BROKE), lambda: iterate(node.body, item))  # noqa: B023
    elif any(_exits(node.body)):
        _search(b, node, stream, iterate)
    else:
        _bulk(b, node, lambda: stream.each(lambda item: iterate(node.body, item)))
    left = b.flag(BROKE)
    b.name(BROKE, broke)
    b.name(SKIPPING, e.FALSE)
    if node.orelse:
        b.branch(e.negation(left), lambda: blocks.execute(b, node.orelse))


def _bulk(b: Builder, node: ast.For, run: Callable[[], None]) -> None:
    """A local that carries a total or a flag across iterations lives in a variable meanwhile."""
    names, cells = b.frame.names, {}
    for name in dict.fromkeys(calls.assigned_in(node.body)):
        value, changes = names.get(name), list(_changes(node.body, name))
        if isinstance(value, Cell) or (isinstance(value, Ref) and all(isinstance(c, ast.AugAssign) for c in changes)):
            continue
        if isinstance(value, Expr) and all(_accumulates(change, name) for change in changes):
            cells[name] = Cell(b.variable(value))
        b.name(name, cells.get(name) or _carried(name))
    run()
    for flag in (RETURNED, BROKE):
        b.name(flag, e.FALSE)
    for name, cell in cells.items():
        b.name(name, b.pin(cell.var))
    while b.deferred and not b.loops:
        b.deferred.pop()[2]()


def _carried(name: str) -> Unusable:
    hint = "Use a comprehension with any, all, sum, min or max."
    return Unusable(f"`{name}` depends on the order of the loop's iterations", hint)


def _changes(body: Sequence[ast.stmt], name: str) -> Iterator[ast.AST]:
    """The statement, or else the target, of each assignment to a name."""
    seen: set[ast.AST] = set()
    for node in calls.own_nodes(body):
        if isinstance(node, ast.Assign | ast.AugAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name) and target.id == name:
                    seen.add(target)
                    yield node
        elif node not in seen and not isinstance(getattr(node, "ctx", None), ast.Load):
            if name in (getattr(node, "id", None), getattr(node, "name", None)):
                yield node


def _accumulates(change: ast.AST, name: str) -> bool:
    if isinstance(change, ast.Assign):
        return isinstance(change.value, ast.Constant | ast.Attribute) or name in _loaded([change.value])
    return isinstance(change, ast.AugAssign)


def _loaded(nodes: Sequence[ast.AST]) -> set[str]:
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _exits(body: list[ast.stmt], *, breaks: bool = True) -> Iterator[list[ast.stmt]]:
    """Each block that leaves the loop."""
    if any(isinstance(node, ast.Return) or (breaks and isinstance(node, ast.Break)) for node in body):
        yield body
        return
    for node in body:
        holder: Any
        for holder in (
            node.cases if isinstance(node, ast.Match) else [] if isinstance(node, ast.FunctionDef) else [node]
        ):
            yield from _exits(getattr(holder, "body", []), breaks=breaks and not isinstance(node, ast.For))
            yield from _exits(getattr(holder, "orelse", []), breaks=breaks)


def _search(b: Builder, node: ast.For, stream: Stream, iterate: Callable[[Sequence[ast.stmt], Value], None]) -> None:
    """Find out whether an iteration would leave, and then do what it would do."""
    body = copy.deepcopy([statement for statement in node.body], _keeping_exits(node.body))
    exits = list(_exits(body))
    tail, marker = list(exits[0]), ast.copy_location(Exit(), node)
    if any(list(map(ast.dump, block)) != list(map(ast.dump, tail)) for block in exits):
        b.refuse("this loop can end in two different ways", "Use one loop, or one any(...), for each.")
    if any(isinstance(inner, ast.Continue) for inner in calls.own_nodes(tail)):
        b.refuse("this loop is too tangled to follow", "Use any(...) or all(...).")
    for block in exits:
        block[:] = [marker]
    for name in calls.assigned_in([node.target, *body]):
        b.name(name, _carried(name))

    def each(consume: Callable[[Value], None]) -> None:
        def attempt(item: Value) -> None:
            marker.reached = lambda: consume(item)
            iterate(body, item)

        stream.each(attempt)

    if not _loaded(tail) & set(calls.assigned_in([node.target])):
        found = b.any(lambda give: each(lambda _: give(e.TRUE)))
        b.branch(found, lambda: blocks.execute(b, tail))
    else:
        matching = library.first_of(b, Stream(each))
        b.branch(operators.truth(b, matching), lambda: iterate(tail, items.item(b, matching, e.integer(0))))


def _keeping_exits(body: Sequence[ast.stmt]) -> dict[int, Any]:
    """A memo under which a deep copy shares the markers of enclosing searches."""
    return {id(node): node for node in calls.own_nodes(body) if isinstance(node, Exit)}
