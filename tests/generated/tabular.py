"""Random machines that constant tables drive. Most of their actions fold into rules, and the rest only just do not."""

from random import Random

HEAD = """\
from enum import Enum
from typing import Annotated, Literal

from annotated_types import Interval

from geeg import Explore, Machine, action, invariant, require

Job = Enum("Job", ["A", "B", "C"])
"""
PARAMETERS = {
    "Job": ["Job.A", "Job.B", "Job.C"],
    "bool": ["False", "True"],
    "Literal[-1, 0, 1]": ["-1", "0", "1"],
    "Annotated[int, Interval(ge=0, le=2)]": ["0", "1", "2"],
    "int": ["-1", "0", "1", "7"],
    "str": ["'p'", "'q'", "''"],
}
INTEGERS = ["int"] * 10 + ["Annotated[int, Interval(ge=-3, le=4)]", "Annotated[int, Explore(-2, 5)]"]
GOODS = ["'x'", "'y'", "'z'"]
COUNTS = ["self.a", "self.b", "self.till.cash", *(f"self.stock[{good}]" for good in GOODS)]
GUARDS = [
    "require({count} {compare} {number})",
    "require({count} + {number} {compare} {small})",
    "require({number} <= {count} < {small} + 4)",
    "require(not {count} {compare} {number})",
    "require(not ({count} < {number} or {other} > 3))",
    "require({number} {compare} 0 or {count} > {small})",
    "require({count} > {small} and self.stock[{good}] < 4)",
    "require({count} >= {number} if {flag} else {other} < 3)",
    "require(all(self.stock[good] + more >= 0 for good, more in {recipe}.items()))",
    "require(not any(self.stock[good] > 3 for good in {recipe}))",
    "require(len({recipe}) {compare} 1)",
    "require({flag} or {good} in {recipe})",
    "if {flag}:\n    require({count} < 3)",
    "if {number} < 0:\n    return",
    "old = {count}\nrequire(old - {number} {compare} 1)",
    "seen = self.stock[{good}]",
]
WRITES = [
    "{count} += {number}",
    "{count} -= {number}",
    "{count} = {number} + {count} - 1",
    "self.stock[{good}] += {number} * {small}",
    "for good, more in {recipe}.items():\n    self.stock[good] += more",
    "for good in [{good}, 'x', 'x']:\n    self.stock[good] -= 1",
    "old = {count}\n{count} += 2\n{count} = old + {number}",
    "shelf = self.stock\nshelf[{good}] += {number}\nself.stock['x'] -= 1",
    "till = self.till\ntill.cash += {number}",
    "if {flag}:\n    {count} += 1\nelse:\n    {other} -= 1",
]
ODD_GUARDS = [
    "require(any(self.stock[good] > more for good, more in {recipe}.items()))",
    "require({count} > {number} or {other} > 0)",
    "require({good} in self.stock)",
    "require({count} != {number})",
    "require({count} < {other})",
    "step = 1\nif {count} > 0:\n    step = 2\nrequire({other} < step)",
    "assert {count} < 4 + {number}",
]
ODD_WRITES = [
    "{count} = {number}",
    "{count} = {other} + {number}",
    "{count} += 1 if {other} > 0 else {number}",
    "if {count} > {number}:\n    {other} += 1",
    "self.stock.pop({good}, 0)",
    "self.stock[{good}] = 1",
    "mine = dict({recipe})\nmine['x'] = 2\n{count} += mine['x']",
    "copy = dict(self.stock)\ncopy['x'] += {number}",
    "{count} += {recipe}[{good}]",
    "{count} += {recipe}.get({good}, 1)",
]


def generate(seed):
    random, tables = Random(seed), []

    def small():
        return str(random.choice([-2, -1, -1, 0, 0, 1, 1, 2, 3, *[70, -(2**33)] * (random.random() < 0.05)]))

    def recipe():
        return "{" + ", ".join(f"{good}: {small()}" for good in random.sample(GOODS, random.randint(1, 3))) + "}"

    def looked_up(name, keys, value):
        kept = keys[random.random() < 0.01 :]
        tables.append(f"T{len(tables)} = {{{', '.join(f'{key}: {value()}' for key in kept)}}}")
        return f"T{len(tables) - 1}[{name}]"

    def action(name):
        kinds = {each: random.choice(list(PARAMETERS)) for each in ["job", "way"][: random.choice([1, 1, 2])]}
        values = {"number": small, "recipe": recipe, "good": lambda: random.choice(GOODS)}
        values["flag"] = lambda: random.choice(["False", "True"])
        lines = []
        for each, kind in kinds.items():
            if kind in ("int", "str") or random.random() < 0.1:
                keys = PARAMETERS[kind]
                among = f"[{', '.join(random.choices(keys, k=4))}]", looked_up(each, keys, small).partition("[")[0]
                lines.append(f"require({each} in {among[random.random() < 0.9]})")
        for usual, odd in (GUARDS, ODD_GUARDS), (WRITES, ODD_WRITES):
            for _ in range(random.randint(1, 3)):
                line, each = random.choice(odd if random.random() < 0.06 else usual), random.choice(list(kinds))
                holes = {
                    h: looked_up(each, PARAMETERS[kinds[each]], v) for h, v in values.items() if f"{{{h}}}" in line
                }
                for hole in holes if random.random() < 0.9 else ():  # A table within a branch does not fold.
                    lines.append(f"{hole}{len(tables)} = {holes[hole]}")
                    holes[hole] = f"{hole}{len(tables)}"
                holes |= {"count": random.choice(COUNTS), "other": random.choice(COUNTS), "small": small()}
                lines += line.format(compare=random.choice(["<", "<=", ">", ">=", ">=", "=="]), **holes).splitlines()
        parameters = ", ".join(f"{each}: {kind}" for each, kind in kinds.items())
        return f"    @action\n    def {name}(self, {parameters}) -> None:\n" + "".join(f"        {x}\n" for x in lines)

    actions = [action(f"act{number}") for number in range(random.choice([1, 1, 2, 3]))]
    start = ", ".join(f"{good}: {random.randint(0, 3)}" for good in GOODS[: 2 if random.random() < 0.08 else 3])
    keys = " and ".join(f"{good} in self.stock" for good in GOODS[: 2 if random.random() < 0.1 else 3])
    claim = f"{random.choice(COUNTS)} {random.choice(['>= -1', '>= 0', '<= 3', '<= 6', '!= 5'])}"
    return "\n".join(
        [
            HEAD,
            *tables,
            f"class Till(Machine):\n    cash: {random.choice(INTEGERS)} = 1",
            "class Model(Machine):",
            f"    a: {random.choice(INTEGERS)} = {random.randint(0, 3)}",
            f"    stock: dict[str, {random.choice(INTEGERS)}]\n    till: Till\n    b: int = 0",
            f"    def __init__(self) -> None:\n        self.stock = {{{start}}}",
            *actions,
            f"    @invariant\n    def holds(self) -> bool:\n        return {keys} and {claim}\n",
        ]
    )
