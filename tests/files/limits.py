"""Input far past each limit that the docs state. Run as a script, it tries them all under caps on memory and time."""

import asyncio
import re
import resource
import sys
import time
from contextlib import chdir, redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).absolute().parent.parent))

from runtime.hosting import filings
from users import LAMP, WEAK, geeg
from workflows import bpel_files

from files import samples
from geeg import Refused
from geeg.core.runtime import manifest
from geeg.core.runtime.amqp import frames
from geeg.core.runtime.serve import settings
from geeg.core.runtime.spokes.running import built
from geeg.extensions import audit, documents
from geeg.extensions.documents.json_text import read_json
from geeg.extensions.documents.xml_text import read_xml
from geeg.extensions.events import EventSpace, Filter
from geeg.extensions.exchanges import Client
from geeg.extensions.spaces import open_space
from geeg.extensions.workflows import ProcessError, command, read_bpel
from geeg.spec.nets import NetError, parse_pnml, read_pnml

MEMORY, SECONDS = 2**30, 30
MANY = 1_000_000
START = b'{"step":"start","version":1}\n'
TOO_LARGE = "more than 67,108,864 bytes"


def huge(name, opening=b""):
    """It is twice the cap on memory, and takes no room."""
    with open(name, "wb") as file:
        file.write(opening)
        file.truncate(2 * MEMORY)
    return Path(name)


def saved(name, text):
    (path := Path(name)).write_text(text, encoding="utf-8")
    return path


def served(text):
    list(built(settings.read(saved("geeg.toml", text))))


def process(body):
    read_bpel(bpel_files.write(Path(), bpel_files.answering(body)))


