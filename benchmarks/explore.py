"""How long a whole `geeg explore` process takes beside Spin, on models of over a million states.

    python benchmarks/explore.py [MODEL...]
    python benchmarks/explore.py --scale

The tools take turns, and each is given its best round. Spin's time is that of `spin -o2 -a`, `gcc -O2 -DSAFETY
-DNOREDUCE -DNOFAIR` and the search together. Its hash table is the smallest with two slots for each state, and its
depth limit is a little over what it needs. A speed-up is Spin's whole time over geeg's. Memory is the peak resident
size of geeg's process, Python included, and of Spin's search.

Both must hold every invariant and find the catalogue's number of states. Each twin takes one step to choose and set up
an initial state, and Spin also stores the one state before that step, so exactly 1 is taken from Spin's count.

The exit code is 1 if a count differs or, without --small, if a target is missed.
"""

import json
import re
import shutil
import sys
from collections.abc import Sequence
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from catalogue import CATALOGUE, MODELS, TWO_PHASE, Size
from processes import add_names, add_rounds, parser_with_geeg, print_head, print_row, run

LEAST_MEAN_SPEED_UP, LEAST_SPEED_UP = 3, 1
MOST_BYTES, MOST_SLOWDOWN = 32, 2

BEFORE_THE_START = 1
"""How many more states Spin stores than the model has."""


class Search(NamedTuple):
    seconds: float
    bytes_per_state: float
    transitions: int


class Spin(NamedTuple):
    seconds: float
    searching: float
    bytes_per_state: float


class Figures(NamedTuple):
    """A row of the table."""

    spin: float
    spin_searching: float
    geeg: float
    geeg_alone: float
    speed_up: float
    speed_up_alone: float
    spin_bytes: float
    geeg_bytes: float

    def cells(self) -> list[str]:
        seconds, speed_ups, sizes = self[:4], self[4:6], self[6:]
        return [*(f"{n:.2f} s" for n in seconds), *(f"{n:.2f}" for n in speed_ups), *(f"{n:,.0f}" for n in sizes)]


def check_count(who: str, found: int, size: Size) -> None:
    if found != size.states:
        sys.exit(f"{who} has {found:,} states at {size}, where {size.states:,} were expected")


def by_geeg(geeg: list[str], target: str, size: Size, *options: str) -> Search:
    # Without a time limit of its own, a model with an unlimited field gets only a minute.
    finished = run([*geeg, "explore", "--json", "--timeout=3600", target, *size.options(), *options])
    [result] = json.loads(finished.output)["results"]
    if result["verdict"] != "exhausted":
        sys.exit(f"{finished.output}\nnot exhausted: {target}")
    check_count(target, result["states"], size)
    return Search(finished.time.wall, finished.peak / size.states, sum(result["firings"].values()))


