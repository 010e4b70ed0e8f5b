"""A tree mends after a broker is replaced, however slow its links. The old keys then come back to the brokers."""

import random

import pytest

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.events.broker import Broker, Position
from geeg.extensions.events.notes import Key, Publication, Subscribed
from geeg.extensions.events.predicates import EXAMPLES
from geeg.proofs.brokers.networks import SPACE, Service
from geeg.spec.language import universe

WIDE, NARROW, _, HIGH = EXAMPLES
ME = Member(0)


@pytest.fixture(autouse=True)
def sizes():
    with universe({Channel: 4, Member: 1, Key: 4, Id: 1}):
        yield


class Line:
    """Brokers 0, 1 and so on, each the parent of the next. A lane that is `slow` delivers nothing."""

    def __init__(self, size, seed=0):
        self.net, self.chance, self.slow = Service[Broker](), random.Random(seed), set()
        self.brokers, self.lanes = self.net.servers, self.net.wire.lanes
        for place in range(size):
            self.start(place)
        self.work()

    def start(self, place):
        position = Position(SPACE, Channel(place - 1) if place else None, frozenset(Channel))
        self.brokers[Channel(place)] = Broker(position, ME, Channel(place), 0)
        self.call(place, "enabled")

    def replace(self, place):
        self.call(place, "disabled")
        self.start(place)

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
        homes = [line.chance.choice([other for other in range(4) if other != place]) for _ in Key]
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
