"""Which activities are in order, and so which variables parallel branches race for.

A variable travels in the control token, and a join keeps its newest value. That is right unless two activities that
are not in order use it, and one of them writes. Then it is kept in a token of their flow, which they take in turn.
Sets of nodes are bit masks.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from operator import or_
from typing import TypeAlias

from geeg.extensions.workflows.activities import Flow, If, Pick, Scope, Sequence
from geeg.extensions.workflows.compiler.links import refuse
from geeg.extensions.workflows.compiler.tree import Link, Node

_Point: TypeAlias = tuple[str, Node]
"""A node is "ready" when control comes to it, "begun" when its links have come too, and at last "over"."""


def share_what_races(nodes: list[Node]) -> None:
    """`nodes` has each one before those inside it, at its index."""
    if not any(isinstance(node.activity, Flow) for node in nodes):
        return
    inside = [1 << node.index for node in nodes]
    for node in reversed(nodes[1:]):
        assert node.parent
        inside[node.parent.index] |= inside[node.index]
    before, users, writers = _before(nodes, inside), defaultdict[str, int](int), defaultdict[str, int](int)
    for node in nodes:
        for step in node.steps.values():
            for slot in step.touches():
                users[slot] |= 1 << node.index
            for slot in filter(None, step.writes()):
                writers[slot] |= 1 << node.index
    for flow in (node for node in nodes if isinstance(node.activity, Flow)):
        # A link carries no shared variable, so one that crosses this flow's edge must stay within the sharing flow.
        home = next(
            each for each in (flow, *flow.ancestors()) if isinstance(each.activity, Flow) and not each.is_porous
        )
        taken = {slot for each in (flow, *flow.ancestors()) for slot in each.shares}
        for slot in sorted(writers.keys() - taken):
            if any(
                not before[other] >> writer & 1
                for branch in flow.children
                for writer in _members(writers[slot] & inside[branch.index])
                for other in _members(users[slot] & inside[flow.index] & ~inside[branch.index] & ~before[writer])
                if other != flow.index
            ):
                for each in home.subtree():
                    each.shares = [other for other in each.shares if other != slot]
                home.shares.append(slot)


def dependants_among(scopes: dict[str, Node], upstream: list[int]) -> dict[str, list[str]]:
    """For each scope, the others that cannot end until some link has left it."""
    return {
        name: [
            other
            for other, peer in scopes.items()
            if other != name and any(upstream[peer.index] >> link.sources[0].index & 1 for link in scope.leaving)
        ]
        for name, scope in scopes.items()
        if scope.leaving
    }


def upstream_of(nodes: list[Node]) -> list[int]:
    """For each node, those that must be over before it is."""
    known: dict[_Point, int] = {}
    for point, causes in _in_order(nodes):
        known[point] = reduce(or_, map(known.__getitem__, causes), (point[0] == "over") << point[1].index)
    return [known["over", node] for node in nodes]


def _members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _before(nodes: list[Node], inside: list[int]) -> list[int]:
    """For each node, those whose writes are sure to be in its token when it begins."""
    known: dict[_Point, int] = {}

    def brought(link: Link) -> int:
        """A fault sets a link at a scope's edge without waiting for the other side."""
        [source], [target] = link.sources, link.targets
        if any(node.is_guarded and link in node.entering for node in link.between(target)):
            return 0
        mask = known["over", source]
        for scope in (node for node in link.between(source) if node.is_guarded and link in node.leaving):
            mask = mask & inside[scope.index] | known["begun", scope]
        return mask

    for point, causes in _in_order(nodes):
        kind, node = point
        if kind == "begun":
            mask = known["ready", node]
            for link in node.incoming:
                mask |= brought(link)
        else:
            mask = 0
            for cause in causes:
                mask |= known[cause]
            # Control does not wait for the links into a branch that is not taken.
            is_optional = isinstance(node.activity, If | Pick | Scope) or (node.suppresses and node.incoming)
            if kind == "over":
                mask = inside[node.index] | (known["begun", node] if is_optional else mask)
        known[point] = mask
    return [known["begun", node] for node in nodes]


def _in_order(nodes: list[Node]) -> list[tuple[_Point, list[_Point]]]:
    causes: dict[_Point, list[_Point]] = {("ready", nodes[0]): []}
    for node in nodes:
        causes["begun", node] = [("ready", node), *(("over", link.sources[0]) for link in node.incoming)]
        causes["over", node] = [("begun", node), *(("over", child) for child in node.children)]
        for previous, child in zip([None, *node.children], node.children, strict=False):
            after = previous if isinstance(node.activity, Sequence) else None
            if child.part in ("catch", "termination"):
                after = node.children[0]
            causes["ready", child] = [("over", after) if after else ("begun", node)]
    try:
        return [(point, causes[point]) for point in TopologicalSorter(causes).static_order()]
    except CycleError as error:
        cycle = error.args[1]
        links = [
            link
            for first, (kind, node) in pairwise(cycle)
            for link in node.incoming
            if kind == "begun" and first == ("over", link.sources[0])
        ]
        names = ", ".join(repr(link.name) for link in links)
        refuse(links[0].targets[0], f"SA00072: {links[0].targets[0].label} waits for itself, through the links {names}")
