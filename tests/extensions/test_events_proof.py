"""Both forms of the event service are proved, the axioms fit real trees, and seeded bugs break the claim itself."""

import random
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import geeg
from geeg.extensions import Channel, Headers, Id, Member, command
from geeg.extensions.events.broker import Broker, Position
from geeg.extensions.events.mailbox import Mailbox
from geeg.extensions.events.notes import Key, Publication, Welcome, Withdraw
from geeg.extensions.events.predicates import EXAMPLES, covers
from geeg.extensions.events.server import Central, Server, Settings
from geeg.proofs.brokers import BrokerSettles, BrokerTreeNotifies, CentralNotifies, MailboxKeepsEvents
from geeg.proofs.brokers.alone import Alone
from geeg.proofs.brokers.duties import Duties
from geeg.proofs.brokers.matching import Matching
from geeg.proofs.brokers.networks import SPACE, Star
from geeg.proofs.brokers.outline import OUTLINE
from geeg.proofs.brokers.paths import Paths
from geeg.proofs.brokers.trees import Brokers, Tree, reaches
from geeg.refine.engines.prove import prove_for_engine
from geeg.spec.language import Refused, Violation, keys_matching, universe
from geeg.spec.language.state import model_of

WIDE, NARROW, LOW, HIGH = EXAMPLES
ME, PLAIN = Member(0), Headers(0)


def tree_of(edges):
    """Its root and its parents. The first edge starts at the root."""
    return Channel(edges[0][0] if edges else 0), {Channel(child): Channel(parent) for parent, child in edges}


def broken_axioms(size, arguments):
    with universe({Channel: size}):
        tree, claims = Sapling(*arguments), model_of(network_with(Broker)).assumptions
        assert len(claims) == 6
        cases = ((claim, values) for claim in claims for values in product(Channel, repeat=len(claim.parameters)))
        return {claim.name for claim, values in cases if not claim.function(tree, *values)}


class Sapling:
    """A `Tree` that no assumption can refuse."""

    leads, is_edge, is_parent = Tree.leads, Tree.is_edge, Tree.is_parent

    def __init__(self, root, parents):
        self.root, self.parents = root, parents
        self.reach = {ends for ends in product(Channel, repeat=3) if reaches(frozenset(parents.items()), *ends)}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 7).flatmap(lambda size: st.permutations(range(size))), st.data())
def test_the_axioms_hold_of_real_trees(order, data):
    edges = [(data.draw(st.sampled_from(order[:place])), order[place]) for place in range(1, len(order))]
    assert not broken_axioms(len(order), tree_of(edges))


def test_the_axioms_rule_out_a_forest_and_a_cycle():
    assert "some_step_leads_anywhere" in broken_axioms(4, tree_of([(0, 1), (2, 3)]))
    assert "at_most_one_step_leads_anywhere" in broken_axioms(3, tree_of([(0, 1), (1, 2), (2, 0)]))


@pytest.mark.parametrize("suite", [CentralNotifies, BrokerTreeNotifies, BrokerSettles, MailboxKeepsEvents])
def test_each_suite_is_proved(suite):
    result = geeg.prove(suite, timeout=600)
    assert result.verdict == "proved", result.message


class NeverRestores(Broker):
    def drop(self, source: Member | Channel, keys: frozenset[Key]) -> None:
        Server.drop(self, source, keys)
        self.pending -= keys
        self.review({(to, key) for to in self.links for key in keys})

    def withdraw_if_unused(self, to: Channel, key: Key) -> None:
        if key in self.links[to].offered and key not in self.sources:
            del self.links[to].offered[key]
            self.out.send(to, Withdraw(key))


class WithdrawsBeforeItRestores(Broker):
    withdraw_if_unused = NeverRestores.withdraw_if_unused


class TrustsAnUnconfirmedCoverer(Broker):
    def place(self, to: Channel, key: Key) -> None:
        link = self.links[to]
        coverers = keys_matching(link.offered, covers, self.filters[self.sources[key], key]) & set(self.sources)
        if coverers:
            self.settle(to, key)
            link.hold_back(key, min(coverers))
        else:
            super().place(to, key)


class WelcomesAtOnce(Broker):
    def welcome_if_ready(self, to: Channel) -> None:
        if self.links[to].is_joining:
            self.links[to].is_joining = False
            self.out.send(to, Welcome(self.ancestry_of(to)))


class SendsEventsBack(Broker):
    def route(self, publication: Publication, came_from: Channel | None) -> None:
        super().route(publication, None)


def network_with(bug):
    class Faulty(Brokers[bug]):
        def broker(self, position: Position, owner: Member, channel: Channel) -> bug:
            return bug(position, owner, channel, 0)

    return Faulty


def run_at_random(suite, seed, size):
    """Members act at random on a random tree, and now and then all goes quiet. Gives the machine, at rest."""
    chance = random.Random(seed)
    keys, ids = iter(Key), iter(Id)
    machine = suite(ME, *tree_of([(chance.randrange(n), n) for n in range(1, size)]))
    net = machine.concrete

    def steps():
        yield from (("start", channel) for channel in Channel if channel not in net.started)
        for channel, server in net.servers.items():
            yield from (("review", channel, *task) if task else ("retry", channel) for task in server.timers)
        for (source, to, _), lane in net.wire.lanes.items():
            if lane:
                name = f"on_{type(lane[0]).__name__.lower()}"
                yield "to_mailbox" if to == ME else name if hasattr(Brokers, name) else "on_reply", source, to
        yield from (("read", ME, *slot) for slot, queue in net.mailboxes[ME].unread.items() if queue and queue[0])

    def work(count):
        while count and (ready := sorted(steps(), key=repr)):
            name, *arguments = chance.choice(ready)
            getattr(machine, name)(*arguments)
            count -= 1

    for _ in range(len(Id)):
        place, asked = Channel(chance.randrange(size)), machine.abstract.subscriptions
        with suppress(Refused):
            if (what := chance.random()) < 0.3 and len(asked) < len(Key):
                machine.subscribe(ME, place, next(keys, Key(0)), chance.choice([WIDE, NARROW]))
            elif what < 0.45 and asked:
                key = chance.choice(sorted(asked))
                machine.unsubscribe(ME, asked[key].channel, key)
            else:
                machine.notify(next(ids), ME, place, chance.choice([LOW, HIGH]), PLAIN)
        work(chance.choice([0, 1, 2, 3, 12]))
    work(2000)
    machine.rest()
    return machine


