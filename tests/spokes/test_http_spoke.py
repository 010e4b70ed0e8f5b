"""The HTTP spoke, as its clients meet it."""

import asyncio
import json
import logging
import sqlite3
import ssl
from base64 import b64decode
from urllib.parse import quote, urlsplit

import pytest
from rabbit import write_certificate
from spokes.served import VALIDATED, eventually, serving, settings
from yarl import URL

from geeg import Refused
from geeg.core.runtime.serve.logs import JsonLines
from geeg.core.runtime.serve.settings import BadSettings
from geeg.core.runtime.spokes.http import server

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
SEND = "/channels/filings/messages"


async def raw(served, text):
    place = urlsplit(served.at("firm"))
    reader, writer = await asyncio.open_connection(place.hostname, place.port)
    writer.write(text.replace("TOKEN", served.token("firm")).encode())
    return reader, writer


async def test_a_message_arrives_as_it_was_sent_and_comes_again_until_it_is_acknowledged(tmp_path):
    async with serving(tmp_path, settings()) as served:
        assert served.at("tax").startswith("http://127.0.0.1:")
        assert (tmp_path / "tax.token").stat().st_mode & 0o777 == 0o600
        poll = asyncio.create_task(served.receive("tax", "lease=0"))
        headers = {"Año": "2026 \n 😀", "año": "", "long": "é" * 16_000}
        first = await served.send("firm", "é".encode(), {"Geeg-Headers": json.dumps(headers), "traceparent": TRACE})
        assert await poll == [
            {"id": first, "sender": "firm", "channel": "filings", "headers": headers | {"traceparent": TRACE}}
            | {"flags": [], "body": "é", "encoding": "utf-8"}
        ]
        later = [await served.send("firm", body, {"traceparent": "bad"}) for body in (b"\xff", b"")]
        again = await served.receive("tax", "limit=9")
        assert [each["id"] for each in again] == [first, *later] and again[1]["headers"] == {}
        assert b64decode(again[1]["body"]) == b"\xff" and again[1]["encoding"] == "base64"
        assert await served.receive("tax", "wait=0") == await served.receive("tax", "wait=0.01") == []
        for id in reversed(later):
            assert await served.call("tax", "POST", f"/messages/{id}/release") == (204, None)
        for id in first, first, later[1]:
            assert await served.call("tax", "POST", f"/messages/{id}/ack") == (204, None)
        assert [each["id"] for each in await served.receive("tax", "limit=9")] == later[:1]
    async with serving(tmp_path, settings()) as served:
        assert (await served.call("tax", "POST", f"/messages/{later[0]}/ack"))[0] == 404
        assert [each["id"] for each in await served.receive("tax", "limit=9")] == later[:1]
        assert await served.call("tax", "POST", "/acks", json={"ids": later}) == (200, {"unknown": later[1:]})
        assert (await served.call("tax", "GET"))[1]["unacknowledged"] == 0


async def test_the_largest_body_arrives_whole_however_it_is_sent(tmp_path):
    body = bytes(range(256)) * 4096

    async def chunks():
        for start in range(0, len(body), 1000):
            yield body[start : start + 1000]

    async with serving(tmp_path, settings()) as served:
        for options in {"data": body}, {"data": chunks()}, {"data": body, "expect100": True}:
            assert (await served.call("firm", "POST", SEND, **options))[0] == 200
        assert [b64decode(each["body"]) for each in await served.receive("tax", "limit=9")] == [body] * 3


async def test_a_key_sends_once_across_a_restart_and_whatever_the_span(tmp_path):
    ids = set()
    for trace in TRACE, TRACE.replace("b7ad", "1111"):
        async with serving(tmp_path, settings()) as served:
            ids.add(await served.send("firm", b"x", {"Idempotency-Key": "k", "traceparent": trace}))
            status, answer = await served.call("firm", "POST", SEND, {"Idempotency-Key": "k"}, data=b"y")
            assert status == 409 and "different message" in answer["error"]
            assert {each["id"] for each in await served.receive("tax", "limit=9")} == ids and len(ids) == 1


