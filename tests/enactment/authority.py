"""One organisation of the licensing example, which logs its calls, and holds them while a file says so."""

import asyncio
import runpy
import sys
from pathlib import Path

from geeg.extensions.workflows import current_call

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "enacted_licence.py"))


def logged(partner, file):
    async def call(operation, value):
        with open(f"{file}.calls", "a") as log:
            print(current_call()[0], operation, file=log)
        while Path(f"{file}.hold").exists():
            await asyncio.sleep(0.02)
        return partner[operation](value)

    return call


if __name__ == "__main__":
    name, file = sys.argv[1:]
    EXAMPLE["PARTNERS"][name] = logged(EXAMPLE["PARTNERS"][name], file)
    asyncio.run(EXAMPLE["alone"](name, sys.stdin.read(), file))