def runs(network, count):
    class Claim(Matching[network]): ...

    for seed in range(count):
        with universe({Channel: (size := 2 + seed % 3), Member: 1, Key: 8, Id: 30}):
            yield run_at_random(Claim, seed, size)


def test_at_rest_every_subscribe_has_returned_and_no_broker_keeps_what_has_left():
    delivered = 0
    for machine in runs(Brokers[Broker], 30):
        spec, delivered = machine.abstract, delivered + len(machine.abstract.delivered)
        assert spec.listening == spec.subscriptions.keys() - spec.gone
        for broker in machine.concrete.servers.values():
            assert broker.has_joined and not broker.pending and broker.sources.keys() <= spec.listening
            for link in broker.links.values():
                assert not (link.unsettled or link.waiting) and link.offered.keys() <= spec.listening
    assert delivered > 100


@pytest.mark.parametrize(
    ("bug", "words"),
    [
        (NeverRestores, "an event is lost"),
        (WithdrawsBeforeItRestores, "an event is lost"),
        (TrustsAnUnconfirmedCoverer, "an event is lost"),
        (WelcomesAtOnce, "an event is lost"),
        (SendsEventsBack, "it arrives twice"),
    ],
)
def test_a_seeded_bug_breaks_the_claim_itself(bug, words):
    with pytest.raises(Violation, match=words):
        list(runs(network_with(bug), 2000))


def test_a_covered_subscription_that_is_not_restored_fails_the_proof_and_comes_back_as_a_run():
    class Proof(Paths[network_with(NeverRestores)]):
        outline, example_sizes = OUTLINE, BrokerTreeNotifies.example_sizes

    result = prove_for_engine(Proof, timeout=600, hasty=True)
    assert result.verdict == "unknown" and "was not proved at the first attempt" in result.message
    result = geeg.test(Proof, runs=5000)
    assert result.verdict == "violated", result.message
    assert [call.action for call in result.counterexample.run.calls].count("subscribe") == 2


def test_a_central_server_that_repeats_an_event_breaks_the_claim():
    class Repeats(Central):
        def route(self, publication: Publication, came_from: Channel | None) -> None:
            super().route(publication, came_from)
            super().route(publication, came_from)

    class Faulty(Star[Repeats]):
        def central(self, owner: Member, channel: Channel) -> Repeats:
            return Repeats(Settings(SPACE), owner, channel, 0)

    class Claim(Matching[Faulty]): ...

    result = geeg.explore(Claim, sizes={Member: 1, Key: 1, Id: 1, Headers: 1})
    assert result.verdict == "violated" and "it arrives twice" in result.message, result.message


class OverlooksAKeyThatCameBack(Broker):
    def timer(self, task: tuple[Channel, Key] | None) -> None:
        if task is None or not (
            task[0] in self.links and task[1] in self.sources and task[1] in self.links[task[0]].offered
        ):
            super().timer(task)


def test_a_broker_that_overlooks_a_key_that_came_back_fails_the_proof_and_a_run():
    class Faulty(Alone[OverlooksAKeyThatCameBack]):
        def built(self, position: Position, owner: Member, channel: Channel) -> OverlooksAKeyThatCameBack:
            return OverlooksAKeyThatCameBack(position, owner, channel, 0)

    class Claim(Duties[Faulty]): ...

    assert geeg.prove(Claim, timeout=600).verdict == "not-inductive"
    with universe({Channel: 3, Member: 1, Key: 1}):
        parent, child, key = Channel(0), Channel(2), Key(0)
        machine = Claim(ME, Channel(1), parent, frozenset({child}))
        ancestry = frozenset({(Channel(1), parent)})
        machine.on_welcome(parent, ancestry)
        machine.on_join(child, SPACE, frozenset())
        machine.on_offer(parent, key, WIDE)
        machine.review(child, key)
        machine.on_confirm(child, key)
        machine.on_gone(parent)
        machine.on_offer(parent, key, WIDE)
        machine.review(child, key)
        machine.review(parent, key)
        machine.on_welcome(parent, ancestry)
        with pytest.raises(AssertionError, match="every key is confirmed or covered"):
            machine.rest()


def test_a_mailbox_that_takes_any_acknowledgement_breaks_the_claim():
    class Hasty(Mailbox):
        @command
        def ack(self, channel: Channel, key: Key, id: Id) -> None:
            if self.unread.get((channel, key)):
                self.unread[channel, key].popleft()

    class Claim(MailboxKeepsEvents):
        mailbox: Hasty

        def __init__(self, member: Member) -> None:
            self.mailbox = Hasty(None, member, 0)

    result = geeg.verify(Claim, timeout=600)
    assert result.verdict == "violated" and result.counterexample.run.calls[-1].action == "ack", result.message
