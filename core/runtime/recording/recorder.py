"""Keeps a log true to the gateway's file.

A group's lines are committed with its steps, and reach the log only afterwards. They stay in the gateway's file until
the log is safely on disk. So a log never has a step that was undone, and the next start adds whatever a crash left out.
"""

import asyncio
import logging
from secrets import token_hex
from typing import TYPE_CHECKING

from msgspec import json

from geeg.core.runtime.recording import holdings, lines
from geeg.core.runtime.recording.log import Log
from geeg.core.runtime.recording.watching import Watcher
from geeg.core.runtime.store.durable import Durable
from geeg.core.runtime.store.memory import Store
from geeg.spec.language import Machine

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

LOG = logging.getLogger("geeg.record")

NAME = ("recording",)
UNSYNCED_BYTES, UNSYNCED_GROUPS = 1024 * 1024, 1000
"""The log is forced to disk once so much of it is also in the gateway's file."""

_encode = json.Encoder().encode_lines


class Recording(Machine):
    name: str = ""
    part: int = 0
    has_bodies: bool = False
    begun: int = 0
    head: bytes = b""
    """Where in the log the latest `start` is, and how that line begins."""
    length: int = 0
    tail: dict[int, bytes]
    """By their offsets, the lines that may not yet be on disk in the log."""
    received: dict[int, int]
    """For each inbox, the last position that is recorded as taken. What is handed out again is not taken again."""


class Recorder:
    """With no log, as for an operator's command on a stopped file, the lines wait in the file for the next start."""

    def __init__(self, host: "Host", log: Log | None) -> None:
        self._host, self._store, self._log = host, host.store, log
        self._lines: list[lines.Line] = []
        self._written: int | None = None
        """How much of the log this process knows to be there."""
        self._is_failing = False

    def load(self) -> Watcher:
        """Before the host has any node."""
        self._state, self._lines = self._store.machine(NAME, Recording), []
        has_bodies = self._log.has_bodies if self._log else self._state.has_bodies
        self.watcher = Watcher(self._host, self.add, has_bodies, dict(self._state.received))
        return self.watcher

    def loaded(self) -> None:
        state, log = self._state, self._log
        if log and not self._goes_on_in(log):
            self._start(log, is_next_part=bool(state.name) and not state.tail and not log.size)
        elif log and log.has_bodies != state.has_bodies:
            self._start_part(log)
        self.watcher.catch_up()
        self._append(must_sync=True)  # After a failed write, that makes room in the file.

    def _goes_on_in(self, log: Log) -> bool:
        state = self._state
        has_length = min(state.tail, default=state.length) <= log.size <= state.length
        return bool(state.name) and has_length and state.head.startswith(log.read(state.begun, len(state.head)))

    def _start(self, log: Log, is_next_part: bool) -> None:
        """The log has been moved away, or has steps that this file never took, or recording is new."""
        state = self._state
        log.trim()
        state.length, self._written = log.size, None
        state.tail.clear()
        if not is_next_part:
            state.name, state.part = token_hex(16), 0
            state.received.clear()
            self.watcher.begin_anew()
        self._start_part(log)

    def _start_part(self, log: Log) -> None:
        state = self._state
        state.part += 1
        self.add(start := holdings.start(self._host, self.watcher, state.name, state.part))
        state.has_bodies, state.begun, state.head = log.has_bodies, state.length, _encode([start])[:100]

    def add(self, line: lines.Line) -> None:
        if not self._lines:
            if isinstance(self._store, Durable):
                self._store.soon()
            else:
                asyncio.get_running_loop().call_soon(self.seal)
        self._lines.append(line)

    def seal(self) -> None:
        """The last thing that a group does."""
        if self._lines:
            state, data, self._lines = self._state, _encode(self._lines), []
            state.tail[state.length] = data
            state.length += len(data)
            self.watcher.save_marks(state.received)
            self._store.then(self._append)

    def _append(self, must_sync: bool = False) -> None:
        """All of the tail has been committed."""
        state, log = self._state, self._log
        if log is None or not state.tail or self._may_be_refused():
            return
        first = next(iter(state.tail))
        try:
            self._written = max(self._written or 0, first)
            while self._written < state.length:
                log.write(self._written, data := state.tail[self._written])
                self._written += len(data)
            if not self._store.is_durable:
                state.tail.clear()
            elif must_sync or state.length - first > UNSYNCED_BYTES or len(state.tail) > UNSYNCED_GROUPS:
                self._written = first  # After a sync has failed, the system may have forgotten what was written.
                log.sync()
                state.tail.clear()
        except OSError as error:
            if not self._is_failing or must_sync:
                fate = "are lost" if must_sync and not self._store.is_durable else "are kept until it can"
                LOG.error("%s cannot be written: %s. Its lines %s", log.path, error.strerror, fate)
            self._is_failing = True
        else:
            self._is_failing = False

    def _may_be_refused(self) -> bool:
        """A restored file that its peers refuse must leave the log as it is, for the right file to go on in."""
        host = self._host
        return bool(host.border and host.border.links.unconfirmed and host.is_resting)

    def close(self) -> None:
        """No step follows."""
        store = self._store
        if isinstance(store, Durable):
            store.save()
        if self._host.ended:
            return
        self.add(holdings.stop(self._host, self.watcher))
        if isinstance(store, Durable):
            store.save()
            if not self._host.ended:
                self._append(must_sync=True)
                store.can_wait = False
                store.save()
        else:
            self.seal()
            self._append(must_sync=True)
        self._log = None


def is_recorded(store: Store) -> bool:
    """Before the host has loaded it."""
    return bool(store.names(*NAME))


def end_recording(store: Store) -> None:
    """Steps are about to go unrecorded, so any later recording must start anew."""
    if is_recorded(store):
        store.machine(NAME, Recording)
        store.drop(NAME)
