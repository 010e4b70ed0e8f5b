"""Models whose claims are false, by the mistake that would prove them."""

FALSE_CLAIMS = {
    "a captured variable": """
        class Model(Machine):
            items: set[Item]

            def has_other(self, item: Item) -> bool:
                return any(x != item for x in self.items)

            @action
            def add(self, item: Item) -> None:
                self.items.add(item)

            @invariant
            def at_most_one(self) -> bool:
                return not any(self.has_other(x) for x in self.items)
        """,
    "one loop's variable in two copies of its result": """
        class Model(Machine):
            edges: set[tuple[Item, Item]]

            def after(self, items: set[Item]) -> set[Item]:
                return {b for a, b in self.edges if a in items}

            @action
            def add(self, a: Item, b: Item) -> None:
                require(a != b)
                self.edges.add((a, b))

            @invariant
            def no_way_back(self, a: Item) -> bool:
                return a not in self.after(self.after({a}))
        """,
    "the state before read as the state after": """
        class Model(Machine):
            items: set[Item]
            was_there: bool = False

            @action
            def add(self, item: Item) -> None:
                require(item not in self.items)
                self.items.add(item)
                self.was_there = item in self.items

            @invariant
            def never(self) -> bool:
                return not self.was_there
        """,
    "the state after read as the state before": """
        class Lamp(Machine):
            lit: bool = False

            @action
            def light(self) -> None:
                self.lit = True

        class Model(Refinement[Lamp, Lamp]):
            @step(Lamp.light)
            def light(self) -> None:
                if self.before.lit:
                    self.abstract.light()

            @view
            def lit(self) -> bool:
                return self.concrete.lit
        """,
    "x // 0 given a value": """
        class Model(Machine):
            @action
            def divide(self, n: int, d: int) -> None:
                assert n // d == n // d
        """,
    "x % 0 given a value": """
        class Model(Machine):
            zero: int = 0

            @invariant
            def trivial(self) -> bool:
                return (1 % self.zero) * 0 == 0
        """,
    "equal hashes taken for equal values": """
        class Model(Machine):
            n: int = -1

            @action
            def lower(self) -> None:
                self.n = -2  # On CPython, hash(-1) == hash(-2).

            @invariant
            def unmoved(self) -> bool:
                return self.n == -1
        """,
    "texts that look alike taken for equal": """
        class Model(Machine):
            text: str = "a b"

            @action
            def spoil(self) -> None:
                self.text = "a_b"

            @invariant
            def unmoved(self) -> bool:
                return self.text in ("a b", ")(assert false)(")
        """,
    "a refinement that drops the steps that fail": """
        class Once(Machine):
            done: bool = False

            @action
            def go(self) -> None:
                require(not self.done)
                self.done = True

        class Often(Machine):
            @action
            def go(self) -> None:
                pass

        class Model(Refinement[Once, Often]): ...
        """,
    "a side's invariant taken on trust": """
        class Spec(Machine):
            n: int = 0

            @action
            def go(self) -> None:
                self.n += 1

            @invariant
            def small(self) -> bool:
                return self.n < 2

        class Model(Refinement[Spec, Spec]): ...
        """,
    "a side that raises taken on trust": """
        class Spec(Machine):
            n: int = 0

            @action
            def go(self) -> None:
                self.n += 1
                assert self.n < 2

            @invariant
            def small(self) -> bool:
                return self.n < 2

        class Model(Refinement[Spec, Spec]): ...
        """,
    "a side's assumption taken on trust": """
        class Any(Machine):
            n: Final[int]

            def __init__(self, n: int) -> None:
                self.n = n

            @action
            def go(self) -> None:
                pass

        class Positive(Any):
            @assumption
            def assumed(self) -> bool:
                return self.n > 0

            @invariant
            def follows(self) -> bool:
                return self.n >= 0

        class Model(Refinement[Positive, Any]): ...
        """,
    "a declared range skipped": """
        class Model(Machine):
            levels: list[Annotated[int, Interval(ge=0, le=1)]]

            @action
            def note(self, level: Annotated[int, Interval(ge=0, le=2)]) -> None:
                self.levels.append(level)
        """,
    "the initial state skipped": """
        class Model(Machine):
            n: int = 1

            @invariant
            def zero(self) -> bool:
                return self.n == 0
        """,
    "an invariant's far argument skipped": """
        class Model(Machine):
            n: int = 300

            @invariant
            def differs(self, other: int, text: str) -> bool:
                return self.n != other or text != "far"
        """,
    "an invariant that raises skipped": """
        class Model(Machine):
            seen: dict[Item, bool]

            @invariant
            def either(self, item: Item) -> bool:
                return self.seen[item] or not self.seen[item]
        """,
    "a result skipped": """
        class Yes(Machine):
            @action
            def ask(self) -> bool:
                return True

        class No(Machine):
            @action
            def ask(self) -> bool:
                return False

        class Model(Refinement[Yes, No]): ...
        """,
    "a result that the step has changed": """
        class Nothing(Machine):
            @action
            def ask(self) -> set[bool]:
                return set()

        class Something(Machine):
            @action
            def ask(self) -> set[bool]:
                return {True}

        class Model(Refinement[Nothing, Something]):
            @step(Something.ask)
            def ask(self, *, result: set[bool]) -> None:
                result.clear()
                self.abstract.ask()
        """,
    "an opaque function of two sets taken for one": """
        @opaque
        def count(items: frozenset[Item]) -> int:
            return len(items)

        class Model(Machine):
            @action
            def compare(self, item: Item) -> None:
                assert count(frozenset({item})) == count(frozenset({item}) - {item})
        """,
    "a false law assumed": """
        @opaque
        def double(n: int) -> int:
            return 2 * n

        @law
        def grows(n: int) -> bool:
            return double(n) >= n

        class Model(Machine):
            @action
            def check(self, n: int) -> None:
                assert double(n) >= n
        """,
    "a search limit used in a proof": """
        class Model(Machine):
            n: Annotated[int, Explore(0, 3)] = 0

            @action
            def bump(self) -> None:
                self.n += 1

            @invariant
            def small(self) -> bool:
                return self.n < 1000
        """,
    "small sizes taken for all": """
        class Model(Machine):
            items: set[Item]

            @action
            def add(self, item: Item) -> None:
                self.items.add(item)

            @invariant
            def few(self) -> bool:
                return len(self.items) <= 5
        """,
    "a loop's pushes taken in the wrong order": """
        class Model(Machine):
            log: list[int]

            @action
            def put(self, a: int, b: int) -> None:
                require(not self.log)
                for x in sorted([a, b]):
                    self.log.append(x)
                assert self.log[0] == a

            @action
            def peek(self, i: int) -> int:
                require(0 <= i < len(self.log))
                return self.log[i]
        """,
    "a @reachable that raises skipped": """
        class Model(Machine):
            seen: dict[Item, bool]

            def __init__(self) -> None:
                self.seen = {item: False for item in Item}

            @action
            def forget(self, item: Item) -> None:
                self.seen.pop(item, None)

            @reachable
            def unseen(self, item: Item) -> bool:
                return not self.seen[item]
        """,
    "a side's lemma used of a subclass": """
        @dataclass(frozen=True)
        class Light:
            def weight(self) -> int:
                return 1

        @dataclass(frozen=True)
        class Heavy(Light):
            def weight(self) -> int:
                return 2

        class Scale(Machine):
            n: int = 0

            @action
            def put(self, load: Light) -> None:
                self.n = load.weight()

            @invariant
            def small(self) -> bool:
                return self.n <= 1

        class Model(Refinement[Scale, Scale]):
            @step(Scale.put)
            def put(self) -> None:
                self.abstract.put(Heavy())
        """,
    "a side's lemma used of one container passed twice": """
        class Spec(Machine):
            n: int = 0

            @action
            def put(self, s: set[bool], t: set[bool]) -> None:
                require(not t)
                s.add(True)
                self.n = len(t)

            @invariant
            def zero(self) -> bool:
                return self.n == 0

        class Model(Refinement[Spec, Spec]):
            @step(Spec.put)
            def put(self) -> None:
                both: set[bool] = set()
                self.abstract.put(both, both)
        """,
}

UNDECIDED = {
    "a guard that a search never reached": (
        """
        def positive(n: int) -> bool:
            require(n > 0)
            return True

        class Model(Machine):
            items: set[Item]
            numbers: list[int]

            @action
            def add(self, item: Item) -> None:
                self.items.add(item)
                self.numbers.append(1)

            @action
            def go(self, n: int) -> None:
                for _ in self.items:
                    if any(positive(x) for x in chain(self.numbers, (n,))):
                        assert n > 0
        """,
        "unknown",
    ),
    "True taken for 1 by an opaque function": (
        """
        @opaque
        def show(n: int) -> str:
            return str(n)

        class Model(Machine):
            n: int = 1

            @action
            def put(self, flag: bool) -> None:
                require(flag)
                self.n = flag
                assert show(self.n) == show(1)
        """,
        "refused",
    ),
}
