"""The least host that `Links` can have: a ledger in memory, with transactions, and a round whenever it is woken."""

import asyncio
from collections import defaultdict
from copy import deepcopy

from geeg.core.runtime.amqp import Address, Links


class Memory:
    def __init__(self):
        self.saved, self.backlog, self.aside, self.received = {}, {}, [], defaultdict(list)

    def copy(self):
        return deepcopy(self)

    def positions(self):
        return self.saved

    def save(self, peer, position):
        self.saved[peer] = position

    def put(self, peer, number, entry):
        self.backlog[peer, number] = entry

    def get(self, peer, number):
        return self.backlog[peer, number]

    def drop(self, peer, number):
        del self.backlog[peer, number]

    def set_aside(self, source, reason, frame):
        self.aside.append((source, reason, frame))


class Process:
    def __init__(self, address, file=None, patience=20):
        self.file, self._patience, self._due, self.failures = file or Memory(), patience, None, 0
        self.links = Links(Address.parse(address), self.file, self._wake)

    async def __aenter__(self):
        await self.links.open(self._patience)
        return self

    async def __aexit__(self, *error):
        self._round()
        await self.links.close()
        if self._due:
            self._due.cancel()

    def send(self, to, *payloads):
        for payload in payloads:
            self.links.send(to, payload)
        self._round()

    def _wake(self):
        self._due = self._due or asyncio.get_running_loop().call_soon(self._woken)

    def _woken(self):
        self._due = None
        self._round()

    def _round(self):
        before = self.failures and self.file.copy()
        for source, payload in self.links.receive():
            self.file.received[source].append(payload)
        release = self.links.seal()
        if self.failures:
            self.failures -= 1
            vars(self.file).update(vars(before))
            self.links.reload()
        else:
            release()


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def numbered(start, stop):
    return [b"%d" % number for number in range(start, stop)]
