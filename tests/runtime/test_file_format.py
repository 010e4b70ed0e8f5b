"""Files that every release must open, and files that it must refuse and leave alone.

A new format gets a new file beside the old ones, from `python -m runtime.test_file_format` in the folder `tests`.
"""

import asyncio
import gzip
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from runtime import gadgets as g
from runtime.hosting import bodies, channel, drain, opened, waiting

from geeg import Gateway, ManualClock, Refusal, Refused
from geeg.core.runtime.store import file as store_file
from geeg.extensions import Extension, query
from geeg.extensions.alliance import Ally, found
from geeg.extensions.authentication import Signer, SigningKey
from geeg.extensions.encryption import Keyring, PrivateKey

FORMATS = Path(__file__).parent / "formats"
NAMES = ("tax", "firm", "bank")


async def write_example(path):
    """Every shipped extension, with unread, unacknowledged and held messages, and a switch that is under way."""
    async with opened(path, clock=ManualClock(1000)) as gateway:
        keys = {name: (PrivateKey(bytes([n]) * 32), SigningKey(bytes([n]) * 32)) for n, name in enumerate(NAMES, 1)}
        tax, firm, bank = [await gateway.register(name, {Keyring: a, Signer: b}) for name, (a, b) in keys.items()]
        await channel("filings", tax, firm, bank)
        await gateway.enable("discovery")
        await tax.extension("discovery").describe({"kind": "agency"})
        for name, config in {
            "audit": None,
            "input-validation": {"language": "JSON_SCHEMA", "source": b'{"required": ["n"]}'},
            "transformation": {"language": "JMESPATH", "source": b"n"},
            "encryption": {"keys": {name: pair[0].public for name, pair in keys.items()}},
            "authentication": {"keys": {name: pair[1].public for name, pair in keys.items()}},
        }.items():
            await tax.enable(name, config, on="filings")
        for n, body in enumerate([b'{"n": 1}', b'{"n": 2}', b"{}"]):
            await firm.send("filings", body, {"é": "☃"}, key=str(n))
        await (await bank.receive()).ack()
        await tax.receive()
        await tax.extension("encryption", on="filings").rotate()

        await channel("queries", bank, firm)
        await bank.enable(g.Turnstile, on="queries")
        await firm.send("queries", b"?", key="held")
        (await waiting(bank.enable(g.Mask, g.Key(4), on="queries"))).cancel()

        guild, mason = await gateway.register("guild"), await gateway.register("mason")
        await channel("tenders", guild, bank)
        await found(guild, "hall", ["mason"])
        await Ally(mason, "hall").join()


@pytest.mark.parametrize("version", range(1, store_file.VERSION + 1))
async def test_a_file_of_each_format_opens_whole(version, tmp_path):
    (path := tmp_path / "gateway.db").write_bytes(gzip.decompress((FORMATS / f"{version}.db.gz").read_bytes()))
    async with opened(path, clock=ManualClock()) as gateway:
        tax, firm, bank, mason = [await gateway.member(name) for name in (*NAMES, "mason")]
        assert await firm.extension("discovery").find_members({"kind": "agency"}) == {"tax"}
        first = await firm.send("filings", b'{"n": 1}', {"é": "☃"}, key="0")
        await firm.send("filings", b'{"n": 3}', {"é": "☃"})
        got = await drain(tax)
        assert [(m.body, dict(m.headers), m.flags) for m in got] == [(b"%d" % n, {"é": "☃"}, ()) for n in (1, 2, 3)]
        [bounce] = await drain(firm)
        assert (got[0].id, bounce.body) == (first, b"{}") and "required" in bounce.reason
        assert [entry.body for entry in await tax.extension("audit", on="filings").page()] == [b"1", b"2", b"{}", b"3"]
        assert await firm.extension("encryption", on="filings").generation() == 1

        await bank.extension(g.Turnstile, on="queries").let_through(await firm.send("queries", b"?", key="held"))
        assert await bank.extension(g.Mask, on="queries").key() == 4
        await Ally(mason, "hall").send("tenders", b"bid")
        assert await bodies(bank) == [b"2", b"3", b"?", b"bid"]


