"""Writes LLVM functions as text, which is ten times faster than llvmlite's own builder.

A *word* is a 64-bit integer: a Python `int` if it is known now, and otherwise a `Number`. Each `Number` knows the
interval that it lies in, so a test that cannot fail is never written.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

LEAST, MOST = -(1 << 63), (1 << 63) - 1

Label: TypeAlias = str
Pointer: TypeAlias = str


class Number:
    """Its operators are Python's, except that they wrap, and that `>>` fills with zeros. Comparisons give 0 or 1."""

    __slots__ = ("bit", "code", "high", "low", "name")

    def __init__(self, code: Function, name: str, low: int = LEAST, high: int = MOST, bit: str = "") -> None:
        self.code, self.name, self.bit = code, name, bit
        self.low, self.high = (low, high) if low >= LEAST and high <= MOST else (LEAST, MOST)

    def __str__(self) -> str:
        return self.name

    def __bool__(self) -> bool:
        raise TypeError("this is known only at run time")

    def __add__(self, other: Word) -> Word:
        return self if is_just(other, 0) else self._by("add", other, self.low + low(other), self.high + high(other))

    def __sub__(self, other: Word) -> Word:
        return self if is_just(other, 0) else self._by("sub", other, self.low - high(other), self.high - low(other))

    def __rsub__(self, other: int) -> Word:
        return self.code.word(f"sub i64 {text(other)}, {self}", other - self.high, other - self.low)

    def __mul__(self, other: Word) -> Word:
        return self if is_just(other, 1) else self._by("mul", other, *product_range(self, other))

    def __floordiv__(self, other: int) -> Word:
        """Of a word that is not negative. So is `%`."""
        return self if other == 1 else self._by("udiv", other, self.low // other, self.high // other)

    def __mod__(self, other: int) -> Word:
        return self if self.high < other else self._by("urem", other, 0, other - 1)

    def __and__(self, other: Word) -> Word:
        if isinstance(other, int) and self.low >= 0 and self.high <= other and not other & (other + 1):
            return self
        if isinstance(other, Number) and self.bit and other.bit:
            return self.code.truth(f"and i1 {self.bit}, {other.bit}")
        tops = [high(word) for word in (self, other) if low(word) >= 0]
        return self._by("and", other, 0, min(tops)) if tops else self._by("and", other)

    def __or__(self, other: Word) -> Word:
        if isinstance(other, Number) and self.bit and other.bit:
            return self.code.truth(f"or i1 {self.bit}, {other.bit}")
        return 1 if is_just(other, 1) and self.low >= 0 and self.high <= 1 else self._mixed("or", other)

    def __xor__(self, other: Word) -> Word:
        if self.bit and is_just(other, 1):
            return self.code.truth(f"xor i1 {self.bit}, true")
        return self._mixed("xor", other)

    def __invert__(self) -> Word:
        return self._by("xor", -1)

    def __lshift__(self, other: Word) -> Word:
        return self if is_just(other, 0) else _shifted_up(self.code, self, other)

    def __rlshift__(self, other: int) -> Word:
        return _shifted_up(self.code, other, self)

    def __rshift__(self, other: Word) -> Word:
        return self if is_just(other, 0) else _shifted_down(self.code, self, other)

    def __rrshift__(self, other: int) -> Word:
        return _shifted_down(self.code, other, self)

    def __lt__(self, other: Word) -> Word:
        return _less(self.code, self, other)

    def __gt__(self, other: Word) -> Word:
        return _less(self.code, other, self)

    def __le__(self, other: Word) -> Word:
        return (self > other) ^ 1

    def __ge__(self, other: Word) -> Word:
        return (self < other) ^ 1

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def _by(self, operation: str, other: Word, least: int = LEAST, most: int = MOST) -> Word:
        return self.code.word(f"{operation} i64 {self}, {text(other)}", least, most)

    def _mixed(self, operation: str, other: Word) -> Word:
        if is_just(other, 0):
            return self
        if min(self.low, low(other)) < 0:
            return self._by(operation, other)
        return self._by(operation, other, 0, (1 << max(self.high, high(other)).bit_length()) - 1)


Word: TypeAlias = Number | int


def low(word: Word) -> int:
    return word.low if isinstance(word, Number) else word if word <= MOST else LEAST


def high(word: Word) -> int:
    return word.high if isinstance(word, Number) else min(word, MOST)


def is_just(word: Word, value: int) -> bool:
    return isinstance(word, int) and word == value


def text(word: Word) -> str:
    return word.name if isinstance(word, Number) else str((word - LEAST) % (1 << 64) + LEAST)


def product_range(a: Word, b: Word) -> tuple[int, int]:
    corners = [x * y for x in (low(a), high(a)) for y in (low(b), high(b))]
    return min(corners), max(corners)


def within(word: Word, least: int, most: int) -> Word:
    """The same word, now known to lie in an interval. If it cannot, the code that uses it never runs."""
    least, most = max(least, min(low(word), most)), min(most, max(high(word), least))
    return least if isinstance(word, int) or least == most else Number(word.code, word.name, least, most, word.bit)


def equal(a: Word, b: Word) -> Word:
    if isinstance(a, int):
        return int(text(a) == text(b)) if isinstance(b, int) else equal(b, a)
    if a.high < low(b) or high(b) < a.low:
        return 0
    return a.code.truth(f"icmp eq i64 {a}, {text(b)}")


def between(word: Word, least: int, most: int) -> Word:
    if isinstance(word, int) or word.low >= least or word.high <= most or word.high < least or word.low > most:
        return (word >= least) & (word <= most)
    return word.code.truth(f"icmp ule i64 {word - least}, {most - least}")


def select(condition: Word, a: Word, b: Word) -> Word:
    if isinstance(condition, int):
        return a if condition else b
    choice = f"select i1 {condition.code.test(condition)}, i64 {text(a)}, i64 {text(b)}"
    return condition.code.word(choice, min(low(a), low(b)), max(high(a), high(b)))


def smaller(a: Word, b: Word) -> Word:
    return within(select(a < b, a, b), LEAST, min(high(a), high(b)))


def larger(a: Word, b: Word) -> Word:
    return within(select(a < b, b, a), max(low(a), low(b)), MOST)


def ones_in(word: Word) -> Word:
    if isinstance(word, int):
        return word.bit_count()
    return word.code.word(f"call i64 @llvm.ctpop.i64(i64 {word})", 0, word.high.bit_length() if word.low >= 0 else 64)


def _less(code: Function, a: Word, b: Word) -> Word:
    return 1 if high(a) < low(b) else 0 if low(a) >= high(b) else code.truth(f"icmp slt i64 {text(a)}, {text(b)}")


def _shifted_up(code: Function, word: Word, by: Word) -> Word:
    span = (0, high(word) << min(high(by), 64)) if low(word) >= 0 else (LEAST, MOST)
    return code.word(f"shl i64 {text(word)}, {text(by)}", *span)


def _shifted_down(code: Function, word: Word, by: Word) -> Word:
    most = (high(word) if low(word) >= 0 else (1 << 64) - 1) >> max(low(by), 0)
    return code.word(f"lshr i64 {text(word)}, {text(by)}", 0, most)


class Cell:
    """A variable that holds a word."""

    def __init__(self, code: Function, initial: Word | None = None, *, at_first: int | None = None) -> None:
        """It is set to `initial` here, or to `at_first` when the function starts."""
        self._code, self._place = code, code.reserve(1, first=at_first)
        if initial is not None:
            self.set(initial)

    def get(self, least: int = LEAST, most: int = MOST) -> Word:
        return self._code.word(f"load i64, ptr {self._place}", least, most)

    def set(self, word: Word) -> None:
        self._code.store(self._place, 0, word)


class Function:
    """A function that returns a word. In `parameters`, `p` is a pointer, `r` one to memory that only it uses, and
    `i` a word."""

    def __init__(self, name: str, parameters: str) -> None:
        self.name, self._parameters = name, parameters
        self.calls: dict[str, str] = {}
        """The other functions that it calls by name, each with its parameters."""
        self.stack = 0
        """How many words it reserves."""
        self.holdings: list[object] = []
        """What must live as long as its machine code does."""
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._count = 0

    def __len__(self) -> int:
        return len(self._lines)

    def __str__(self) -> str:
        kinds = {"p": "ptr", "r": "ptr noalias", "i": "i64"}
        formals = ", ".join(f"{kinds[kind]} %p{place}" for place, kind in enumerate(self._parameters))
        return "\n".join([f"define i64 @{self.name}({formals}) nounwind {{", *self._entry, *self._lines, "ret i64 0}"])

    def pointer(self, place: int) -> Pointer:
        return f"%p{place}"

    def number(self, place: int, least: int = LEAST, most: int = MOST) -> Word:
        return Number(self, f"%p{place}", least, most)

    def emit(self, line: str) -> None:
        self._lines.append(line)

    def erase_from(self, length: int) -> None:
        del self._lines[length:]

    def named(self, instruction: str) -> str:
        self._count += 1
        self._lines.append(f"%v{self._count} = {instruction}")
        return f"%v{self._count}"

    def word(self, instruction: str, least: int = LEAST, most: int = MOST) -> Word:
        """The result of an instruction that has no effect."""
        return least if least == most else Number(self, self.named(instruction), least, most)

    def truth(self, instruction: str) -> Word:
        bit = self.named(instruction)
        return Number(self, self.named(f"zext i1 {bit} to i64"), 0, 1, bit)

    def test(self, word: Number) -> str:
        return word.bit or self.named(f"icmp ne i64 {word}, 0")

    def reserve(self, words: int, *, zeroed: bool = False, first: int | None = None) -> Pointer:
        """Memory for the rest of the call."""
        self._count += 1
        self.stack += words
        self._entry.append(f"%m{self._count} = alloca [{words} x i64]")
        if first is not None:
            self._entry.append(f"store i64 {first}, ptr %m{self._count}")
        if zeroed:
            self._entry.append(f"call void @llvm.memset.p0.i64(ptr %m{self._count}, i8 0, i64 {8 * words}, i1 false)")
        return f"%m{self._count}"

    def at(self, base: Pointer, index: Word, unit: str = "i64") -> Pointer:
        return base if is_just(index, 0) else self.named(f"getelementptr {unit}, ptr {base}, i64 {text(index)}")

    def address(self, word: Word) -> Pointer:
        return self.named(f"inttoptr i64 {text(word)} to ptr")

    def load(self, base: Pointer, index: Word = 0, order: str = "") -> Word:
        """`order` is the memory ordering, for a word that other threads write."""
        place = self.at(base, index)
        return self.word(f"load atomic i64, ptr {place} {order}, align 8" if order else f"load i64, ptr {place}")

    def store(self, base: Pointer, index: Word, word: Word, order: str = "") -> None:
        operands = f"i64 {text(word)}, ptr {self.at(base, index)}"
        self.emit(f"store atomic {operands} {order}, align 8" if order else f"store {operands}")

    def load_half(self, base: Pointer, index: Word) -> Word:
        """From a list of numbers of 32 bits."""
        half = self.named(f"load i32, ptr {self.at(base, index, 'i32')}")
        return self.word(f"zext i32 {half} to i64", 0, (1 << 32) - 1)

    def store_half(self, base: Pointer, index: Word, word: Word) -> None:
        half = self.named(f"trunc i64 {text(word)} to i32")
        self.emit(f"store i32 {half}, ptr {self.at(base, index, 'i32')}")

    def load_bytes(self, base: Pointer, byte: Word) -> Word:
        """The word that starts at any byte."""
        return self.word(f"load i64, ptr {self.at(base, byte, 'i8')}, align 1")

    def fetch_add(self, base: Pointer, index: Word, word: Word) -> Word:
        return self.word(f"atomicrmw add ptr {self.at(base, index)}, i64 {text(word)} monotonic")

    def copy(self, target: Pointer, source: Pointer, words: int) -> None:
        if words > 8:
            return self.emit(f"call void @llvm.memcpy.p0.p0.i64(ptr {target}, ptr {source}, i64 {8 * words}, i1 false)")
        for index in range(words):
            self.store(target, index, self.load(source, index))

    def same(self, a: Pointer, b: Pointer, words: int) -> Word:
        difference = Cell(self, 0)
        for index in self.each_below(words):
            difference.set(difference.get() | self.load(a, index) ^ self.load(b, index))
        return equal(difference.get(), 0)

    def each_below(self, count: int) -> Iterator[Word]:
        """A loop, which is written out if it is short."""
        if count <= 8:
            yield from range(count)
        else:
            with self.counting(count) as index:
                yield index

    def call(self, function: str, *arguments: Pointer | Word) -> Word:
        """`function` is `@name`, or a pointer."""
        if function.startswith("@"):
            self.calls[function[1:]] = ", ".join("ptr" if isinstance(each, str) else "i64" for each in arguments)
        given = ", ".join(f"ptr {each}" if isinstance(each, str) else f"i64 {text(each)}" for each in arguments)
        return self.word(f"call i64 {function}({given})")

    def label(self) -> Label:
        self._count += 1
        return f"b{self._count}"

    def here(self, label: Label) -> None:
        self._lines.append(f"br label %{label}\n{label}:")

    def jump(self, label: Label) -> None:
        self._lines.append(f"br label %{label}\n{self.label()}:")

    def jump_if(self, condition: Word, label: Label) -> None:
        if isinstance(condition, Number):
            onward = self.label()
            self._lines.append(f"br i1 {self.test(condition)}, label %{label}, label %{onward}\n{onward}:")
        elif condition:
            self.jump(label)

    def give(self, word: Word) -> None:
        self._lines.append(f"ret i64 {text(word)}\n{self.label()}:")

    def give_if(self, condition: Word, word: Word) -> None:
        if not is_just(condition, 0):
            with self.when(condition, rarely=True):
                self.give(word)

    @contextmanager
    def block(self) -> Iterator[Label]:
        """Gives the label of its end."""
        end = self.label()
        yield end
        self.here(end)

    @contextmanager
    def when(self, condition: Word, *, rarely: bool = False) -> Iterator[None]:
        body, end = self.label(), self.label()
        bit = self.test(condition) if isinstance(condition, Number) else "true" if condition else "false"
        self._lines.append(f"br i1 {bit}, label %{body}, label %{end}{', !prof !0' * rarely}\n{body}:")
        yield
        self.here(end)

    def either(self, condition: Word, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
        if isinstance(condition, int):
            (then if condition else otherwise)()
            return
        with self.block() as end:
            with self.when(condition):
                then()
                self.jump(end)
            otherwise()

    @contextmanager
    def forever(self) -> Iterator[Label]:
        """A loop. Gives the label after it."""
        top, end = self.label(), self.label()
        self.here(top)
        yield end
        self._lines.append(f"br label %{top}\n{end}:")

    @contextmanager
    def counting(self, stop: Word, start: Word = 0) -> Iterator[Word]:
        if isinstance(start, int) and is_just(stop, start + 1):
            yield start
            return
        counter = Cell(self, start)
        with self.forever() as end:
            index = counter.get(low(start), max(low(start), high(start), high(stop)))
            self.jump_if(index >= stop, end)
            yield within(index, low(start), max(low(start), high(stop) - 1))
            counter.set(index + 1)


def module(functions: Sequence[Function]) -> str:
    defined = {function.name for function in functions}
    called = {name: kinds for function in functions for name, kinds in function.calls.items() if name not in defined}
    declarations = [f"declare i64 @{name}({kinds}) nounwind" for name, kinds in called.items()]
    return "\n".join([*map(str, functions), *declarations, '!0 = !{!"branch_weights", i32 1, i32 2000}'])
