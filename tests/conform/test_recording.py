"""A gateway's log has just the steps that it committed."""

import asyncio
import errno
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from conform.logs import lines_in
from runtime import gadgets as g
from runtime.hosting import channel, drain, opened, retried, settle, take
from spokes.served import serving, settings

from geeg import Gateway, ManualClock, Refused, as_text, backup, conform, restore
from geeg.core.protocol import MemberNode
from geeg.core.protocol.owner import Owner
from geeg.core.runtime import Member, host
from geeg.core.runtime.limits import Payload
from geeg.core.runtime.recording.log import Log
from geeg.core.runtime.serve import control
from geeg.extensions import Drop, Extension, Message, Only
from geeg.spec.gateway import Channel, Content


class Picky(Extension):
    def screen(self, message: Message) -> Drop | None:
        return Drop("forged") if message.body == b"forged" else None

    def relay(self, message: Message) -> Only | None:
        return Only(frozenset({self.owner})) if message.body == b"private" else None


@pytest.fixture
def log(tmp_path):
    return tmp_path / "steps.log"


@pytest.fixture
def again(tmp_path, log):
    @asynccontextmanager
    async def open_it(address=tmp_path / "gateway.db", record=log, **options):
        async with opened(address, record=record, clock=ManualClock(), **options) as gateway:
            if not gateway.members:
                await channel("filings", await gateway.register("tax"), await gateway.register("firm"))
            yield gateway, await gateway.member("tax"), await gateway.member("firm")

    return open_it


def tally(*logs, notes=0):
    """Of logs that conform."""
    result = conform(*logs)
    assert (result.verdict, len(result.notes)) == ("tested", notes), as_text(result)
    return Counter(line["step"] for log in logs for line in lines_in(log))


def kill(gateway):
    """As far as the files can tell."""
    gateway._host.store.close()
    gateway._host.end()


async def meddle(tax, firm, bank):
    """Has extensions rewrite, narrow, hold, drop and reject, and then ends everything."""
    await channel("loans", bank, tax)
    await bank.subscribe("filings")
    await tax.enable(Picky, on="filings")
    await tax.enable(g.Ban, g.Text(b"secret 1"), on="filings")
    turnstile = await tax.enable(g.Turnstile, on="filings")
    await tax.enable(g.Suffix, g.Text(b"!"), on="filings")
    await bank.enable(g.Mask, g.Key(7), on="loans")
    await bank.enable(g.Numbering)
    ids = [
        await firm.send("filings", body, {"k": "secret"}) for body in (b"forged", b"secret 1", b"private", b"", b"?")
    ]
    await settle()
    await turnstile.let_through(ids[-1])
    await bank.transfer("loans")
    assert [len(await drain(member)) for member in (tax, firm, bank)] == [4, 1, 1]
    await firm.unsubscribe("filings")
    await firm.unregister()
    await tax.destroy("filings")
    await settle()


MEDDLED = {"send": 5, "transfer": 1, "distribute": 5, "bounce": 1, "receive": 6, "unregister": 1, "release": 1}


@pytest.mark.parametrize(("is_in_memory", "has_bodies"), [(True, False), (True, True), (False, False), (False, True)])
async def test_what_extensions_do_conforms(again, log, is_in_memory, has_bodies):
    async with again(*[":memory:"] * is_in_memory, record_bodies=has_bodies) as (gateway, tax, firm):
        await meddle(tax, firm, await gateway.register("bank"))
    assert tally(log).items() >= MEDDLED.items()
    assert (b"secret" in log.read_bytes()) == (b"c2VjcmV0" in log.read_bytes()) == has_bodies
    assert log.stat().st_mode & 0o777 == 0o600