async def refused(path, words):
    before = {file: file.read_bytes() for file in path.parent.iterdir() if file.is_file()}
    with pytest.raises(Refused, match=f"^cannot open '.*{path.name}': {words}"):
        async with Gateway.open(path):
            pass
    assert before == {file: file.read_bytes() for file in path.parent.iterdir() if file.is_file()}


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.fixture
def path(tmp_path):
    async def fill():
        async with Gateway.open(path) as gateway:
            await channel("filings", await gateway.register("tax"), firm := await gateway.register("firm"))
            await firm.send("filings", b"a return" * 2000, key="first")

    path = tmp_path / "gateway.db"
    asyncio.run(fill())
    return path


def test_only_its_owner_can_read_a_new_file(path):
    assert [(file.name, file.stat().st_mode & 0o777) for file in path.parent.iterdir()] == [("gateway.db", 0o600)]


async def test_a_newer_file_is_refused(path):
    run_sql(path, "PRAGMA user_version = 99")
    await refused(path, "it has format 99, and this release of geeg reads up to format 1. Upgrade geeg")


async def test_a_foreign_file_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database")
    run_sql(tmp_path / "other.db", "PRAGMA journal_mode = WAL; CREATE TABLE head (x)")
    (tmp_path / "folder").mkdir()
    for name in ("notes.txt", "other.db"):
        await refused(tmp_path / name, "it is not a gateway's file")
    await refused(tmp_path / "folder", "it is not a file")
    with pytest.raises(Refused, match="No such file or directory"):
        async with Gateway.open(tmp_path / "nowhere" / "gateway.db"):
            pass


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:10_000],
        lambda data: data[:80],
        lambda data: data[:8192] + bytes(8192) + data[16384:],
        lambda data: data.replace(b"\xa4OPEN", b"\xa4OPEM"),
        lambda data: data.replace(b"CREATE TABLE cells", b"CREATE TABLE sells"),
    ],
    ids=range(5),
)
async def test_a_damaged_file_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    await refused(path, "the file is damaged")


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE items SET data = x'00'",
        "UPDATE items SET queues = 2",
        "UPDATE places SET position = position + 1",
        "UPDATE keys SET id = 'another'",
        "UPDATE head SET number = 1",
        "INSERT INTO backlog VALUES ('hub', 0, 1, x'00')",
        "ALTER TABLE keys RENAME id TO it",
    ],
)
async def test_a_changed_row_is_refused(path, script):
    run_sql(path, script)
    await refused(path, "the file is damaged")


@pytest.mark.parametrize("taker", ["receive", "transfer", "agent"])
async def test_in_a_large_file_a_damaged_message_is_set_aside_and_the_rest_go_on(path, taker, monkeypatch, caplog):
    async with Gateway.open(path) as gateway:
        tax, firm = await gateway.member("tax"), await gateway.member("firm")
        await channel("loans", firm, tax)
        await firm.send("filings", b"next", {"to": "loans"})
    path.write_bytes(path.read_bytes().replace(b"a return", b"a refund", 1))
    monkeypatch.setattr(store_file, "CHECKED_WHOLE", 0)
    async with opened(path, max_inbox=2) as gateway:
        tax, firm = await gateway.member("tax"), await gateway.member("firm")
        send = await waiting(firm.send("filings", b"last", {"to": "loans"}))
        if taker == "agent":
            await tax.enable(g.Forwarder)
        else:
            with pytest.raises(Refusal, match="damaged: a message fails its checksum, and has been set aside"):
                await (tax.receive() if taker == "receive" else tax.transfer("loans"))
        await send
        for _ in range(2 * (taker == "transfer")):
            await tax.transfer("loans")
        assert await bodies(tax if taker == "receive" else firm) == [b"next", b"last"]
        [(kept,)] = gateway._host.store.file.read("SELECT data FROM aside")
        assert b"a refund" in kept and caplog.text.count("has been set aside") == 1
    monkeypatch.undo()
    async with opened(path) as gateway:
        assert await bodies(await gateway.member("tax")) == []