def by_spin(name: str, size: Size) -> Spin:
    twin = f"{name}.pml"
    commands = [
        ["spin", "-o2", "-a", *(f"-D{macro}={n}" for macro, n in size.parameters.items()), twin],
        ["gcc", "-O2", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-o", "pan", "pan.c"],
        ["./pan", f"-w{(2 * size.states - 1).bit_length()}", f"-m{size.depth}"],
    ]
    with TemporaryDirectory() as folder:
        for file in twin, "each.h":  # Spin hands the file's name to a shell, so it gets no path.
            shutil.copy(MODELS / file, folder)
        stages = [run(command, folder) for command in commands]
    search = stages[-1]
    stored = re.search(r"errors: 0\s+(\d+) states, stored", search.output)
    if not stored or re.search("too small|not completed", search.output):  # Its exit code is 0 even then.
        sys.exit(f"{search.output}\nnot exhausted: {twin}")
    check_count(twin, int(stored[1]) - BEFORE_THE_START, size)
    return Spin(sum(stage.time.wall for stage in stages), search.time.wall, search.peak / size.states)


def contest(geeg: list[str], name: str, size: Size, rounds: int) -> Figures:
    target = CATALOGUE[name].target
    turns = [
        (by_spin(name, size), by_geeg(geeg, target, size), by_geeg(geeg, target, size, "--jobs=1"))
        for _ in range(rounds)
    ]
    spin, ours, alone = (min(column) for column in zip(*turns, strict=True))
    speed_ups = spin.seconds / ours.seconds, spin.seconds / alone.seconds
    times = spin.seconds, spin.searching, ours.seconds, alone.seconds
    return Figures(*times, *speed_ups, spin.bytes_per_state, ours.bytes_per_state)


def beside_spin(geeg: list[str], names: Sequence[str], rounds: int, small: bool) -> bool:
    print_head(
        *("Model", "States", "Spin", "Its search alone", "geeg", "With `--jobs 1`"),
        *("Speed-up", "With `--jobs 1`", "Spin's bytes a state", "geeg's"),
    )
    rows = []
    for name in names:
        model = CATALOGUE[name]
        size = model.small if small else model.large
        rows.append(contest(geeg, name, size, rounds))
        print_row([f"`{name}`: {model.feature}", f"{size.states:,}", *rows[-1].cells()])
    mean = Figures(*map(geometric_mean, zip(*rows, strict=True)))
    print_row(["Geometric mean", "", *mean.cells()])
    least = min(row.speed_up for row in rows)
    print(f"\nMean speed-up: {mean.speed_up:.2f} (target: {LEAST_MEAN_SPEED_UP} or more)")
    print(f"Least speed-up: {least:.2f} (target: {LEAST_SPEED_UP} or more)")
    return mean.speed_up >= LEAST_MEAN_SPEED_UP and least >= LEAST_SPEED_UP


def scaling(geeg: list[str], rounds: int, small: bool) -> bool:
    sizes = [Size({"Manager": n}, 6**n + 4**n + 2**n) for n in ((3, 5) if small else (8, 10))]
    turns = [[by_geeg(geeg, TWO_PHASE, size) for size in sizes] for _ in range(rounds)]
    searches: list[Search] = [min(column) for column in zip(*turns, strict=True)]
    lesser, greater = searches
    print_head("TwoPhase", "States", "Transitions", "Time", "For each transition", "Bytes a state")
    for size, (seconds, bytes_per_state, transitions) in zip(sizes, searches, strict=True):
        counts = f"{size.states:,}", f"{transitions:,}"
        times = f"{seconds:.2f} s", f"{seconds / transitions * 1e9:,.1f} ns"
        print_row([str(size), *counts, *times, f"{bytes_per_state:,.1f}"])
    slowdown = (greater.seconds / greater.transitions) / (lesser.seconds / lesser.transitions)
    print(f"\nRatio of the times for each transition: {slowdown:.2f} (target: {MOST_SLOWDOWN} or less)")
    print(f"Bytes a state at {sizes[-1]}: {greater.bytes_per_state:,.1f} (target: {MOST_BYTES} or less)")
    return slowdown <= MOST_SLOWDOWN and greater.bytes_per_state <= MOST_BYTES


def main() -> int:
    parser = parser_with_geeg(__doc__)
    add_names(parser, "model", CATALOGUE)
    add_rounds(parser, 3)
    parser.add_argument("--small", action="store_true", help="use sizes of a few thousand states")
    parser.add_argument("--scale", action="store_true", help="time geeg alone, on TwoPhase with 8 and 10 managers")
    options = parser.parse_args()
    if options.scale and options.names != list(CATALOGUE):
        parser.error("--scale takes no models")
    if not options.scale and not (shutil.which("spin") and shutil.which("gcc")):
        parser.error("spin and gcc must be installed")

    if options.scale:
        met = scaling(options.geeg, options.rounds, options.small)
    else:
        met = beside_spin(options.geeg, options.names, options.rounds, options.small)
    return 0 if met or options.small else 1


if __name__ == "__main__":
    sys.exit(main())
