"""A tree mends after a broker is replaced, however slow its links. The old keys then come back to the brokers.

After a move they would come from another side, so the brokers below are cut off.
"""

import random

import pytest

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.events.broker import CYCLE, MOVED, Broker, Position, add_ancestry
from geeg.extensions.events.notes import Ended, Key, Publication, Subscribed
from geeg.extensions.events.predicates import EXAMPLES
from geeg.proofs.brokers.networks import SPACE, Service
from geeg.spec.language import universe

WIDE, NARROW, _, HIGH = EXAMPLES
ME = Member(0)


@pytest.fixture(autouse=True)
def sizes():
    with universe({Channel: 4, Member: 1, Key: 8, Id: 1}):
        yield


class Line:
    """Brokers 0, 1 and so on, each the parent of the next. A lane that is `slow` delivers nothing."""

    def __init__(self, size, seed=0):
        self.net, self.chance, self.slow = Service[Broker](), random.Random(seed), set()
        self.brokers, self.lanes = self.net.servers, self.net.wire.lanes
        for place in range(size):
            self.start(place, Channel(place - 1) if place else None)
        self.work()

    def start(self, place, parent):
        position = Position(SPACE, parent, frozenset(Channel))
        self.brokers[Channel(place)] = Broker(position, ME, Channel(place), 0)
        self.call(place, "enabled")

    def replace(self, place):
        self.call(place, "disabled")
        self.start(place, self.brokers[Channel(place)].parent)

    def move(self, parents):
        """They are all disabled before any is served again."""
        for place in parents:
            self.call(place, "disabled")
        for place, parent in parents.items():
            self.start(place, None if parent is None else Channel(parent))

    def root_of(self, place):
        parent = self.brokers[Channel(place)].parent
        return place if parent is None else self.root_of(parent.value)

    def cut_off(self):
        return {place for place in range(len(self.brokers)) if self.brokers[Channel(place)].is_cut_off()}

    def call(self, place, name, *arguments):
        self.net.call(Channel(place), name, *arguments)

    def subscribe(self, place, key, filter):
        self.call(place, "subscribe", ME, Key(key), filter)

    def deliver(self, source, to):
        note = self.lanes[Channel(source), Channel(to), None].popleft()
        self.call(to, f"on_{type(note).__name__.lower()}", Channel(source), note)

    def fire(self, place, task):
        del self.brokers[Channel(place)].timers[task]
        self.call(place, "timer", task)

    def work(self, count=200):
        places = range(len(self.brokers))
        for _ in range(count):
            steps = [(self.fire, a, task) for a in places for task in self.brokers[Channel(a)].timers]
            busy = [(a, b) for a in places for b in places if self.lanes[Channel(a), Channel(b), None]]
            steps += [(self.deliver, *ends) for ends in busy if ends not in self.slow]
            if not steps:
                return
            step, *arguments = self.chance.choice(sorted(steps, key=lambda step: repr(step[1:])))
            step(*arguments)

    def told(self, place):
        return self.lanes[Channel(place), ME, None]

    def publish(self, place):
        self.call(place, "distributed", Message(Id(0), ME, Channel(place), HIGH, Headers(0)))
        return Publication(Id(0), ME, Channel(place), HIGH)


def test_a_broker_rejoins_though_a_slow_child_has_kept_a_key_that_is_offered_again():
    line = Line(4)
    line.subscribe(0, 0, WIDE)
    line.work()
    line.subscribe(2, 1, NARROW)
    line.work()
    line.slow = {(2, 3)}  # So the narrow key is not restored, and the wide one is not withdrawn.
    line.replace(1)
    line.work()
    line.slow = set()
    line.work()
    assert all(broker.has_joined and not broker.pending for broker in line.brokers.values())


def test_the_answer_to_an_offer_that_was_withdrawn_does_not_confirm_the_next():
    line = Line(4)
    line.slow = {(0, 1)}
    line.subscribe(3, 0, WIDE)
    line.work()
    line.slow = {(0, 1), (1, 0)}
    line.replace(2)
    line.work()
    line.slow = {(1, 0)}  # The old answer comes, while the withdrawal is still on its way.
    line.work()
    line.deliver(1, 0)
    assert not line.brokers[Channel(0)].filters and not line.told(3)
    line.slow = set()
    line.work()
    assert list(line.told(3)) == [Subscribed(Key(0), WIDE)]


def test_a_key_is_answered_again_for_a_broker_that_took_the_welcome_of_the_one_before():
    line = Line(3)
    line.slow = {(0, 1)}
    line.subscribe(2, 0, WIDE)
    line.replace(1)
    line.work(40)
    line.replace(1)
    line.deliver(0, 1)
    line.deliver(0, 1)
    assert line.brokers[Channel(1)].has_joined
    line.work()
    line.slow = set()
    for _ in range(3):  # It is told to begin anew, and is answered before it offers the key again.
        line.deliver(0, 1)
    line.work()
    assert list(line.told(2)) == [Subscribed(Key(0), WIDE)]


