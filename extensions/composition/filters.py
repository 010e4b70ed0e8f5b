"""Conditions on headers, and the text in which a route keeps them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec

from geeg.extensions import Headers, header
from geeg.spec.language import opaque


class Condition(NamedTuple):
    """That each of these headers has one of its values, where None is its absence, is true or is false."""

    headers: tuple[tuple[str, tuple[str | None, ...]], ...]
    truth: bool


def filter_of(alternatives: Iterable[tuple[Condition, ...]]) -> str:
    """It passes a message that meets all the conditions of any one alternative. The empty one passes everything."""
    listed = list(alternatives)
    return msgspec.json.encode(listed).decode() if all(listed) else ""


@lru_cache(4096)
def alternatives_in(filter: str) -> list[list[Condition]] | None:
    """None if the text is no filter."""
    try:
        return msgspec.json.decode(filter or "[[]]", type=list[list[Condition]])
    except ValueError:
        return None


@opaque
def passes(filter: str, headers: Headers) -> bool:
    def meets(condition: Condition) -> bool:
        return all(header(headers, name) in values for name, values in condition.headers) == condition.truth

    return not filter or any(all(map(meets, conditions)) for conditions in alternatives_in(filter) or ())
