"""The few operations that composition needs beyond the language itself. The lifter has an IR form of each.

`snapshot`, in `journal.py`, is one too.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from inspect import Signature
from itertools import product
from types import TracebackType
from typing import Any

from geeg.spec.language import types as t
from geeg.spec.language.errors import Held, Refused, Violation
from geeg.spec.language.state import State, clone

INSIDE = "_inside"
"""What a machine is lent while it `is_inside`."""


class obliged:
    """Within this block, a guard that fails is a violation. `hold()` still leaves its message where it is.

    The lifter also holds the block to its part: it calls `require` only inside an action, changes `driven` only by
    calling its actions, and never changes `fixed`.
    """

    def __init__(self, who: str, *, driven: State | None = None, fixed: State | None = None) -> None:
        self.who, self.holds = who, driven is None

    def __enter__(self) -> None:
        pass

    def __exit__(self, cls: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, Refused) and not (self.holds and isinstance(error, Held)):
            reason = f": {error}" if str(error) else ""
            raise Violation(f"{self.who} reached a guard that does not hold{reason}") from error


class confined:
    """Within this block, nothing writes these fields of a machine, or any of them if they are None.

    Unless it may have `guards`, one that fails is a violation. The lifter refuses a block that could break either
    rule. CPython sees a write only if the machine has a journal.
    """

    def __init__(self, who: str, machine: State, fields: Sequence[str] | None, guards: bool = False) -> None:
        self.who, self.machine, self.fields, self.guards = who, machine, fields, guards

    def __enter__(self) -> None:
        self.mark, self.was_inside = len(self.machine._journal or ()), is_inside(self.machine)
        lend(self.machine, INSIDE, True)

    def __exit__(self, cls: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if not self.was_inside:
            del vars(self.machine)[INSIDE]
        if isinstance(error, Held) or (isinstance(error, Refused) and not self.guards):
            raise Violation(f"{self.who} cannot have a guard") from error
        if error is None:
            check_writes(self.who, self.machine, self.fields, self.mark)


def is_inside(machine: State) -> bool:
    """Whether this is within a block that is `confined` to the machine, and so its own code is running."""
    return INSIDE in vars(machine)


def check_writes(who: str, machine: State, fields: Sequence[str] | None, mark: int) -> None:
    """Raise if the journal, after so many entries, has a write to one of these fields, or to any if they are None."""
    state, entries = vars(machine), (machine._journal or ())[mark:]
    if fields is None and entries:
        raise Violation(f"{who} cannot write")
    held = {id(state[name]): name for name in fields or () if name in state}
    for target, key, _ in entries:
        if (name := key if target is machine else held.get(id(target))) in (fields or ()):
            raise Violation(f"{who} cannot write `{name}`")


def lend(machine: State, name: str, value: object) -> None:
    """Give a machine an attribute for the rest of this step. It is not part of the state."""
    vars(machine)[name] = value


def took(machine: State, action: str) -> None:
    """Leave a mark on an abstract machine, by which engines see that one of its actions has run."""
    vars(machine)[mark_of(action)] = True


def mark_of(action: str) -> str:
    return f"_took {action}"


def copied(value: Any) -> Any:
    """A deep copy."""
    return clone(value)


def positional(signature: Signature, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> tuple[Any, ...]:
    """The arguments of a call, all by position."""
    if not keywords and len(arguments) == len(signature.parameters):
        return arguments
    bound = signature.bind(*arguments, **keywords)
    bound.apply_defaults()
    return tuple(bound.arguments.values())


def named(names: Sequence[str], arguments: tuple[Any, ...]) -> dict[str, Any]:
    """Some arguments, as keywords."""
    return dict(zip(names, arguments, strict=True))


def every(kind: t.Type) -> Iterator[Any]:
    """Every value of a finite type, in the current universe."""
    if isinstance(kind, t.Int):
        assert kind.low is not None and kind.high is not None
        return iter(range(kind.low, kind.high + 1))
    if isinstance(kind, t.Texts):
        return iter(kind.values)
    if isinstance(kind, t.Union):
        return (value for variant in kind.variants for value in every(variant))
    if isinstance(kind, t.Record):
        return (record(kind, values) for values in product(*map(every, kind.types)))
    return iter((False, True) if kind is t.BOOL else (None,) if kind is t.NONE else kind.cls)


def record(kind: t.Record, values: tuple[Any, ...]) -> Any:
    """The tuple or dataclass with these fields."""
    return values if kind.cls is tuple else kind.cls(**named(kind.names, values))


def conforms(value: Any, kind: t.Type) -> bool:
    """Whether a value is of a type, and within its ranges."""
    return _test(kind)(value)


def accepts(value: Any, kind: t.Type) -> bool:
    """`conforms`, for an argument of an abstract machine. The lifter notes one that no engine would have chosen."""
    return conforms(value, kind)


def _never(value: Any) -> bool:
    return False


@cache
def _test(kind: t.Type) -> Callable[[Any], bool]:
    cls, inner = kind.cls, [_test(part) for part in kind.parts]
    match kind:
        case t.Foreign():
            return lambda value: True
        case t.Int(low=low, high=high):
            return lambda n: isinstance(n, int) and (low is None or low <= n) and (high is None or n <= high)
        case t.Texts(values=values):
            return lambda text: text in values
        case t.Union():
            likely = {variant.cls: test for variant, test in zip(kind.parts, inner, strict=True)}.get
            return lambda value: likely(type(value), _never)(value) or any(test(value) for test in inner)
        case t.Record() if cls is tuple:
            return lambda value: (
                type(value) is tuple
                and len(value) == len(inner)
                and all(test(item) for test, item in zip(inner, value, strict=True))
            )
        case t.Record(names=names):
            fields = list(zip(names, inner, strict=True))

            def is_such_a_record(value: Any) -> bool:
                for name, test in fields if (fits := isinstance(value, cls)) else ():
                    if not test(getattr(value, name)):
                        return False
                return fits

            return is_such_a_record
        case t.Map():
            return lambda d: isinstance(d, cls) and all(map(inner[0], d)) and all(map(inner[1], d.values()))
        case t.Set():
            return lambda items: isinstance(items, set | frozenset) and all(map(inner[0], items))
        case t.Seq():
            return lambda items: isinstance(items, cls) and all(map(inner[0], items))
    return lambda value: isinstance(value, cls)