@pytest.mark.parametrize("place", range(4))
def test_after_a_replacement_under_traffic_every_subscription_is_in_force(place):
    for seed in range(25):
        line = Line(4, seed)
        homes = [line.chance.choice([other for other in range(4) if other != place]) for _ in range(4)]
        for key, home in enumerate(homes):
            line.subscribe(home, key, line.chance.choice([WIDE, NARROW]))
            line.work(line.chance.choice([0, 3, 30]))
        line.slow = {line.chance.choice([(a, b) for a in range(4) for b in range(4) if abs(a - b) == 1])}
        line.replace(place)
        line.work(40)
        line.slow = set()
        line.work(1000)
        assert all(broker.has_joined and not broker.pending for broker in line.brokers.values()), seed
        for origin in range(4):
            note = line.publish(origin)
            line.work()
            assert all(line.told(home).count(note) == 1 for home in homes), seed


@pytest.mark.parametrize(
    ("parents", "below"),
    [
        pytest.param({2: 0}, {3}, id="another parent"),
        pytest.param({2: None}, {3}, id="a parent becomes a root"),
        pytest.param({1: None}, {2, 3}, id="a grandparent becomes a root"),
        pytest.param({3: None, 0: 3}, {1, 2}, id="a root gets a parent"),
        pytest.param({1: None, 2: 1}, {3}, id="a grandparent moves and the parent is replaced"),
        pytest.param({1: None, 0: 1, 2: 0}, {3}, id="the same ancestors in another order"),
        pytest.param({2: 0, 3: 2}, set(), id="the safe way"),
        pytest.param({0: 1, 1: 2, 2: 3, 3: None}, set(), id="the safe way, upside down"),
    ],
)
def test_after_a_move_each_subscription_gets_its_events_or_is_told_that_it_has_ended(parents, below):
    for seed in range(8):
        line = Line(4, seed)
        for place in set(range(4)) - parents.keys():
            line.subscribe(place, place, line.chance.choice([WIDE, NARROW]))
            line.work(line.chance.choice([3, 200]))
        for broker in line.brokers.values():
            broker.members = {ME}
        line.slow = {line.chance.choice([(1, 0), (2, 1), (2, 3), (1, 2)])}
        line.move(parents)
        line.work(60)
        line.slow = set()
        line.work(1000)
        assert line.cut_off() == below and all(line.brokers[Channel(at)].declined == MOVED for at in below), seed
        assert all(line.told(place)[-1] == Ended(frozenset({Key(place)})) for place in below), seed
        line.move({place: line.brokers[Channel(place)].parent.value for place in below})
        line.work(1000)
        assert all(broker.has_joined and not broker.pending for broker in line.brokers.values()), seed
        for place in parents.keys() | below:
            line.subscribe(place, place + 4, WIDE)
        line.work(1000)
        for origin in range(4):
            note = line.publish(origin)
            line.work()
            for home in range(4):
                assert line.told(home).count(note) == (line.root_of(home) == line.root_of(origin)), seed


@pytest.mark.parametrize(("place", "parent"), [(0, 1), (0, 2), (0, 3), (1, 3)])
def test_a_broker_does_not_join_one_below_it_and_can_go_back(place, parent):
    line = Line(4)
    line.subscribe(3, 0, WIDE)
    line.work()
    line.move({place: parent})
    line.work(60)
    assert line.brokers[Channel(place)].declined == CYCLE and not line.brokers[Channel(place)].has_joined
    line.move({place: place - 1 if place else None})
    line.work(1000)
    note = line.publish(0)
    line.work()
    assert list(line.told(3)) == [Subscribed(Key(0), WIDE), note]


def test_a_welcome_from_a_new_place_is_not_taken_though_it_answers_a_first_join():
    line = Line(3)
    line.replace(2)
    line.deliver(2, 1)
    line.deliver(2, 1)
    line.replace(2)  # It takes its forerunner's welcome, and its own `Join` is still on its way.
    line.deliver(1, 2)
    line.deliver(1, 2)
    line.move({1: None})
    line.deliver(1, 2)
    for source, to in [(2, 1), (2, 1), (1, 2)]:
        line.deliver(source, to)
    assert Channel(2) in line.brokers[Channel(1)].links and not line.brokers[Channel(2)].has_joined
    line.work()
    assert line.cut_off() == {2} and not line.brokers[Channel(1)].links


def test_a_broker_that_was_stored_with_no_ancestry_is_given_its_first_step():
    for broker in Line(2).brokers.values():
        add_ancestry(state := {"channel": broker.channel, "parent": broker.parent})
        assert state["ancestry"] == broker.ancestry