async def test_a_stream_keeps_to_its_window_and_gives_back_what_is_not_acknowledged(tmp_path):
    async with serving(tmp_path, settings()) as served:
        ids = [await served.send("firm", f"line\n\ndata: {n}".encode()) for n in range(4)]
        async with served.session.get(
            f"{served.at('tax')}/events?window=2", headers=served.authorization("tax")
        ) as got:

            async def event():
                kind, data = (await got.content.readuntil(b"\n\n")).decode().splitlines()[:2]
                assert kind == "event: message"
                return json.loads(data.removeprefix("data: "))["id"]

            assert [await event(), await event()] == ids[:2]
            assert [each["id"] for each in await served.receive("tax")] == ids[2:3]
            await served.call("tax", "POST", f"/messages/{ids[0]}/ack")
            assert await event() == ids[3]
        assert [each["id"] for each in await served.receive("tax", "limit=9")] == [ids[1], ids[3]]


@pytest.mark.parametrize("name", ["a/b c?#%2F", "{é}\n"])
async def test_every_call_of_a_member(name, tmp_path):
    async with serving(tmp_path, settings()) as served:

        async def status(member, method, path=""):
            at = URL(served.at(member) + path.replace("C", quote(name, safe="")), encoded=True)
            async with served.session.request(method, at, headers=served.authorization(member)) as response:
                return response.status

        assert await status("tax", "PUT", "/subscriptions/C") == 409
        for member, path in 2 * [("tax", "/channels/C"), ("tax", "/subscriptions/C"), ("firm", "/subscriptions/C")]:
            assert await status(member, "PUT", path) == 204
        assert (await served.call("tax", "GET"))[1]["channels"] == sorted([name, "filings"])
        assert await status("tax", "POST", "/channels/C/transfers?wait=0") == 429
        await served.send("firm", b"x")
        assert await status("tax", "POST", "/channels/C/transfers") == 200
        [message] = await served.receive("firm")
        assert (message["channel"], message["sender"], message["body"]) == (name, "tax", "x")
        assert await status("firm", "DELETE", "/channels/C") == await status("firm", "DELETE") == 409
        assert [await status("tax", "DELETE", "/channels/C/subscribers/firm") for _ in range(2)] == [204, 409]
        assert await status("tax", "DELETE", "/channels/C") == 204
        assert await status("firm", "POST", f"/messages/{message['id']}/ack") == 204
        assert await status("firm", "DELETE", "/subscriptions/filings") == await status("firm", "DELETE") == 204
        assert await status("firm", "GET", "/messages") == await status("firm", "GET") == 410
        assert await status("firm", "PUT") == 204 and await status("firm", "GET") == 200


async def test_extensions_are_called_by_anyone_and_switched_only_where_the_settings_allow(tmp_path):
    tax = '{ kind = "http", listen = 0, manages = ["validation"] }'
    async with serving(tmp_path, settings(tax, top='extensions = [{ name = "discovery" }]')) as served:
        at, config = "/extensions/validation?on=filings", {"language": "JSON_SCHEMA", "source": '{"type": "array"}'}
        assert (await served.call("firm", "POST", at, json={"config": config}))[0] == 403
        assert (await served.call("tax", "POST", "/extensions/os:system"))[0] == 404
        assert (await served.call("tax", "POST", at, json={"config": config | {"source": {"file": "tax.token"}}}))[
            0
        ] == 400
        assert await served.call("tax", "POST", at, json={"config": config}) == (204, None)
        id = await served.send("firm", b"{}")
        [bounce] = await served.receive("firm")
        assert bounce["id"] == id and "array" in bounce["bounced"]
        assert await served.call("tax", "PUT", at, json={"config": config | {"source": "{}"}}) == (204, None)
        id = await served.send("firm", b"{}")
        assert [each["id"] for each in await served.receive("tax")] == [id]
        assert [(await served.call("tax", "DELETE", at))[0] for _ in range(2)] == [204, 409]
        found = await served.call("firm", "POST", "/extensions/discovery/calls/find_members")
        assert found == (200, {"result": ["firm", "tax"]})
        assert (await served.call("firm", "POST", "/extensions/discovery/calls/disable"))[0] == 404


