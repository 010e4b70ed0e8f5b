"""`geeg serve` as a process, with programs that know nothing of geeg: curl, Node.js and Schemathesis."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from spokes.served import amqp_spoke, process, settings, visible, wait_for

from geeg.core.runtime.spokes.http.routes import ROUTES

DOCS = Path(__file__).parents[2] / "docs"


def needs(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("GEEG_TEST_EVERYTHING") else pytest.skip)(f"there is no {missing[0]}")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_curl_node_and_a_folder_exchange_messages_across_a_kill_and_a_stop(tmp_path, broker):
    needs("curl", "node", "npm")
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", tmp_path, "amqplib@0.10")
    shutil.copy(Path(__file__).with_name("client.js"), tmp_path)
    spoke, inbox, outbox = amqp_spoke(tmp_path, broker)
    archive = """
        [members.archive]
        subscribes = ["filings"]
        spoke = { kind = "folder", inbox = "in", outboxes = { filings = "out" }, settle = 0.05 }
    """
    (tmp_path / "geeg.toml").write_text(settings(firm=spoke, more=archive))
    sent = {"tax": [], "firm": [], "archive": []}

    def node(*arguments):
        return run("node", tmp_path / "client.js", (tmp_path / "broker.address").read_text(), *arguments)

    def curl(path, *options):
        token = f"Authorization: Bearer {served.token('tax')}"
        return json.loads(
            run("curl", "--fail-with-body", "--noproxy", "*", "-H", token, *options, served.at("tax") + path)
        )

    def bodies(sender, count):
        sent[sender] += (new := [f"{sender} {len(sent[sender]) + n:03}" for n in range(count)])
        return new

    def send(*, is_up=True):
        for body in bodies("archive", 40):
            (tmp_path / "out" / f"{body}.part").write_text(body)
            (tmp_path / "out" / f"{body}.part").rename(tmp_path / "out" / body)
        node("send", outbox, *bodies("firm", 300))
        for body in bodies("tax", 3 * is_up):
            curl("/channels/filings/messages", "--data-binary", body)

    with process(tmp_path, "geeg.toml") as served:
        send()
        assert curl("/messages?limit=5")["messages"], "these are not acknowledged, so they must come again"
    send(is_up=False)
    with process(tmp_path, "geeg.toml") as served:
        send()
        served.process.terminate()
        assert served.process.wait(120) == 0

    def check(receiver, got):
        for sender in sent:
            assert [body for by, body in got if by == sender] == ([] if sender == receiver else sent[sender])

    def due(receiver):
        return sum(len(each) for sender, each in sent.items() if sender != receiver)

    with process(tmp_path, "geeg.toml") as served:
        got = []
        while len(got) < due("tax"):
            messages = curl("/messages?limit=1000&wait=120")["messages"]
            assert messages and curl("/acks", "-d", json.dumps({"ids": [m["id"] for m in messages]})) == {"unknown": []}
            got += [(message["sender"], message["body"]) for message in messages]
        check("tax", got)
        check("firm", [json.loads(line) for line in node("take", inbox, str(due("firm"))).splitlines()])
        wait_for(lambda: len(visible(tmp_path / "in")) >= due("archive"))
        check("archive", [(body.split()[0], body) for body in map(Path.read_text, visible(tmp_path / "in"))])
        assert curl("")["unacknowledged"] == 0
    log = (tmp_path / "log").read_text()
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}
    assert served.token("tax") not in log and broker.operator_password not in log


def test_with_no_file_it_says_how_to_send_a_first_message(tmp_path):
    needs("curl")
    with process(tmp_path, until="/ack") as served:
        send, receive, ack = (line for line in served.lines if line.startswith("  curl"))
        shell = {"cwd": tmp_path, "env": os.environ | {"no_proxy": "*"}}
        id = json.loads(run("sh", "-c", send, **shell))["id"]
        assert [(m["id"], m["body"]) for m in json.loads(run("sh", "-c", receive, **shell))["messages"]] == [
            (id, "hello")
        ]
        assert run("sh", "-c", ack.replace("/ID/", f"/{id}/"), **shell) == ""
        assert run(sys.executable, "-m", "geeg", "health", cwd=tmp_path) == "ok\n"
        served.process.terminate()
        assert served.process.wait(120) == 0
    for path in tmp_path.iterdir():
        assert served.token("tax").encode() not in path.read_bytes() or not path.stat().st_mode & 0o077
    shown = re.search(r"\$ geeg serve\n(.*?)```", (DOCS / "spokes.md").read_text(), re.S)[1]
    assert [re.sub(r":\d+", "", line) for line in served.lines] == re.sub(r":\d+", "", shown).splitlines()


def test_schemathesis_finds_no_server_error_and_no_answer_that_is_not_described(tmp_path):
    pytest.importorskip("schemathesis")
    tax = '{ kind = "http", listen = 0, manages = ["validation", "audit"] }'
    (tmp_path / "geeg.toml").write_text(settings(tax, top='extensions = [{ name = "discovery" }]'))
    (tmp_path / "schemathesis.toml").write_text("""
        [parameters]
        "path.member" = "tax"
        "query.wait" = 0
        [[operations]]
        include-operation-id = ["send", "transfer"]
        parameters = { "path.channel" = "filings" }
        [[operations]]
        include-operation-id = ["enable", "configure", "disable", "delete"]
        parameters = { "path.extension" = "validation" }
        [[operations]]
        include-operation-id = "call"
        parameters = { "path.extension" = "discovery", "path.call" = "find_members" }
    """)
    with process(tmp_path, "geeg.toml") as served:
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        report = run(
            *(sys.executable, "-m", "schemathesis.cli", "run", served.at("tax").replace("members/tax", "openapi.json")),
            *("-H", f"Authorization: Bearer {served.token('tax')}", "--checks", checks, "--seed", "1"),
            *("--phases", os.environ.get("GEEG_FUZZ_PHASES", "fuzzing"), "-n", os.environ.get("GEEG_FUZZ", "10")),
            *("--suppress-health-check", "all", "--request-timeout", "120"),
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "*"},
        )
        print(report)
        assert re.search(rf"Tested: {len(ROUTES)}\b", report) and served.process.poll() is None
    assert '"level": "error"' not in (tmp_path / "log").read_text()