def imports():
    for number in range(1002):
        link = f'<include schemaLocation="{number + 1}.xsd"/>'
        saved(f"{number}.xsd", f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{link}</schema>')
    path = bpel_files.write(Path(), bpel_files.START)
    saved("t.wsdl", bpel_files.WSDL.replace("my%20types/t.xsd", "0.xsd"))
    read_bpel(path)


def substitutes():
    chain = "".join(f'<x:element name="e{n}" substitutionGroup="t:e{n + 1}"/>' for n in range(10_000))
    path = bpel_files.write(Path(), bpel_files.START)
    saved("my types/t.xsd", bpel_files.SCHEMA.replace("</x:schema>", f"{chain}</x:schema>"))
    read_bpel(path)


def run(*arguments):
    with redirect_stderr(StringIO()) as said:
        command.main([str(bpel_files.write(Path(), bpel_files.answering(bpel_files.say("1")))), *arguments])
    return said.getvalue()


def prove(old, new):
    return geeg("prove", str(saved("m.py", WEAK.replace(old, new))))[1]


def at_a_gateway(call):
    async def main():
        async with filings() as (gateway, tax, _):
            await gateway.enable("discovery")
            await tax.create("bus")
            await tax.enable("exchanges", on="bus")
            await call(gateway, tax)

    return lambda: asyncio.run(main())


def after(first, then):
    async def call(_, tax):
        await then(await first(tax))

    return at_a_gateway(call)


def describing(attributes):
    return at_a_gateway(lambda _, tax: tax.extension("discovery").describe(attributes()))


SPOKE = 'address = ":memory:"\nmembers.a.spoke = { %s }'
SCHEMA = 'address = ":memory:"\nextensions = [{ name = "validation", config = { source = { file = "%s" } } }]'
PROGRAM = "geeg.extensions.validation.json_schema"

LIMITS = {
    "a model": (TOO_LARGE, lambda: geeg("prove", str(huge("huge.py")))[1]),
    "a sort's size": ("10,000", lambda: geeg("explore", str(saved("m.py", LAMP)), "--size", f"Room={10**30}")[1]),
    "a variable's power": ("64", lambda: prove("!= 7", "** 10**9 != 7")),
    "a constant's power": ("10,000", lambda: prove("!= 7", "!= 9**9**9")),
    "a project's name": ("64", lambda: geeg("new", "a" * MANY)[1]),
    "a trace": (TOO_LARGE, lambda: geeg("replay", str(huge("huge")))[1]),
    "a log": ("not a log", lambda: geeg("conform", str(huge("huge")))[1]),
    "its first line": ("268,435,456", lambda: geeg("conform", str(huge("huge", b'{"step":')))[1]),
    "its last line": ("268,435,456", lambda: geeg("conform", str(huge("huge", START)))[1]),
    "a manifest": (TOO_LARGE, lambda: manifest.read(huge("huge"))),
    "a manifest's depth": ("not a manifest", lambda: manifest.read(saved("a", '{"a":' + "[" * MANY))),
    "a log's depth": ("too deeply", lambda: geeg("conform", str(saved("a", '{"a":' + "[" * MANY)))[1]),
    "a start line's depth": (
        "not a log's",
        lambda: geeg("conform", str(saved("a", '{"step":"start","process":1,"a":' + "[" * MANY)))[1],
    ),
    "a TOML file": (TOO_LARGE, lambda: settings.read(huge("huge"))),
    "its depth": ("too deeply", lambda: served("a = " + "[" * MANY)),
    "its integers": ("digits", lambda: served("a = " + "9" * MANY)),
    "its address_file": (TOO_LARGE, lambda: served(f'address_file = "{huge("huge")}"')),
    "a file in a config": (TOO_LARGE, lambda: served(SCHEMA % huge("huge"))),
    "a token_file": (TOO_LARGE, lambda: served(SPOKE % f'kind = "http", listen = 0, token_file = "{huge("huge")}"')),
    "a spoke's address_file": (
        TOO_LARGE,
        lambda: served(SPOKE % f'kind = "amqp", inbox = "in", address_file = "{huge("huge")}"'),
    ),
    "a history's line": ("max_line", lambda: audit.verify(huge("huge"), None)),
    "a PNML file": ("134,217,728", lambda: read_pnml(huge("huge"))),
    "a net's depth": ("256", lambda: parse_pnml("<pnml><net>" + "<page>" * MANY)),
    "an element's attributes": (
        "256",
        lambda: parse_pnml(samples.PNML.replace('id="b"', 'id="b"' + "".join(f' a{n}=""' for n in range(100_000)))),
    ),
    "a count": (
        r"10\^18",
        lambda: parse_pnml(samples.PNML.replace(">1<", f">{'9' * MANY}<")),
    ),
    "a BPEL file": ("8,388,608", lambda: read_bpel(huge("huge"))),
    "its imports": ("1,000 files", imports),
    "its activities": ("10,000", lambda: process("<empty/>" * MANY)),
    "its variables": ("10,000", lambda: process("<variable/>" * 100_000)),
    "its elements": ("200,000", lambda: process("<a/>" * MANY)),
    "its substitution groups": ("32", substitutes),
    "its brackets": ("not XPath", lambda: process(bpel_files.say("(" * 99_999))),
    "its nesting": ("100", lambda: process("<scope>" * 250 + "<empty/>" + "</scope>" * 250)),
    "its expressions": ("100,000", lambda: process(bpel_files.say("concat(" + "string(1)," * 500_000 + "1)"))),
    "its input": ("8,388,608", lambda: run("--input", f"@{huge('huge')}")),
    "a schema": ("1,048,576", lambda: documents.load(documents.Program(PROGRAM, bytes(10**8)))),
    "a document": ("8,388,608", lambda: documents.run(documents.Program(PROGRAM, b"{}"), bytes(10**8)).reason),
    "JSON's depth": ("256", lambda: read_json("[" * MANY)),
    "JSON's numbers": ("1,000", lambda: read_json("9" * MANY)),
    "JSON's exponents": ("1,000", lambda: read_json("1e999999999")),
    "XML's depth": ("256", lambda: read_xml("<a>" * MANY)),
    "a filter": ("100,000", lambda: Filter("(" * 10**8)),
    "its tests": ("1,000", lambda: Filter("a=1 or " * 14_000)),
    "its levels": ("32", lambda: Filter("(" * 99_999)),
    "its digits": ("1,000", lambda: Filter("a=" + "9" * 99_000)),
    "an event space": ("1,000", lambda: EventSpace({f"a{n}": int for n in range(100_000)})),
    "its names": ("255", lambda: EventSpace({"a" * MANY: int})),
    "an event": ("1,048,576", lambda: EventSpace(a=str).event({"a": "a" * 10**8})),
    "a frame": ("at most 15,", lambda: frames.decode(bytes(10**8))),
    "a name": ("max_name", at_a_gateway(lambda gateway, _: gateway.register("a" * 10**8))),
    "a key": ("max_name", at_a_gateway(lambda _, tax: tax.send("filings", b"", key="a" * 10**8))),
    "a body": ("max_body", at_a_gateway(lambda _, tax: tax.send("filings", bytes(10**8)))),
    "headers": ("max_headers", at_a_gateway(lambda _, tax: tax.send("filings", b"", {"a": "a" * 10**8}))),
    "attributes": ("64", describing(lambda: {str(n): "" for n in range(100_000)})),
    "an attribute's name": ("64", describing(lambda: {"a" * 10**7: ""})),
    "an attribute's value": ("1,024", describing(lambda: {"a": "a" * 10**7})),
    "a page": ("at most 1000", after(lambda tax: tax.enable("audit", on="filings"), lambda it: it.page(limit=10**18))),
    "a routing key": ("255", after(lambda tax: Client.join(tax, "bus"), lambda it: it.publish("", "a." * MANY, b""))),
    "a tuple's fields": ("256", after(open_space, lambda space: space.write((1,) * MANY))),
    "a tuple": ("1,048,576", after(open_space, lambda space: space.write((bytes(10**8),)))),
    "templates": ("256", after(open_space, lambda space: space.take_all([(int,)] * MANY))),
}


def main():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * MEMORY, 2 * MEMORY))
    failed = False
    for name, (words, attempt) in LIMITS.items():
        started = time.process_time()
        try:
            said = attempt() or "it was accepted"
        except (NetError, ProcessError, Refused, ValueError, settings.BadSettings) as error:
            said = str(error)
        except Exception as error:
            said = f"it raised {type(error).__name__}"
        fault = "" if re.search(words, said) and len(said) < 2000 else f" FAILED: {said:.200}"
        print(f"{time.process_time() - started:5.2f} s  {name}{fault}", flush=True)
        failed |= bool(fault)
    return failed


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        sys.exit(main())
