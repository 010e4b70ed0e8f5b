"""How long a whole `geeg explore --symmetry` process takes beside Rumur.

    python benchmarks/symmetry.py [MODEL...]

Rumur's time is that of `rumur`, `cc -O3` and the search together, with `--symmetry-reduction heuristic`, no schedules,
no traces, no deadlock check, unpacked states and a set that never grows. Its exhaustive mode tries every permutation,
and is already the slower one with the 48 of `synod`. Both tools use every core, and each is given its best round.

Both must hold every invariant. Rumur's heuristic may keep several states of one class, so its count may be the greater.
With --small, it is exhaustive instead, and the counts must be equal.

The exit code is 1 if a count is wrong or, without --small, if fewer than three models meet the target.
"""

import json
import platform
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from catalogue import CATALOGUE, MODELS, Size
from explore import check_count
from processes import Time, add_names, add_rounds, parser_with_geeg, print_head, print_row, run

LEAST_SPEED_UP, LEAST_MODELS = 5, 3


class Case(NamedTuple):
    feature: str
    small: Size
    large: Size
    """The `states` of each are its classes."""


CASES = {
    "two_phase": Case("one sort", Size({"Manager": 5}, 314), Size({"Manager": 20}, 54_922)),
    "synod": Case(
        "sets of messages",
        Size({"Acceptor": 3, "Ballot": 2, "Value": 2}, 443),
        Size({"Acceptor": 4, "Ballot": 3, "Value": 2}, 57_436),
    ),
    "caches": Case(
        "three related sorts",
        Size({"Core": 3, "Address": 2, "Word": 2}, 62),
        Size({"Core": 5, "Address": 4, "Word": 3}, 53_640),
    ),
    "shop": Case(
        "a weighted graph", Size({"Customer": 3, "Product": 2}, 1_464), Size({"Customer": 5, "Product": 4}, 60_871)
    ),
}


def by_geeg(geeg: list[str], name: str, size: Size) -> Time:
    finished = run(
        [*geeg, "explore", "--json", "--symmetry", "--timeout=3600", CATALOGUE[name].target, *size.options()]
    )
    [result] = json.loads(finished.output)["results"]
    if result["verdict"] != "exhausted":
        sys.exit(f"{finished.output}\nnot exhausted: {name}")
    check_count(name, result["states"], size)
    return finished.time


def by_rumur(name: str, size: Size, *, exact: bool) -> tuple[Time, int]:
    """Also gives its number of states."""
    sorts = (f"const {sort}_SIZE: {n}; type {sort}: scalarset({n});\n" for sort, n in size.parameters.items())
    off = (f"--{option}=off" for option in ("scalarset-schedules", "counterexample-trace", "deadlock-detection"))
    mode, room = "exhaustive" if exact else "heuristic", f"--set-capacity={max(1 << 23, 1024 * size.states)}"
    tuning = ["-march=native", "-mcx16"] if platform.machine() == "x86_64" else ["-mcpu=native"]
    commands = [
        ["rumur", f"--symmetry-reduction={mode}", *off, "--pack-state=off", room, "--output=twin.c", "twin.m"],
        ["cc", "-std=c11", "-O3", *tuning, "-fwhole-program", "-o", "twin", "twin.c", "-lpthread", "-latomic"],
        ["./twin"],
    ]
    with TemporaryDirectory() as folder:
        Path(folder, "twin.m").write_text("".join(sorts) + (MODELS / f"{name}.m").read_text())
        stages = [run(command, folder) for command in commands]
    found = re.search(r"No error found.*?(\d+) states,", stages[-1].output, re.DOTALL)
    if not found:
        sys.exit(f"{stages[-1].output}\nnot exhausted: {name}.m")
    if exact or int(found[1]) < size.states:
        check_count(f"{name}.m", int(found[1]), size)
    return Time(*map(sum, zip(*(stage.time for stage in stages), strict=True))), int(found[1])


def main() -> int:
    parser = parser_with_geeg(__doc__)
    add_names(parser, "model", CASES)
    add_rounds(parser, 1)
    parser.add_argument("--small", action="store_true", help="use small sizes, and compare the counts exactly")
    options = parser.parse_args()
    if not (shutil.which("rumur") and shutil.which("cc")):
        parser.error("rumur and cc must be installed")

    print_head("Model", "Sizes", "Classes", "Rumur's states", "Rumur", "geeg", "Speed-up", "In processor time")
    speed_ups = []
    for name in options.names:
        size = CASES[name].small if options.small else CASES[name].large
        turns = [
            (by_rumur(name, size, exact=options.small), by_geeg(options.geeg, name, size))
            for _ in range(options.rounds)
        ]
        (theirs, states), ours = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
        speed_ups.append(theirs.wall / ours.wall)
        counts, times = (f"{n:,}" for n in (size.states, states)), (f"{each.wall:.2f} s" for each in (theirs, ours))
        ratios = f"{speed_ups[-1]:.1f}", f"{theirs.processor / ours.processor:.1f}"
        print_row([f"`{name}`: {CASES[name].feature}", str(size), *counts, *times, *ratios])
    met = sum(speed_up >= LEAST_SPEED_UP for speed_up in speed_ups)
    print(f"\nModels with a speed-up of {LEAST_SPEED_UP} or more: {met} (target: {LEAST_MODELS})")
    return 0 if options.small or met >= min(LEAST_MODELS, len(speed_ups)) else 1


if __name__ == "__main__":
    sys.exit(main())
