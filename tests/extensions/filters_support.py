"""Random filters and events, over values that sit on every awkward edge."""

from math import inf, nan, nextafter

from geeg.extensions.events.printing import value_text
from geeg.extensions.events.spaces import EventSpace

SPACE = EventSpace(x=float, y=float, n=int, s=str, b=bool)

INTEGERS = [0, 1, 2, 3, -1, -(2**52), 2**53, 2**53 + 1, 2**53 + 2, 2**64, 10**400]
NUMBERS = [*INTEGERS, -0.0, 1.0, 1.5, nextafter(1, 2), 5e-324, 0.5 - 2**52, 2.0**53, 1e300, inf, -inf]
TEXTS = ["", "a", "a\0", "aa", "ab", "b", "é", '"\\\n', "\ud7ff", "\ue000", "\U0010ffff", "a\U0010ffff"]
NAMED = {"x": NUMBERS, "y": NUMBERS[:4], "n": NUMBERS, "s": TEXTS, "b": [False, True]}
HELD = NAMED | {"x": [*NUMBERS, nan, 0.25, -7], "y": [*NUMBERS[:4], nan, 0.5], "n": INTEGERS, "s": [*TEXTS, "abc"]}


def random_test(random):
    name = random.choice(list(NAMED))
    operators = ["=", "!=", "in", "not in", "has", *["<", "<=", ">", ">="] * (name != "b")]
    operator = random.choice(operators + ["starts with"] * 2 * (name == "s"))
    if operator == "has":
        return f"has {name}"
    if operator.endswith("in"):
        return f"{name} {operator} {{{', '.join(map(value_text, random.choices(NAMED[name], k=3)))}}}"
    return f"{name} {operator} {value_text(random.choice(NAMED[name]))}"


def random_filter(random, depth=2):
    if not depth or random.random() < 0.25:
        return random.choice(["", "", "not "]) + random_test(random)
    parts = [f"({random_filter(random, depth - 1)})" for _ in range(random.randint(2, 3))]
    return random.choice(["", "", "not "]) + f"({random.choice([' and ', ' or ']).join(parts)})"


def tangled_filter(random):
    """Often too many boxes to multiply out."""
    return " and ".join(f"({' or '.join(random_test(random) for _ in range(5))})" for _ in range(9))


def random_event(random):
    return {name: random.choice(values) for name, values in HELD.items() if random.random() < 0.85}
