"""Links through a real RabbitMQ, and all that they must survive there."""

import asyncio
import time

import pika
import pytest
from linking import Process, numbered, until

from geeg.core.runtime.amqp import MAX_PAYLOAD, BrokerError
from geeg.core.runtime.amqp.frames import MAX_FRAME, TAGS, Frame, Kind, encode
from geeg.core.runtime.amqp.peer import WINDOW
from geeg.core.runtime.amqp.queues import INBOX_ARGUMENTS, inbox_of


@pytest.fixture
def at(broker):
    return broker.addresses("tax", "firm", "bank", "new")


async def carried(sender, receiver, payloads, source="tax", to="firm"):
    expected = receiver.file.received[source] + payloads
    sender.send(to, *payloads)
    await until(lambda: sender.links.backlog(to) == 0)
    assert receiver.file.received[source] == expected
    assert sender.file.backlog == {}


async def test_payloads_go_both_ways_in_order(at):
    async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
        await asyncio.gather(
            carried(tax, firm, numbered(0, WINDOW + 100)), carried(firm, tax, [b"", b"\0\xff"], "firm", "tax")
        )
    assert tax.file.aside == firm.file.aside == []


async def test_the_largest_payload_goes_through_and_a_larger_one_is_refused(at):
    async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
        with pytest.raises(ValueError, match="at most 15,728,640"):
            tax.send("firm", bytes(MAX_PAYLOAD + 1))
        await carried(tax, firm, [bytes(MAX_PAYLOAD), b"next"])


async def test_the_broker_keeps_frames_for_an_organisation_that_is_away(at):
    async with Process(at["tax"]) as tax:
        tax.send("firm", *numbered(0, 100))
    async with Process(at["firm"]) as firm:
        await until(lambda: len(firm.file.received["tax"]) == 100)
    async with Process(at["tax"], tax.file) as tax:
        await until(lambda: tax.links.backlog("firm") == 0)
    assert firm.file.received["tax"] == numbered(0, 100)


async def test_frames_that_the_broker_confirmed_and_then_lost_are_sent_again(broker, at):
    async with Process(at["tax"]) as tax:
        tax.send("firm", *numbered(0, 10))
        with broker.channel() as channel:
            await until(lambda: channel.queue_declare(inbox_of("firm"), passive=True).method.message_count >= 10)
            channel.queue_purge(inbox_of("firm"))
        async with Process(at["firm"]) as firm:
            await until(lambda: tax.links.backlog("firm") == 0)
    assert firm.file.received["tax"] == numbered(0, 10)


async def test_a_killed_broker_loses_nothing(broker, at):
    async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
        tax.send("firm", *numbered(0, 2000))
        await until(lambda: firm.file.received["tax"])
        broker.nodes[0].kill()
        try:
            await until(lambda: not tax.links.connected)
            tax.send("firm", *numbered(2000, 2100))
        finally:
            await asyncio.to_thread(broker.nodes[0].start)
        await until(lambda: tax.links.backlog("firm") == 0)
    assert firm.file.received["tax"] == numbered(0, 2100)


async def test_a_process_that_blocks_past_the_heartbeat_connects_again(at, caplog):
    async with Process(at["tax"] + "?heartbeat=1") as tax, Process(at["firm"]) as firm:
        while "has no connection" not in caplog.text:
            time.sleep(3.5)
            await carried(tax, firm, [b"late"])


async def test_a_broker_that_is_short_of_memory_only_delays(broker, at, caplog):
    async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
        await asyncio.to_thread(broker.ctl, "set_vm_memory_high_watermark", "0")
        try:
            tax.send("firm", *numbered(0, 10))
            await until(lambda: "takes no frames for now: low on memory" in caplog.text)
        finally:
            await asyncio.to_thread(broker.ctl, "set_vm_memory_high_watermark", "0.4")
        await until(lambda: tax.links.backlog("firm") == 0)
    assert firm.file.received["tax"] == numbered(0, 10)


async def test_a_transaction_that_fails_loses_nothing(at):
    async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
        firm.failures = 3
        await carried(tax, firm, numbered(0, 300))
        assert firm.failures == 0