async def test_organisations_logs_conform_together_and_can_be_moved_aside(broker, tmp_path):
    addresses = broker.addresses("tax", "firm", "bank")

    @asynccontextmanager
    async def all_three():
        async with AsyncExitStack() as stack:
            gateways = {}
            for name, address in addresses.items():
                place = {"file": tmp_path / f"{name}.db", "record": tmp_path / f"{name}.log", "administrator": "tax"}
                options = {"record_bodies": name != "tax", "clock": ManualClock()}
                gateways[name] = await stack.enter_async_context(opened(address, **place, **options))
            yield gateways
            await settle()

    async with all_three() as gateways:
        tax, firm, _ = [await gateway.register(name) for name, gateway in gateways.items()]
        await channel("filings", tax, firm)
        await firm.send("filings", b"unread")
    for name in addresses:
        (tmp_path / f"{name}.log").rename(tmp_path / f"{name}.old")
    async with all_three() as gateways:
        tax, firm, bank = [await gateway.member(name) for name, gateway in gateways.items()]
        await take(tax)
        await meddle(tax, firm, bank)
    assert tally(*tmp_path.glob("*.log"))["receive"] == 7
    assert tally(*tmp_path.glob("*.log"), *tmp_path.glob("*.old"))["send"] == 6

    backup(file := tmp_path / "firm.db", tmp_path / "copy")
    async with all_three() as gateways:
        await gateways["firm"].register("later")
    right = restore(tmp_path / "copy", file, replace=True)
    with pytest.raises(Refused, match="cannot use the restored file"):
        async with all_three():
            pass
    restore(right, file, replace=True)
    async with all_three() as gateways:
        await gateways["firm"].register("last")
    assert tally(*tmp_path.glob("*.log"))["start"] == 3, "a file that was refused leaves nothing in the log"


async def test_an_eviction_and_a_closing_channel_conform(again, log):
    async with again() as (gateway, tax, firm):
        await (bank := await gateway.register("bank")).subscribe("filings")
        await tax.enable(Picky, on="filings"), await tax.enable(g.Turnstile, on="filings")
        for member in (firm, bank):
            await member.send("filings", b"?")
            gateway._host.send(member._seat, Channel("filings"), Content(Payload(b"forged", {})))
        await tax.evict("filings", "firm")
        await tax.destroy("filings")
        assert len(await drain(firm)) == len(await drain(bank)) == 2
        await firm.unregister()
    assert tally(log).items() >= {"evict": 1, "bounce": 4, "unsubscribe": 1, "release": 1}.items()


async def test_what_comes_again_after_a_restart_was_taken_once(again, log):
    async with again() as (_, tax, firm):
        await channel("loans", tax, firm)
        for n in range(4):
            await firm.send("filings", b"%d" % n)
        await tax.receive(), await take(tax), await tax.receive()
    async with again(record_bodies=True) as (_, tax, firm):
        await tax.transfer("loans")
        assert len(await drain(tax)) == 2
    assert tally(log).items() >= {"send": 5, "receive": 4, "start": 2}.items()


@pytest.mark.parametrize("left", [0, 0.5, 1])
async def test_a_start_puts_back_what_a_crash_kept_out_of_the_log(again, log, left):
    async with again() as (gateway, tax, firm):
        await firm.send("filings", b"")
        whole = log.read_bytes()
        gateway._host.send(firm._seat, Channel("filings"), Content(Payload(b"never committed", {})))
        kill(gateway)
    assert log.read_bytes() == whole
    log.write_bytes(whole[: int(len(whole) * left)])
    async with again() as (_, tax, _):
        assert len(await drain(tax)) == 1
    assert log.read_bytes().startswith(whole) and tally(log).items() >= {"send": 1, "start": 1}.items()


@pytest.mark.parametrize("seed", range(3))
async def test_steps_that_are_undone_are_not_in_the_log(again, log, seed, monkeypatch, caplog):
    monkeypatch.setattr(host, "REST", 0.001)
    dice = random.Random(seed)

    async def send():
        for _ in range(40):
            await retried(firm.send, "filings", b"")

    async def receive():
        for _ in range(40):
            message = await retried(tax.receive)
            await settle()
            await retried(message.ack)

    def fail():
        if dice.random() < 0.25:
            raise sqlite3.OperationalError("disk I/O error")

    async with again(record_bodies=True) as (gateway, tax, firm):
        if seed:
            await tax.enable(g.Numbering)
        store = gateway._host.store
        monkeypatch.setattr(store, "before", lambda before=store.before: (before(), fail()))
        await asyncio.gather(send(), receive())
        monkeypatch.undo()
    assert caplog.text.count("steps are undone") > 5
    assert tally(log).items() >= {"send": 40, "distribute": 40, "receive": 40, "start": 1}.items()


