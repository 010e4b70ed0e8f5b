"""Each parser and decoder of this project's own: its clean inputs, how to damage them, and what it may raise."""

import asyncio
import json
import re
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import NamedTuple

from workflows import bpel_files, test_bpel
from workflows.token_game import Game

from files import mutating, requesting, samples
from geeg import Refused, as_text, conform, replay
from geeg.core.protocol import signals
from geeg.core.runtime import codec, manifest
from geeg.core.runtime.amqp import address, frames
from geeg.core.runtime.limits import Payload
from geeg.core.runtime.remote import batches
from geeg.core.runtime.serve import settings
from geeg.core.runtime.signals import NO_PAPERS, Asking, Memo
from geeg.core.runtime.spokes import amqp
from geeg.core.runtime.spokes.running import built
from geeg.extensions import Channel, Id, Member, audit, headers_from
from geeg.extensions.audit.entries import ORIGIN, text_of
from geeg.extensions.authentication import signatures
from geeg.extensions.composition import filters, routes
from geeg.extensions.documents import Unfit
from geeg.extensions.documents.json_text import read_json, write_json
from geeg.extensions.encryption import cipher
from geeg.extensions.events import EventError, EventSpace, Filter, FilterError, encoding
from geeg.extensions.exchanges.topics import Trie
from geeg.extensions.spaces import tuples
from geeg.extensions.transformation import expressions, xslt
from geeg.extensions.validation import json_schema, patterns, xsd
from geeg.extensions.workflows import ProcessError, read_bpel
from geeg.spec.gateway import Content, Message
from geeg.spec.nets import NetError, as_pnml, parse_pnml

TRACES = Path(__file__).parents[1] / "traces" / "version_1"


class Reader(NamedTuple):
    read: Callable
    mutate: Callable
    seeds: list
    refusals: tuple
    cost: int
    """About how many times as long as the quickest reader it takes."""

    def damaged(self, seed):
        chance = Random(seed)
        return self.mutate(chance, chance.choice(self.seeds))


READERS = {}
"""Each works in the current folder."""


def reader(mutate, seeds, *refusals, cost=1):
    def declare(read):
        given = seeds if mutate is mutating.text else [s.encode() if isinstance(s, str) else s for s in seeds]
        READERS[read.__name__] = Reader(read, mutate, given, refusals, cost)
        return read

    return declare


def saved(name, data):
    (path := Path(name)).write_bytes(data)
    return path


def check_reported(result):
    """An error of geeg's own is reported as a result too."""
    assert "geeg itself failed" not in as_text(result), result.message


# Files


@reader(mutating.xml, [samples.PNML], NetError, cost=2)
def pnml(data):
    net = parse_pnml(data)
    assert parse_pnml(as_pnml(net)) == net


def _run(path):
    try:
        game = Game(read_bpel(path), lambda name, operation, value: value)
    except ProcessError as error:
        assert error.file, "it names no place"
        raise
    if [entry.operation for entry in game.plan.entries].count("go") == 1:
        game.put(5, "go")
        game.play()


_FRAGMENTS = [fragment for fragment, _ in test_bpel.MEANINGS.values() if "<while>" not in fragment]
_PROCESSES = [bpel_files.PROCESS % bpel_files.answering(each) for each in _FRAGMENTS if "<repeatUntil>" not in each]


@reader(mutating.xml, _PROCESSES, ProcessError, cost=20)
def bpel(data):
    _run(saved(bpel_files.write(Path(), ""), data))


@reader(mutating.xml, [bpel_files.WSDL, bpel_files.SCHEMA], ProcessError, cost=20)
def wsdl(data):
    path = bpel_files.write(Path(), bpel_files.answering(test_bpel.ASK % "" + bpel_files.say("$box")))
    saved("t.wsdl" if b"wsdl" in data else "my types/t.xsd", data)
    _run(path)


_XPATHS = ["concat(b:getVariableProperty('in', \"t:key\") div 2, substring($box/t:item[@id = 1]/text(), 1), $in.n)"]


@reader(mutating.text, [*_XPATHS, "count($box//* | $box/..) * -1.5 mod (2)"], ProcessError, cost=20)
def xpath(text):
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").encode(errors="replace").decode()
    _run(bpel_files.write(Path(), bpel_files.answering(bpel_files.say(escaped))))


