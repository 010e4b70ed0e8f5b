"""Any value of the language is read back as it was written, and any writes to a machine are."""

from collections import Counter, defaultdict, deque
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import Enum
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from runtime import gadgets as g
from runtime.hosting import everywhere, filings, only, take

from geeg import Machine, Refusal, Sort
from geeg.core.runtime.codec import Misfit, codec_of, encode
from geeg.core.runtime.remote.batches import SIGNAL
from geeg.core.runtime.store.cells import Cells
from geeg.core.runtime.store.file import File
from geeg.extensions import Extension, Headers, Member, headers_from
from geeg.spec.language import Cycle, Journal
from geeg.spec.language.annotations import type_of


class Token(Sort): ...


Colour = Enum("Colour", ["RED", "BLUE"])


@dataclass(frozen=True, kw_only=True)
class Pair:
    left: int
    right: str = "new"


@pytest.mark.parametrize(
    ("annotation", "values"),
    [
        (int, [0, -(2**63), 2**63, -(10**40), 10**40]),
        (str | bytes | None, ["", "é\0", "\ud800", b"", None]),
        (Token | Member | Colour, [Token(0), Token(("a", (b"b",))), Member("0"), Colour.BLUE]),
        (tuple[int, bool] | tuple[str] | Pair, [(1, True), ("a",), Pair(left=1, right="r")]),
        (dict[frozenset[int], deque[tuple[float, ...]]], [{frozenset({1}): deque([(0.5,), ()])}]),
        (Counter[Headers], [Counter({headers_from({"a": "b"}): 2, headers_from({}): 0})]),
        (Cycle[Token], [Cycle(Token)]),
    ],
)
def test_a_value_comes_back(annotation, values):
    codec = codec_of(type_of(annotation))
    assert repr([codec.loads(codec.dumps(value)) for value in values]) == repr(values)


def test_a_dataclass_may_gain_a_field_with_a_default():
    assert codec_of(type_of(Pair)).loads(encode([1])) == Pair(left=1)
    for fields in ([], [1, "a", 2], ["1"]):
        with pytest.raises(Misfit):
            codec_of(type_of(Pair)).loads(encode(fields))


WORDS = st.sampled_from(["Data", "Deliver", "Message", "Asking", "Join", "Briefed", "Invoke", "Membership", "x"])
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | WORDS | st.binary(max_size=2),
    lambda inner: st.lists(inner, max_size=7) | st.tuples(WORDS, inner) | st.dictionaries(WORDS, inner, max_size=2),
)


@seed(0)
@settings(max_examples=300, deadline=None, database=None)
@given(st.binary() | PLAIN.map(encode) | st.tuples(WORDS, st.lists(PLAIN, max_size=3)).map(encode))
def test_any_bytes_are_a_signal_or_a_misfit(data):
    with suppress(Misfit):
        SIGNAL.dumps(SIGNAL.loads(data))


class Part(Machine):
    size: int = 0
    marks: set[int]


class Everything(Machine):
    number: int = 0
    items: set[int]
    counts: Counter[int]
    table: dict[int, int]
    row: list[int]
    line: deque[int]
    lines: dict[int, deque[int]]
    parts: list[Part]
    maybe: set[int] | None = None


WRITES = [
    "m.number = a", "m.items.add(a)", "m.items.discard(a)", "m.items = {a, b}", "m.counts[a] += b", "m.table[a] = b",
    "m.table[a] = m.table.pop(a)", "m.table.clear()", "m.row.append(a)", "m.row.pop()", "m.row[a - 2] = b",
    "m.row.insert(a, b)", "m.row.sort()", "m.line.append(a)", "m.line.appendleft(a)", "m.line.popleft()",
    "m.line[a - 2] = b", "m.line.rotate(a)", "m.line.clear()", "m.lines[a] = deque([b])", "m.lines[a].append(b)",
    "m.lines[a].popleft()", "m.lines[b] = m.lines.pop(a)", "m.lines[a] = m.line", "m.line = deque([a])",
    "m.parts.append(Part())", "m.parts[a].size = b", "m.parts[a].marks.add(b)", "m.parts.reverse()", "del m.parts[a]",
    "m.maybe = m.items", "m.maybe = None", "m.maybe.add(a)", "m.line.pop()",
]  # fmt: skip
STEP = st.tuples(st.sampled_from(WRITES), st.integers(0, 2), st.integers(0, 2))


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.lists(STEP, max_size=12), st.sampled_from(["note", "save", "reload"])), min_size=8))
def test_a_machine_comes_back_after_any_writes(steps):
    with TemporaryDirectory() as folder:
        file, numbers, expected = File(Path(folder, "db")), count(1), Everything()
        cells, journal = Cells(file, numbers), Journal(machine := Everything())
        cells.keep(("it",), machine)
        for writes, then in [*steps, ([], "reload")]:
            for (write, a, b), m in ((each, m) for each in writes for m in (machine, expected)):
                with suppress(LookupError, AttributeError):
                    exec(write, globals(), {"m": m, "a": a, "b": b})
            cells.check(entries := list(journal))
            journal.commit()
            cells.note(entries)
            if then != "note":
                cells.save()
            if then == "reload":
                cells, journal = Cells(file, numbers), Journal()
                machine = cells.load(("it",), Everything, journal)
                assert machine == expected and list(machine.table) == list(expected.table)
        cells.drop(("it",))
        cells.save()
        assert file.read("SELECT * FROM cells") == []
        file.close()


@dataclass(frozen=True)
class Half:
    left: int


@pytest.mark.parametrize(
    ("kinds", "written", "removed"),
    [
        ((frozenset[int],) * 2, frozenset([0, 8]), frozenset([8, 0])),  # They are iterated in different orders.
        ((tuple[str, float],) * 2, ("a", 1), ("a", 1.0)),
        ((Half, Pair), Half(1), Pair(left=1)),
    ],
)
def test_a_key_is_removed_however_its_equal_would_be_encoded(kinds, written, removed, tmp_path):
    first, later = (type("Keyed", (Machine,), {"__annotations__": {"seen": set[kind]}}) for kind in kinds)
    with closing(File(tmp_path / "db")) as file:
        cells, machine = Cells(file, numbers := count(1)), first()
        machine.seen.add(written)
        cells.keep(("it",), machine)
        cells.save()
        cells, journal = Cells(file, numbers), Journal()
        cells.load(("it",), later, journal).seen.remove(removed)
        cells.note(journal)
        cells.save()
        assert Cells(file, numbers).load(("it",), later, Journal()).seen == set()


class Opaque(Extension):
    things: dict[int, object]


class Sloppy(g.Diary):
    spare: dict[int, int]

    def distributed(self, message):
        exec(message.body, {"self": self, "defaultdict": defaultdict})


@everywhere
@only("file", "broker", why="memory holds anything")
async def test_what_cannot_be_stored_fails_its_extension_and_nothing_else(deployment, caplog):
    async with filings() as (_, tax, firm):
        with pytest.raises(Refusal, match="its state cannot be stored: object is not a type of the language"):
            await tax.enable(Opaque, on="filings")
        await tax.enable(Sloppy, on="filings")
        for write in (b"self.entries.append(5)", b"self.spare['a'] = 1", b"self.spare = defaultdict(int)"):
            await firm.send("filings", write)
            assert (await take(firm)).reason == "the extension Sloppy failed"
        await firm.send("filings", b"self.spare[1] = 2")
        assert (await take(tax)).sender == "firm" and "could not be written" not in caplog.text
