"""An extension's class changes between two openings of a file."""

import asyncio
import gzip
import shutil
import sys
from types import ModuleType

import pytest
from runtime import gadgets as g
from runtime.hosting import bodies, channel, opened, waiting
from runtime.test_file_format import FORMATS, refused

from geeg import Gateway, ManualClock
from geeg.core.runtime.extend import migration
from geeg.spec.language.state import state_of

FIRST = """
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from typing import Annotated
from annotated_types import Interval
from geeg.extensions import *

class Grade(Enum):
    LOW = 1
    HIGH = 2

@dataclass(frozen=True)
class Terms:
    least: int = 1
    most: int = 9

@dataclass(frozen=True)
class Entry:
    size: int
    grade: Grade

class Stamp(Edge[None, Terms]):
    def post_deliver(self, message: Message, notice: Terms) -> Rewrite:
        return Rewrite(message.body + b" %d-%d" % (notice.least, notice.most))

class Meter(Extension[Terms]):
    edge = Stamp
    sent: Counter[Member]
    last: dict[Member, Entry]
    total: int = 0

    @classmethod
    def notice(cls, config: Terms, channel: Channel, member: Member) -> Terms:
        return config

    @classmethod
    def check(cls, config: Terms) -> None:
        if config.least < 0:
            raise ValueError("least is negative")

    def distributed(self, message: Message) -> None:
        self.sent[message.sender] += 1
        self.last[message.sender] = Entry(len(message.body), Grade.HIGH)

    @query
    def read(self, member: Member) -> tuple[int, Entry, Terms]:
        return self.sent[member], self.last[member], self.config
"""
RENAMED = ("sent", "used")
SWAPPED = ("    least: int = 1\n    most: int = 9", "    most: int = 9\n    least: int = 1")


@pytest.fixture
def release(monkeypatch):
    """Installs the module with some edits. The gateway then finds no earlier class."""

    def install(*edits, migrations=(), edge_migrations=()):
        source, module = FIRST, ModuleType("metering")
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        monkeypatch.setitem(sys.modules, "metering", module)
        exec(source, vars(module))
        module.Meter.migrations, module.Stamp.migrations = migrations, edge_migrations
        return module.Meter

    return install


@pytest.fixture
def path(tmp_path, release):
    asyncio.run(fill(path := tmp_path / "gateway.db", release))
    return path


async def fill(path, release):
    """With an unread message, and a new configuration that waits for a held one."""
    async with opened(path, clock=ManualClock()) as gateway:
        await channel("filings", tax := await gateway.register("tax"), firm := await gateway.register("firm"))
        meter = await tax.enable(release(), {"least": 2, "most": 3}, on="filings")
        await tax.enable(g.Turnstile, on="filings")
        await firm.send("filings", b"unread")
        await firm.send("filings", b"?", key="held")
        (await waiting(meter.configure({"least": 4, "most": 5}))).cancel()


def rename(state):
    state["used"] = state.pop("sent")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (RENAMED, "sent is gone, used is new"),
        (("    total: int = 0\n", ""), "total is gone"),
        (("total: int = 0", "total: int = 0\n    more: int = 0"), "more is new"),
        (("total: int", "total: float"), "total has another type"),
        (("total: int", "total: Annotated[int, Interval(ge=0)]"), "total has another type"),
        (("dict[Member, Entry]", "dict[Channel, Entry]"), "last has another type"),
        (("size: int", "weight: int"), "last has another type"),
        (("LOW = 1", "NONE = 1"), "last has another type"),
        (SWAPPED, "_notices has another type"),
    ],
)
async def test_any_change_of_shape_needs_a_migration(path, release, edit, words):
    release(edit)
    await refused(path, rf"the state of \w+ has changed shape \({words}\), so add a function to its `migrations`")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda state: state["nonesuch"], r"migration 1 of Meter failed: KeyError\('nonesuch'\)"),
        (lambda state: None, ".*: sent is not a field of Meter"),
        (lambda state: {"used": state["sent"]}, ".*: config is left out"),
        (lambda state: rename(state) or state.update(total="7"), ".*: total must be int, and is str"),
        (lambda state: rename(state) or state["config"].update(spare=1), r".*: config\.spare is not a field"),
        (lambda state: rename(state) or state["config"].update(least=-1), ".*least is negative"),
        (lambda state: rename(state) or state.update(last={"firm": {"size": 1}}), r".*: last\[...\]\.grade is missing"),
        (lambda state: rename(state) or state["used"].update(firm=1), ".*: two items of used have become one"),
    ],
)
async def test_a_migration_that_fails_or_would_lose_something_changes_nothing(path, release, step, words):
    release(RENAMED, migrations=(step,), edge_migrations=(lambda state: None,))
    await refused(path, words)


