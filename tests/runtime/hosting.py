"""What the runtime's tests share. A module marked `everywhere` runs on each kind of gateway."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count, cycle
from types import SimpleNamespace

import pytest

from geeg import Gateway, Refusal
from geeg.core.runtime import gateway as opener

ORGANISATIONS = ("hub", "tax", "firm")
KINDS = ("memory", "file", "reloaded", "broker")
"""A `reloaded` gateway drops all that it has in memory after each commit, so whatever it fails to store is missed."""

current = SimpleNamespace(kind="memory", hosts=[], is_settling=False)
_files = count()


def pytest_generate_tests(metafunc):
    if "deployment" in metafunc.fixturenames:
        metafunc.parametrize("deployment", getattr(metafunc.function, "kinds", KINDS), indirect=True)


@pytest.fixture
def deployment(request, tmp_path):
    current.broker = request.getfixturevalue("broker") if request.param == "broker" else None
    current.kind, current.folder = request.param, tmp_path
    yield request.param
    current.kind = "memory"


everywhere = pytest.mark.usefixtures("deployment")


def only(*kinds, why):
    """`why` is for the reader."""

    def mark(test):
        test.kinds = kinds
        return test

    return mark


one_process = only("memory", "file", "reloaded", why="no send waits for another organisation")
in_memory = only("memory", why="it needs a call to end in the turn in which it acts")


class Switch:
    """A hook whose answer a test can change."""

    def __init__(self, answer=None):
        self.answer = answer

    def __call__(self, *question):
        return self.answer


def settling(call):
    async def settled(*arguments, **keywords):
        result = await call(*arguments, **keywords)
        if not current.is_settling:
            current.is_settling = True
            try:
                await settle()
            finally:
                current.is_settling = False
        return result

    return settled


class Federation:
    """Three organisations' gateways, used as one. They take turns to register members, and the hub administers.

    As in one process, a member's call returns when what it caused has happened. test_organisations.py has the races.
    """

    def __init__(self, hub, *others):
        self.enable, self.extension = hub.enable, hub.extension
        self._turns, self._homes, self._hub = cycle([*others, hub]), {}, hub

    async def register(self, name, extensions=None):
        gateway = next(self._turns)
        member = await gateway.register(name, extensions)
        self._homes[member.name] = gateway
        for name in ("send", "transfer", "unsubscribe", "enable"):
            setattr(member, name, settling(getattr(member, name)))
        return member

    async def member(self, name):
        return await self._homes.get(str(name), self._hub).member(name)


def reload_after_each_commit(host):
    store, save = host.store, host.store.save

    def save_and_reload():
        before = store.file.connection.total_changes
        save()
        if store.file.connection.total_changes > before and not host.ended:
            host._recover(None)
            host.resume()

    store.save = lambda: None if host.ended else save_and_reload()


@asynccontextmanager
async def opened(address, hooks=None, **options):
    """A gateway that `settle` knows of. There is no public way to give it hooks."""
    async with AsyncExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(opener, "Hooks", lambda plain=opener.Hooks: plain(**hooks or {}))
            gateway = await stack.enter_async_context(Gateway.open(address, **options))
        current.hosts.append(gateway._host)
        stack.callback(current.hosts.remove, gateway._host)
        yield gateway


@asynccontextmanager
async def hosted(hooks=None, **options):
    if current.kind != "broker":
        address = ":memory:" if current.kind == "memory" else current.folder / f"{next(_files)}.db"
        async with opened(address, hooks, **options) as gateway:
            if current.kind == "reloaded":
                reload_after_each_commit(gateway._host)
            yield gateway
        return
    async with AsyncExitStack() as stack:
        gateways = []
        for address in current.broker.addresses(*ORGANISATIONS).values():
            place = {"file": current.folder / f"{next(_files)}.db", "administrator": "hub"}
            gateways.append(await stack.enter_async_context(opened(address, hooks, **place, **options)))
        yield Federation(*gateways)
        await settle()


@asynccontextmanager
async def filings(hooks=None, **options):
    """A gateway where tax owns "filings", and tax and firm subscribe to it."""
    async with hosted(hooks, **options) as gateway:
        tax, firm = await gateway.register("tax"), await gateway.register("firm")
        await channel("filings", tax, firm)
        yield gateway, tax, firm


async def channel(name, owner, *others):
    await owner.create(name)
    for member in (owner, *others):
        await member.subscribe(name)


def resume():
    """Offer what is held again, after a change to a `Switch`."""
    for host in current.hosts:
        host.resume()


async def settle():
    """Let every task run until it waits, and every signal arrive."""
    quiet = 0
    while quiet < 20:
        stores = [host.store for host in current.hosts if host.store.is_durable and not host.ended]
        borders = [host.border for host in current.hosts if host.border and not host.ended]
        is_flying = any(a.links.backlog(b.organisation) for a in borders for b in borders)
        quiet = 0 if is_flying or any(store._is_due for store in stores) else quiet + 1
        await asyncio.sleep(0.001 * is_flying)


async def waiting(call):
    """Start a call, and check that it waits."""
    task = asyncio.create_task(call)
    await settle()
    assert not task.done(), task
    return task


async def retried(call, *arguments):
    """Until its commit succeeds."""
    while True:
        try:
            return await call(*arguments)
        except Refusal as refusal:
            assert "could not be written" in refusal.reason


async def take(member):
    message = await member.receive()
    await message.ack()
    return message


async def drain(member):
    """Receive and acknowledge until nothing more comes."""
    messages = []
    while True:
        task = asyncio.create_task(take(member))
        await settle()
        if task.cancel():
            await settle()
            return messages
        messages.append(task.result())


async def bodies(member):
    return [message.body for message in await drain(member)]
