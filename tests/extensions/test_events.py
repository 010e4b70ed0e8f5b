"""One suite for both forms of the event notification service, on each kind of gateway."""

import asyncio
import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from runtime.hosting import current, everywhere, hosted, one_process, only, opened, settle, take, waiting

from geeg import ManualClock, Refusal
from geeg.extensions import events
from geeg.extensions.events import Attribute, EventError, EventSpace, FilterError

SPACE = EventSpace(symbol=str, price=float)
both_forms = pytest.mark.parametrize("form", ["central", "tree"])
once = only("memory", why="the kind of gateway makes no difference")
pytestmark = everywhere


async def member_of(gateway, name):
    return await (gateway.member(name) if name in getattr(gateway, "members", ()) else gateway.register(name))


async def set_up(gateway, form):
    """Ann is at one end of a line of three brokers, and Bob at the other. Or else all are at one server."""
    hub = await member_of(gateway, "hub")
    if form == "central":
        places = dict.fromkeys(["ann", "bob", "eve"], "mid")
        await events.serve(hub, "mid", SPACE)
    else:
        places = {"ann": "west", "bob": "east", "eve": "mid"}
        await events.serve_broker(hub, "mid", SPACE, children=["west", "east"])
        for side in ("west", "east"):
            await events.serve_broker(await member_of(gateway, side), side, SPACE, parent="mid")
    members = {name: await member_of(gateway, name) for name in places}
    services = {name: await events.connect(members[name], places[name]) for name in places}
    return SimpleNamespace(gateway=gateway, hub=hub, members=members, **services)


@asynccontextmanager
async def service(form, **options):
    async with hosted(**options) as gateway:
        yield await set_up(gateway, form)


async def prices(subscription):
    """All that has come."""
    found = []
    while True:
        await settle()
        task = asyncio.ensure_future(anext(subscription, None))
        await settle()
        if task.cancel() or task.result() is None:
            await settle()
            return found
        found.append(task.result()["price"])


async def publish(publisher, *values):
    for price in values:
        await publisher.notify({"symbol": "ACME", "price": price})


@both_forms
async def test_matching_events_come_once_and_in_order_by_iteration_and_by_callback(form):
    async with service(form) as it:
        called = []
        high = await it.ann.subscribe('symbol = "ACME" and price > 120')
        await it.ann.subscribe(Attribute("price") < 125, called.append)
        own = await it.bob.subscribe("price = 121")
        id = await it.bob.notify({"symbol": "ACME", "price": 121})
        await publish(it.bob, 100, 130)
        await it.bob.notify({"price": 140})
        first = await anext(high)
        assert (first, first.id, first.publisher) == ({"symbol": "ACME", "price": 121}, id, "bob")
        assert (await prices(high), await prices(own)) == ([130], [121])
        assert [event["price"] for event in called] == [121, 100]


@both_forms
async def test_a_covered_subscription_misses_nothing_as_its_coverer_leaves(form):
    async with service(form) as it:
        wide = await it.eve.subscribe("price > 0")
        narrow, same = await it.ann.subscribe("price > 2"), await it.ann.subscribe("price > 2")
        await asyncio.gather(publish(it.bob, *range(6)), it.eve.unsubscribe(wide))
        await asyncio.gather(publish(it.bob, 6, 7), it.ann.unsubscribe(narrow))
        await publish(it.bob, 1, 8)
        assert (await prices(wide), await prices(narrow), await prices(same)) == ([], [], [3, 4, 5, 6, 7, 8])
        assert it.ann.subscriptions == [same]


@both_forms
@only("memory", "broker", why="it is long")
async def test_subscribers_that_come_and_go_under_traffic_get_what_they_are_owed(form, monkeypatch):
    chance, sent = random.Random(0), {"ann": 0, "bob": 0}

    async def traffic(name):
        while True:
            sent[name] += 1
            await getattr(it, name).notify({"symbol": name, "price": sent[name]})
            await asyncio.sleep(0.002)

    async def visitor(client):
        for _ in range(4):
            name = chance.choice(list(sent))
            subscription = await client.subscribe(chance.choice(["true", f'symbol = "{name}"']))
            owed, got = sent[name] + 1, []
            async for event in subscription:
                got += [event["price"]] * (event["symbol"] == name)
                if got and got[-1] > owed + 1:
                    break
            assert got == sorted(set(got)) and got[-3:] == [owed, owed + 1, owed + 2]
            await client.unsubscribe(subscription)

    async with service(form) as it:
        monkeypatch.setattr(current, "is_settling", True)  # So that no send waits for a quiet that never comes.
        publishers = [asyncio.create_task(traffic(name)) for name in sent]
        await asyncio.gather(*(visitor(client) for client in (it.ann, it.bob, it.eve) * 2))
        for task in publishers:
            task.cancel()


