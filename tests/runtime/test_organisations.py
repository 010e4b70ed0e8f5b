"""What only happens between organisations: absences, races, and peers that do not keep the protocol.

A new format gets new files beside the old ones, from `python -m runtime.test_organisations` in the folder `tests`.
"""

import asyncio
import gzip
import random
import sqlite3
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from runtime import gadgets as g
from runtime.hosting import ORGANISATIONS, bodies, channel, drain, opened, retried, settle, take, waiting

from geeg import Bounce, Gateway, Gone, ManualClock, Refusal, Refused
from geeg.core.protocol import signals as s
from geeg.core.protocol.epochs import Epoch, Notice
from geeg.core.runtime.amqp import MAX_PAYLOAD
from geeg.core.runtime.codec import Packed, encode
from geeg.core.runtime.limits import Payload
from geeg.core.runtime.remote import border
from geeg.core.runtime.remote.batches import BATCH, Departure, Invoke, Outbox, Referral, entry_reader
from geeg.core.runtime.remote.directory import prefix_of
from geeg.core.runtime.signals import NO_PAPERS, Asking, Briefed, Note
from geeg.core.runtime.store.durable import Durable
from geeg.core.runtime.store.file import VERSION
from geeg.extensions.authentication import Signer, SigningKey
from geeg.extensions.encryption import Keyring, PrivateKey
from geeg.spec import gateway as spec

FORMATS = Path(__file__).parent / "formats"
TAX, FIRM, BANK, FILINGS = spec.Member("tax"), spec.Member("firm"), spec.Member("bank"), spec.Channel("filings")
NEW_ID = f"{prefix_of('firm')}-999999"


@pytest.fixture(autouse=True)
def brief_lingering(monkeypatch):
    monkeypatch.setattr(border, "LINGER", 0.1)


class World(SimpleNamespace):
    """The organisations hub, tax and firm, which run the members bank, tax and firm."""

    async def start(self, *names, **options):
        for name in names:
            self.stacks[name] = stack = AsyncExitStack()
            place = {"file": self.folder / f"{name}.db", "administrator": "hub", **options}
            self.gateways[name] = gateway = await stack.enter_async_context(opened(self.addresses[name], **place))
            for member in gateway.members:
                setattr(self, member, await gateway.member(member))

    async def stop(self, *names):
        for name in names:
            await self.stacks.pop(name).aclose()

    def forge(self, organisation, to_organisation, source, to, signal):
        host = self.gateways[organisation]._host
        host.border.outbox.add(to_organisation, source, to, signal)
        host.post.run()

    def set_aside(self, organisation):
        return [row[0] for row in self.gateways[organisation]._host.store.file.read("SELECT reason FROM aside")]


@asynccontextmanager
async def three(broker, folder, **options):
    """If they are new, tax owns "filings", and all three subscribe."""
    world = World(addresses=broker.addresses(*ORGANISATIONS), folder=folder, stacks={}, gateways={})
    try:
        await world.start(*ORGANISATIONS, **options)
        if not hasattr(world, "tax"):
            for organisation, name in zip(ORGANISATIONS, ("bank", "tax", "firm"), strict=True):
                setattr(world, name, await world.gateways[organisation].register(name))
            await channel("filings", world.tax, world.firm, world.bank)
        yield world
    finally:
        await world.stop(*list(world.stacks))