async def test_a_queue_that_refuses_frames_holds_up_no_other(broker, at, caplog):
    with broker.channel() as channel:
        channel.queue_declare(inbox_of("full"), arguments={"x-max-length": 0, "x-overflow": "reject-publish"})
    async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
        tax.send("full", b"refused")
        tax.send("nobody", b"unroutable")
        first = (connection := tax.links._transport._connection)._out
        await until(lambda: connection._out is not first)
        tax.send("firm", b"wanted")
        await until(lambda: firm.file.received["tax"] == [b"wanted"])
        assert (tax.links.backlog("full"), tax.links.backlog("nobody")) == (1, 1)
    assert "has no connection" not in caplog.text


def data_for(to):
    return encode(Frame(Kind.DATA, 1, 0, 0, 0, 0, 0, to, TAGS.pack(0, 1) + b"payload"))


async def test_bad_frames_are_set_aside_and_stop_nothing(broker, at):
    cases = [
        ("bank", b"", "does not start with GEEG"),
        ("bank", b"GEEG\x02 of the future", "version 2"),
        ("bank", data_for("firm")[:-1], "checksum"),
        ("bank", bytes(MAX_FRAME + 1), "at most"),
        ("bank", bytes(65 * 1024 * 1024), "at most"),
        (None, data_for("firm"), "no user_id"),
        ("bank", data_for("tax"), "sent to 'tax'"),
    ]
    with broker.channel("bank") as channel:
        for user, body, _ in cases:
            channel.basic_publish("", inbox_of("firm"), body, pika.BasicProperties(user_id=user))
    async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
        await carried(tax, firm, [b"good"])
    assert list(firm.file.received) == ["tax"]
    for (user, body, words), (source, reason, kept) in zip(cases, firm.file.aside, strict=True):
        assert (source, kept) == (user, body[:65536])
        assert words in reason


async def test_a_second_process_is_refused_until_the_first_has_gone(at):
    async with Process(at["firm"]) as firm, Process(at["tax"]) as tax:
        with pytest.raises(BrokerError, match="another process is connected as this organisation"):
            await Process(at["firm"], firm.file.copy()).__aenter__()
        await carried(tax, firm, [b"to the first"])
        await firm.__aexit__()
        async with Process(at["firm"], firm.file) as firm:
            await carried(tax, firm, [b"to the second"])


@pytest.mark.parametrize("which", ["another", "older"])
async def test_a_process_with_the_wrong_file_is_fenced_off(at, which):
    async with Process(at["firm"]) as firm:
        async with Process(at["tax"]) as tax:
            await carried(tax, firm, [b"before the copy"])
            copy = tax.file.copy() if which == "older" else None
            await carried(tax, firm, [b"after the copy"])
        async with Process(at["tax"], copy) as wrong:
            wrong.send("firm", *numbered(0, 5))
            await until(lambda: wrong.links.fenced)
            assert "another or an older one than 'tax' last used: 'firm' has stored" in wrong.links.fenced["firm"]
            assert wrong.links.backlog("firm") >= 5
        async with Process(at["tax"], tax.file) as tax:
            await carried(tax, firm, [b"from the right file"])
    assert firm.file.received["tax"] == [b"before the copy", b"after the copy", b"from the right file"]


async def test_a_deleted_queue_is_made_again(broker, at):
    async with Process(at["tax"]) as tax, Process(at["new"]) as new:
        with broker.channel() as channel:
            channel.queue_delete(inbox_of("new"))
        await carried(tax, new, numbered(0, 10), to="new")


def test_a_queue_that_a_kill_left_dead_is_made_again(broker, at, monkeypatch):
    async def carry():
        async with Process(at["new"], patience=None) as new, Process(at["tax"]) as tax:
            await carried(tax, new, numbered(0, 10), to="new")

    monkeypatch.setattr("geeg.core.runtime.amqp.connection.CONSUMING", 1)
    monkeypatch.setattr("geeg.core.runtime.amqp.transport.QUEUE_WAIT", 0)
    with broker.channel() as channel:
        channel.queue_delete(inbox_of("new"))
        channel.queue_declare(inbox_of("new"), durable=True, arguments=INBOX_ARGUMENTS)
    broker.nodes[0].kill()
    broker.nodes[0].start()
    asyncio.run(asyncio.wait_for(carry(), 90))
