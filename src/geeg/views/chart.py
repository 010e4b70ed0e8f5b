"""A message sequence chart: a line for each node, a row for each step, and an arrow for each message."""

from itertools import accumulate
from typing import NamedTuple

from geeg.refine.results import Flight, Traffic
from geeg.views.drawing import Drawing, Point, arrow, box, label, line, rim, text, width_of
from geeg.views.markup import Content, Markup, many, note
from geeg.views.steps import ROWS

_NODES, _FLYING = 10, 6
"""The most nodes, and messages still in flight, that are drawn."""

_ROOM = 120
"""About how many columns of text the nodes share."""

_ROW, _PILL, _MARGIN, _TOP = 32, 20, 44, 22


class _Row(NamedTuple):
    number: str
    node: str | None
    words: str
    kind: str


def chart_view(traffic: Traffic | None, *, fails: bool, most: int = ROWS) -> Content:
    if traffic is None or not traffic.events:
        return None
    flying = sum(flight.sent > 0 and not flight.ended for flight in traffic.flights)
    left_out = [
        (len(traffic.events) - most, "earlier step"),
        (len(traffic.nodes) - _NODES, "node"),
        (flying - _FLYING, "more message"),
    ]
    omissions = ", ".join(many(count, noun) for count, noun in left_out if count > 0)
    return chart_of(traffic, fails=fails, most=most).view(), note(f"Not drawn: {omissions}.") if omissions else None


def chart_of(traffic: Traffic, *, fails: bool, most: int = ROWS) -> Drawing:
    """Of a long run it draws the end, and of many nodes those that acted last."""
    skipped = max(len(traffic.events) - most, 0)
    latest = [node for node, _ in reversed(traffic.events) if node] + [f.to for f in reversed(traffic.flights)]
    kept = list(dict.fromkeys([*latest, *traffic.nodes]))[:_NODES]
    nodes = [node for node in traffic.nodes if node in kept]
    flights = [f for f in traffic.flights if {f.source, f.to} <= {*nodes} and (f.ended or f.sent) > skipped]
    flying = [flight for flight in flights if not flight.ended][-_FLYING:]
    rows = _rows(traffic, skipped, fails) + [_Row("", flight.to, flight.message, "hollow dashed") for flight in flying]
    room = max(_ROOM // max(len(nodes), 1), 18)
    rows = [row._replace(words=label(row.words, min(room, 56))) for row in rows]
    names = {node: label(node, room) for node in nodes}
    widths = [max(width_of(w) for w in [names[n], *(r.words for r in rows if r.node == n)]) + 16 for n in nodes]
    edges = list(accumulate((max(width, 80) + 22 for width in widths), initial=float(_MARGIN)))
    xs = {node: (left + right) / 2 for node, left, right in zip(nodes, edges, edges[1:], strict=False)}
    width = max([edges[-1] + 14, *(width_of(row.words) + 2 * _MARGIN + 30 for row in rows if row.node not in xs)])
    height = _TOP + _ROW * (len(rows) + 0.8)

    def place(row: int, node: str | None) -> Point:
        return xs.get(node or "", (_MARGIN + width) / 2), _TOP + _ROW * (row + 1.1)

    shapes = [line([(x, _TOP), (x, height - 6)], "faint") for x in xs.values()]
    ends = [(f, f.ended - skipped - 1) for f in flights if f.ended]
    for flight, end in ends + [(flight, len(rows) - len(flying) + n) for n, flight in enumerate(flying)]:
        first = max(flight.sent - skipped - 1, -1)
        sizes = (width_of(rows[first].words if first >= 0 else "") + 16, width_of(rows[end].words) + 16)
        shapes.append(_flight(flight, place(first, flight.source), place(end, flight.to), *sizes))
    for node, x in xs.items():
        shapes += [box((x, _TOP), width_of(names[node]) + 16, 24, "tint"), text((x, _TOP), names[node], "bold")]
    for number, row in enumerate(rows):
        at = place(number, row.node)
        radius = 3 if "act" in row.kind else _PILL / 2
        shapes += [text((_MARGIN - 12, at[1]), row.number, "soft", "end")] if row.number else []
        shapes += [box(at, width_of(row.words) + 16, _PILL, row.kind, radius), text(at, row.words)]
    title = f"Message sequence chart of {many(len(traffic.events), 'step')} among {many(len(traffic.nodes), 'node')}"
    return Drawing(width, height, title, shapes)


def _rows(traffic: Traffic, skipped: int, fails: bool) -> list[_Row]:
    """An action is a box, an arrival is a pill, and a loss is a dashed pill where the message should have come."""
    endings = {flight.ended: flight for flight in traffic.flights}
    rows = []
    for number, (node, words) in enumerate(traffic.events[skipped:], skipped + 1):
        flight, kind = endings.get(number), "act"
        if flight is not None and flight.is_lost and node is None:
            node, words, kind = flight.to, f"lost: {flight.message}", "hollow dashed"
        elif flight is not None and not flight.is_lost:
            kind = "hollow"
        is_failing = fails and number == len(traffic.events)
        rows.append(_Row(str(number), node, words, kind.replace("hollow", "") + " bad" if is_failing else kind))
    return rows


def _flight(flight: Flight, start: Point, end: Point, leaving: float, arriving: float) -> Markup:
    kind = "bad dashed" if flight.is_lost else "" if flight.ended else "soft dashed"
    if flight.source == flight.to:
        a, b = (start[0] + leaving / 2, start[1]), (end[0] + arriving / 2, end[1])
        bulge = max(a[0], b[0]) + 24
        return arrow([a, (bulge, a[1]), (bulge, b[1]), b], kind)
    side = 1 if end[0] > start[0] else -1
    tip = (end[0] - side * (arriving / 2 - 2), end[1] - 5)
    return arrow([rim(start, leaving, _PILL, tip), tip], kind)
