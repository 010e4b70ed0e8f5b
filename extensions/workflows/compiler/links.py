"""The rules that WS-BPEL sets for links, by their numbers."""

from collections import Counter
from collections.abc import Iterable
from typing import NoReturn

from geeg.extensions.workflows.activities import Flow, ProcessError, RepeatUntil, While, listed, pairs
from geeg.extensions.workflows.compiler.tree import Link, Node


def refuse(node: Node, reason: str) -> NoReturn:
    raise ProcessError(reason, node.activity.where)


def connect(node: Node) -> None:
    """Find the links that it names, among those of the flows around it, and declare its own."""
    activity = node.activity
    sources, targets = [name for name, _ in pairs(activity.sources)], listed(activity.targets)
    _distinct(node, sources, "SA00068: {} is the source of the link {!r} twice")
    _distinct(node, targets, "SA00069: {} is the target of the link {!r} twice")
    node.outgoing, node.incoming = [_find(node, name) for name in sources], [_find(node, name) for name in targets]
    for link in node.outgoing:
        link.sources.append(node)
    for link in node.incoming:
        link.targets.append(node)
    if isinstance(activity, Flow):
        _distinct(node, activity.links, "SA00064: {} declares the link {!r} twice")
        node.links = {name: Link(name, node) for name in activity.links}


def _distinct(node: Node, names: Iterable[str], reason: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            refuse(node, reason.format(node.label, name))


def _find(node: Node, name: str) -> Link:
    barrier = ""
    for inner, around in zip([node, *node.ancestors()], node.ancestors(), strict=False):
        if inner.part == "compensation":
            barrier = "a compensation handler"
        elif isinstance(around.activity, While | RepeatUntil):
            barrier = f"the loop {around.label}"
        if name in around.links:
            if barrier:
                refuse(node, f"SA00070: the link {name!r} crosses the edge of {barrier}")
            return around.links[name]
    refuse(node, f"SA00065: no flow around {node.label} declares the link {name!r}")


def close(flow: Node) -> None:
    """Check a flow's links once all that is inside it is known, and note what they cross."""
    seen: dict[tuple[Node, Node], str] = {}
    for name, link in flow.links.items():
        for ends, kind in ((link.sources, "source"), (link.targets, "target")):
            if len(ends) != 1:
                where = ends[1] if ends else flow
                refuse(where, f"SA00066: the link {name!r} needs one {kind}, and has {len(ends) or 'none'}")
        [source], [target] = link.sources, link.targets
        if (other := seen.setdefault((source, target), name)) != name:
            refuse(target, f"SA00067: the links {other!r} and {name!r} both go from {source.label} to {target.label}")
        left, entered = [source, *link.between(source)], [target, *link.between(target)]
        for node in entered:
            if node.part and node not in left:
                refuse(target, f"SA00071: the link {name!r} goes into a handler of {_owner(node).label}")
        for node in left:
            if node.part and node not in entered and _owner(node) in entered:
                refuse(target, f"SA00071: the link {name!r} goes from a handler into its scope, {_owner(node).label}")
        for node in left[1:]:
            node.is_porous = True
            node.leaving += [link] * (node not in entered)
        for node in entered[1:]:
            node.is_porous = True
            node.entering += [link] * (node not in left)


def _owner(handler: Node) -> Node:
    assert handler.parent
    return handler.parent
