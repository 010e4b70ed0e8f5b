"""Processes with and without a conductor, beside SpiffWorkflow, and with many instances alive.

Everything is in memory in one process, and timed in processor time. The contenders take turns, and each is given its
best round. Run it with `python benchmarks/workflows.py`, after `pip install SpiffWorkflow`. It exits with 1 if a target
is missed.
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

from SpiffWorkflow import Workflow
from SpiffWorkflow.specs import Join, Simple, WorkflowSpec

from geeg import Gateway
from geeg.extensions.workflows import CALL, Deployed, Process, deploy, join
from geeg.extensions.workflows.activities import Activity, Correlation, Empty, Flow, Invoke, Receive, Reply, Sequence

ROUNDS, INSTANCES = 7, 200
PARTICIPANTS = [f"p{number}" for number in range(8)]

Shape = list[list[list[str]]]
"""Stages in sequence, each of branches in parallel, each of tasks in sequence."""
SEVEN: Shape = [[["first"]], [[f"branch {number}"] for number in range(5)], [["last"]]]
RELAYED = "8 in parallel, each of which forks and joins the next"
SHAPES: dict[str, Shape] = {
    "1, then 3 branches of 2, then 1": [[["p0"]], [["p1", "p2"], ["p3", "p4"], ["p5", "p6"]], [["p7"]]],
    "8 in sequence": [[PARTICIPANTS]],
    RELAYED: [[[name] for name in PARTICIPANTS]],
    "8 in parallel": [[[name] for name in PARTICIPANTS]],
}
Run = Callable[[], Awaitable[None]]


def process_of(name: str, shape: Shape, task: Callable[[str], Activity]) -> Process:
    stages = [[Sequence(*map(task, branch)) for branch in stage] for stage in shape]
    steps = [Flow(*branches) if branches[1:] else branches[0] for branches in stages]
    if name.endswith(RELAYED):
        *others, steps[0] = stages[0]
        for branch, role in reversed(list(zip(others, PARTICIPANTS, strict=False))):
            steps[0] = Flow(branch, steps[0], at=role)
    return Process(name, Sequence(Receive("go", into="n", start=True), *steps, Reply("go", "n")))


def calling(process: Deployed) -> Run:
    async def run() -> None:
        for number in range(INSTANCES):
            assert await process.call(number) == number

    return run


def spiff(shape: Shape) -> Run:
    """From its core specs, which are faster than BPMN."""
    spec = WorkflowSpec(addstart=True)
    last: Any = spec.start
    for number, stage in enumerate(shape):
        ends = []
        for branch in stage:
            at = last
            for name in branch:
                at.connect(at := Simple(spec, name))
            ends.append(at)
        last = Join(spec, f"join {number}") if ends[1:] else ends[0]
        for end in ends if ends[1:] else ():
            end.connect(last)

    async def run() -> None:
        for _ in range(INSTANCES):
            workflow = Workflow(spec)
            workflow.run_all()
            assert workflow.is_completed()

    return run


async def rates(*contenders: Run) -> list[float]:
    best = [0.0] * len(contenders)
    for _ in range(ROUNDS):
        for index, run in enumerate(contenders):
            start = time.process_time()
            await run()
            best[index] = max(best[index], INSTANCES / (time.process_time() - start))
    return best


async def at_one_member(gateway: Gateway) -> bool:
    member = await gateway.register("alone")
    empty = await deploy(member, process_of("empty", SEVEN, lambda name: Empty(name=name)))
    ours, theirs = await rates(calling(empty), spiff(SEVEN))
    print("Seven empty tasks, five of them parallel, at one member")
    print(f"  geeg {ours:,.0f} instances a second, SpiffWorkflow {theirs:,.0f}: {ours / theirs:.1f} times as fast")
    return ours >= 2 * theirs


async def with_eight(gateway: Gateway) -> bool:
    """The conductor hosts every component but the calls, which each participant must answer for itself.

    Otherwise the placement is the default. A fork sends to each of its branches, so the widest has no target.
    """
    owner, members = await gateway.register("owner"), {name: await gateway.register(name) for name in PARTICIPANTS}
    partners = dict.fromkeys(PARTICIPANTS, lambda operation, value: value)
    shares = []
    print("Eight participants: messages for each instance at the busiest member, and instances a second")
    for title, shape in SHAPES.items():
        deployed = []
        for name in (f"conducted {title}", f"spread {title}"):
            plan = process_of(name, shape, lambda partner: Invoke(partner, "work", "n", into=partner)).plan
            central = {each.name: owner for each in plan.components if each.computation != CALL}
            placement = members | (central if name.startswith("conducted") else {})
            deployed.append(await deploy(owner, plan, placement, partners=partners))
        speeds = await rates(*map(calling, deployed), spiff(shape))
        busiest = []
        for process in deployed:
            handles = [await join(member, owner, process.name) for member in (owner, *members.values())]
            busiest.append(max([await handle.messages() for handle in handles]) / (ROUNDS * INSTANCES))
        shares.append(busiest[1] / busiest[0])
        print(f"  {title}: a conductor {busiest[0]:.0f}, without one {busiest[1]:.0f}, which is {shares[-1]:.2f} of it")
        print("    {:,.0f} with a conductor, {:,.0f} without, SpiffWorkflow's empty tasks {:,.0f}".format(*speeds))
    return max(shares[:-1]) <= 1 / 3


async def among_many(gateway: Gateway) -> bool:
    """Each instance waits for a second request, and one that has had it is replaced."""
    case = [Correlation("case", lambda message: message, initiate="join")]
    opening = Receive("open", start=True, correlations=case)
    body = Sequence(opening, Flow(Empty(), Receive("close", into="n", correlations=case)), Reply("close", "n"))

    async def with_live(count: int) -> Run:
        process = await deploy(await gateway.register(f"keeps {count}"), Process("waiting", body))
        for number in range(count):
            await process.call(number, "open")

        async def run() -> None:
            for number in (turn * 7919 % count for turn in range(INSTANCES)):
                assert await process.call(number, "close") == number
                await process.call(number, "open")

        return run

    few, many = await rates(await with_live(10), await with_live(10_000))
    print(f"An instance: {1e6 / few:,.0f} µs among 10, {1e6 / many:,.0f} µs among 10,000, {few / many:.2f} times")
    return few <= 2 * many


async def main() -> bool:
    met = []
    for part in (at_one_member, with_eight, among_many):
        async with Gateway.open(":memory:") as gateway:
            met.append(await part(gateway))
    return all(met)


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
