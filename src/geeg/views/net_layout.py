"""Where a net's nodes go: where its file has them, or else in columns along the flow of tokens."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import dist
from statistics import fmean

from geeg.spec.nets import Net
from geeg.views.drawing import Point

_ROW, _GAP, _NEAREST, _LARGEST = 68.0, 58.0, 66.0, 3000.0


def layout(net: Net, widths: Mapping[str, float]) -> dict[str, Point]:
    """`widths` has the room that each node's label takes."""
    return _as_saved(net) or _in_columns(net, widths)


def _as_saved(net: Net) -> dict[str, Point] | None:
    """Scaled to our shapes. Some tools save one position for all, and WoPeD one for each branch of a choice."""
    stacks: dict[Point, list[str]] = defaultdict(list)
    for node, position in net.positions.items():
        stacks[position].append(node)
    if len(net.positions) < len(net.labels) or len(stacks) <= max(1, len(net.labels) / 2):
        return None
    gaps = sorted(min(dist(one, other) for other in stacks if other != one) for one in stacks)
    scale = _NEAREST / gaps[len(gaps) // 8]
    if not all(0 <= (max(axis) - min(axis)) * scale < _LARGEST for axis in zip(*stacks, strict=True)):
        return None
    left, top = map(min, zip(*stacks, strict=True))
    return {
        node: ((x - left) * scale, (y - top) * scale + 0.7 * _ROW * (level - (len(nodes) - 1) / 2))
        for (x, y), nodes in stacks.items()
        for level, node in enumerate(sorted(nodes, key=lambda node: _height(net, node)))
    }


def _height(net: Net, node: str) -> float:
    return fmean([net.positions[other][1] for other in _neighbours(net, node)] or [0])


def _neighbours(net: Net, node: str) -> list[str]:
    return (
        [*net.inputs[node], *net.outputs[node]] if node in net.inputs else [*net.producers[node], *net.consumers[node]]
    )


def _in_columns(net: Net, widths: Mapping[str, float]) -> dict[str, Point]:
    after: dict[str, Iterable[str]] = {**net.consumers, **net.outputs}
    order = list(_finished([*net.initial, *net.labels], after, set()))[::-1]
    depths, done = dict.fromkeys(order, 0), set()
    for node in order:  # An arc back to a node that is done closes a cycle.
        done.add(node)
        depths |= {other: max(depths[other], depths[node] + 1) for other in after[node] if other not in done}
    columns = [[node for node in net.labels if depths[node] == depth] for depth in sorted(set(depths.values()))]
    rows: dict[str, float] = {}
    for column in [*columns, *reversed(columns), *columns]:
        column.sort(key=lambda node: fmean([rows[other] for other in _neighbours(net, node) if other in rows] or [0]))
        rows |= {node: row - (len(column) - 1) / 2 for row, node in enumerate(column)}
    points: dict[str, Point] = {}
    x = earlier = 0.0
    for column in columns:
        width = max(widths[node] for node in column)
        x, earlier = x + max(_GAP, (earlier + width) / 2 + 10), width
        points |= {node: (x, rows[node] * _ROW) for node in column}
    return points


def _finished(nodes: Iterable[str], after: Mapping[str, Iterable[str]], seen: set[str]) -> Iterator[str]:
    """In the order in which a depth-first search leaves them."""
    for node in nodes:
        if node not in seen:
            seen.add(node)
            yield from _finished(after[node], after, seen)
            yield node