@both_forms
@only("memory", "broker", why="a file makes no difference")
async def test_bad_filters_and_events_are_refused_also_past_the_interface(form):
    async with service(form) as it:
        with pytest.raises(FilterError, match="pric"):
            await it.ann.subscribe("pric > 1")
        with pytest.raises(EventError, match="must be float"):
            await it.ann.notify({"price": "high"})
        with pytest.raises(Refusal, match="pric"):
            await it.ann._server.subscribe("pric > 1")
        subscription = await it.ann.subscribe("true")
        await it.members["ann"].send(it.ann.channel, b"no event")
        assert (await take(it.members["ann"])).reason
        with pytest.raises(Refusal, match="another member's"):
            await it.bob.unsubscribe(subscription)
        await it.bob._server.unsubscribe(subscription.key)
        await publish(it.bob, 1)
        assert await prices(subscription) == [1]
        await it.hub.create("plain")
        with pytest.raises(Refusal, match="no event service"):
            await events.connect(it.members["ann"], "plain")
        assert "plain" not in it.members["ann"].subscriptions


@both_forms
@only("memory", "broker", why="a file makes no difference")
async def test_leaving_the_channel_or_its_end_ends_the_iteration_after_what_had_come(form):
    async with service(form) as it:
        left, closed = await it.ann.subscribe("true"), await it.eve.subscribe("true")
        await publish(it.bob, 1)
        await settle()
        await it.members["ann"].unsubscribe(it.ann.channel)
        await it.hub.destroy("mid")
        assert [event["price"] async for event in left] == [event["price"] async for event in closed] == [1]


@both_forms
@once
async def test_a_slow_or_failing_callback_holds_up_nobody_else(form, caplog):
    async with service(form, max_inbox=2, clock=ManualClock()) as it:
        gate, slow, failed = asyncio.Event(), [], []

        async def dawdle(event):
            await gate.wait()
            slow.append(event["price"])

        await it.ann.subscribe("true", dawdle)
        await it.ann.subscribe("true", lambda event: failed.append(event["price"]) or 1 / 0)
        await publish(it.bob, *range(5))
        await settle()
        assert (slow, failed) == ([], [0, 1, 2, 3, 4]) and "ZeroDivisionError" in caplog.text
        gate.set()
        await settle()
        assert slow == failed


@both_forms
@once
async def test_a_restart_takes_up_subscriptions_and_what_was_not_acknowledged(form, tmp_path):
    async with opened(tmp_path / "it.db") as gateway:
        it = await set_up(gateway, form)
        await it.ann.subscribe("price > 0")
        narrow = await it.ann.subscribe("price > 1")
        await publish(it.bob, 2, 3)
        await it.bob.notify({"price": 4}, key="once")
        await (await anext(narrow)).ack()
        await anext(narrow)
    async with opened(tmp_path / "it.db") as gateway:
        it = await set_up(gateway, form)
        await it.bob.notify({"price": 4}, key="once")
        narrow = await it.ann.subscribe("price>1")
        [wide] = [each for each in it.ann.subscriptions if each is not narrow]
        await it.ann.unsubscribe(wide)
        await publish(it.bob, 1, 5)
        assert await prices(narrow) == [3, 4, 5]


@both_forms
@once
async def test_a_second_connection_takes_no_subscription_of_the_first(form):
    async with service(form) as it:
        first = await it.eve.subscribe("true")
        second = await (await events.connect(it.members["eve"], "mid")).subscribe("true")
        await publish(it.bob, 1, 2)
        assert await prices(first) == await prices(second) == [1, 2]
        await it.hub.extension("events" if form == "central" else "events-broker", on="mid").disable()
        await it.eve.unsubscribe(first)
        assert it.eve.subscriptions == []


