"""Health, metrics, logs and the operator's commands, on a gateway that is served and on one that is stopped."""

import asyncio
import json
import logging
import re
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from spokes.served import VALIDATED, eventually, serving, settings, visible

from geeg import Gateway, Refused, cli
from geeg.core.runtime.serve import bounces
from geeg.core.runtime.serve.logs import JsonLines
from geeg.core.runtime.spokes import folder
from geeg.extensions.encryption import Encryption, Keyring, PrivateKey

DOCS = Path(__file__).parents[2] / "docs"
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
SCHEMA = {"language": "JSON_SCHEMA", "source": b'{"required": ["year"]}'}


@pytest.fixture
def geeg(capsys, monkeypatch, tmp_path):
    """Gives the exit code, and the answer or the error."""

    async def run(*arguments, as_json=True):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["geeg", *map(str, arguments), *["--json"] * as_json])
        code = await asyncio.to_thread(cli.main)
        out, error = capsys.readouterr()
        return code, json.loads(out) if out and as_json else out or error

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    return run


async def test_the_listings_are_the_same_served_and_stopped_and_change_nothing(tmp_path, geeg):
    (deep := tmp_path / ("long" * 40)).mkdir()

    async def listed(path):
        return [(await geeg(name, "-g", path))[1] for name in ("members", "channels", "extensions", "backlogs")]

    async with serving(deep, settings(more=VALIDATED)) as served:
        await served.gateway.register("\x1b[2J")
        for _ in range(3):
            await served.send("firm", b'{"year": 1}')
        await served.receive("tax")
        members, channels, extensions, backlogs = live = await listed(deep / "geeg.toml")
        assert (deep / "gateway.db-operator").stat().st_mode & 0o777 == 0o700
        assert await geeg("health", "-g", deep / "gateway.db") == (0, {"status": "ok", "problems": []})
    assert [(row["member"], row["owns"]) for row in members[1:]] == [("firm", []), ("tax", ["filings"])]
    assert channels == [{"channel": "filings", "owner": "tax", "state": "open", "subscribers": ["firm", "tax"]}]
    assert [(row["extension"], row["member"], row["channel"]) for row in extensions] == [
        ("validation", "tax", "filings")
    ]
    assert {row["for"]: row["waiting"] for row in backlogs} == {"\x1b[2J": 0, "firm": 0, "tax": 3}
    before = (deep / "gateway.db").read_bytes()
    assert await listed(deep / "geeg.toml") == await listed(deep / "gateway.db") == live
    assert await geeg("bounces", "-g", deep / "gateway.db") == (0, [])
    assert await geeg("health", "-g", deep / "gateway.db") == (1, {"status": "stopped", "problems": []})
    assert (deep / "gateway.db").read_bytes() == before and not (deep / "gateway.db-operator").exists()
    _, table = await geeg("members", "-g", deep / "gateway.db", as_json=False)
    assert table.startswith("MEMBER") and "\x1b" not in table


async def test_a_command_says_why_it_cannot_reach_a_gateway(tmp_path, geeg):
    assert await geeg("members") == (
        2,
        "geeg members: cannot read geeg.toml: No such file or directory\n",
    )
    (tmp_path / "geeg.toml").write_text(settings())
    assert "never been started" in (await geeg("members"))[1] and not (tmp_path / "gateway.db").exists()
    async with Gateway.open(tmp_path / "gateway.db"):
        assert "another gateway has it open" in (await geeg("members"))[1]
    assert "secret" not in (await geeg("members", "-g", "amqp://a:secret@127.0.0.1"))[1]
    async with serving(tmp_path, text := settings().replace("gateway.db", ":memory:")):
        assert len((await geeg("members"))[1]) == 2
        with pytest.raises(Refused, match="another process is serving it"):
            async with serving(tmp_path, text):
                pass
    assert "has no file" in (await geeg("members"))[1]


