"""`geeg serve`, and the deployment page followed from its first command to its last."""

import asyncio
import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from runtime.hosting import bodies, opened

from geeg import serving
from geeg.core.protocol.signals import Data
from geeg.core.runtime.codec import decode
from geeg.core.runtime.limits import Payload
from geeg.core.runtime.remote.batches import Outbox
from geeg.spec import gateway as spec

DOCS = Path(__file__).parents[2] / "docs"
PROGRAMS = {"geeg": [sys.executable, "-m", "geeg"], "python": [sys.executable]}


@contextmanager
def started(command, folder):
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_deployment_page_ends_with_a_message_exchanged(tmp_path, broker):
    blocks = re.findall(r"^```(python|toml|console)\n(.*?)^```$", (DOCS / "deployment.md").read_text(), re.S | re.M)
    background = []
    with ExitStack() as stack:
        for kind, block in blocks:
            if kind != "console":
                (tmp_path / block.split()[1]).write_text(block)
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                program, *arguments = shlex.split(line.removesuffix("&"))
                if arguments[0] == "broker":  # The private broker, in a vhost and with names that other tests lack.
                    at = f"{broker.at}-tutorial"
                    names = [f"{name} of the page" for name in arguments[2:]]
                    arguments[2:] = [*names, "--at", at, "--rabbitmqctl", broker.rabbitmqctl]
                if line.endswith("&"):
                    background.append(stack.enter_context(started([*PROGRAMS[program], *arguments], tmp_path)))
                else:
                    subprocess.run([*PROGRAMS[program], *arguments], cwd=tmp_path, check=True, timeout=120)
                for file in tmp_path.glob("*%20*.address"):
                    file.rename(tmp_path / f"{file.name.partition('%')[0]}.address")
                if shown != "...\n":
                    assert background[-1].stdout.readline() == shown
            for file in tmp_path.glob("*.py"):
                file.write_text(file.read_text().replace('administrator="hub"', 'administrator="hub of the page"'))
        hub, tax = background
        assert tax.wait(60) == 0 and shown.startswith("firm filed")
        hub.terminate()
        assert hub.wait(60) == 0


def test_the_formats_page_shows_a_real_batch():
    [shown] = re.findall(r"```json\n(.*?)```", (DOCS / "formats.md").read_text(), re.S)
    firm, outbox = spec.Member("firm"), Outbox()
    message = spec.Message(spec.Id("PREFIX-17"), firm, spec.Channel("filings"), spec.Content(Payload(b"hi", {})))
    outbox.add("tax", firm, spec.Member("tax"), Data(spec.Outgoing(message, frozenset())))
    [(_, payload)] = outbox.payloads()
    assert json.dumps(decode(payload), default=bytes.decode) == shown.strip()


CONFIG = """
address = "state/gateway.db"

[[extensions]]
name = "discovery"

[members.firm]
subscribes = ["filings"]

[members.tax]
owns = ["filings"]
subscribes = ["filings"]

[[members.tax.extensions]]
name = "stamps:Stamp"
on = "filings"
config = { text = TEXT }
"""
STAMPS = """
import atexit, sys
from runtime.gadgets import Suffix

class Stamp(Suffix):
    def configured(self):
        print("configured", flush=True)

atexit.register(lambda: print(*sorted({"z3", "hypothesis", "networkx", "llvmlite", "geeg.refine"} & {*sys.modules})))
"""


def test_a_start_adds_what_is_missing_and_configures_what_has_changed(tmp_path, monkeypatch):
    (tmp_path / "state").mkdir()
    (tmp_path / "stamps.py").write_text(STAMPS)
    (tmp_path / "stamp.bin").write_bytes(b"\xff")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    for text, is_configured in ('"!"', True), ('{ base64 = "IQ==" }', False), ('{ file = "stamp.bin" }', True):
        (tmp_path / "gateway.toml").write_text("\ufeff" + CONFIG.replace("TEXT", text), newline="\r\n")
        with started([*PROGRAMS["geeg"], "serve", tmp_path / "gateway.toml"], "/") as process:
            lines = [process.stdout.readline().strip() for _ in range(3 + is_configured)]
            process.terminate()
            assert (process.stdout.read(), process.wait()) == ("\n", 0), "it loaded a verifier, or failed"
        subscribed = [f"{name} is subscribed to filings" for name in ("firm", "tax")]
        assert lines == [*["configured"] * is_configured, "serving firm, tax", *subscribed]

    async def use():
        async with opened(tmp_path / "state" / "gateway.db") as gateway:
            await (await gateway.member("firm")).send("filings", b"x")
            assert await bodies(tax := await gateway.member("tax")) == [b"x\xff"]
            assert await tax.extension("discovery").find_members() == {"tax", "firm"}

    (tmp_path / "stamps.py").write_text(STAMPS.partition("atexit.register")[0])
    monkeypatch.syspath_prepend(tmp_path)
    asyncio.run(use())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "cannot read .*: No such file"),
        ('address = "amqp://tax:secret@', "Unterminated string"),
        ("", "it needs one of `address` and `address_file`"),
        ('address_file = "nowhere"', "cannot read .*nowhere"),
        ('address_file = "amqp://tax:secret@127.0.0.1"', "An address itself goes in `address`"),
        ('address_file = "/dev/null"', "must hold a broker's address"),
        ('address = "tax:secret@127.0.0.1"', "cannot open a gateway at that address"),
        ('adress = "amqp://tax:secret@127.0.0.1"', "unknown field `adress`"),
        ('address = ":memory:"\nfile = "x.db"', "go only with a broker"),
        ('address = ":memory:"\nlimits = { max_bdy = 1 }', "there is no limit `max_bdy`"),
        ('address = ":memory:"\nlimits = { max_body = 0 }', "max_body must be at least 1"),
        (
            'address = ":memory:"\nmembers.tax.owns = "filings"',
            "the member 'tax': Expected `array`, got `str` - at `owns`",
        ),
        ('address = ":memory:"\nextensions = [{ name = "nothing" }]', "no installed extension has the name 'nothing'"),
        ('address = ":memory:"\nextensions = [{ name = "os:system" }]', "an extension is a class"),
        ('address = ":memory:"\nextensions = [{ name = "audit" }]', "Audit is not an extension for a gateway"),
        ('address = ":memory:"\nmembers.a.extensions = [{ name = "audit", on = "c" }]', "only its owner"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, words, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(serving, "_prepare_process", lambda given: None)
    if text is not None:
        (tmp_path / "bad.toml").write_text(text)
    assert serving.main([str(tmp_path / "bad.toml")]) == 2
    error = capsys.readouterr().err
    assert re.fullmatch(f"geeg serve: .*bad.toml: .*{words}.*\n", error) and "secret" not in error