async def test_a_bare_address_is_a_gateway_of_one_organisation(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    address = broker.addresses("tax")["tax"]
    async with Gateway.open(address) as gateway:
        await channel("filings", await gateway.register("tax"), firm := await gateway.register("firm"))
        await firm.send("filings", b"return")
    async with Gateway.open(address) as gateway:
        assert (await (await gateway.member("tax")).receive()).body == b"return"
    assert [file.name for file in (tmp_path / "geeg").iterdir()] == [f"tax@127.0.0.1+{broker.nodes[0].port}+geeg.db"]


async def test_a_file_stays_with_its_organisation_and_its_administrator(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        await world.stop("firm")
        file = tmp_path / "firm.db"
        for address, options, words in [
            (file, {}, "it is the file of 'firm', which uses a broker"),
            (world.addresses["tax"], {"file": file}, "it is the file of 'firm'"),
            (world.addresses["firm"], {"file": file, "administrator": "tax"}, "its administrator is 'hub', and cannot"),
        ]:
            with pytest.raises(Refused, match=words):
                async with Gateway.open(address, **options):
                    pass
        await world.start("firm", administrator=None)
        with pytest.raises(Refusal, match="only the administrator's organisation can, which is 'hub'"):
            await world.gateways["firm"].enable("discovery")


async def test_an_organisation_that_comes_back_with_a_new_file_is_fenced_off(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        await world.stop("firm")
        await world.start("firm", file=tmp_path / "new.db")
        with pytest.raises(Gone, match="the file is another or an older one"):
            await world.gateways["firm"].register("firm")
        assert "older one" in await world.gateways["firm"].ended()
        await world.stop("firm")
        await world.start("firm")
        await world.firm.send("filings", b"x")
        assert await bodies(world.tax) == [b"x"]


async def test_a_name_belongs_to_one_organisation_at_a_time(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        for organisation, name in ("hub", "firm"), ("tax", "firm"), ("firm", "bank"):
            rival = asyncio.create_task(world.gateways[organisation].register(name))
            await world.tax.send("filings", b"x")
            with pytest.raises(Refusal, match="that name is already registered"):
                await rival
        assert await bodies(world.firm) == await bodies(world.bank) == [b"x"] * 3
        await world.firm.unsubscribe("filings")
        await world.firm.unregister()
        heir = await world.gateways["tax"].register("firm")
        await heir.subscribe("filings")
        await world.bank.send("filings", b"y")
        assert await bodies(heir) == [b"y"]


async def test_no_two_need_be_running_at_once(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        await world.stop("hub", "tax")
        ids = [await world.firm.send("filings", b"%d" % n) for n in range(50)]
        (await waiting(world.gateways["firm"].register("late"))).cancel()
        await world.stop("firm")
        await world.start("tax")
        assert [(await take(world.tax)).id for _ in ids] == ids
        await world.stop("tax")
        await world.start("hub")
        assert [(await take(world.bank)).id for _ in ids] == ids
        await world.start("firm")
        assert (await world.gateways["firm"].member("late")).name == "late"


async def test_an_owners_answer_may_overtake_the_referral_and_wait_across_a_restart(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        await world.firm.unsubscribe("filings")
        await world.tax.enable(g.Mask, g.Key(1), on="filings")
        hub, late = world.gateways["hub"]._host.border, []
        hub._send = lambda *referral: late.append(referral)
        (await waiting(world.firm.subscribe("filings"))).cancel()
        await world.tax.send("filings", b"early")
        world.forge("hub", "firm", TAX, FIRM, s.Deliver(message(BANK, b"forged")))
        await settle()
        await world.stop("firm")
        await world.start("firm")
        subscribe = await waiting(world.firm.subscribe("filings"))
        world.forge("hub", *late[0])
        await subscribe
        assert await bodies(world.firm) == [b"early"] and len(world.set_aside("firm")) == 1


def message(sender, body=b"x", id=NEW_ID, flags=()):
    return spec.Message(spec.Id(id), sender, FILINGS, spec.Content(Payload(body, {}, None, flags)))


def data(*arguments, **keywords):
    return s.Data(spec.Outgoing(message(*arguments, **keywords), frozenset()))


FORGERIES = [
    ("firm", "tax", BANK, TAX, data(BANK), "not a subscriber from that organisation"),
    ("firm", "tax", BANK, TAX, s.Unsubscribe(FILINGS), "not a subscriber from that organisation"),
    ("firm", "tax", FIRM, TAX, data(BANK), "not its source's own"),
    ("firm", "tax", FIRM, TAX, data(FIRM, flags=("checked",)), "not its source's own"),
    ("firm", "tax", FIRM, TAX, data(FIRM, id=f"{prefix_of('hub')}-999999"), "not a new one"),
    ("firm", "tax", FIRM, TAX, data(FIRM, id=f"{prefix_of('firm')}-1"), "not a new one"),
    ("firm", "tax", FIRM, TAX, s.Register(), "no member sends that"),
    ("firm", "tax", FIRM, BANK, s.Closed(FILINGS), "for no member of this organisation"),
    ("firm", "tax", FIRM, None, s.Register(), "for the administrator, whose organisation is 'hub'"),
    ("firm", "tax", None, TAX, s.Ownership(FILINGS, False), "not from the administrator's"),
    ("firm", "tax", None, TAX, Asking(s.Join(FILINGS, spec.Member("spy")), NO_PAPERS, "firm"), "not from the admin"),
    ("firm", "hub", TAX, BANK, s.Deliver(message(TAX)), "not from the owner"),
    ("firm", "hub", FIRM, BANK, s.Closed(FILINGS), "not from the owner"),
    ("firm", "hub", TAX, BANK, s.Subscription(FILINGS, False), "not from the owner"),
    ("firm", "hub", TAX, BANK, Briefed(FILINGS, Notice(Epoch("e")), ()), "not from the owner"),
    ("firm", "hub", TAX, None, s.Release(FILINGS), "not registered to that organisation"),
    ("firm", "hub", BANK, None, s.Unregister(), "not registered to that organisation"),
    ("firm", "hub", FIRM, None, s.Release(FILINGS), "does not allow it now"),
    ("firm", "hub", FIRM, None, Asking(s.Join(FILINGS, FIRM), NO_PAPERS), "does not allow it now"),
    ("firm", "hub", spec.Member("x" * 4097), None, s.Register(), "longer than any organisation's max_name"),
    ("firm", "hub", FIRM, None, s.Create(spec.Channel("x" * 4097)), "longer than any organisation's max_name"),
    ("firm", "tax", None, None, Departure(BANK), "not from the administrator's"),
    ("tax", "hub", TAX, None, s.Unregister(), "does not allow it now"),
    ("tax", "firm", TAX, FIRM, s.Subscription(FILINGS, True), "does not allow it now"),
    ("tax", "firm", TAX, FIRM, s.Deliver(message(FIRM)), "does not allow it now"),
    ("tax", "firm", TAX, FIRM, s.Deliver(spec.Bounce(message(BANK), None)), "does not allow it now"),
    ("hub", "firm", None, FIRM, s.Membership(False), "does not allow it now"),
    ("hub", "firm", None, FIRM, Referral(FILINGS, BANK, "hub"), "does not allow it now"),
    ("hub", "tax", None, TAX, s.Ownership(FILINGS, False), "does not allow it now"),
]


async def test_what_the_protocol_does_not_allow_is_set_aside_and_stops_nothing(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        await world.firm.send("filings", b"first")
        for *forgery, words in FORGERIES:
            before = world.set_aside(forgery[1])
            world.forge(*forgery)
            await settle()
            [reason] = world.set_aside(forgery[1])[len(before) :]
            assert words in reason
        host, before = world.gateways["firm"]._host, len(world.set_aside("tax"))
        for payload in (
            b"\xc1",
            encode([2, []]),
            encode([1, [["firm", ["tax"], ["os.system", []]], 5]]),
            b"\x91" * 10**5,
        ):
            host.border.links.send("tax", payload)
        await world.firm.send("filings", b"second")
        assert await bodies(world.tax) == await bodies(world.bank) == [b"first", b"second"]
        assert len(world.set_aside("tax")) == before + 5


async def test_nothing_follows_an_unsubscribe_that_is_held(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        turnstile = await world.tax.enable(g.Turnstile, on="filings")
        held = await world.firm.send("filings", b"?")
        leave = await waiting(world.firm.unsubscribe("filings"))
        for signal in data(FIRM), s.Unsubscribe(FILINGS):
            world.forge("firm", "tax", FIRM, TAX, signal)
        await settle()
        await turnstile.let_through(held)
        await leave
        assert await bodies(world.bank) == [b"?"] and len(world.set_aside("tax")) == 2


@pytest.mark.parametrize("owner", ["tax", "bank"])  # The second is with the administrator.
async def test_giving_up_a_name_ends_the_subscriptions_that_were_left_open(broker, tmp_path, owner):
    async with three(broker, tmp_path) as world:
        await channel("loans", getattr(world, owner), world.firm)
        await world.stop("hub")
        await world.start("hub")
        world.forge("firm", "hub", FIRM, None, s.Unregister())
        await settle()
        heir = await world.gateways["hub"].register("firm")
        await world.firm.send("loans", b"from the old holder")
        await heir.subscribe("loans")
        await heir.send("loans", b"from the new holder")
        assert await bodies(getattr(world, owner)) == [b"from the new holder"]
        await getattr(world, owner).destroy("loans")


async def test_a_batch_of_faults_is_set_aside_in_bounded_work(broker, tmp_path, caplog):
    async with three(broker, tmp_path) as world:
        links, closed = world.gateways["firm"]._host.border.links, ["Closed", ["filings"]]
        links.send("tax", encode([1, [0] * 5000]))
        links.send("tax", encode([1, [["firm", [f"{n}" for n in range(5000)], closed]]]))
        links.send("tax", encode([1, [["firm", ["tax"] * 5000, ["Probe", [1, "filings", "audit"]]]]]))
        await world.firm.send("filings", b"x")
        assert await bodies(world.tax) == [b"x"]
        assert len(world.set_aside("tax")) == len(caplog.records) == 2 * (border.MAX_FAULTS + 1) + 1


def test_long_names_never_make_a_batch_too_large():
    outbox, names = Outbox(), [f"{n:4096}" for n in range(4000)]
    for signal in (signals := [s.Deliver(message(TAX, body)) for body in (b"1", b"2")]):
        for name in names:
            outbox.add("firm", TAX, spec.Member(name), signal)
    payloads = [payload for _, payload in outbox.payloads()]
    entries = [entry_reader()(entry) for payload in payloads for entry in BATCH.loads(payload)]
    got = [(to.value, signal.item.content.value.body) for _, addresses, signal in entries for to in addresses]
    assert got == [(name, signal.item.content.value.body) for signal in signals for name in names]
    assert max(map(len, payloads)) <= MAX_PAYLOAD


async def test_another_organisation_cannot_stop_a_member_from_sending_by_filling_its_inbox(broker, tmp_path):
    async with three(broker, tmp_path, max_inbox=1) as world:
        for _ in range(3):
            await world.bank.send("filings", b"flood")
        await settle()
        await world.firm.send("filings", b"x")
        assert await bodies(world.bank) == [b"x"]


async def test_a_message_costs_one_commit_at_each_stop_and_nothing_leaves_before_it(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("geeg.core.runtime.amqp.links.FIRST_PROBE", 60)  # The answer to a probe would commit too.

    def watch(name, host):
        connection, transport = host.store.file.connection, host.border.links._transport
        connection.set_trace_callback(lambda statement: statement == "COMMIT" and commits.append(name))

        def publish(*arguments, send=transport.publish, **keywords):
            is_early.append(connection.in_transaction)
            send(*arguments, **keywords)

        transport.publish = publish

    async with three(broker, tmp_path) as world:
        await settle()
        commits, is_early = [], []
        for name, gateway in world.gateways.items():
            watch(name, gateway._host)
        for _ in range(3):
            await world.firm.send("filings", b"x")
            await settle()
        assert commits == ["firm", "tax", "hub"] * 3 and is_early and not any(is_early)
        await world.stop("firm")
        with closing(sqlite3.connect(tmp_path / "firm.db")) as connection:
            assert connection.execute("SELECT * FROM backlog").fetchall() == []


async def test_a_send_is_committed_though_no_frame_can_leave(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        host = world.gateways["firm"]._host
        await host.border.links.close()
        await world.firm.send("filings", b"x")
        assert not host.store.file.connection.in_transaction


async def test_a_long_held_lane_waits_on_disk_and_goes_in_order(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        turnstile = await world.tax.enable(g.Turnstile, on="filings")
        held = await world.firm.send("filings", b"?")
        ids = await asyncio.gather(*(world.firm.send("filings", bytes(500)) for _ in range(2500)))
        await settle()
        [lane] = world.gateways["tax"]._host.post.held.values()
        assert len(lane) == 2501 and len(lane._front) < 1500
        await turnstile.let_through(held)
        assert [(await world.bank.receive()).id for _ in range(2501)] == [held, *ids]


async def test_a_call_from_another_organisation_is_checked_where_it_runs(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        with pytest.raises(Refusal, match="it is not enabled"):
            await world.firm.extension(g.Turnstile, on="filings").let_through("x")
        await world.tax.enable(g.Turnstile, on="filings")
        replies = world.gateways["firm"]._host.border.calls.replies
        for source, command, arguments, words in [
            (BANK, "let_through", ["x"], "not subscribed"),
            (TAX, "forget", [], "not subscribed"),
            (FIRM, "forget", [], "only whoever enabled it"),
            (FIRM, "relay", [], "no such command"),
            (FIRM, "let_through", [1], "its arguments do not fit"),
        ]:
            invoke = Invoke(1, FILINGS, "runtime.gadgets:Turnstile", command, Packed(data=encode(arguments)))
            world.forge("firm", "tax", source, TAX, invoke)
            assert words in (await replies.expect(("tax", 1))).refusal


async def test_a_subscriber_needs_the_edge_and_an_unknown_one_imports_nothing(broker, tmp_path, capsys):
    async with three(broker, tmp_path) as world:
        for member in world.tax, world.bank:
            await member.enable(g.Wallet, g.Text())
        with pytest.raises(Refusal, match="'firm' has not enabled Wallet, which NeedsWallet needs"):
            await world.tax.enable(g.NeedsWallet, on="filings")
        await world.firm.unsubscribe("filings")
        await world.tax.enable(g.NeedsWallet, on="filings")
        with pytest.raises(Refusal, match="has not enabled Wallet"):
            await world.firm.subscribe("filings")
        await world.firm.enable(g.Wallet, g.Text())
        await world.firm.subscribe("filings")

        notes = (Note("this:Zen", Packed(data=encode(None))),)
        world.forge("tax", "firm", TAX, FIRM, Briefed(FILINGS, Notice(Epoch("e")), notes))
        stamped = message(TAX).saying(spec.Content(Payload(b"x", {}, Epoch("e"))))
        world.forge("tax", "firm", TAX, FIRM, s.Deliver(stamped))
        assert "has not enabled the edge" in (await take(world.firm)).flags[0]
        with pytest.raises(Refusal, match="has not enabled the edge of the channel's extension 'this:Zen'"):
            await world.firm.send("filings", b"secret")
        assert "Beautiful" not in capsys.readouterr().out


@pytest.mark.parametrize("seed", range(3))
async def test_sends_race_with_leaving_destroying_and_switching(broker, tmp_path, seed):
    dice, sent = random.Random(seed), {}

    async def pause():
        await asyncio.sleep(dice.choice([0, 0, 0.002]))

    async def talk(member):
        for n in range(60):
            with suppress(Refusal):
                if "filings" not in member.subscriptions:
                    await member.subscribe("filings")
                sent[await member.send("filings", b"%d" % n)] = member.name, b"%d" % n
                if dice.random() < 0.1:
                    await member.unsubscribe("filings")
            await pause()

    async def switch(tax):
        while not all(task.done() for task in talking):
            mask = await tax.enable(g.Mask, g.Key(1), on="filings")
            await pause()
            await (mask.disable() if dice.random() < 0.5 else mask.configure(g.Key(7)))
            await tax.destroy("filings")
            await tax.create("filings")

    async with three(broker, tmp_path) as world:
        await world.tax.unsubscribe("filings")
        talking = [asyncio.create_task(talk(member)) for member in (world.firm, world.bank)]
        await asyncio.gather(switch(world.tax), *talking)
        got = {member.name: await drain(member) for member in (world.firm, world.bank)}
        everything = [*got["firm"], *got["bank"]]
        assert len({m.id for m in everything}) == len(everything) > 0
        assert all(sent[m.id] == (m.sender, m.body) and not m.flags for m in everything)
        for name, messages in got.items():
            assert all(isinstance(m, Bounce) == (m.sender == name) for m in messages)
            numbers = [int(m.body) for m in messages if m.sender != name]
            assert numbers == sorted(numbers)
        assert [world.set_aside(name) for name in ORGANISATIONS] == [[], [], []]


async def test_failed_commits_at_every_organisation_lose_and_repeat_nothing(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("geeg.core.runtime.host.REST", 0.001)
    monkeypatch.setattr("geeg.core.runtime.amqp.links.FIRST_PROBE", 0.01)
    monkeypatch.setattr("geeg.core.runtime.amqp.links.LAST_PROBE", 0.05)
    dice = random.Random(0)

    def write_or_fail(store, write=Durable._write):
        if store.file.connection.in_transaction and dice.random() < 0.2:
            raise sqlite3.OperationalError("disk I/O error")
        write(store)

    async def send():
        for n in range(40):
            await retried(world.firm.send, "filings", b"%d" % n)
            if n % 10 == 0:
                await retried(world.firm.unsubscribe, "filings")
                await retried(world.firm.subscribe, "filings")
                await retried(mask.configure, g.Key(n))

    async with three(broker, tmp_path) as world:
        mask = await world.tax.enable(g.Mask, g.Key(1), on="filings")
        with monkeypatch.context() as patch:
            patch.setattr(Durable, "_write", write_or_fail)
            await send()
        for member in world.tax, world.bank:
            assert [(m.body, m.flags) for m in await drain(member)] == [(b"%d" % n, ()) for n in range(40)]
        assert [world.set_aside(name) for name in ORGANISATIONS] == [[], [], []]


async def write_example(broker, folder):
    """An encrypted and signed channel, with a batch in a backlog, a held lane, and a request that is under way."""
    async with three(broker, folder, clock=ManualClock(1000)) as world:
        publics = {"encryption": {}, "authentication": {}}
        for n, member in enumerate((world.tax, world.firm, world.bank), 1):
            for name, edge, key in ("encryption", Keyring, PrivateKey), ("authentication", Signer, SigningKey):
                await member.enable(edge, key(bytes([n]) * 32))
                publics[name][member.name] = key(bytes([n]) * 32).public
        for name, keys in publics.items():
            await world.tax.enable(name, {"keys": keys}, on="filings")
        await world.tax.enable(g.Turnstile, on="filings")
        await world.bank.send("filings", b"?held", key="held")
        await settle()
        await world.stop("hub", "tax")
        await world.firm.send("filings", b"unsent", {"é": "☃"})
        (await waiting(world.firm.create("queries"))).cancel()


@pytest.mark.parametrize("version", range(1, VERSION + 1))
async def test_organisations_files_of_each_format_open_whole(broker, tmp_path, version):
    for name in ORGANISATIONS:
        (tmp_path / f"{name}.db").write_bytes(gzip.decompress((FORMATS / f"{version}-{name}.db.gz").read_bytes()))
    async with three(broker, tmp_path, clock=ManualClock()) as world:
        message = await take(world.bank)
        assert (message.sender, message.body, message.headers, message.flags) == ("firm", b"unsent", {"é": "☃"}, ())
        held = await world.bank.send("filings", b"?held", key="held")
        await world.firm.extension(g.Turnstile, on="filings").let_through(held)
        assert await bodies(world.firm) == [b"?held"] and world.firm.channels == {"queries"}


if __name__ == "__main__":
    from rabbit import Rabbit

    with Rabbit() as rabbit, tempfile.TemporaryDirectory() as scratch:
        asyncio.run(write_example(rabbit, Path(scratch)))
        for organisation in ORGANISATIONS:
            with (FORMATS / f"{VERSION}-{organisation}.db.gz").open("xb") as packed:
                packed.write(gzip.compress(Path(scratch, f"{organisation}.db").read_bytes(), mtime=0))
