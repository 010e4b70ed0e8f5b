"""Code for actions that are rules. The rules are data, so the code is the same size however many there are.

A *page* is 64 rules that need much the same counts. It is skipped if those are all zero. Otherwise one pass over its
distinct limits gives a bit for each rule that is enabled. A successor is the state plus the rule's changes, added as
one long number. A carry that should not be there shows that a count has spilled.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

from geeg.refine.ir.program import Program, Routine
from geeg.refine.ir.rules import Count, Limit, Rule
from geeg.refine.native.assembly import Cell, Function, Label, Pointer, Word, equal, ones_in, select
from geeg.refine.native.bits import SLACK
from geeg.refine.native.bounds import Scope
from geeg.refine.native.codec import Codec
from geeg.refine.native.counts import Counts, Run
from geeg.refine.native.layout import Layout
from geeg.refine.native.memory import Words
from geeg.refine.native.protocol import SPILL, Own
from geeg.refine.native.shapes import words_in
from geeg.refine.native.values import Ref, state_at

_PAGE = 6
"""A page's words: where its gates start, where its tests start and end, whether it has no gates, which of its rules
can be enabled, and which of them change the state."""


class _Chapter(NamedTuple):
    """The rules of one action."""

    first: int
    """The number of its first rule, among those of all actions."""
    rules: Sequence[Rule]
    counts: Sequence[Count]
    fired: Words
    """A bit for each rule that has been enabled."""


class Rulebook:
    def __init__(self, program: Program, codec: Codec, layout: Layout, scope: Scope) -> None:
        self.counts, self._layout = Counts(program.state.type, codec, layout), layout
        self._chapters: dict[str, _Chapter] = {}
        self._rules: list[Rule] = []
        self._covered: list[str] = []
        self._runs: dict[Count, Run] = {}
        """As of the code that was last written."""
        for action in program.actions:
            if found := program.rules.get(action.name):
                rules = sorted(found.rules, key=lambda rule: repr(_key(rule)))
                for place, kind in list(enumerate(action.domains))[action.source.drawn :]:
                    tried = set(scope.domain(kind))
                    rules = [rule for rule in rules if rule.arguments[place] in tried]
                fired = Words(len(rules) // 64 + 1)
                self._chapters[action.name] = _Chapter(len(self._rules), rules, found.counts, fired)
                self._rules += rules

    def narrow(self, seen: Mapping[tuple[str, ...], list[Any]]) -> None:
        """`seen` has some values of each field."""
        for fields in {count.fields for chapter in self._chapters.values() for count in chapter.counts if count.key}:
            self.counts.narrow(fields, seen)

    def lay_out(self) -> None:
        """Call it before writing code. If counts are too wide, or not in every state, ordinary code takes over."""
        chapters = {name: each for name, each in self._chapters.items() if all(map(self.counts.is_there, each.counts))}
        counts = dict.fromkeys(count for chapter in chapters.values() for count in chapter.counts)
        self._runs = self.counts.settle(list(counts), [rule for each in chapters.values() for rule in each.rules])
        self._covered = list(chapters) if self._runs else []

    def covers(self, action: Routine) -> bool:
        return action.name in self._covered

    def make_room(self, number: int, state: int) -> None:
        """For what a rule makes of a state."""
        for count, more in self._rules[number].changes.items():
            self.counts.fit(count, self._runs[count].read(state) + more)

    def calls_along(self, states: Iterable[int]) -> Iterator[tuple[str, tuple[Any, ...]]]:
        """An action and its arguments for each step. The states are in the shape that the code was last written for."""
        runs, ways = self._runs, defaultdict(list)
        for name, chapter in self._chapters.items():
            for rule in chapter.rules:
                ways[_total(rule, runs)].append((name, rule))

        def leads(rule: Rule, before: int, after: int) -> bool:
            fits = all(runs[count].read(after) - runs[count].read(before) == n for count, n in rule.changes.items())
            return fits and all(low <= runs[count].read(before) <= high for count, low, high in rule.limits)

        for before, after in pairwise(states):
            yield next((name, rule.arguments) for name, rule in ways[after - before] if leads(rule, before, after))

    def fired(self, action: str) -> list[tuple[Any, ...]]:
        """The arguments of each call that has been enabled since `forget`."""
        _, rules, _, fired = self._chapters[action]
        return [rule.arguments for at, rule in enumerate(rules) if fired[at >> 6] >> (at & 63) & 1]

    def forget(self) -> None:
        for chapter in self._chapters.values():
            chapter.fired.fill(bytes(8 * (len(chapter.rules) // 64 + 1)))

    def write(self, code: Function, action: Routine, offer: Callable[[Ref], None]) -> None:
        """`offer` gets each successor that differs from the state."""
        chapter, words = self._chapters[action.name], words_in(self._layout.state)
        tables = [*self._pages(chapter.rules), self._changes(chapter.rules, words), chapter.fired]
        code.holdings += tables
        pages, tests, changes, fired = (code.address(table.address) for table in tables)
        count, successor = Cell(code, 0), code.reserve(words + SLACK)
        with code.counting(-(-len(chapter.rules) // 64)) as page, code.block() as onward:
            enabled = _enabled(code, code.at(pages, page * _PAGE), tests, onward)
            count.set(count.get() + ones_in(enabled))
            with code.when(enabled & ~code.load(fired, page, "monotonic"), rarely=True):
                code.named(f"atomicrmw or ptr {code.at(fired, page)}, i64 {enabled} monotonic")
            left = Cell(code, enabled & code.load(pages, page * _PAGE + (_PAGE - 1)))
            with code.forever() as done:
                code.jump_if(equal(marks := left.get(), 0), done)
                left.set(marks & (marks - 1))
                rule = page * 64 + code.word(f"call i64 @llvm.cttz.i64(i64 {marks}, i1 true)")
                with code.when(_add(code, successor, code.at(changes, rule * (3 * words)), words), rarely=True):
                    code.store(code.pointer(0), Own.WORD, rule + chapter.first)
                    code.store(code.pointer(0), Own.ROW, code.word(f"ptrtoint ptr {code.pointer(1)} to i64"))
                    code.give(SPILL)
                offer(state_at(self._layout, successor))
        code.give(count.get())

    def _pages(self, rules: Sequence[Rule]) -> tuple[Words, Words]:
        """The words of each page, and all their gates and tests."""
        pages: list[int] = []
        tests: list[int] = []
        for first in range(0, len(rules), 64):
            page = rules[first : first + 64]
            gates, is_open = self._gates(page)
            users: dict[Limit, int] = {}
            every = moving = 0
            for place, rule in enumerate(page):
                every, moving = every | 1 << place, moving | bool(rule.changes) << place
                for limit in rule.limits:
                    users[limit] = users.get(limit, 0) | 1 << place
            start, middle = len(tests), len(tests) + len(gates)
            tests += gates
            for limit, refused in users.items():
                run = self._runs[limit.of]
                byte, shift, mask = run.window
                low = 0 if limit.low == -inf else max(int(limit.low) - run.low, 0)
                high = mask >> shift if limit.high == inf else min(int(limit.high) - run.low, mask >> shift)
                if low > high:
                    every &= ~refused
                else:
                    tests += byte, mask, low << shift, high - low << shift, refused
            pages += start, middle, len(tests), is_open, every, moving
        return Words.of(pages), Words.of(tests)

    def _gates(self, page: Sequence[Rule]) -> tuple[list[int], bool]:
        """Words of the state, with masks of which some bit is set if a rule is enabled. True if there are none."""
        masks: dict[int, int] = {}
        for key in set(map(_key, page)):
            if key is None or key.low <= (run := self._runs[key.of]).low:
                return [], True
            for bit in range(run.offset, run.offset + run.width):
                masks[bit >> 6] = masks.get(bit >> 6, 0) | 1 << (bit & 63)
        return [word for gate in masks.items() for word in gate], False

    def _changes(self, rules: Sequence[Rule], words: int) -> Words:
        """For each rule: what it adds, the top bit of each count that it changes, and the carries out of those."""
        parts = []
        for rule in rules:
            total, tops, carries = _total(rule, self._runs), 0, 0
            for count, more in rule.changes.items():
                top = 1 << self._runs[count].offset + self._runs[count].width - 1
                tops, carries = tops | top, carries | top * (more < 0)
            parts += [(number % (1 << 64 * words)).to_bytes(8 * words, "little") for number in (total, tops, carries)]
        table = Words(3 * words * len(rules))
        table.fill(b"".join(parts))
        return table


def _key(rule: Rule) -> Limit | None:
    """A limit that most states are likely to fail: a count that the rule needs, and best of all takes from."""
    needs = [limit for limit in rule.limits if limit.low > 0]
    return min(needs, key=lambda limit: rule.changes.get(limit.of, 0) >= 0, default=None)


def _total(rule: Rule, runs: Mapping[Count, Run]) -> int:
    """What it adds to a state, as one number."""
    return sum(more << runs[count].offset for count, more in rule.changes.items())


def _entries(code: Function, tests: Pointer, start: Word, end: Word, size: int) -> Iterator[list[Word]]:
    """A loop over some entries of so many words."""
    position = Cell(code, start)
    with code.forever() as done:
        code.jump_if(position.get() >= end, done)
        entry = code.at(tests, position.get())
        yield [code.load(entry, at) for at in range(size)]
        position.set(position.get() + size)


def _enabled(code: Function, page: Pointer, tests: Pointer, skip: Label) -> Word:
    """A bit for each of a page's rules that no limit refuses. It jumps if the gates show that there is none."""
    start, middle, end, is_open, every = (code.load(page, at) for at in range(_PAGE - 1))
    passes, refused = Cell(code, is_open), Cell(code, 0)
    for word, mask in _entries(code, tests, start, middle, 2):
        passes.set(passes.get() | code.load(code.pointer(1), word) & mask)
    code.jump_if(equal(passes.get(), 0), skip)
    for byte, mask, low, span, users in _entries(code, tests, middle, end, 5):
        count = code.load_bytes(code.pointer(1), byte) & mask
        refused.set(refused.get() | select(code.truth(f"icmp ugt i64 {count - low}, {span}"), users, 0))
    return every & ~refused.get()


def _add(code: Function, successor: Pointer, change: Pointer, words: int) -> Word:
    """Gives 0 unless a count has spilled."""
    carry, spilled = Cell(code, 0), Cell(code, 0)
    for index in code.each_below(words):
        a, b = code.load(code.pointer(1), index), code.load(change, index)
        code.store(successor, index, total := a + b + carry.get())
        carries = a & b | (a | b) & ~total
        carry.set(carries >> 63)
        spilled.set(spilled.get() | carries & code.load(change, index + words) ^ code.load(change, index + 2 * words))
    return spilled.get()
