"""How each feature's cost grows, through each interface, when its input is made ten times as large.

    python benchmarks/growth.py [CASE...]

A case generates its input, and times several things with it. It has a process of its own, in which it runs three times:
at a tiny size, to import what it needs; at its usual size; and at ten times that. Each run has an empty folder and an
empty proof cache. The time is processor time, that of solvers, servers and commands included, but not a broker's.

Where the job grows tenfold, a ratio near 10 is in proportion, and one near 100 is quadratic. A lesser one shows a
fixed cost, such as a command's start-up. The exit code is 1 if a ratio is over 25 where the longer time is over 0.5 s.
"""

import argparse
import asyncio
import inspect
import json
import os
import pkgutil
import sys
from contextlib import chdir
from importlib import import_module
from tempfile import TemporaryDirectory

import growth_cases
from growth_cases import CASES, Case, times
from processes import add_names, print_head, print_row, run

TINY, MOST_RATIO, LEAST_SECONDS = 2, 25, 0.5


def measured(case: Case, size: int) -> dict[str, float]:
    times.clear()
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["GEEG_PROOF_CACHE"] = os.path.join(folder, ".proofs")
        if inspect.iscoroutine(work := case.run(size)):
            asyncio.run(work)
    return dict(times)


def main() -> int:
    for module in pkgutil.iter_modules(growth_cases.__path__):
        import_module(f"growth_cases.{module.name}")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_names(parser, "case", CASES)
    parser.add_argument("--scale", type=float, default=1, help="multiplies both sizes; default: 1")
    parser.add_argument("--here", action="store_true", help="run in this process and print JSON, as for a profiler")
    options = parser.parse_args()
    sizes = {name: max(TINY, round(options.scale * CASES[name].usual)) for name in options.names}
    if options.here:
        for name, usual in sizes.items():
            print(json.dumps([measured(CASES[name], size) for size in (TINY, usual, 10 * usual)][1:]))
        return 0

    print_head("Case", "What grows", "What is timed", "Usual", "Ten times", "Ratio")
    steep = []
    for name, usual in sizes.items():
        finished = run([sys.executable, __file__, "--here", f"--scale={options.scale}", name])
        lesser, greater = json.loads(finished.output.splitlines()[-1])
        about = [f"`{name}`", f"{usual:,} {CASES[name].unit}"]
        for label, seconds in greater.items():
            ratio = seconds / lesser[label]
            print_row([*about, label, f"{1000 * lesser[label]:,.1f} ms", f"{1000 * seconds:,.1f} ms", f"{ratio:.1f}"])
            steep += [f"{name}: {label}"] if ratio > MOST_RATIO and seconds > LEAST_SECONDS else []
            about = ["", ""]
    print(f"\nRatios over {MOST_RATIO}: {'; '.join(steep) or 'none'}")
    return int(bool(steep))


if __name__ == "__main__":
    sys.exit(main())
