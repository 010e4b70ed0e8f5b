"""A filter as a union of boxes, which is what the indexes and the covering test work on.

All that an attribute can be lies on one line: numbers, texts, false, true, NaN, and missing. Each point has a next one,
so a set of them is a sorted tuple of *cuts*: it starts at the first, stops short of the second, starts again at the
third, and so on. A *box* gives such a set to some attributes, and lets the others be anything.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from functools import lru_cache, reduce
from math import inf
from sys import intern
from typing import Any, NamedTuple

from geeg.extensions.events.errors import FilterError
from geeg.extensions.events.syntax import parse
from geeg.extensions.events.trees import FALSE, Tree
from geeg.extensions.events.values import NUMBER, Value, number_after, text_after_all

Point = tuple[int, Any]
Cuts = tuple[Point, ...]
Box = dict[str, Cuts]

NUMBERS, TEXTS, OTHERS = range(3)
LEAST: Point = NUMBERS, -inf
FIRST_TEXT: Point = TEXTS, ""
NO, YES, NAN, MISSING, END = ((OTHERS, place) for place in range(5))
ANYTHING: Cuts = (LEAST, END)

_MOST_CUTS = 1024
"""Multiplying out an `and` of `or`s stops short of this many cuts."""


def point_of(value: Value | None) -> Point:
    if type(value) is str:
        return TEXTS, value
    if value is None:
        return MISSING
    if type(value) is bool:
        return YES if value else NO
    return (NUMBERS, value) if value == value else NAN


def after(point: Point) -> Point:
    rank, value = point
    if rank == NUMBERS:
        return FIRST_TEXT if value == inf else (NUMBERS, number_after(value))
    return rank, value + ("\0" if rank == TEXTS else 1)


def complement(cuts: Cuts) -> Cuts:
    cuts = cuts[1:] if cuts and cuts[0] == LEAST else (LEAST, *cuts)
    return cuts[:-1] if cuts[-1] == END else (*cuts, END)


def intersection(some: Cuts, others: Cuts) -> Cuts:
    if len(some) > len(others):
        some, others = others, some
    cuts: list[Point] = []
    for at in range(0, len(some), 2):
        first, last = bisect_right(others, some[at]), bisect_left(others, some[at + 1])
        cuts += some[at : at + first % 2] + others[first:last] + some[at + 1 : at + 1 + last % 2]
    return tuple(cuts)


def union(some: Cuts, others: Cuts) -> Cuts:
    return complement(intersection(complement(some), complement(others)))


def is_inside(box: Box, outer: Box) -> bool:
    for name, wide in outer.items():
        if (cuts := box.get(name)) is None:
            return False
        for at in range(0, len(cuts), 2):
            place = bisect_right(wide, cuts[at])
            if not place % 2 or wide[place] < cuts[at + 1]:
                return False
    return True


def contains(box: Box, event: Mapping[str, Value]) -> bool:
    for name, cuts in box.items():  # noqa: SIM110
        if not bisect_right(cuts, point_of(event.get(name))) % 2:
            return False
    return True


class Region(NamedTuple):
    boxes: list[Box]
    """None is empty, or names an attribute that it lets be anything."""
    residue: Tree | None
    """If the boxes hold more than the filter does, the filter."""


@lru_cache(256)
def tree_of(text: str) -> Tree:
    """A text that is no filter matches nothing."""
    try:
        return parse(text)
    except FilterError:
        return FALSE


@lru_cache(256)
def region_of(text: str) -> Region:
    tree, widened = tree_of(text), list[Box]()
    boxes = _boxes(tree, False, widened)
    return Region(boxes, tree if widened else None)


def _boxes(tree: Tree, is_negated: bool, widened: list[Box]) -> list[Box]:
    """`widened` collects each box that stands in for several."""
    word = tree[0]
    if word == "not":
        return _boxes(tree[1], not is_negated, widened)
    if word != "and" and word != "or":
        return _alone(tree[1], complement(_cuts(tree)) if is_negated else _cuts(tree))
    parts = [_boxes(part, is_negated, widened) for part in tree[1]]
    return _all(parts, widened) if (word == "and") != is_negated else _any(parts)


def _alone(name: str, cuts: Cuts) -> list[Box]:
    return [{}] if cuts == ANYTHING else [{intern(name): cuts}] if cuts else []


def _cuts(test: Tree) -> Cuts:
    if test[0] == "has":
        return LEAST, MISSING
    operator, _, kind, operand = test
    if operator in ("!=", "not in"):
        return complement((*_cuts(("=" if operator == "!=" else "in", *test[1:])), MISSING, END))
    if operator == "in":
        points = set(map(point_of, operand))
        return tuple(sorted(points.symmetric_difference(map(after, points))))
    point = point_of(operand)
    if operator == "=":
        return point, after(point)
    if operator == "starts with":
        return point, NO if (end := text_after_all(operand)) is None else (TEXTS, end)
    low, high = (LEAST, FIRST_TEXT) if kind == NUMBER else (FIRST_TEXT, NO)
    cut = after(point) if operator in ("<=", ">") else point
    low, high = (low, cut) if operator in ("<", "<=") else (cut, high)
    return (low, high) if low < high else ()


def _any(parts: list[list[Box]]) -> list[Box]:
    """Boxes that name one attribute, and the same one, become one."""
    boxes, lines = list[Box](), dict[str, Cuts]()
    for box in (box for part in parts for box in part):
        if len(box) == 1:
            [(name, cuts)] = box.items()
            lines[name] = union(lines.get(name, ()), cuts)
        else:
            boxes.append(box)
    boxes += [box for name, cuts in lines.items() for box in _alone(name, cuts)]
    return boxes if all(boxes) else [{}]


def _all(parts: list[list[Box]], widened: list[Box]) -> list[Box]:
    common: Box = {}
    choices = []
    for part in parts:
        if len(part) > 1:
            choices.append(part)
        elif not part or not _narrow(common, part[0]):
            return []
    boxes = [common]
    for choice in choices:
        if _weight(boxes) * len(choice) + _weight(choice) * len(boxes) > _MOST_CUTS and boxes != [{}]:
            widened += (choice := [_hull(choice)])
            if _weight(choice) * len(boxes) > _MOST_CUTS:
                continue
        boxes = [both for box in boxes for other in choice if _narrow(both := dict(box), other)]
    return boxes


def _narrow(box: Box, other: Box) -> bool:
    """Cut a box down to what is in the other too, and say whether anything is left."""
    for name, cuts in other.items():
        if name in box and not (cuts := intersection(box[name], cuts)):
            return False
        box[name] = cuts
    return True


def _weight(boxes: list[Box]) -> int:
    return sum(len(cuts) for box in boxes for cuts in box.values())


def _hull(boxes: list[Box]) -> Box:
    """The least box around some."""
    shared = [name for name in boxes[0] if all(name in box for box in boxes)]
    lines = {name: reduce(union, [box[name] for box in boxes]) for name in shared}
    return {name: cuts for name, cuts in lines.items() if cuts != ANYTHING}