async def test_in_a_large_file_a_damaged_message_does_not_block_its_held_lane(path, monkeypatch):
    async with opened(path, clock=ManualClock()) as gateway:
        await (await gateway.member("tax")).enable(g.Turnstile, on="filings")
        await (await gateway.member("firm")).send("filings", b"?held")
    run_sql(path, "UPDATE items SET sum = 0 WHERE position = (SELECT max(position) FROM items)")
    monkeypatch.setattr(store_file, "CHECKED_WHOLE", 0)
    async with opened(path, clock=ManualClock()) as gateway:
        await (await gateway.member("firm")).send("filings", b"next")
        assert (await bodies(await gateway.member("tax")))[1:] == [b"next"]


async def test_a_second_gateway_is_refused_here_and_in_another_process(path):
    program = "import asyncio, sys, geeg; asyncio.run(geeg.Gateway.open(sys.argv[1]).__aenter__())"
    async with opened(path) as gateway:
        with pytest.raises(Refused, match="another gateway has it open"):
            async with Gateway.open(path):
                pass
        done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, timeout=60)
        assert done.stderr.endswith("gateway.db': another gateway has it open\n")
        assert len(await bodies(await gateway.member("tax"))) == 1


def edition(**annotations):
    def fields(self) -> str:
        return repr([getattr(self, name) for name in annotations])

    return type("Edited", (Extension,), {"__annotations__": annotations, "fields": query(fields), "count": 7})


async def test_a_class_must_be_there_and_fit(path):
    first = edition(count=int)
    async with Gateway.open(path) as gateway:
        await (await gateway.member("tax")).enable(first, on="filings")
    second = edition(count=int, seen=set[int])
    second.migrations = (lambda state: None,)
    async with Gateway.open(path) as gateway:
        assert await (await gateway.member("tax")).extension(second, on="filings").fields() == "[7, set()]"
    third = edition(count=str)
    third.migrations = second.migrations
    await refused(path, r"the state of Edited has changed shape \(count has another type, seen is gone\)")
    first.__qualname__ = second.__qualname__ = third.__qualname__ = "Renamed"
    await refused(path, "it has the extension .*:Edited, which must be installed or defined first")


@pytest.mark.parametrize(("cls", "config", "edge"), [(g.Mask, g.Key(1), None), (g.Diary, None, g.Unmask)])
async def test_a_class_cannot_gain_or_lose_its_edge_while_it_is_enabled(path, cls, config, edge, monkeypatch):
    async with Gateway.open(path) as gateway:
        await (await gateway.member("tax")).enable(cls, config, on="filings")
    monkeypatch.setattr(cls, "edge", edge)
    await refused(path, f"{cls.__name__} has gained or lost its edge since it was enabled on 'filings'")


async def test_the_refusal_says_why_a_classes_module_cannot_be_imported(path, tmp_path_factory, monkeypatch):
    (cls := edition(count=int)).__module__ = "needy"
    async with Gateway.open(path) as gateway:
        await (await gateway.member("tax")).enable(cls, on="filings")
    cls.__qualname__ = "Renamed"
    monkeypatch.syspath_prepend(folder := tmp_path_factory.mktemp("modules"))
    (folder / "needy.py").write_text("import nonesuch")
    await refused(path, "it has the extension needy:Edited, whose module cannot be imported: .*'nonesuch'")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, (FORMATS / f"{store_file.VERSION}.db.gz").open("xb") as packed:
        asyncio.run(write_example(Path(folder, "db")))
        packed.write(gzip.compress(Path(folder, "db").read_bytes(), mtime=0))
