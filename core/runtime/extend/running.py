"""One enabled extension: its machine, held to the contract, with its writes recorded so that they can be undone."""

import logging
from collections.abc import Callable
from contextlib import suppress
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, Any

from geeg.core.runtime.codec import Misfit
from geeg.core.runtime.extend.clock import Alarm
from geeg.core.runtime.extend.outlet import Outlet
from geeg.core.runtime.extend.watching import Watchers
from geeg.spec.extension.contract import MODELLED, TIMERS_ADVANCE, Contract
from geeg.spec.language import Held, Port, Refused, Violation, refuse
from geeg.spec.language.indexes import IndexingJournal
from geeg.spec.language.node import address_of
from geeg.spec.language.primitives import INSIDE, check_writes, lend
from geeg.spec.language.state import model_of

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

LOG = logging.getLogger("geeg.extensions")


class Failed(Refused):
    """A hook raised or broke the contract, and its writes are undone. The cause is logged, and is not in the text,
    which may reach another organisation."""


class Running:
    """`serial` tells it from every other extension in the gateway's life."""

    def __init__(
        self, host: "Host", cls: type[Contract[Any]], serial: int, start: tuple[Any, ...] | None, migrated: Any = None
    ) -> None:
        """A new one is given `start`, its configuration and its place. Any other is migrated, or else read."""
        self.cls, self.name, self.serial = cls, cls.__name__, serial
        self._clock, self._store, self._journal = host.clock, host.store, IndexingJournal()
        self.has_timers = "timers" in model_of(cls).fields
        self._terms = cls._terms
        self.hooks = frozenset(name for name, terms in cls._terms.items() if not terms.is_default)
        self.machine: Any = self._loaded(migrated) if start is None else self._started(start)
        self._fields = vars(self.machine)
        lend(self.machine, INSIDE, True)
        self._outlet = Outlet(host, cls, self._journal) if "out" in model_of(cls).lent else None
        if self._outlet:
            lend(self.machine, "out", Port(self._outlet, address_of(self.machine)))
        self.watchers = Watchers()
        self.is_on = False
        self.is_stored = start is None
        self.on_change: Callable[[Running, bool], None] = lambda running, is_configured: None
        """Is told after each step that wrote, and whether that step configured it."""
        self.written: list[tuple[Any, Any, Any]] = []
        """That step's journal, while it is told."""
        self._due: list[tuple[int, int, Any]] = []
        """A heap of the timers, with some that have since been changed."""
        self._order, self.alarm = count(), Alarm(host.clock, lambda: host.wake(self._ring))

    def _started(self, start: tuple[Any, ...]) -> Any:
        try:
            machine = self.cls(*start, self._clock.now())  # type: ignore[call-arg]
        except Exception:
            raise self._failure("the hook `configured`") from None
        for name in MODELLED:  # A hook that reads one must fail.
            vars(machine).pop(name, None)
        try:
            self._store.check_whole(machine)
        except Misfit as misfit:
            refuse(f"its state cannot be stored: {misfit}")
        return self._journal.watched(machine)

    def _loaded(self, migrated: Any) -> Any:
        if migrated is not None:
            self._store.keep(("extension", self.serial), machine := self._journal.watched(migrated))
            return machine
        try:
            return self._store.load(("extension", self.serial), self.cls, self._journal)
        except Misfit as misfit:
            refuse(f"the stored state of {self.name} does not fit its class: {misfit}")

    def store(self) -> None:
        if not self.is_stored:
            self.is_stored = True
            self._store.keep(("extension", self.serial), self.machine)

    def forget(self) -> None:
        self._store.drop(("extension", self.serial))

    def switch(self, *, on: bool) -> None:
        """Timers run only while it is on."""
        if self.is_on and not on:  # `advance` writes it past the journal.
            self._store.note([(self.machine, "now", None)])
        self.is_on, self._due = on, []
        self.stop()
        if on and self.has_timers:
            self._list_timers()

    def start(self) -> None:
        """It has been switched on, and has taken no step since."""
        self._fields["now"] = self._clock.now()
        self._step("enabled")

    def stop(self) -> None:
        self.alarm.cancel()
        self.watchers.wake_all()

    def advance(self, now: int) -> None:
        """Before each step. The timers that are due fire first. Time stands still while it is off."""
        if self.is_on:
            self._fields["now"] = now
        while self._due and self._due[0][0] <= now:
            due, _, key = heappop(self._due)
            if self.machine.timers.get(key) == due:
                self._fire(key, now)

    def ask(self, name: str, *arguments: Any) -> Any:
        """Call a hook, a command or a query. Its writes then wait for `commit` or `undo`. Raises `Failed`."""
        terms, journal = self._terms[name], self._journal
        mark = len(journal)
        try:
            answer = terms.function(self.machine, *arguments)
            if len(journal) > mark:
                check_writes(terms.who, self.machine, terms.fixed, mark)
                self._store.check(journal)
            if answer is not None:
                terms.check(answer)
        except BaseException as error:
            journal.undo(mark)
            is_guard = terms.answer is None and isinstance(error, Refused) and not isinstance(error, Held)
            if is_guard or isinstance(error, KeyboardInterrupt):
                raise
            raise self._failure(terms.who) from None
        return answer

    def tell(self, name: str, *arguments: Any, first: Callable[[], None] | None = None) -> None:
        """A whole step, about something that has happened whatever the hook does. `first` is the gateway's part."""
        self.advance(self._clock.now())
        if first:
            first()
        self._step(name, *arguments)

    def _step(self, name: str, *arguments: Any) -> None:
        try:
            self.ask(name, *arguments)
        except Failed:
            pass
        finally:
            self.commit()

    def impose(self, config: Any) -> None:
        """A configuration that has passed its trial, and that others may already rely on."""
        with suppress(Failed):
            self._configure(config)
        self.commit()

    def configure(self, config: Any, *, trial: bool = False) -> None:
        """Raises `Failed`, with nothing changed. A trial changes nothing either way."""
        try:
            self._configure(config)
            if not trial:
                self.commit()
        finally:
            self.undo()

    def _configure(self, config: Any) -> None:
        self.advance(self._clock.now())
        self.machine._configure(config)
        self.ask("configured")
        self.ask("reconfigured")

    @property
    def has_written(self) -> bool:
        return bool(self._journal)

    def undo(self) -> None:
        self._journal.undo()

    def commit(self) -> None:
        if not self._journal:
            return
        is_configured = self._journal[0][0] is self.machine and self._journal[0][1] == "config"
        keys = self._timers_set() if self.has_timers and self.is_on else ()
        entries = self.written = list(self._journal)
        self._journal.commit()
        self._store.note(entries)
        if self._outlet:
            self._outlet.flush()
        if self.watchers.lines:
            self.watchers.written(entries)
        for key in keys:
            heappush(self._due, (self.machine.timers[key], next(self._order), key))
        if keys and len(self._due) > 2 * len(self.machine.timers) + 64:
            self._list_timers()
        if self._due:
            self.alarm.set(self._due[0][0])
        self.on_change(self, is_configured)
        self.written = []

    def _timers_set(self) -> list[Any]:
        timers = self.machine.timers
        if any(target is self.machine and key == "timers" for target, key, _ in self._journal):
            return list(timers)
        return list({key: None for target, key, _ in self._journal if target is timers and key in timers})

    def _list_timers(self) -> None:
        self._due = [(due, next(self._order), key) for key, due in self.machine.timers.items()]
        heapify(self._due)
        if self._due:
            self.alarm.set(self._due[0][0])

    def _ring(self) -> None:
        self.advance(self._clock.now())
        if self._due:
            self.alarm.set(self._due[0][0])

    def _fire(self, key: Any, now: int) -> None:
        timers = self.machine.timers
        del timers[key]
        try:
            self.ask("timer", key)
            old = {key: due for target, key, due in reversed(self._journal[1:]) if target is timers}
            new = {key: self.machine.timers[key] for key in self._timers_set()}
            if any(due <= now and due != old.get(key, timers.get(key)) for key, due in new.items()):
                raise Violation(TIMERS_ADVANCE)
        except Violation:
            self._journal.undo(1)
            self._failure("the hook `timer`")
        except Failed:
            pass
        self.commit()

    def _failure(self, who: str) -> Failed:
        LOG.exception("%s of %s failed, and its writes were undone", who, self.name)
        return Failed(f"the extension {self.name} failed")