@reader(mutating.toml, [samples.TOML], settings.BadSettings, cost=10)
def toml(data):
    if re.search(rb'"(/|\.\.|\.?")', data) is None:  # A spoke makes its folders, which must stay inside this one.
        list(built(settings.read(saved("geeg.toml", data))))


@reader(mutating.json_lines, [samples.LOG], cost=5)
def log(data):
    check_reported(conform(saved("steps.log", data)))


@reader(mutating.json_data, [path.read_bytes() for path in sorted(TRACES.glob("*.json"))], cost=15)
def trace(data):
    shutil.copy(TRACES / "office.py", ".")
    check_reported(replay(saved("a.geeg-trace.json", data)))


_ENTRY = {"module": "é", "name": "A", "proofs": ["p"], "sources": {"é": "0"}, "values": {"é": {"a": "0"}}}
MANIFEST = json.dumps({"version": 1, "extensions": [_ENTRY]}, indent=2, ensure_ascii=False)


@reader(mutating.json_data, [MANIFEST], Refused)
def proof_manifest(data):
    return manifest.read(saved("manifest.json", data))


def _history(previous=ORIGIN):
    for number in range(2):
        text = text_of(number, 5, f"a-{number}", "é", "c", b"x", {"k": "v"}, None, previous)
        previous = sha256(text).hexdigest()
        yield f'{text.decode()},"hash":"{previous}"}}\n'


HISTORY = "".join(_history())


@reader(mutating.json_lines, [HISTORY], audit.Broken)
def history(data):
    return list(audit.read(saved("history.jsonl", data), None))


# Schemas, stylesheets and expressions. Their worker refuses what recurses too deeply, and takes longer integers.


@reader(mutating.json_data, [samples.JSON_BODY], Unfit)
def json_body(data):
    value = read_json(data)
    assert read_json(write_json(value)) == value


@reader(mutating.json_data, [samples.JSON_SCHEMA], Unfit, RecursionError, cost=20)
def json_schemas(data):
    json_schema.compiled(data)(samples.JSON_BODY.encode())


@reader(
    mutating.text,
    [r"^(?<a>[^\d\-a-f\x41]|\cA\u00e9){1,2}(?!\ud83d\ude00|\u{1f600}).*?\b[]$"],
    re.error,
    OverflowError,
    RecursionError,
)
def pattern(text):
    re.compile(patterns.translated(text.replace("9" * 4000, "")))


@reader(mutating.xml, [samples.XSD], Unfit, cost=2)
def xml_schema(data):
    xsd.compiled(data)(samples.XML_BODY.encode())


@reader(mutating.xml, ['<?xml version="1.0" encoding="UTF-8"?>' + samples.XML_BODY], Unfit, cost=2)
def xml_body(data):
    xsd.compiled(samples.XSD)(data)


@reader(mutating.xml, [samples.XSLT], Unfit, cost=3)
def stylesheet(data):
    xslt.compiled(data)(samples.XML_BODY.encode())


@reader(mutating.text, [samples.JMESPATH], Unfit, RecursionError, cost=2)
def jmespath(text):
    expressions.compiled(text.replace("9" * 4000, ""))(samples.JSON_BODY.encode())


@reader(mutating.text, [samples.FILTER], FilterError, cost=2)
def event_filter(text):
    parsed = Filter(text)
    assert Filter(parsed.text) == parsed
    parsed.matches({"n": 1, "s": "a"})


@reader(mutating.text, ['{"price": "float", "é": "str"}'], ValueError)
def event_space(text):
    EventSpace.parse(text)


@reader(mutating.text, ["a.*.#.b a.c.d.b", "#.#.a.#.*.# a.a.a"])
def topic(text):
    trie, (wanted, _, key) = Trie(), text[:255].partition(" ")
    trie.add(wanted, 1)
    assert trie.find(key) in ([], [1]) and trie.find(wanted) == [1]
    trie.remove(wanted, 1)
    assert not trie