# The tree alone


@once
async def test_a_member_has_only_as_many_subscriptions_as_can_end_in_one_note(monkeypatch):
    monkeypatch.setattr(events.service, "MOST_SUBSCRIPTIONS", 2)
    async with service("central") as it:
        first, _ = await it.ann.subscribe("price > 1"), await it.ann.subscribe("price > 2")
        with pytest.raises(Refusal, match="at most 2 subscriptions"):
            await it.ann.subscribe("price > 3")
        await it.ann.unsubscribe(first)
        await it.ann.subscribe("price > 3")


@only("broker", why="only an answer to another organisation has a limit")
async def test_a_member_connects_again_however_long_its_filters_are_together(monkeypatch):
    monkeypatch.setattr("geeg.core.runtime.remote.calls.MAX_SIGNAL", 2000)
    async with service("central") as it:
        made = {(await it.ann.subscribe(Attribute("symbol") == letter * 1000)).filter for letter in "abc"}
        again = await events.connect(it.members["ann"], "mid")
        assert {each.filter for each in again.subscriptions} == made


@once
async def test_a_cancelled_subscribe_is_taken_up_by_the_next():
    async with service("tree") as it:
        task = asyncio.create_task(it.ann.subscribe("true"))
        await asyncio.sleep(0)
        assert task.cancel()
        await settle()
        assert len(it.ann.subscriptions) == 1
        assert [await it.ann.subscribe("true")] == it.ann.subscriptions


async def machine(gateway, owner, channel):
    return (await gateway.member(owner)).extension(events.Broker, on=channel)._running.machine


@once
async def test_brokers_hold_back_restore_and_forward_only_what_is_wanted(monkeypatch):
    async with service("tree") as it:
        mid, east = await machine(it.gateway, "hub", "mid"), await machine(it.gateway, "east", "east")
        crossed, route = [], events.Broker.route
        monkeypatch.setattr(
            events.Broker, "route", lambda *given: crossed.append(given[0].channel.value) or route(*given)
        )
        wide, *narrow = await asyncio.gather(*map(it.ann.subscribe, ["price > 0", *["price > 5"] * 3]))
        assert list(mid.filters.values()) == list(east.filters.values()) == ["price > 0"]
        await it.ann.unsubscribe(wide)
        await settle()
        assert list(mid.filters.values()) == list(east.filters.values()) == ["price > 5"]
        await publish(it.bob, 1)
        await publish(it.eve, 6)
        await settle()
        assert crossed == ["east", "mid", "west"]
        await asyncio.gather(*map(it.ann.unsubscribe, narrow))
        await settle()
        for each in (mid, east, await machine(it.gateway, "west", "west")):
            assert not (each.filters or each.pending or each.timers)
            assert not any(
                any(vars(link).get(name) for name in type(link).__annotations__) for link in each.links.values()
            )


@only("memory", "reloaded", "broker", why="`reloaded` covers a file")
async def test_brokers_start_in_any_order_and_a_late_one_learns_the_subscriptions():
    async with hosted() as gateway:
        hub, far, ann = [await gateway.register(name) for name in ("hub", "far", "ann")]
        leaf = await waiting(events.serve_broker(far, "leaf", SPACE, parent="inner"))
        await events.serve_broker(hub, "root", SPACE, children=["inner"])
        subscription = await (await events.connect(ann, "root")).subscribe("price > 1")
        await events.serve_broker(hub, "inner", SPACE, parent="root", children=["leaf"])
        await leaf
        await publish(await events.connect(far, "leaf"), 1, 2)
        assert await prices(subscription) == [2]


