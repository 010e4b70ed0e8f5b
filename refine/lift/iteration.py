"""Lifts a `for` statement: unrolled if its items are known, as a search if it can end early, or else in bulk."""

import ast
import copy
from collections.abc import Callable
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr
from geeg.refine.lift import blocks, calls, items, operators, streams, terms
from geeg.refine.lift.builder import BROKE, RETURNED, SKIPPING, Builder
from geeg.refine.lift.values import UNBOUND, Cell, Pool, Ref, Stream, Unusable, Value

Body = list[ast.stmt]


class Exit(ast.stmt):
    """Stands for the statements with which an iteration leaves its loop. They run after the search."""

    reached: Callable[[], None]


class ForLoop:
    def __init__(self, b: Builder, node: ast.For) -> None:
        self.b, self.node, self.frame = b, node, b.frame
        self.stream = streams.of(b, terms.iterable(b, node.iter))
        self.outer_broke = b.flag(BROKE)

    def lift(self) -> None:
        b, node = self.b, self.node
        b.name(BROKE, e.FALSE)
        if self.stream.items is not None:
            for item in self.stream.items:
                blocks.unless(b, (RETURNED, BROKE), lambda: self._iterate(node.body, item))  # noqa: B023
            return self._finish(b.flag(BROKE))
        marker = ast.copy_location(Exit(), node)
        tails: list[Body] = []
        body = _marked(node.body, marker, tails)
        if all(len(tail) == 1 and isinstance(tail[0], Exit) for tail in tails):  # Only an outer search ends here.
            updates = dict(self.frame.updates)
            try:
                self._bulk()
            finally:
                self.frame.updates = updates
        else:
            self._search(body, marker, tails)

    def _iterate(self, body: Body, item: Value) -> None:
        with self.b.within(self.frame):
            self.frame.node = self.node
            blocks.assign(self.b, self.node.target, item)
            blocks.execute(self.b, body)
            self.b.name(SKIPPING, e.FALSE)

    def _finish(self, left_early: Expr) -> None:
        b = self.b
        b.name(BROKE, self.outer_broke)
        b.name(SKIPPING, e.FALSE)
        if self.node.orelse:
            b.branch(e.negation(left_early), lambda: blocks.execute(b, self.node.orelse))

    def _forget(self, name: str) -> None:
        """What an earlier iteration gave a name cannot be used, unless an enclosing loop keeps track of it."""
        if not isinstance(self.frame.names.get(name), Cell | Pool):
            hint = "Use a comprehension with any, all, sum, min or max."
            self.b.name(name, Unusable(f"`{name}` depends on the order of the loop's iterations", hint))

    def _bulk(self) -> None:
        b, body = self.b, self.node.body
        results: dict[str, Callable[[], Value]] = {}
        for name in dict.fromkeys(calls.assigned_in(body)):
            value = self.frame.names.get(name, UNBOUND)
            if isinstance(value, Expr | Ref) and name not in calls.assigned_in([self.node.target]):
                from geeg.refine.lift import accumulators

                if isinstance(value, Expr) and (result := accumulators.carry(b, name, value, self.node)):
                    results[name] = result
                elif isinstance(value, Ref) and accumulators.is_changed_in_place(name, body):
                    continue
            self._forget(name)
        for name in calls.assigned_in([self.node.target]):
            self._forget(name)
        self.stream.each(lambda item: self._iterate(body, item))
        b.name(RETURNED, e.FALSE)
        for name, result in results.items():
            b.name(name, result())
        self._finish(e.FALSE)

    def _search(self, body: Body, marker: Exit, tails: list[Body]) -> None:
        """Find out whether an iteration would leave, and then do what it would do."""
        b, node = self.b, self.node
        varying = set(calls.assigned_in([node.target, *body]))
        for name in varying:
            self._forget(name)

        def each(consume: Callable[[Value], None]) -> None:
            def attempt(item: Value) -> None:
                marker.reached = lambda: consume(item)
                self._iterate(body, item)

            self.stream.each(attempt)

        def leave(found: Value | None) -> None:
            if found is None:
                blocks.execute(b, tails[0])
            else:
                self._iterate(node.body, items.item(b, found, e.integer(0)))
                b.assume(e.disjunction(b.flag(RETURNED), b.flag(BROKE)))
            self._finish(e.TRUE)

        ways = {tuple(map(ast.dump, tail)) for tail in tails}
        needs_item = len(ways) > 1 or bool(varying & calls.mentioned_in(tails[0]))
        is_used_later = isinstance(tails[0][-1], ast.Break) and bool(varying & self._read_later())
        found = streams.first_of(b, Stream(each)) if needs_item or is_used_later else None
        if needs_item and found is None:
            b.refuse(streams.UNORDERED, "Take the item as a parameter, or use any(...) or min(...).")
        leaves = b.any(lambda give: each(lambda _: give(e.TRUE))) if found is None else operators.truth(b, found)
        b.branch(leaves, lambda: leave(found), lambda: self._finish(e.FALSE))

    def _read_later(self) -> set[str]:
        """The names that the rest of the function mentions and does not bind anew."""
        later = [
            node
            for node in ast.walk(self.frame.definition or self.node)
            if isinstance(node, ast.Name) and node.lineno > (self.node.end_lineno or 0)
        ]
        return calls.mentioned_in(later) - set(calls.assigned_in(later))


def _marked(body: Body, marker: Exit, tails: list[Body], *, is_inner: bool = False) -> Body:
    """A loop's body with `marker` in place of each run of statements that leaves the loop. These go into `tails`."""
    leaving = (ast.Return, Exit) if is_inner else (ast.Return, Exit, ast.Break)
    end = next((at for at, node in enumerate(body) if isinstance(node, leaving)), None)
    start = len(body)
    if end is not None:
        skipping = (ast.Continue, ast.Break) if is_inner else (ast.Continue,)
        start = max((at + 1 for at in range(end) if _has(body[at], skipping)), default=0)
        tails.append(body[start : end + 1])
    kept = [_marked_within(node, marker, tails, is_inner) for node in body[:start]]
    return kept if end is None else [*kept, marker]


def _marked_within(node: Any, marker: Exit, tails: list[Body], is_inner: bool) -> Any:
    known, changed = len(tails), copy.copy(node)
    if isinstance(node, ast.Match):
        changed.cases = [_marked_within(case, marker, tails, is_inner) for case in node.cases]
    if isinstance(node, ast.If | ast.For | ast.match_case):
        changed.body = _marked(node.body, marker, tails, is_inner=is_inner or isinstance(node, ast.For))
    if isinstance(node, ast.If | ast.For):
        changed.orelse = _marked(node.orelse, marker, tails, is_inner=is_inner)
    return changed if len(tails) > known else node


def _has(node: ast.AST, jumps: tuple[type, ...]) -> bool:
    """Whether a statement has one of these jumps, other than for a loop of its own."""
    inner = node.orelse if isinstance(node, ast.For) else ast.iter_child_nodes(node)
    return isinstance(node, jumps) or any(_has(child, jumps) for child in inner)
