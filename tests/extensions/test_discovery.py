"""Discovery on a live gateway."""

import random
from contextlib import asynccontextmanager

import pytest
from runtime.hosting import everywhere, hosted, only

from geeg import Gateway, Refusal
from geeg.extensions.discovery import Discovery, Listing

pytestmark = everywhere


@asynccontextmanager
async def directory():
    async with hosted() as gateway:
        await gateway.enable("discovery")
        tax, firm = await gateway.register("tax"), await gateway.register("firm")
        yield gateway, tax, tax.extension(Discovery), firm.extension(Discovery)


async def test_members_are_found_by_name_and_by_attribute():
    async with directory() as (gateway, _, at_tax, at_firm):
        await gateway.register("taxi")
        await at_tax.describe([("land", "ar"), ("takes", "vat"), ("takes", "duty")])
        await at_firm.describe({"land": "ar"})
        assert await at_firm.find_members() == {"tax", "taxi", "firm"}
        assert await at_firm.find_members(prefix="tax") == {"tax", "taxi"}
        assert await at_firm.find_members(prefix="ax") == await at_firm.find_members(prefix=".*") == set()
        assert await at_firm.find_members({"land": "ar"}) == {"tax", "firm"}
        assert await at_firm.find_members({"land": "ar"}, prefix="f") == {"firm"}
        assert await at_firm.find_members({"land": "ar", "takes": "duty"}) == {"tax"}
        await at_tax.describe({"land": "uy"})
        assert await at_firm.find_members({"land": "ar"}) == {"firm"}
        assert [await at_firm.member(name) for name in ("tax", "taxi", "ta")] == [{("land", "uy")}, set(), None]


async def observed(handle):
    """All that a member can learn of the name "secret"."""
    seen = [await handle.channel("secret"), await handle.member("secret"), await handle.member("tax")]
    seen += [await handle.find_channels(having, prefix) for having in ({}, {"k": "v"}) for prefix in ("", "s")]
    for call in (
        handle.publish("secret"),
        handle.hide("secret"),
        handle.describe_channel("secret", {}),
        handle.describe_channel("secret", {"k": "v" * 2000}),
    ):
        with pytest.raises(Refusal) as caught:
            await call
        seen.append(str(caught.value))
    return seen


async def test_a_private_channel_is_like_a_free_name():
    async with directory() as (_, tax, at_tax, at_firm):
        free = await observed(at_firm)
        await tax.create("secret")
        assert await observed(at_firm) == free
        await at_tax.describe_channel("secret", {"k": "v"})
        assert await observed(at_firm) == free
        assert await at_tax.channel("secret") == Listing("tax", False, {("k", "v")})
        await at_tax.publish("secret")
        assert await observed(at_firm) != free
        assert await at_firm.channel("secret") == Listing("tax", True, {("k", "v")})
        await at_tax.hide("secret")
        assert await observed(at_firm) == free


async def test_switching_it_on_exposes_no_channel():
    async with directory() as (gateway, tax, at_tax, _):
        await tax.create("secret")
        await at_tax.publish("secret")
        await gateway.extension(Discovery).disable()
        await gateway.enable(Discovery)
        at_firm = (await gateway.member("firm")).extension(Discovery)
        assert (await at_firm.find_channels(), await at_firm.find_members()) == (set(), {"tax", "firm"})
        assert await tax.extension(Discovery).find_channels() == {"secret"}


async def test_a_reused_name_inherits_nothing():
    async with directory() as (gateway, tax, at_tax, at_firm):
        await tax.create("tax")
        await at_tax.describe({"k": "member"})
        await at_tax.describe_channel("tax", {"k": "channel"})
        await at_tax.publish("tax")
        await tax.destroy("tax")
        assert await at_firm.member("tax") == {("k", "member")}
        await tax.unregister()
        assert (await at_firm.member("tax"), await at_firm.channel("tax")) == (None, None)
        heir = await gateway.register("tax")
        await heir.create("tax")
        assert (await at_firm.member("tax"), await at_firm.channel("tax")) == (set(), None)
        assert await heir.extension(Discovery).channel("tax") == Listing("tax", False, set())
        with pytest.raises(Refusal):
            await at_tax.describe({"k": "from the old handle"})


@pytest.mark.parametrize(
    ("attributes", "error", "words"),
    [
        ({str(n): "" for n in range(65)}, Refusal, "there are 65 attributes, and the limit is 64"),
        ({"n" * 65: ""}, Refusal, "has 65 characters, and the limit is 64"),
        ({"k": "v" * 1025}, Refusal, "the value of 'k' has 1,025 characters, and the limit is 1,024"),
        ({"k": "\ud800"}, Refusal, "'k' has a lone surrogate"),
        ({"k": 1}, TypeError, "must be str, not int"),
        (["kv"], TypeError, "an item of attributes"),
    ],
)
async def test_bad_attributes_change_nothing(attributes, error, words):
    largest = {f"{n:64}": "é" * 1024 for n in range(64)}
    async with directory() as (_, tax, at_tax, _):
        await tax.create("c")
        for describe in (at_tax.describe, lambda given: at_tax.describe_channel("c", given)):
            await describe(largest)
            with pytest.raises(error, match=words):
                await describe(attributes)
        assert dict(await at_tax.member("tax")) == dict((await at_tax.channel("c")).attributes) == largest


@only("memory", why="it would take too long")
async def test_answers_follow_a_changing_gateway():
    dice, channels = random.Random(0), {}
    async with Gateway.open(":memory:") as gateway:
        await gateway.enable(Discovery)
        members = [await gateway.register(name) for name in "abc"]
        for _ in range(1000):
            member, name = dice.choice(members), dice.choice("wxyz")
            handle, pairs = member.extension(Discovery), {(dice.choice("jk"), dice.choice("01")) for _ in range(2)}
            if name not in channels:
                await member.create(name)
                channels[name] = {"owner": member.name, "is_public": False, "attributes": set()}
            elif channels[name]["owner"] == member.name:
                verb = dice.choice(["destroy", "describe", "describe", "publish", "publish", "hide"])
                if verb == "destroy":
                    await member.destroy(name)
                    del channels[name]
                elif verb == "describe":
                    await handle.describe_channel(name, pairs)
                    channels[name]["attributes"] = pairs
                else:
                    await getattr(handle, verb)(name)
                    channels[name]["is_public"] = verb == "publish"
            seen = {n: Listing(**c) for n, c in channels.items() if c["is_public"] or c["owner"] == member.name}
            assert await handle.channel(name) == seen.get(name)
            assert await handle.find_channels(pairs) == {n for n in seen if pairs <= seen[n].attributes}
