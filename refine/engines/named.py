"""A scope in which a sort has the values that the user listed, such as `Member("tax")`, and not numbered ones."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Self

from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.source import show
from geeg.spec.language import Sort, universe


class Listed(int):
    """A size that knows its values. It is formatted as their list, so a pasted test has the same universe."""

    values: tuple[Sort, ...]

    @classmethod
    def of(cls, values: Iterable[Sort]) -> Self:
        distinct = tuple(dict.fromkeys(values))
        size = cls(len(distinct))
        size.values = distinct
        return size

    def __format__(self, form: str) -> str:
        return show(list(self.values))


def counted(sizes: Mapping[Any, int | Iterable[Sort]] | None) -> dict[Any, int]:
    return {sort: size if isinstance(size, int) else Listed.of(size) for sort, size in (sizes or {}).items()}


class Named(Sampled):
    def universe(self) -> AbstractContextManager[None]:
        return universe({sort: size.values if isinstance(size, Listed) else size for sort, size in self.sizes.items()})