async def test_a_log_that_cannot_be_written_stops_nothing_and_catches_up(again, log, monkeypatch, caplog):
    def write_half(self, offset, data, write=Log.write):
        write(self, offset, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    async with again() as (_, tax, firm):
        monkeypatch.setattr(Log, "write", write_half)
        await firm.send("filings", b""), await take(tax), await firm.send("filings", b"")
    assert "No space left" in caplog.text and "is cut off" in conform(log).notes[0]
    monkeypatch.undo()
    async with again():
        assert tally(log).items() >= {"send": 2, "receive": 1, "start": 1}.items()


async def test_recording_can_start_late_and_after_a_gap(again, log):
    async with again(record=None) as (_, tax, firm):
        await tax.enable(g.Turnstile, on="filings")
        await firm.send("filings", b"unread")
        held = await firm.send("filings", b"?")
    async with again() as (_, tax, firm):
        await tax.extension(g.Turnstile, on="filings").let_through(held)
        await take(tax)
    assert tally(log).items() >= {"distribute": 1, "receive": 1}.items()
    async with again(record=None) as (_, tax, firm):
        await take(tax), await firm.send("filings", b"")
    async with again() as (_, tax, firm):
        await take(tax)
    assert tally(log, notes=1)["start"] == 2


async def test_an_older_copy_of_the_file_starts_a_new_recording(again, log, tmp_path):
    async with again():
        pass
    shutil.copy(tmp_path / "gateway.db", tmp_path / "copy.db")
    for name in ("gateway.db", "copy.db"):
        async with again(tmp_path / name) as (_, _, firm):
            await firm.send("filings", b"")
    assert tally(log, notes=1)["send"] == 2


async def test_a_served_gateway_records_and_so_does_a_command_on_its_stopped_file(tmp_path, log):
    async def send_one(gateway):
        await Member(gateway._host, next(iter(gateway._host.seats.values()))).send("filings", b"")

    for _ in range(2):
        async with serving(tmp_path, settings("", "", top='record = "steps.log"')):
            pass
        await control.ask(tmp_path / "gateway.db", send_one)
    assert tally(log).items() >= {"send": 1, "start": 1, "stop": 2}.items()


class Lossy:
    def __init__(self, port, fault):
        self.send = lambda to, signal: fault(port.send, to, signal)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda send, to, signal: None, "dropped"),
        (lambda send, to, signal: (send(to, signal), send(to, signal)), "repeated"),
        (lambda send, to, signal: send(signal.item.sender, signal), "misdelivered"),
    ],
)
async def test_a_bug_in_the_gateway_is_found(again, log, fault, words):
    async with again(":memory:") as (_, tax, firm):
        vars(tax._seat.node)["out"] = Lossy(tax._seat.node.out, fault)
        await firm.send("filings", b"")
        await drain(tax), await drain(firm)
    assert conform(log).verdict == "violated" and words in conform(log).hint


async def test_with_no_log_the_nodes_are_untouched(again):
    async with again(record=None) as (gateway, tax, _):
        assert gateway._host.recorder is None
        assert not vars(tax._seat.node).keys() & {*vars(MemberNode), *vars(Owner)} - {"status"}


async def test_no_other_file_is_recorded_in(again, log, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("precious")
    async with again():
        for path, words in ((log, "another gateway"), (notes, "other than a log"), (tmp_path, "not a file")):
            with pytest.raises(Refused, match=words):
                await Gateway.open(":memory:", record=path).__aenter__()
    assert notes.read_text() == "precious" and tally(log)["start"] == 1