async def test_bad_clients_are_refused_clearly_and_hold_up_nobody(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "geeg")
    head = f"POST /members/firm{SEND} HTTP/1.1\r\nHost: h\r\n"
    allowed = f"{head}Authorization: Bearer TOKEN\r\n"
    async with serving(tmp_path, settings(top="limits.max_body = 100")) as served:
        monkeypatch.setattr(server, "PATIENCE", 3600)
        slow = [await raw(served, text) for text in ("", head, f"{allowed}Content-Length: 9\r\n\r\nhalf")]
        for text, status, words in [
            (f"{head}\r\n", 401, "needs the member's token"),
            (f"{head}Authorization: Bearer TOKENx\r\n\r\n", 401, "no member's token"),
            (f"{head}Authorization: Bearer {served.token('tax')}\r\n\r\n", 403, "the token of 'tax'"),
            (f"{allowed}Content-Length: 1000000000000\r\nExpect: 100-continue\r\n\r\n", 413, "max_body, which is 100"),
            (f"{allowed}Content-Length: 101\r\n\r\n{'x' * 101}", 413, "max_body"),
            (f"{allowed}Transfer-Encoding: chunked\r\n\r\n" + f"40\r\n{'x' * 64}\r\n" * 2, 413, "max_body"),
            (f"{allowed}Content-Encoding: gzip\r\n\r\n", 415, "Content-Encoding"),
            (f'{allowed}Geeg-Headers: {{"a": 1}}\r\n\r\n', 400, "Geeg-Headers"),
            (f"{head}Authorization : Bearer TOKEN\r\n\r\n", 400, "not HTTP"),
            (allowed.replace(" HTTP", "?wait=nan HTTP") + "\r\n", 400, "wait"),
            (allowed.replace("filings", "other") + "\r\n", 409, "not subscribed"),
            ("GET /TOKEN HTTP/1.1\r\nHost: h\r\n\r\n", 404, "not found"),
        ]:
            reader, writer = await raw(served, text)
            answer = (await reader.readuntil(b"}\n")).decode()
            assert f" {status} " in answer.splitlines()[0] and words in answer and served.token("firm") not in answer
            writer.close()
        id = await served.send("firm", b"x" * 100)
        poll = asyncio.create_task(served.receive("firm", "wait=300"))
        await eventually(lambda: served.gateway._host.seats and served.health.spokes["firm"].member._seat.for_item)
        now = server.monotonic
        monkeypatch.setattr(server, "monotonic", lambda: now() + 4000)
        for reader, writer in slow:
            answer = await reader.read()
            assert answer.startswith(b"HTTP/1.1 408") and b"too slowly" in answer
            writer.close()
        assert [each["id"] for each in await served.receive("tax", "limit=9")] == [id]
        id = await served.send("tax", b"to one that waits, and is not slow")
        assert [each["id"] for each in await poll] == [id]
        log = "".join(map(JsonLines().format, caplog.records))
        assert '"status": 403' in log and served.token("firm") not in log and served.token("tax") not in log


async def test_a_stream_that_is_not_read_is_cut_off_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "SLOWEST", 2**40)
    async with serving(tmp_path, settings().replace("gateway.db", ":memory:")) as served:
        tax = await served.gateway.member("tax")
        ids = [await tax.send("filings", b"x" * 2**20) for _ in range(24)]
        _, writer = await raw(
            served, "GET /members/firm/events HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer TOKEN\r\n\r\n"
        )
        seat = served.health.spokes["firm"].member._seat
        await eventually(lambda: seat.unacknowledged)
        await served.send("firm", b"others go on")
        while not seat.aside:
            monkeypatch.setattr(server, "monotonic", lambda now=server.monotonic: now() + 5)
            await asyncio.sleep(0.1)
        assert [each["id"] for each in await served.receive("firm", "limit=2")] == ids[:2]
        writer.close()