@once
async def test_only_a_listed_child_with_the_same_space_joins_and_never_in_a_cycle():
    async with service("tree") as it:
        hub = it.hub
        with pytest.raises(Refusal, match="does not list it"):
            await events.serve_broker(hub, "spy", SPACE, parent="mid")
        await events.serve_broker(hub, "mid", SPACE, children=["west", "east", "odd"])
        with pytest.raises(Refusal, match="another event space"):
            await events.serve_broker(hub, "odd", {"n": int}, parent="mid")
        with pytest.raises(Refusal, match="keeps its parent"):
            await events.serve_broker(hub, "mid", SPACE, parent="west")
        with pytest.raises(Refusal, match="other form"):
            await events.serve(hub, "mid", SPACE)
        with pytest.raises(Refusal, match="cycle"):
            await events.serve_broker(hub, "a", SPACE, parent="a", children=["a"])
        ring = [events.serve_broker(hub, a, SPACE, parent=b, children=[c]) for a, b, c in ("abc", "bca", "cab")]
        tasks = [asyncio.create_task(call) for call in ring]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        assert all("cycle" in str(task.exception()) for task in done)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        assert hub.channels == {"mid"}


@one_process
async def test_a_broker_that_is_disabled_blocks_nobody_and_can_be_replaced():
    async with service("tree") as it:
        east = await it.gateway.member("east")
        await east.extension(events.Broker, on="east").disable()
        subscription = await it.ann.subscribe("true")
        await events.serve_broker(east, "east", SPACE, parent="mid")
        await publish(it.bob, 1)
        assert await prices(subscription) == [1]
        await it.hub.extension(events.Broker, on="mid").disable()
        await settle()
        with pytest.raises(Refusal, match="has not joined"):
            await it.ann.subscribe("price > 1")
        await events.serve_broker(it.hub, "mid", SPACE, children=["west", "east"])
        for side in ("west", "east"):
            await (await it.gateway.member(side)).extension(events.Broker, on=side).ready()
        await settle()
        await publish(it.bob, 2)
        assert await prices(subscription) == [2]


async def disable(gateway, owner, channel):
    await (await gateway.member(owner)).extension(events.Broker, on=channel).disable()


@only("memory", "broker", why="the next test covers a file")
async def test_a_broker_whose_parent_has_moved_tells_its_subscribers_and_its_operator(caplog):
    async with service("tree") as it:
        read, unwanted = await it.ann.subscribe("price > 1"), await it.ann.subscribe("price > 3", print)
        called = await it.ann.subscribe("price > 2", print)
        await it.ann.unsubscribe(unwanted)
        await events.serve_broker(it.hub, "top", SPACE, children=["mid"])
        await disable(it.gateway, "hub", "mid")
        await events.serve_broker(it.hub, "mid", SPACE, parent="top")  # It no longer lists them, either.
        assert await anext(read, None) is None
        await called._calling
        assert caplog.messages == ["<Subscription to 'price > 2'> was ended by its server on 'west'"]
        with pytest.raises(Refusal, match="disable the brokers below"):
            await it.ann.subscribe("true")
        with pytest.raises(Refusal, match="disable the brokers below"):
            await events.serve_broker(await it.gateway.member("west"), "west", SPACE, parent="mid")


@once
async def test_a_move_is_noticed_across_restarts_and_the_brokers_below_can_be_served_again(tmp_path):
    async with opened(tmp_path / "it.db") as gateway:
        it = await set_up(gateway, "tree")
        await it.ann.subscribe("true")
        await events.serve_broker(it.hub, "top", SPACE, children=["mid"])
        await disable(gateway, "hub", "mid")
    async with opened(tmp_path / "it.db") as gateway:
        [subscription] = (await events.connect(await gateway.member("ann"), "west")).subscriptions
        await events.serve_broker(await gateway.member("hub"), "mid", SPACE, parent="top", children=["west"])
        assert await anext(subscription, None) is None
    async with opened(tmp_path / "it.db") as gateway:
        west, ann, bob = [await gateway.member(name) for name in ("west", "ann", "bob")]
        with pytest.raises(Refusal, match="disable the brokers below"):
            await events.serve_broker(west, "west", SPACE, parent="mid")
        with pytest.raises(Refusal, match="disable the brokers below"):
            await events.serve_broker(west, "far", SPACE, parent="west")
        await disable(gateway, "west", "west")
        await events.serve_broker(west, "west", SPACE, parent="mid")
        subscription = await (await events.connect(ann, "west")).subscribe("true")
        await publish(await events.connect(bob, "top"), 1)
        assert await prices(subscription) == [1]
