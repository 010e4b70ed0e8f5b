"""`geeg broker add` on a real broker, and what the users that it makes cannot do there."""

import json
import shlex
import subprocess
import sys

import pika
import pytest
from linking import Process

from geeg.core.runtime.amqp import Address, BrokerError
from geeg.core.runtime.amqp.queues import inbox_of, lock_of
from geeg.provisioning import main

THEIRS = inbox_of("tax")
FORBIDDEN = {
    "consume": lambda channel: channel.basic_consume(THEIRS, print),
    "get": lambda channel: channel.basic_get(THEIRS),
    "purge": lambda channel: channel.queue_purge(THEIRS),
    "delete": lambda channel: channel.queue_delete(THEIRS),
    "declare": lambda channel: channel.queue_declare(THEIRS),
    "bind": lambda channel: channel.queue_bind(THEIRS, "amq.fanout"),
    "unbind": lambda channel: channel.queue_unbind(THEIRS, "amq.fanout"),
    "bind its own": lambda channel: channel.queue_bind(inbox_of("t.x"), "amq.rabbitmq.trace", "#"),
    "make an exchange": lambda channel: channel.exchange_declare("geeg"),
    "take the lock": lambda channel: channel.queue_declare(lock_of("tax"), exclusive=True),
    "take a longer name": lambda channel: channel.queue_declare(lock_of("t.xi"), exclusive=True),
    "send as it": lambda channel: channel.basic_publish("", THEIRS, b"", pika.BasicProperties(user_id="tax")),
}


@pytest.fixture(scope="module")
def two(broker):
    broker.addresses("tax", "t.x")  # As a pattern, the second name would match the first.
    return broker


@pytest.mark.parametrize("deed", FORBIDDEN)
def test_an_organisation_cannot_touch_what_is_anothers(two, deed):
    with two.channel("t.x") as channel, pytest.raises(pika.exceptions.ChannelClosedByBroker) as caught:
        FORBIDDEN[deed](channel)
    assert ("user_id property" if deed == "send as it" else "ACCESS_REFUSED") in caught.value.reply_text


def add(broker, folder, *arguments):
    return main(["add", "--at", broker.at, "--into", str(folder), "--rabbitmqctl", broker.rabbitmqctl, *arguments])


async def test_a_password_is_only_in_its_file_and_can_be_renewed(broker, tmp_path, capsys):
    name, file, seen = "../Café & Co", tmp_path / "..%2FCaf%C3%A9%20%26%20Co.address", tmp_path / "seen"
    spy = shlex.join(["sh", "-c", f'echo "$@" >> {seen}; tee -a {seen} | "$@"', "sh", *shlex.split(broker.rabbitmqctl)])
    command = [sys.executable, "-m", "geeg", "broker", "add", name, "--at", broker.at, "--rabbitmqctl", spy]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    first = file.read_text()
    assert file.stat().st_mode & 0o777 == 0o600
    assert "password_hash" in seen.read_text()
    assert Address.parse(first).password not in done.stdout + done.stderr + seen.read_text()

    assert add(broker, tmp_path, name) == add(broker, tmp_path / "elsewhere", name) == 2
    assert capsys.readouterr().err.count("add --renew") == 2
    async with Process(file.read_text()) as process:
        assert process.links.connected

    assert add(broker, tmp_path, name, "--renew") == 0
    with pytest.raises(BrokerError, match="refuses this organisation and password"):
        await Process(first).__aenter__()
    async with Process(file.read_text()) as process:
        assert process.links.connected


def test_an_operator_is_never_overwritten(broker, tmp_path, capsys):
    assert add(broker, tmp_path, "operator", "--renew") == 2
    assert "has the tags" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tax", "--rabbitmqctl", "./absent"], "cannot find ./absent"),
        (["tax", "--rabbitmqctl", "sh -c 'echo []; test $1 = list_users'"], "import_definitions failed"),
        (["tax", "--rabbitmqctl", "echo hello"], "did not list its users"),
        (["tax", "--at", "broker:5672"], "cannot read the broker's address"),
        (["tax", "", "--definitions", "out.json"], "cannot add ''"),
    ],
)
def test_a_failure_says_why_and_leaves_no_file(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["add", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


async def test_definitions_can_be_imported_by_hand(broker, tmp_path):
    file, at = tmp_path / "definitions.json", broker.at.replace("/geeg", "/hosted")
    assert main(["add", "guild", "--at", at, "--into", str(tmp_path), "--definitions", str(file)]) == 0
    assert json.loads(file.read_text())["vhosts"] == [{"name": "hosted"}]
    broker.ctl("import_definitions", str(file))
    async with Process((tmp_path / "guild.address").read_text()) as process:
        assert process.links.connected
