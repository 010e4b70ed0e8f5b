"""How long it takes to find a net's reachable markings, beside Spin and pm4py.

    python benchmarks/nets.py TABLE --spin [NET...]
    python benchmarks/nets.py TABLE --pm4py [NET...]

TABLE lists PNML files in its folder, with the columns `file`, `states` and `max_tokens_place`. The tools take turns,
each is given its best round, and each must find the table's number of states.

Spin gets the four largest nets, and whole processes are timed as in explore.py. Each place has the least type that
holds its bound, and each transition is one `d_step`.

pm4py gets the nets of under 50,000 states. A call is timed in a warm process: its `marking_flow_petri`, and our
`behaviour`. All machine code is compiled again for each call.

"Markings" is `behaviour(net, counts_only=True)`. "Everything" adds bounds, dead transitions, liveness and soundness.

The exit code is 1 if a count differs or a target is missed.
"""

import argparse
import csv
import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from catalogue import Size
from explore import by_spin, check_count
from processes import add_rounds, print_head, print_row, run

from geeg.nets.behaviour import behaviour
from geeg.refine.native import components, edges, kernels, tallies
from geeg.spec.nets import Net, read_pnml

OVER_SPIN = 2
OVER_PM4PY = {"Dekker": 20, "ClientsAndServers": 20}
"""On any other net, 1."""

DEPTHS = {
    "Kanban-PT-00005": 2_500_000,
    "SatelliteMemory-PT-X01000Y0032": 3_800_000,
    "Referendum-PT-0015": 100,
    "Angiogenesis-PT-05": 2_200_000,
}
"""A little over the depth that Spin's search needs. For any other net, it is allowed the number of states."""

SEARCH = """
import sys
from geeg.nets.behaviour import behaviour
from geeg.spec.nets import read_pnml
found = behaviour(read_pnml(sys.argv[1]), counts_only=sys.argv[2] == "markings", jobs=int(sys.argv[3]) or None)
print(found.stopped or found.states)
"""


class Case(NamedTuple):
    path: Path
    size: Size
    bound: int


def promela(net: Net, bound: int) -> str:
    names = {place: f"p{number}" for number, place in enumerate(net.places)}
    kind = "bit" if bound < 2 else "byte" if bound < 1 << 8 else "short" if bound < 1 << 15 else "int"
    start = "; ".join(f"{names[place]} = {tokens}" for place, tokens in net.initial.items())
    lines = [f"{kind} {', '.join(names.values())};", "active proctype net() {", f"d_step {{ {start} }};", "end: do"]
    for transition in net.transitions:
        guard = " && ".join(f"{names[place]} >= {tokens}" for place, tokens in net.inputs[transition].items())
        effect = (f"{names[place]} = {names[place]} + ({more})" for place, more in net.effect(transition).items())
        lines.append(f":: d_step {{ {'; '.join([guard or 'true', *effect])} }}")
    return "\n".join([*lines, "od", "}", ""])


def by_geeg(case: Case, what: str, jobs: int = 0) -> float:
    finished = run([sys.executable, "-c", SEARCH, str(case.path), what, str(jobs)])
    check_count("geeg", int(finished.output), case.size)
    return finished.time.wall


def beside_spin(cases: list[Case], rounds: int) -> bool:
    print_head("Net", "States", "Spin", "Markings", "With one job", "Everything", "Speed-up", "With one job")
    met = True
    for case in cases:
        with TemporaryDirectory() as folder:
            Path(folder, "net.pml").write_text(promela(read_pnml(case.path), case.bound))
            turns = [
                (
                    by_spin(f"{folder}/net", case.size).seconds,
                    by_geeg(case, "markings"),
                    by_geeg(case, "markings", jobs=1),
                    by_geeg(case, "everything"),
                )
                for _ in range(rounds)
            ]
        spin, ours, alone, _ = times = list(map(min, zip(*turns, strict=True)))
        ratios = f"{spin / ours:.1f}", f"{spin / alone:.1f}"
        print_row([case.path.stem, f"{case.size.states:,}", *(f"{each:.2f} s" for each in times), *ratios])
        met &= spin / ours >= OVER_SPIN
    return met


def timed(count: Callable[[], Any], size: Size) -> float:
    for compiled in kernels.searching, edges._linking, tallies._library, components._compiled:
        compiled.cache_clear()
    gc.collect()
    start = time.perf_counter()
    found = count()
    seconds = time.perf_counter() - start
    check_count("a call", found, size)
    return seconds


def in_turn(case: Case) -> tuple[float, float, float]:
    import pm4py
    from pm4py.objects.petri_net.utils.reachability_graph import marking_flow_petri

    net, (theirs, initial, _) = read_pnml(case.path), pm4py.read_pnml(str(case.path), auto_guess_final_marking=True)
    return (
        timed(lambda: len(marking_flow_petri(theirs, initial)[0]), case.size),
        timed(lambda: behaviour(net, counts_only=True).states, case.size),
        timed(lambda: behaviour(net).states, case.size),
    )


def beside_pm4py(cases: list[Case], rounds: int) -> bool:
    for native in False, True:
        behaviour(Net({"warm": ("a", "b"), "up": ("b", "a")}, initial="a"), native=native)
    import pm4py  # noqa: F401  It prints a banner.

    print_head("Net", "States", "pm4py", "Markings", "Everything", "Speed-up", "For everything")
    met = True
    for case in cases:
        theirs, ours, whole = times = list(map(min, zip(*(in_turn(case) for _ in range(rounds)), strict=True)))
        ratios = f"{theirs / ours:.1f}", f"{theirs / whole:.1f}"
        print_row([case.path.stem, f"{case.size.states:,}", *(f"{1000 * each:,.1f} ms" for each in times), *ratios])
        met &= theirs / ours >= OVER_PM4PY.get(case.path.stem.partition("-")[0], 1)
    return met


def cases_in(table: Path) -> list[Case]:
    cases = []
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
        if row["states"].isdigit():
            path, states = table.parent / row["file"], int(row["states"])
            size = Size({}, states, DEPTHS.get(path.stem, states + 2))
            cases.append(Case(path, size, int(row.get("max_tokens_place", 255))))
    return sorted(cases, key=lambda case: case.size.states)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, metavar="TABLE")
    peer = parser.add_mutually_exclusive_group(required=True)
    for option in "--spin", "--pm4py":
        peer.add_argument(option, nargs="*", metavar="NET", help="the start of each net's name, if not the usual nets")
    add_rounds(parser, 3)
    options = parser.parse_args()
    cases, has_spin = cases_in(options.table), options.spin is not None
    if names := tuple(options.spin or options.pm4py or ()):
        cases = [case for case in cases if case.path.name.startswith(names)]
    else:
        cases = cases[-4:] if has_spin else [case for case in cases if case.size.states < 50_000]
    if not cases:
        parser.error("the table has no such net")
    return 0 if (beside_spin if has_spin else beside_pm4py)(cases, options.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
