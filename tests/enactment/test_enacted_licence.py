"""The licensing process: in one program, and as seven processes on RabbitMQ of which one is killed."""

import asyncio
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

from enactment import authority

from geeg import Gateway
from geeg.extensions.workflows import deploy

LICENSING, NAMES = authority.EXAMPLE["LICENSING"], list(authority.EXAMPLE["PARTNERS"])


async def test_in_one_program(capsys):
    await authority.EXAMPLE["together"]()
    assert capsys.readouterr().out == "Licence for the bakery\nNo licence for the club\n"


def test_an_authority_is_killed_and_one_instance_is_configured(broker, tmp_path):
    addresses = broker.addresses("agency", *NAMES)

    def start(name):
        command = [sys.executable, authority.__file__, name, tmp_path / name]
        child = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, text=True))
        stack.callback(child.kill)
        child.stdin.write(addresses[name])
        child.stdin.close()
        return child

    def calls(name):
        log = tmp_path / f"{name}.calls"
        return Counter(log.read_text().splitlines() if log.exists() else ())

    async def scenario():
        (tmp_path / "fire.hold").touch()
        children = {name: start(name) for name in NAMES}
        async with Gateway.open(addresses["agency"], file=tmp_path / "agency", administrator="agency") as gateway:
            agency = await gateway.register("agency")
            process = await deploy(agency, LICENSING, {name: name for name in NAMES}, patience=240)
            form = {"firm": "a club", "documents": ["plan"], "is_listed": True}
            cut = await process.start(form)
            while not calls("fire"):
                await asyncio.sleep(0.02)
            children["fire"].kill()
            children["fire"].wait()

            instances = [cut, await process.start(form), await process.start(form | {"is_listed": False})]
            for each in instances:
                while [place for place, _ in await process.tokens(each, at="agency")].count("evaluation:over") < 4:
                    await asyncio.sleep(0.02)
            await process.configure("decision", instance=cut, parameters={"arguments": {"needed": 4}})

            (tmp_path / "fire.hold").unlink()
            start("fire")
            assert [await each.reply() for each in instances] == [True, False, True]
            assert [await each.outcome() for each in instances] == [None] * 3
            assert await process.tokens() == []
            return [each.id for each in instances]

    with ExitStack() as stack:
        ids = asyncio.run(asyncio.wait_for(scenario(), 400))

    def once(*operations):
        return Counter(f"{id} {operation}" for id in ids for operation in operations)

    endings = Counter([f"{ids[0]} hand_over", f"{ids[1]} notify", f"{ids[2]} hand_over"])
    assert [calls(name) for name in ("labour", "works", "culture")] == [once("opinion")] * 3
    assert calls("portal") == once("complete", "choose", "choose") + endings
    assert calls("health") == once("propose", "inspect")
    assert calls("fire") == once("propose", "inspect") + Counter([f"{ids[0]} propose"]), "only the cut call is repeated"
