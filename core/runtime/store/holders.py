"""How a machine or a mutable container divides into keys and values."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from geeg.core.protocol import MemberNode
from geeg.core.runtime.codec import Codec, Misfit, codec_of
from geeg.spec.extension.contract import MODELLED, Contract
from geeg.spec.language import types as t
from geeg.spec.language.containers import WATCHED, End
from geeg.spec.language.model import ISSUED
from geeg.spec.language.state import ABSENT, State, model_of, restore


class _Slot:
    """What a field or a container's item may hold."""

    def __init__(self, kind: t.Type) -> None:
        self.codec = codec_of(kind)
        mutable = [each for each in t.variants(kind) if t.is_mutable(each)]
        if len(mutable) > 1:
            raise Misfit(f"{kind} has more than one mutable variant")
        self.shape = shape_of(mutable[0]) if mutable else None


class Shape:
    """A type of holder."""

    def __init__(self, kind: t.Type) -> None:
        self.kind, self.fields = kind, dict[str, _Slot]()
        self.has_variant_keys = isinstance(kind, t.Set | t.Map) and any(map(_varies, t.within(kind.parts[0])))
        if isinstance(kind, t.Object):
            unstored = MODELLED if issubclass(kind.cls, Contract) else (ISSUED, *["inbox"] * (kind.cls is MemberNode))
            self.key: Codec = codec_of(t.STR)
            self.fields = {n: _Slot(kind.type_of(n)) for n in kind.names if n not in unstored}
            self.classes: tuple[type, ...] = (model_of(kind.cls).runs_as,)
        else:
            self.key = codec_of(t.INT if isinstance(kind, t.Seq) else kind.parts[0])
            self.item = _Slot(t.NONE if isinstance(kind, t.Set) else kind.parts[-1])
            self.classes = (kind.cls, WATCHED[kind.cls], *[frozenset] * (kind.cls is set))

    def slot(self, key: Any) -> _Slot | None:
        return self.fields.get(key) if isinstance(self.kind, t.Object) else self.item

    def keys(self, value: Any) -> Iterable[Any]:
        if isinstance(self.kind, t.Seq):
            return range(len(value))
        return self.fields if isinstance(self.kind, t.Object) else value

    def check(self, value: Any) -> None:
        """Raises `Misfit` unless the whole of a value could be stored."""
        holder = Holder(0, value, self)
        for key in self.keys(value):
            holder.check(key)


shape_of = cache(Shape)


def _varies(kind: t.Type) -> bool:
    """Whether equal values can be encoded differently: a set has any order, 1 is 1.0, and a dataclass can grow."""
    return isinstance(kind, t.Set) or kind.cls is float or (isinstance(kind, t.Record) and kind.cls is not tuple)


class Holder:
    __slots__ = ("children", "number", "shape", "size", "spellings", "start", "uses", "value")

    def __init__(self, number: int, value: Any, shape: Shape) -> None:
        self.number, self.value, self.shape = number, value, shape
        self.children: dict[Any, Holder] = {}
        self.spellings: dict[Any, bytes] | None = {} if shape.has_variant_keys else None
        """Each key as the file has it."""
        self.uses = 0
        self.start, self.size = 0, len(value) if isinstance(shape.kind, t.Seq) else 0
        """The key of a sequence's first item, so that taking it renumbers no other, and how many rows it has."""

    def get(self, key: Any) -> Any:
        value = self.value
        if isinstance(value, dict):
            return value.get(key, ABSENT)
        if isinstance(value, State):
            return vars(value).get(key, ABSENT)
        if isinstance(value, list | deque):
            return value[key - self.start] if 0 <= key - self.start < len(value) else ABSENT
        return None if key in value else ABSENT

    def spelling(self, key: Any, *, is_present: bool) -> bytes:
        """The key of the row that is about to be written or deleted."""
        if self.spellings is None:
            return self.shape.key.dumps(key)
        data = self.spellings.pop(key, None) or self.shape.key.dumps(key)
        if is_present:
            self.spellings[key] = data
        return data

    def check(self, key: Any) -> None:
        self.shape.key.dumps(key)
        if (slot := self.shape.slot(key)) and (value := self.get(key)) is not ABSENT:
            if slot.shape and type(value) in slot.shape.classes:
                slot.shape.check(value)
            elif slot.shape and isinstance(value, (*t.MUTABLE, State, *[tuple] * (slot.shape.kind.cls is list))):
                raise Misfit(f"{type(value).__name__} stands where {slot.shape.kind} belongs")
            else:
                slot.codec.dumps(value)


def moved(holder: Holder, keys: list[Any]) -> Iterator[int]:
    """The keys of a sequence that these writes may have changed. It also moves the holder's start."""
    size = len(holder.value)
    if End.REWRITTEN in keys:
        before, holder.size = holder.size, size
        yield from range(holder.start, holder.start + max(before, size))
        return
    for key in keys:
        holder.start -= key is End.PUSHED_LEFT
        holder.size += key in (End.PUSHED, End.PUSHED_LEFT)
        index = {End.PUSHED: -1, End.POPPED: -1, End.PUSHED_LEFT: 0, End.POPPED_LEFT: 0}.get(key, key)
        yield holder.start + index % holder.size
        holder.start += key is End.POPPED_LEFT
        holder.size -= key in (End.POPPED, End.POPPED_LEFT)


def built(shape: Shape, values: dict[Any, Any]) -> Any:
    kind = shape.kind
    if not isinstance(kind, t.Object):
        return kind.cls([values[index] for index in sorted(values)] if isinstance(kind, t.Seq) else values)
    added = {name: model_of(kind.cls).fields[name].start for name in shape.fields if name not in values}
    if lacking := [name for name, start in added.items() if start is None]:
        raise Misfit(f"the field {lacking[0]} is new, and has no default")
    return restore(kind.cls, {name: start() for name, start in added.items() if start} | values)