async def test_a_send_waits_for_room_for_as_long_as_it_may(tmp_path):
    async with serving(tmp_path, settings(top="limits.max_inbox = 1")) as served:
        id = await served.send("firm", b"1")
        assert (await served.call("firm", "POST", f"{SEND}?wait=0", data=b"2"))[0] == 429
        waiting = asyncio.create_task(served.send("firm", b"3"))
        await served.receive("tax")
        await served.call("tax", "POST", f"/messages/{id}/ack")
        assert [each["id"] for each in await served.receive("tax")] == [await waiting]


async def test_a_failed_write_is_a_503_and_loses_nothing(tmp_path, monkeypatch):
    async with serving(tmp_path, settings()) as served:
        id = await served.send("firm", b"x")
        await served.receive("tax")

        def fail(statement, rows):
            if rows:
                raise sqlite3.OperationalError("database or disk is full")

        with monkeypatch.context() as patch:
            patch.setattr(served.gateway._host.store.file, "write", fail)
            assert (await served.call("tax", "POST", f"/messages/{id}/ack"))[0] == 503
            assert (await served.call("firm", "POST", SEND, data=b"y"))[0] == 503
        assert [each["id"] for each in await served.receive("tax", "limit=9")] == [id]


async def test_a_stop_answers_those_that_wait(tmp_path):
    async with serving(tmp_path, settings(more=VALIDATED)) as served:
        poll = asyncio.create_task(served.receive("tax", "wait=300"))
        async with served.session.get(f"{served.at('firm')}/events", headers=served.authorization("firm")) as stream:
            await eventually(lambda: served.health.spokes["tax"].member._seat.for_item)
            served.task.cancel()
            assert (await poll, await stream.read()) == ([], b"")


async def test_tls(tmp_path):
    trusted = ssl.create_default_context(cafile=write_certificate(tmp_path, "site"))
    spoke = '{ kind = "http", listen = 0, certificate_file = "site.pem", key_file = "site.key" }'
    async with serving(tmp_path, settings(spoke, spoke)) as served:
        assert served.at("tax").startswith("https://")
        assert (await served.call("tax", "GET", ssl=trusted, server_hostname="localhost"))[1]["name"] == "tax"


@pytest.mark.parametrize(
    ("spoke", "words"),
    [
        ("{}", "one of: amqp, folder, http"),
        ('{ kind = "pathlib:Path" }', "not a subclass"),
        ('{ kind = "http", token = "secret" }', "no setting `token`"),
        ('{ kind = "http", listen = "a:b" }', "PORT or HOST:PORT"),
        ('{ kind = "http", listen = 0, token_file = "short" }', "16 to 1,024"),
        ('{ kind = "http", listen = 0, token_file = "firm.token" }', "same token as 'firm'"),
        ('{ kind = "http", listen = 0, token_file = "no/such" }', "cannot use .*no/such"),
        ('{ kind = "http", listen = 0, certificate_file = "short" }', "same certificate"),
        ('{ kind = "folder" }', "missing required field `inbox`"),
        ('{ kind = "folder", inbox = "a", outboxes = { filings = "./a" } }', "another use"),
        ('{ kind = "folder", inbox = "a", outboxes = { filings = "." } }', "own folder"),
        ('{ kind = "folder", inbox = "a", suffix = "/.." }', "suffix"),
        ('{ kind = "amqp", inbox = "a", address_file = "short" }', "cannot read the broker's address"),
        ('{ kind = "amqp", inbox = "a", address_file = "amqp://a:secret@127.0.0.1" }', "path of a file"),
    ],
)
async def test_bad_settings_are_refused_before_the_gateway_opens(spoke, words, tmp_path):
    (tmp_path / "short").write_text("secret")
    with pytest.raises(BadSettings, match=f"the spoke of 'tax': .*{words}") as error:
        async with serving(tmp_path, settings(spoke)):
            pass
    assert "secret" not in str(error.value) and not (tmp_path / "gateway.db").exists()


async def test_a_port_that_is_taken_stops_the_start(tmp_path):
    (tmp_path / "other").mkdir()
    async with serving(tmp_path, settings()) as served:
        spoke = f'{{ kind = "http", listen = {urlsplit(served.at("tax")).port} }}'
        with pytest.raises(Refused, match=r"cannot listen on \d+: .*in use"):
            async with serving(tmp_path / "other", settings(spoke)):
                pass
