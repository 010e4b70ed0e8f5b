"""Seeded ways to damage an input. Most keep its syntax, since a reader's own faults lie behind the library's parser."""

import json
import re
from copy import deepcopy

import pika
from lxml import etree
from msgspec import msgpack

NUMBERS = [0, 1, -1, 2, 255, 2**31, 2**63 - 1, -(2**63), 1.5, 1e308]
TEXTS = [
    "",
    " ",
    "é",
    "😀",
    "٣",
    "²",
    "İ",
    "\n",
    "a b",
    "a:b",
    ":",
    "::",
    "/",
    "..",
    ".",
    "-",
    "#",
    "%",
    "{a}b",
    "{",
    "x" * 300,
]
TEXTS += ["nan", "inf", "1e999", "-0", "1_0", "0x10", "9" * 30, "9" * 5000, "a-²", "a-" + "9" * 5000, "$", "\u2028"]
SYNTAX = [*"()[]{}<>\"'`\\,;=&|*+?$^@!\0\r\t\f\x1c\x85\ufeff\ud800", "\\u", "\\ud800", "\\u{110000}", "{99999999999}"]


def text(chance, seed):
    """Drops, repeats or replaces a few words and signs."""
    pieces = re.findall(r"\w+|\W", seed)
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(pieces))
        span = slice(start, start + chance.choice((0, 1, 1, 1, 2, 5)))
        repeated = ["".join(pieces[span])[:20] * chance.choice((2, 2, 2, 40, 1500))]
        pieces[span] = chance.choice(
            [[], repeated, *([chance.choice(pool)] for pool in (TEXTS, SYNTAX, pieces or [""]))]
        )
    return "".join(pieces)


def data(chance, seed):
    start = chance.randint(0, len(seed))
    end = start + chance.choice((0, 1, 1, 2, 8, len(seed)))
    return (
        seed[:start] + chance.choice([b"", chance.randbytes(1), b"\xff" * 4, seed[start:end][:8] * 1500]) + seed[end:]
    )


def value(chance, seed):
    """Changes parts of nested lists and dicts."""
    root = [deepcopy(seed)]
    for _ in range(chance.randint(1, 2)):
        slots = [(root, 0)]
        for holder, key in slots:
            if isinstance(part := holder[key], dict | list):
                slots += [(part, inner) for inner in (part if isinstance(part, dict) else range(len(part)))]
        (holder, key), (donor, given) = chance.choice(slots), chance.choice(slots)
        alike = [each[at] for each, at in slots if type(each[at]) is type(holder[key])]
        others = [None, True, [], {}, [holder[key]], donor[given], chance.choice(NUMBERS), chance.choice(TEXTS)]
        if holder is not root and chance.random() < 0.15:
            del holder[key]
        elif isinstance(holder[key], str | int) and chance.random() < 0.4:
            holder[key] = chance.choice(TEXTS if isinstance(holder[key], str) else NUMBERS)
        else:
            holder[key] = deepcopy(chance.choice(chance.choice([alike, others])))
    return root[0]


def _or_raw(mutate):
    """One time in four, the syntax goes too."""

    def mutated(chance, seed):
        if (luck := chance.random()) < 0.1:
            return data(chance, seed)
        if luck < 0.25:
            return text(chance, seed.decode(errors="replace")).encode(errors="surrogatepass")
        return mutate(chance, seed)

    return mutated


@_or_raw
def json_data(chance, seed):
    return json.dumps(value(chance, json.loads(seed))).encode()


@_or_raw
def json_lines(chance, seed):
    lines = seed.splitlines(keepends=True)
    at = chance.randrange(len(lines))
    changed = json_data(chance, lines[at]).rstrip() + b"\n"
    lines[at] = chance.choice([b"", lines[at] + chance.choice(lines), *[changed] * 6])
    return b"".join(lines)


@_or_raw
def packed(chance, seed):
    if chance.random() < 0.1:
        start = chance.randint(0, len(seed))
        return seed[:start] + b"\x91" * 5000 + seed[start:]
    return msgpack.encode(value(chance, msgpack.decode(seed)))


class NotAmqp(Exception):
    """pika cannot write or read it, so no spoke is given it."""


def amqp_properties(chance, seed):
    """Changes their values, nests or lengthens a header, or damages their bytes."""
    if (luck := chance.random()) < 0.3:
        return data(chance, b"".join(pika.BasicProperties(**seed).encode()))
    if luck < 0.85:
        return value(chance, seed)
    grown = chance.choice(TEXTS) * chance.choice((1, 20, 60_000))
    for _ in range(chance.choice((0, 0, 10, 30, 100, 300))):
        grown = chance.choice([[grown], {"k": grown}])
    return seed | {"headers": seed["headers"] | {chance.choice(TEXTS): grown}}


def as_delivered(given):
    """AMQP properties, from their fields or their bytes."""
    try:
        encoded = given if isinstance(given, bytes) else b"".join(pika.BasicProperties(**given).encode())
        return pika.BasicProperties().decode(encoded)
    except Exception as error:
        raise NotAmqp from error


@_or_raw
def toml(chance, seed):
    """Gives a key, of a table or an inline one, another value."""
    found = chance.choice(list(re.finditer(rb'(?<== )("[^"]*"|\w+|\[[^\]{]*\]|\{[^{}]*\})', seed)))
    other = chance.choice([*NUMBERS, *TEXTS, "\0", True, [], [1], [""], {}])
    deep = chance.choice(
        [b"[" * 2000 + b"]" * 2000, b"9" * 5000, b"nan", b"2026-01-01", b"{ a" + b".a" * 2000 + b" = 1 }"]
    )
    written = json.dumps(other, ensure_ascii=False).encode() if chance.random() < 0.85 else deep
    return seed[: found.start()] + written + seed[found.end() :]


@_or_raw
def xml(chance, seed):
    """Moves, drops and renames elements, and changes their texts and attributes."""
    root = etree.fromstring(seed)
    for _ in range(chance.randint(1, 2)):
        elements = list(root.iter(etree.Element))
        element, other = chance.choice(elements), chance.choice(elements)
        name, action = chance.choice(element.keys() or [None]), chance.randrange(7)
        if action == 0 and element is not root:
            element.getparent().remove(element)
        elif action == 1:
            element.insert(chance.randint(0, len(element)), deepcopy(other))
        elif action == 2:
            element.tag = other.tag
        elif action == 3 and name:
            del element.attrib[name]
        elif action == 4 and other.attrib:
            element.set(*chance.choice(other.items()))
        elif action == 5 and name:
            element.set(name, _changed(chance, element.get(name)))
        elif worded := [each for each in elements if (each.text or "").strip()]:
            element = chance.choice(worded)
            element.text = _changed(chance, element.text)
    return etree.tostring(root, encoding="utf-8")


def _changed(chance, seed):
    changed = chance.choice(TEXTS) if chance.random() < 0.4 else text(chance, seed)
    return re.sub("[\0\f\x1c\ud800]", "", changed)