async def test_a_killed_gateways_file_and_log_are_left_alone_too(path, release, tmp_path_factory):
    killed = tmp_path_factory.mktemp("killed") / "gateway.db"
    async with opened(path, clock=ManualClock()) as gateway:
        await gateway.register("only in the log")
        for end in "", "-wal":
            shutil.copy(f"{path}{end}", f"{killed}{end}")
    release(RENAMED)
    await refused(killed, "the state of Meter has changed shape")
    release()
    async with opened(killed, clock=ManualClock()) as gateway:
        assert "only in the log" in gateway.members
    assert list(killed.parent.iterdir()) == [killed]


async def test_migrations_run_once_and_in_order_on_the_state_each_configuration_and_each_notice(path, release):
    def scale(terms):
        terms["most"] *= 10

    def regrade(state):
        scale(state["config"])
        for entry in state["last"].values():
            entry["grade"] = {"HIGH": "TOP"}[entry["grade"]]
            entry["size"] += state["used"].total()

    def scale_notices(state):
        for notice in state["_notices"]:
            scale(notice)

    cls = release(RENAMED, SWAPPED, ("HIGH", "TOP"), migrations=(rename, regrade), edge_migrations=(scale_notices,))
    for _ in range(2):
        async with opened(path, clock=ManualClock()) as gateway:
            used, entry, terms = await (await gateway.member("tax")).extension(cls, on="filings").read("firm")
            assert (used, entry.size, entry.grade.name, terms.least, terms.most) == (1, 7, "TOP", 2, 30)
    async with opened(path, clock=ManualClock()) as gateway:
        tax, firm, late = await gateway.member("tax"), await gateway.member("firm"), await gateway.register("late")
        await late.subscribe("filings")
        await tax.extension(g.Turnstile, on="filings").let_through(await firm.send("filings", b"?", key="held"))
        await firm.send("filings", b"new")
        assert await bodies(tax) == [b"unread 2-30", b"? 2-30", b"new 4-50"]
        assert await bodies(late) == [b"? 2-30", b"new 4-50"]
        assert (await tax.extension(cls, on="filings").read("firm"))[2].most == 50
    release()
    await refused(path, r"a later \w+ stored its state")


async def test_each_shipped_extension_comes_whole_through_a_migration_that_does_nothing(tmp_path, monkeypatch):
    async def states():
        async with Gateway.open(path, clock=ManualClock()) as gateway:
            host = gateway._host
            desks = [seat.desk for seat in host.seats.values() if seat.desk]
            sites = [host.registry, *desks, *(site for desk in desks for site in desk.channels.values())]
            found = {serial: state_of(each.machine) for site in sites for serial, each in site.all.items()}
            return found, host.store.file.read("SELECT count(*) FROM cells")

    (path := tmp_path / "gateway.db").write_bytes(gzip.decompress((FORMATS / "1.db.gz").read_bytes()))
    await states()
    before, ran = await states(), []
    monkeypatch.setattr(migration, "migrations_of", lambda cls: [lambda state: ran.append(cls)])
    assert await states() == await states() == before
    assert len(set(ran)) > 10