@reader(mutating.text, ["amqps://%C3%A9:p@[::1]:5671,127.0.0.1/v?heartbeat=5&cacertfile=a%20b"], address.BrokerError)
def broker_address(text):
    """It is only parsed."""
    parsed = address.Address.parse(text)
    assert address.Address.parse(parsed.with_password()) == parsed


# What other organisations and members send


@reader(requesting.damaged, requesting.EXTENSIONS, cost=100)
def http(requests):
    asyncio.run(requesting.answered(*requests))


@reader(
    mutating.data, [frames.encode(frames.Frame(frames.Kind.DATA, 1, 2, 3, 4, 5, 6, "é", bytes(20)))], frames.Malformed
)
def frame(data):
    checksum = frames.crc32(data[9:]).to_bytes(4)
    frames.decode(data[:5] + checksum + data[9:])


_TABLE = {"é": "a", "CC": ["q"], "geeg-reason": "r", "n": 2**40, "t": {"b": [True, None, {"k": b"\xff"}]}}
_TABLE |= {"d": Decimal("1.5"), "when": datetime(2026, 1, 1, tzinfo=UTC), "x" * 200: "y", b"\xff": "z"}
_PROPERTIES = {
    "message_id": "m-1",
    "content_type": "a/b",
    "correlation_id": b"\xfe",
    "reply_to": "é",
    "headers": _TABLE,
}


@reader(mutating.amqp_properties, [_PROPERTIES], mutating.NotAmqp, cost=2)
def amqp_message(data):
    """What the spoke does with an application's properties: it makes headers and a key of them, or a reject."""
    headers = amqp._headers_in(properties := mutating.as_delivered(data))
    assert all(type(text) is str and text.encode() is not None for pair in headers.items() for text in pair)
    codec.encode((amqp._text(properties.message_id), sorted(headers.items())))
    if reject := amqp._properties(properties.message_id, headers, {"geeg-reason": "r"}):
        assert len(b"".join(reject.encode())) < 131_000, "it does not fit in a frame"
        again = mutating.as_delivered(vars(reject))
        assert amqp._headers_in(again) | json.loads(again.headers.get("geeg-headers", "{}")) == headers


def _batch():
    outbox, member, channel = batches.Outbox(), Member("é"), Channel("c")
    outbox.add("home", member, None, Asking(signals.Subscribe(channel), NO_PAPERS))
    outbox.add("home", member, member, Memo(member, channel, "a:B", codec.Packed(data=b"\x01")))
    message = Message(Id("é-1"), member, channel, Content(Payload(b"x", {"k": "v"}, None, ("flag",))))
    outbox.add("home", member, member, signals.Deliver(message))
    outbox.add("home", member, None, batches.Invoke(1, channel, "audit", "head", codec.Packed(data=b"\x90")))
    return [payload for _, payload in outbox.payloads()]


@reader(mutating.packed, _batch(), codec.Misfit)
def batch(data):
    return list(map(batches.entry_reader(), batches.BATCH.loads(data)))


@reader(mutating.packed, [encoding.write_event({"é": 1.5, "b": True, "s": "a", "n": 2})], EventError)
def event(data):
    encoding.read_event(data)


@reader(mutating.packed, [tuples.packed(("é", 1, [b"x", {"a": None}]))])
def space_tuple(data):
    if tuples.is_tuple(data):
        tuples.unpacked(data)


@reader(mutating.packed, [tuples.packed_wish(tuples.Wish([tuples.key_of(("é", int, ...))], True, False))])
def wish(data):
    tuples.wish_in(data)


@reader(mutating.json_data, [filters.filter_of([(filters.Condition((("é", ("a", None)),), True),)])])
def route_filter(data):
    filters.passes(data.decode(errors="replace"), headers_from({"é": "a"}))


@reader(mutating.json_data, ['[["a-1", "é", "c"]]'])
def route_path(data):
    routes._hops(data.decode(errors="replace"))


@reader(mutating.data, [cipher.packed(cipher.Plain(b"x", headers_from({"é": "a"})))])
def sealed_plain(data):
    cipher.unpacked(data)


@reader(mutating.text, ["-1f ab12\nbody", "1f -2 ab12"])
def signature(text):
    signatures.envelope_in(text.encode(errors="replace"))
    signatures.credential_in(text)