async def test_a_stopped_organisation_is_read_without_its_broker(tmp_path, broker, geeg):
    addresses = broker.addresses("hub", "firm")
    async with (
        Gateway.open(addresses["firm"], file="firm.db", administrator="hub") as gateway,
        Gateway.open(addresses["hub"], file="hub.db") as hub,
    ):
        tax, firm = await hub.register("tax"), await gateway.register("firm")
        await tax.create("filings")
        await tax.enable("validation", SCHEMA, on="filings")
        await firm.subscribe("filings")
        id = await firm.send("filings", b"{}")
        await firm.receive()
    assert [(row["member"], row["organisation"]) for row in (await geeg("members", "-g", "hub.db"))[1]] == [
        ("firm", "firm"),
        ("tax", "hub"),
    ]
    before = (await geeg("backlogs", "-g", "firm.db"))[1][-1]["waiting"]
    code, [row] = await geeg("bounces", "resend", id, "-g", "firm.db")
    link = {"kind": "link", "for": "hub", "channel": None, "from": None, "waiting": before + 1}
    assert code == 0 and (await geeg("backlogs", "-g", "firm.db"))[1][-1] == link
    async with (
        Gateway.open(addresses["firm"], file="firm.db") as gateway,
        Gateway.open(addresses["hub"], file="hub.db"),
    ):
        assert (await (await gateway.member("firm")).receive()).id == row["detail"]


@pytest.mark.parametrize("where", ["served", "in memory", "stopped"])
async def test_a_bounce_behind_other_messages_is_shown_and_resent_once(where, tmp_path, geeg):
    async def operate():
        _, rows = await geeg("bounces")
        assert [(row["id"], row["sender"]) for row in rows] == [(id, "firm") for id in ids] and "year" in rows[0][
            "reason"
        ]
        _, [shown] = await geeg("bounces", "show", ids[1])
        assert (shown["body"], shown["headers"]) == ('{"n": 1}', {"a": "b"})
        assert [(await geeg("bounces", "resend", ids[1]))[0] for _ in range(2)] == [0, 2]
        assert (await geeg("bounces", "drop", ids[2]))[0] == 0
        assert [row["id"] for row in (await geeg("bounces"))[1]] == ids[:1]

    async def check(served):
        assert [each["body"] for each in await served.receive("tax", "limit=9")] == ['{"n": 1}']
        assert [each["id"] for each in await served.receive("firm", "limit=99")] == [*ahead[:9], ids[0], *ahead[9:]]

    text = settings().replace("gateway.db", ":memory:" if where == "in memory" else "gateway.db")
    async with serving(tmp_path, text) as served:
        tax, firm = await served.gateway.member("tax"), await served.gateway.member("firm")
        validation = await tax.enable("validation", SCHEMA, on="filings")
        ahead, ids = [], []
        for n in range(3):
            ahead += [await tax.send("filings", b'{"year": 1}'.ljust(60_000)) for _ in range(9)]
            ids.append(await firm.send("filings", b'{"n": %d}' % n, {"a": "b"}))
        await validation.disable()
        if where != "stopped":
            await operate()
            return await check(served)
    await operate()
    async with serving(tmp_path, text) as served:
        await check(served)


async def test_a_resend_is_of_what_the_application_sent_and_not_of_what_its_extensions_made(tmp_path, geeg):
    keys = {name: PrivateKey.generate() for name in ("tax", "firm")}
    async with Gateway.open("gateway.db") as gateway:
        tax, firm = [await gateway.register(name, {Keyring: key}) for name, key in keys.items()]
        await tax.create("filings")
        validation = await tax.enable("validation", SCHEMA, on="filings")
        await tax.enable(Encryption, {"keys": {name: key.public for name, key in keys.items()}}, on="filings")
        for member in tax, firm:
            await member.subscribe("filings")
        id = await firm.send("filings", b"{}")
        await validation.disable()
    assert (await geeg("bounces", "show", id, "-g", "gateway.db"))[1][0]["body"] == "{}"
    assert (await geeg("bounces", "resend", id, "-g", "gateway.db"))[0] == 0
    async with Gateway.open("gateway.db") as gateway:
        assert (await (await gateway.member("tax")).receive()).body == b"{}"


