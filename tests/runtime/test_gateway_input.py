"""Bad input, and input at and past each limit."""

from array import array
from enum import StrEnum
from pathlib import Path

import pytest
from rabbit import free_port
from runtime.hosting import channel, drain, everywhere, filings, hosted, only, take

from geeg import Gateway, Refusal, Refused

pytestmark = everywhere


@only("memory", why="it opens no gateway")
@pytest.mark.parametrize(
    "address",
    [
        *("", "http://tax:secret@hub", "amqp:/tax:secret@hub", "tax:secret@hub", Path("amqp://tax:secret@hub")),
        *('"amqp://tax:secret@hub"', "URL=amqps://tax:secret@hub", "<ampq://tax:secret@hub>"),
    ],
)
async def test_other_addresses_are_refused_and_not_repeated(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Refused, match="use ':memory:'") as caught:
        async with Gateway.open(address):
            pass
    assert "secret" not in str(caught.value) and not list(tmp_path.iterdir())


@only("memory", why="it opens no gateway")
@pytest.mark.parametrize("option", ["file", "administrator"])
async def test_an_address_in_the_wrong_place_is_not_repeated(option):
    address = f"amqp://tax:secret@127.0.0.1:{free_port()}"
    with pytest.raises(ValueError, match=f"^{option} must be a name, not an address$"):
        async with Gateway.open("\ufeff" + address, **{option: address}):
            pass


@only("memory", why="it opens no gateway")
async def test_a_usual_folder_that_cannot_be_made_is_refused(tmp_path, monkeypatch):
    (tmp_path / "state").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with pytest.raises(Refused, match=r"Not a directory\. Give `file`"):
        async with Gateway.open(f"amqp://tax:secret@127.0.0.1:{free_port()}"):
            pass


@only("memory", why="it opens no gateway")
@pytest.mark.parametrize("option", ["max_name", "max_body", "max_headers", "max_inbox"])
@pytest.mark.parametrize(("value", "error"), [(0, ValueError), (1.5, TypeError), (None, TypeError), (True, TypeError)])
async def test_a_limit_is_a_positive_int(option, value, error):
    with pytest.raises(error, match=option):
        async with Gateway.open(":memory:", **{option: value}):
            pass


@pytest.mark.parametrize("name", ["", " ", "0", "a/b.#*", "'; --", "{x} %s", "\0\n", "税务局", "😀" * 255])
async def test_a_name_is_any_text(name):
    async with filings() as (gateway, tax, _):
        member = await gateway.register(name)
        await channel(name, member, tax)
        await member.send(name, b"", {name: name})
        message = await take(tax)
        assert (member.name, message.sender, message.channel, message.headers) == (name, name, name, {name: name})


async def test_a_subclass_of_str_counts_as_its_text():
    Name = StrEnum("Name", ["FILINGS"])
    async with filings() as (_, tax, firm):
        await firm.send(Name.FILINGS, b"", {Name.FILINGS: Name.FILINGS})
        assert repr(dict((await take(tax)).headers)) == "{'filings': 'filings'}"


@pytest.mark.parametrize(
    ("name", "error", "text"),
    [
        ("x" * 256, Refusal, "the name has 256 characters, and max_name is 255"),
        ("x" * 10**6, Refusal, "the name has 1,000,000 characters"),
        ("\udc80", Refusal, "a name has a lone surrogate"),
        (b"tax", TypeError, "a name must be a str, not bytes"),
        (None, TypeError, "a name must be a str, not NoneType"),
        ([], TypeError, "a name must be a str, not list"),
    ],
    ids=range(6),
)
async def test_every_call_checks_its_name(name, error, text):
    async with filings() as (gateway, tax, _):
        calls = gateway.register, gateway.member, tax.create, tax.destroy, tax.subscribe, tax.unsubscribe, tax.transfer
        for call in *calls, lambda name: tax.send(name, b""):
            with pytest.raises(error, match=text) as caught:
                await call(name)
            assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    ("body", "headers", "error", "text"),
    [
        ("text", None, TypeError, r"a body must be bytes, not str; call .encode\(\) on it"),
        (5, None, TypeError, "a body must be bytes, not int"),
        (bytes(2**20 + 1), None, Refusal, "the body has 1,048,577 bytes, and max_body is 1,048,576"),
        (memoryview(array("q", bytes(2**20 + 8))), None, Refusal, "the body has 1,048,584 bytes"),
        (b"", [("a", "b")], TypeError, "headers must be a mapping from str to str, not list"),
        (b"", {"year": 2026}, TypeError, "the header 'year' must be a str, not int"),
        (b"", {1: "x"}, TypeError, "a header's name must be a str, not int"),
        (b"", {"a": "\ud800"}, Refusal, "the header 'a' has a lone surrogate"),
        (b"", {"a": "x" * 8191, "b": "x" * 8192}, Refusal, "the headers have more characters than max_headers"),
    ],
    ids=range(9),
)
async def test_a_bad_message_is_not_sent(body, headers, error, text):
    async with filings() as (_, tax, firm):
        with pytest.raises(error, match=f"^'firm' cannot send on 'filings': {text}"):
            await firm.send("filings", body, headers)
        assert await drain(tax) == []


async def test_a_released_memoryview_is_refused():
    body = memoryview(b"return")
    body.release()
    async with filings() as (_, tax, firm):
        with pytest.raises(Refusal, match=r"^'firm' cannot send on 'filings': the body is a memoryview that has been"):
            await firm.send("filings", body)
        assert await drain(tax) == []


async def test_a_message_at_the_limits_arrives_whole():
    body, headers = bytes(range(256)) * 4096, {"a": "é" * 16383}
    async with filings() as (_, tax, firm):
        await firm.send("filings", body, headers)
        message = await take(tax)
        assert (message.body, message.headers) == (body, headers)


async def test_each_limit_can_be_set():
    async with hosted(max_name=1, max_body=2, max_headers=3) as gateway:
        a = await gateway.register("a")
        await channel("c", a)
        await a.send("c", b"12", {"1": "23"})
        calls = {"name": a.create("cc"), "body": a.send("c", b"123"), "headers": a.send("c", b"", {"12": "34"})}
        for limit, call in calls.items():
            with pytest.raises(Refusal, match=f"max_{limit}"):
                await call


async def test_nobody_can_change_a_message_once_it_is_sent():
    body, headers = bytearray(b"one"), {"n": "1"}
    async with filings() as (_, tax, firm):
        await firm.send("filings", body, headers)
        body[:], headers["n"] = b"another", "2"
        message = await take(tax)
        assert (type(message.body), message.body, message.headers) == (bytes, b"one", {"n": "1"})
        with pytest.raises(TypeError):
            message.headers["n"] = "3"
