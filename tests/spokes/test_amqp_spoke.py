"""The AMQP spoke, with pika as the application."""

import asyncio
import json
from functools import reduce

import pika
import pytest
from spokes.served import VALIDATED, amqp_spoke, eventually, serving, settings

from geeg import Refused
from geeg.core.runtime.spokes import amqp


def got(channel, queue):
    method, properties, body = channel.basic_get(queue, auto_ack=True)
    return method and (properties, body)


async def test_headers_and_properties_go_both_ways(tmp_path, broker):
    spoke, inbox, outbox = amqp_spoke(tmp_path, broker)
    with broker.channel() as channel:
        channel.queue_declare(inbox, durable=True, arguments={"x-max-priority": 3})
        async with serving(tmp_path, settings(firm=spoke, top="limits.max_headers = 200000")) as served:
            headers = {"n": 1, "flag": True, "raw": b"\xff", "list": ["a"], "geeg-sender": "somebody"}
            properties = pika.BasicProperties(message_id="m", content_type="text/xml", headers=headers)
            for body in b"1", b"1", b"2":
                channel.basic_publish("", outbox, body, properties)
            messages = await served.receive("tax", "limit=9")
            messages += await served.receive("tax") if len(messages) < 2 else []
            assert [(each["sender"], each["body"]) for each in messages] == [("firm", "1"), ("firm", "2")]
            texts = {"n": "1", "flag": "true", "raw": "\\xff", "list": '["a"]', "content-type": "text/xml"}
            assert messages[0]["headers"] == texts

            tax, awkward = await served.gateway.member("tax"), {"CC": "x", "geeg-sender": "y", "é" * 300: "z", "": ""}
            await tax.send("filings", b"long", {"a": "x" * 150_000})
            id = await tax.send("filings", b"\xff", {"a": "é", "correlation-id": "c", **awkward})
            properties, body = await eventually(lambda: got(channel, inbox))
            assert (body, properties.message_id, properties.correlation_id) == (b"\xff", id, "c")
            assert json.loads(properties.headers.pop("geeg-headers")) == awkward
            assert properties.headers == {"a": "é", "geeg-sender": "tax", "geeg-channel": "filings"}
            _, body = await eventually(lambda: got(channel, f"{inbox}.rejects"))
            assert json.loads(body)["body"] == "long"


async def test_rejects_are_kept_apart_and_a_deleted_queue_loses_nothing(tmp_path, broker):
    spoke, inbox, outbox = amqp_spoke(tmp_path, broker)
    async with serving(tmp_path, settings(firm=spoke, top="limits.max_body = 100", more=VALIDATED)) as served:
        with broker.channel() as channel:
            for body, words in (b"x" * 101, "max_body"), (b"{}", "it bounced"):
                channel.basic_publish("", outbox, body)
                properties, kept = await eventually(lambda: got(channel, f"{inbox}.rejects"))
                assert kept == body and words in properties.headers["geeg-reason"]
            channel.queue_delete(inbox)
            await served.send("tax", b'{"year": 1}')
            spoke = served.health.spokes["firm"]
            await eventually(lambda: spoke._counts["restarts"] and not spoke.member._seat.unacknowledged)
            assert got(channel, inbox)[1] == b'{"year": 1}' and not got(channel, inbox)
            assert served.health.report() == {"status": "ok", "problems": []}


async def test_a_wrong_password_stops_the_start(tmp_path, broker):
    spoke, _, _ = amqp_spoke(tmp_path, broker)
    (file := tmp_path / "broker.address").write_text(file.read_text().replace("@", "secret@"))
    with pytest.raises(Refused, match=r"the spoke of 'firm': .*password") as error:
        async with serving(tmp_path, settings(firm=spoke)):
            await asyncio.Future()
    assert "secret" not in str(error.value)


async def test_a_clean_stop_repeats_nothing_even_without_ids(tmp_path, broker):
    spoke, _, outbox = amqp_spoke(tmp_path, broker)
    bodies = [str(n) for n in range(700)]
    with broker.channel() as channel:
        channel.queue_declare(outbox, durable=True)
        for body in bodies:
            channel.basic_publish("", outbox, body)
    for _ in range(3):
        async with serving(tmp_path, settings(firm=spoke)) as served:
            seat = served.health.spokes["tax"].member._seat
            before = len(seat.node.inbox)
            while len(seat.node.inbox) == before < len(bodies):  # So it is stopped between a send and its commit.
                await asyncio.sleep(0)
    async with serving(tmp_path, settings(firm=spoke)) as served:
        got = []
        while bodies[-1] not in got:
            got += [each["body"] for each in await served.receive("tax", "limit=1000")]
    assert got == bodies


async def test_a_full_queue_gets_each_message_once_and_in_order_and_holds_up_no_send(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(amqp, "PAUSE", 0.005)
    spoke, inbox, outbox = amqp_spoke(tmp_path, broker)
    with broker.channel() as channel:
        channel.queue_declare(inbox, durable=True, arguments={"x-max-length": 3, "x-overflow": "reject-publish"})
        async with serving(tmp_path, settings(firm=spoke)) as served:
            tax, bodies = await served.gateway.member("tax"), [b"%d" % n for n in range(10)]
            await asyncio.gather(*(tax.send("filings", body) for body in bodies))
            assert "may be full" in (await eventually(lambda: served.health.report()["problems"]))[0]
            channel.basic_publish("", outbox, b"meanwhile")
            assert [each["body"] for each in await served.receive("tax")] == ["meanwhile"]
            assert [(await eventually(lambda: got(channel, inbox)))[1] for _ in bodies] == bodies
            await eventually(lambda: served.health.report()["status"] == "ok")
            assert not got(channel, inbox) and not served.health.spokes["firm"]._counts["restarts"]


async def test_a_message_with_headers_that_cannot_be_carried_is_kept(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(amqp, "_FRAME", 1000)
    spoke, inbox, outbox = amqp_spoke(tmp_path, broker)
    deep = reduce(lambda inner, _: {"a": inner}, range(40), 1)
    async with serving(tmp_path, settings(firm=spoke, top="limits.max_headers = 100")) as served:
        with broker.channel() as channel:
            for body, headers in (b"deep", deep), (b"long", {"a": "x" * 2000}), (b"odd", {"a": [{b"\xff": 1}]}):
                with monkeypatch.context() as patch:  # Other clients have no such limit.
                    patch.setattr(pika.data, "_MAX_FIELD_NESTING_DEPTH", 99)
                    channel.basic_publish("", outbox, body, pika.BasicProperties(headers=headers))
            [message] = await served.receive("tax")
            assert json.loads(message["headers"]["a"]) == [{"\\xff": 1}]
            properties, body = await eventually(lambda: got(channel, f"{inbox}.rejects"))
            assert body == b"deep" and "nested too deeply" in properties.headers["geeg-reason"]
            properties, body = await eventually(lambda: got(channel, f"{inbox}.rejects"))
            assert (
                json.loads(body)["headers"] == {"a": "x" * 2000} and "max_headers" in properties.headers["geeg-reason"]
            )