async def test_the_latest_bounces_that_a_spoke_has_handed_on_can_be_resent(tmp_path, geeg, monkeypatch):
    monkeypatch.setattr(bounces, "KEPT", 2)
    monkeypatch.setattr(folder, "LOOK", 0.01)
    spoke = '{ kind = "folder", inbox = "in", outboxes = { filings = "out" }, settle = 0 }'
    (tmp_path / "out").mkdir()
    for n in range(3):
        (tmp_path / "out" / str(n)).write_text(f'{{"n": {n}}}')
    async with serving(tmp_path, settings(firm=spoke, more=VALIDATED)):
        await eventually(lambda: len(visible(tmp_path / "in.rejects")) == 3)
    async with serving(tmp_path, settings()) as served:
        assert [row["acknowledged"] for row in (await geeg("bounces"))[1]] == [True, True]
        firm, tax = await served.gateway.member("firm"), await served.gateway.member("tax")
        await firm.unsubscribe("filings")
        code, rows = await geeg("bounces", "resend", "--all")
        assert code == 2 and ["not subscribed" in row["detail"] for row in rows] == [True, True]
        await firm.subscribe("filings")
        await tax.extension("validation", on="filings").disable()
        assert (await geeg("bounces", "resend", "--all"))[0] == 0 and await geeg("bounces") == (0, [])
        assert [each["body"] for each in await served.receive("tax", "limit=9")] == ['{"n": 1}', '{"n": 2}']


async def test_health_metrics_and_logs(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "geeg")
    late = '[members."la\\"te"]\nsubscribes = ["later"]'
    async with serving(tmp_path, settings(top="monitor = 0", more=VALIDATED + late)) as served:

        async def get(path):
            async with served.session.get(served.at("the monitor") + path) as response:
                return response.status, await response.text()

        status, text = await get("/health")
        assert status == 503 and "later" in json.loads(text)["problems"][0]
        await served.call("tax", "PUT", "/channels/later")
        await eventually(lambda: not served.health.unsubscribed)
        assert await get("/health") == (200, '{"status":"ok","problems":[]}\n')
        for body in b'{"year": "confidential"}', b"{}":
            id = await served.send("firm", body, {"traceparent": TRACE})
        await served.receive("firm")
        families = list(text_string_to_metric_families((await get("/metrics"))[1]))
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    expected = {
        ("geeg_healthy",): 1,
        ("geeg_members",): 3,
        ("geeg_inbox_messages", "tax"): 1,
        ("geeg_inbox_messages", 'la"te'): 0,
        ("geeg_spoke_sent_total", "firm"): 2,
        ("geeg_spoke_bounced_total", "firm"): 1,
        ("geeg_http_requests_total", "firm", "200"): 3,
    }
    assert {key: samples[key] for key in expected} == expected
    page = (DOCS / "operating.md").read_text()
    assert [each.name for each in families if each.name.startswith("geeg") and f"`{each.name}" not in page] == []
    lines = [json.loads(JsonLines().format(record)) for record in caplog.records]
    traced = [(line["level"], line["message"][:9]) for line in lines if line.get("id") == id]
    assert traced == [("debug", "sent"), ("warning", "a message")] and "confidential" not in str(lines)
    assert {line["trace_id"] for line in lines if line.get("id") == id} == {TRACE.split("-")[1]}


async def test_the_page_s_own_spoke_runs_and_what_a_failure_leaves_comes_again(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    [source] = re.findall(r"```python\n(# printer.py.*?)```", (DOCS / "spokes.md").read_text(), re.S)
    (tmp_path / "printer.py").write_text(source)
    async with serving(tmp_path, settings(tax='{ kind = "printer:Printer", file = "later/printed" }')) as served:
        for body in b"one", b"two":
            await served.send("firm", body)
        assert "No such file" in (await eventually(lambda: served.health.report()["problems"]))[0]
        (tmp_path / "later").mkdir()
        await eventually(lambda: not served.health.spokes["tax"].member._seat.unacknowledged)
        assert (tmp_path / "later" / "printed").read_text() == "firm: b'one'\nfirm: b'two'\n"
