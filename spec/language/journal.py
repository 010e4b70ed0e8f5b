"""A record of the writes to a machine: what gives undo to a search, and the delta of a step to a store."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from geeg.spec.language.containers import WATCHED, End, Entry, Watched, WatchedDict, WatchedSeq
from geeg.spec.language.state import SCALARS, State, clone, is_frozen

M = TypeVar("M", bound=State)


class Journal(list[Entry]):
    """The writes to a machine since the last `commit`, oldest first, each as `(target, key, old value)`.

    A plain container that a step stores stays the same object until that step is committed, so that other names
    for it keep Python's meaning. Undoing the store removes it, so its own writes need no record until then.
    """

    complete = True
    """False once the state holds something mutable whose writes cannot be recorded, such as a `defaultdict`."""

    def __init__(self, machine: State | None = None) -> None:
        self.watched(machine)

    def watched(self, value: Any) -> Any:
        """Record the writes to one more machine, or give a copy of a container whose writes are recorded."""
        return self._watch(value, {})

    def undo(self, mark: int = 0) -> None:
        """Take back every write but the first `mark`."""
        while len(self) > mark:
            target, key, old = self.pop()
            target._restore(key, old)

    def commit(self) -> None:
        """Keep the writes, forget them, and watch whatever they stored."""
        memo: dict[int, Any] = {}
        for target, key, old in self:
            if isinstance(target, State | WatchedDict):
                value = (vars(target) if isinstance(target, State) else target).get(key)
                if not isinstance(value, SCALARS):
                    target._restore(key, self._watch(value, memo))
            elif isinstance(target, WatchedSeq) and key not in (End.POPPED, End.POPPED_LEFT):  # noqa: SIM102
                if key not in (End.PUSHED, End.PUSHED_LEFT) or not is_frozen(old):
                    target._restore(End.REWRITTEN, [self._watch(item, memo) for item in target])  # type: ignore[attr-defined]
        self.clear()

    def _watch(self, value: Any, memo: dict[int, Any]) -> Any:
        if isinstance(value, SCALARS) or getattr(value, "_journal", None) is self:
            return value
        if id(value) in memo:
            return memo[id(value)][0]
        if isinstance(value, State):
            state, lent = vars(value), value._model.lent
            state["_journal"] = self
            state.update({name: self._watch(item, memo) for name, item in state.items() if name not in lent})
            return value
        plain = value._plain if isinstance(value, Watched) else type(value)
        if plain not in WATCHED or (plain is deque and value.maxlen is not None):
            self.complete = self.complete and is_frozen(value)
            return value
        watched = WATCHED[plain]()
        watched._journal = self
        memo[id(value)] = watched, value  # Holding the original keeps its id from being reused.
        if plain is set:
            set.update(watched, value)
        elif isinstance(value, dict):
            dict.update(watched, {key: self._watch(item, memo) for key, item in value.items()})
        else:
            plain.extend(watched, [self._watch(item, memo) for item in value])
        return watched


def snapshot(machine: M) -> Callable[[], M]:
    """A function that gives a copy of the machine as it is now, until the journal's next commit.

    Under a journal the copy is made only when it is asked for, by taking the later writes back on a clone.
    """
    journal: Journal | None = machine._journal
    if journal is None or not journal.complete or journal:
        copy = clone(machine)
        return lambda: copy

    memo: dict[int, Any] = {}

    def earlier() -> M:
        if not memo:
            clone(machine, memo)
            for target, key, old in reversed(journal):
                type(target)._restore(clone(target, memo), key, clone(old, memo))
        return clone(machine, memo)

    return earlier
