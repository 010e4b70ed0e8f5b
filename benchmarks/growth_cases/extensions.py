"""Extensions, as their state, their members and their documents grow."""

import asyncio
import json

import geeg
from growth_cases import case, command, timed, write
from growth_cases.gateways import drain, joined, send


@case(500, "entries in an audit")
async def audit(size: int) -> None:
    from geeg.extensions.audit import export, verify

    async with geeg.Gateway.open("gateway.db") as gateway:
        owner, sender = await joined(gateway)
        await owner.enable("audit", on="channel")
        with timed("send them"):
            await send(sender, size)
    with timed("open it, and look for another sender's"):
        async with geeg.Gateway.open("gateway.db") as gateway:
            assert not await (await gateway.member("owner")).extension("audit", on="channel").page(sender="owner")
    async with geeg.Gateway.open("gateway.db") as gateway:
        with timed("export and verify"):
            head = await export((await gateway.member("owner")).extension("audit", on="channel"), "audit.jsonl")
            assert verify("audit.jsonl", head).count == size


@case(200, "listed members")
async def discovery(size: int) -> None:
    async with geeg.Gateway.open("gateway.db") as gateway:
        await gateway.enable("discovery")
        with timed("register and describe them"):
            members = await asyncio.gather(*(gateway.register(f"member {n}") for n in range(size)))
            await asyncio.gather(*(each.extension("discovery").describe({"name": each.name}) for each in members))
        with timed("find one, 20 times"):
            for _ in range(20):
                assert await members[0].extension("discovery").find_members({"name": "member 1"}) == {"member 1"}
        with timed("unregister them"):
            await asyncio.gather(*(member.unregister() for member in members))


@case(200, "tuples in a space")
async def spaces(size: int) -> None:
    from geeg.extensions.spaces import open_space

    async with geeg.Gateway.open(":memory:") as gateway:
        space = await open_space(await gateway.register("owner"))
        with timed("write them, and take each by its number"):
            for n in range(size):
                await space.write(("job", n))
            for n in reversed(range(size)):
                await space.take(("job", n))
        with timed("write them to as many takers that wait"):
            takers = [space.take(("job", n)) for n in range(size)]
            await asyncio.gather(*takers, *(space.write(("job", n)) for n in reversed(range(size))))


@case(20, "allies")
async def alliance(size: int) -> None:
    from geeg.extensions.alliance import Ally, found

    async with geeg.Gateway.open(":memory:") as gateway:
        owner, guild = await joined(gateway)
        allies = [Ally(await gateway.register(f"ally {n}"), "hall") for n in range(size)]
        with timed("they join"):
            await found(guild, "hall", [ally.member.name for ally in allies])
            for ally in allies:
                await ally.join()
        with timed("send them all 20 messages"):
            await send(owner, 20)
            await asyncio.gather(*(drain(ally.member, 20) for ally in allies))


@case(10, "subscribers, with encryption and authentication")
async def keys(size: int) -> None:
    from geeg.extensions.authentication import Signer, SigningKey
    from geeg.extensions.encryption import Keyring, PrivateKey

    secrets = {f"member {n}": {Keyring: PrivateKey.generate(), Signer: SigningKey.generate()} for n in range(size)}
    async with geeg.Gateway.open(":memory:") as gateway:
        owner, *others = [await gateway.register(*each) for each in secrets.items()]
        await owner.create("channel")
        with timed("enable both, and subscribe"):
            for name, holder in {"encryption": Keyring, "authentication": Signer}.items():
                await owner.enable(name, {"keys": {m: own[holder].public for m, own in secrets.items()}}, on="channel")
            for member in owner, *others:
                await member.subscribe("channel")
        with timed("send them all 20 messages"):
            await send(owner, 20)
            await asyncio.gather(*(drain(member, 20) for member in others))
        with timed("one leaves, and the key changes"):
            await others.pop().unsubscribe("channel")
            await send(owner, 1)
            await asyncio.gather(*(drain(member, 1) for member in others))


@case(500, "lines in each of 5 documents")
async def documents(size: int) -> None:
    from extension_cases import transformation, validation

    lines = [{"code": "A1", "due": 100.25 + n} for n in range(size)]
    in_xml = "".join('<line code="{code}" due="{due}"/>'.format(**line) for line in lines)
    bodies = {
        validation.JSON: json.dumps({"firm": "Acme", "year": 2026, "lines": lines}).encode(),
        validation.XML: f'<filing firm="Acme" year="2026">{in_xml}</filing>'.encode(),
    }
    for each in *validation.cases(), *transformation.cases():
        async with geeg.Gateway.open(":memory:") as gateway:
            owner, sender = await joined(gateway)
            await each.enable(gateway, owner, sender, [], "channel")
            with timed(each.name):
                await send(sender, 5, bodies[each.body])
                await drain(owner, 5)


@case(5, "channels in a composite's chain")
async def composite(size: int) -> None:
    from geeg.extensions.composition import chain, compose

    names = [f"channel {n}" for n in range(size)]
    async with geeg.Gateway.open(":memory:") as gateway:
        owner, sender = await joined(gateway)
        for name in names:
            await owner.create(name)
        for name in "channel", *names:
            await owner.enable("composition", on=name)
        await sender.subscribe(names[-1])
        await owner.unsubscribe("channel")
        with timed("compose it"):
            await compose(await gateway.register("desk"), chain("channel", *names))
        with timed("carry 20 messages through it"):
            await send(sender, 20)
            await drain(sender, 20)


@case(2, "extensions in a manifest")
async def manifest(size: int) -> None:
    from geeg.loading import Home, load_file
    from growth_cases.models import invariant, machine, method

    count = method("", "distributed(self, message: Message) -> None", "self.count += 1")
    head = "from geeg import invariant\nfrom geeg.extensions import Extension, Message\n"
    text = head + machine("count: int = 0", count, invariant("is_natural", "self.count >= 0"), base="Extension")
    paths = [write(f"tally_{size}_{n}.py", text) for n in range(size)]
    command("`geeg verify --manifest`", "verify", ".", "--jobs=1", "--manifest=proved.json")
    with Home(".").entered():
        classes = [load_file(path).Model for path in paths]
        with timed("enable them, with `only_proved`"):
            async with geeg.Gateway.open(":memory:", manifest="proved.json", only_proved=True) as gateway:
                owner = await gateway.register("owner")
                for path, cls in zip(paths, classes, strict=True):
                    await owner.create(path)
                    await owner.enable(cls, on=path)
