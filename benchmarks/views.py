"""How long the notebook's views, the stepper and the state graph take, in processor time: python benchmarks/views.py"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import geeg
from geeg import Machine, ModelError, action, invariant
from geeg.loading import load_file
from geeg.proofs.protocol import CoreRefinesChannels
from geeg.spec.gateway import Channel, Member
from geeg.views.things import bundle_of
from geeg.views.widget import StepperWidget


class Long(Machine):
    count: int = 0
    line: deque[int]
    table: dict[int, int]

    @action
    def add(self) -> None:
        self.count += 1

    @invariant
    def is_short(self) -> bool:
        return self.count < 5000


def timed(name: str, work: Callable[[], Any]) -> Any:
    started, made = process_time(), None
    with suppress(ModelError):
        made = work()
    print(f"{1000 * (process_time() - started):8,.0f} ms  {name}")
    return made


def shown(name: str, thing: Any) -> None:
    timed(f"show {name}", partial(bundle_of, thing, is_rich=True))


async def live() -> None:
    async with geeg.Gateway.open(":memory:") as gateway:
        members = [await gateway.register(f"firm {n}") for n in range(10_000)]
        for n, member in enumerate(members):
            if n < 100:
                await member.create(f"channel {n}")
            await member.subscribe(f"channel {n % 100}")
        shown("a live gateway of 10,000 members", gateway)


def main() -> None:
    machine = Long()
    machine.line, machine.table = deque(range(10**6)), dict.fromkeys(range(10**6), 0)
    shown("a state of 2 million values", machine)
    result = geeg.explore(Long, bound=5000)
    shown("a counterexample of 5,000 steps", result)
    timed("go back one step in it", geeg.Stepper(result).back)
    asyncio.run(live())
    stepper = geeg.Stepper(CoreRefinesChannels, sizes={Member: 3, Channel: 2})
    StepperWidget(stepper)
    timed("take 20 steps of the gateway's pair in the widget", lambda: [stepper.take(-1) for _ in range(20)])
    model = load_file(str(Path(__file__).parents[1] / "tests/models/two_phase.py"))
    graph = timed("make a graph of 8,832 states", partial(geeg.state_graph, model.TwoPhase, sizes={model.Manager: 5}))
    shown("that graph", graph)
    timed("refuse a larger graph", partial(geeg.state_graph, model.TwoPhase, sizes={model.Manager: 10}))


if __name__ == "__main__":
    main()
