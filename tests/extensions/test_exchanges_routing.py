"""The trie and the indexes against their definitions, and the whole extension against RabbitMQ."""

import csv
import os
import random
from itertools import product
from pathlib import Path

import pika
import pytest
from runtime.hosting import bodies, drain

from geeg import Refusal
from geeg.extensions import Member, headers_from
from geeg.extensions.exchanges import Binding, Kind, Queue
from geeg.extensions.exchanges.table import Fallback, Rule, is_taken, touches
from geeg.extensions.exchanges.terms import topic_matches
from geeg.extensions.exchanges.topics import Trie
from geeg.spec.language import matching
from geeg.spec.language.indexes import IndexingJournal, scan
from tests.extensions.exchanges_support import bus

PUBLIC = Path(__file__).parents[3] / "shared/public/amqp"


def rows(table):
    if not (PUBLIC / table).exists():
        (pytest.fail if os.environ.get("GEEG_TEST_EVERYTHING") else pytest.skip)(f"{PUBLIC / table} is absent")
    with (PUBLIC / table).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


def keys(words, most):
    return sorted({".".join(each) for length in range(most + 1) for each in product(words, repeat=length)})


def random_key(chance, words):
    return ".".join(chance.choices(words, k=chance.randrange(4)))


def test_the_trie_agrees_with_the_definition_on_all_short_patterns_as_they_come_and_go():
    patterns, trie = keys(["a", "", "*", "#"], 4), Trie()
    for pattern in patterns:
        trie.add(pattern, pattern)
    random.Random(0).shuffle(patterns)
    while patterns:
        for key in keys(["a", "", "#"], 4):
            assert sorted(trie.find(key)) == sorted(each for each in patterns if topic_matches(each, key))
        for pattern in patterns[len(patterns) // 3 :]:
            trie.remove(pattern, pattern)
        del patterns[len(patterns) // 3 :]
    assert not trie


@pytest.mark.parametrize("pattern", ["#." * 127 + "b", "#.a." * 63 + "b", "#.*." * 63 + "b"], ids=["#", "#.a", "#.*"])
def test_a_pattern_with_many_hashes_ends_where_backtracking_never_would(pattern):
    trie = Trie()
    trie.add(pattern, "found")
    for key, found in {"a." * 127 + "a": [], "a." * 127 + "b": ["found"]}.items():
        assert trie.find(key) == found
        assert topic_matches(pattern, key) == bool(found)


def test_the_indexes_agree_with_their_definitions_through_writes_and_undos():
    chance, journal, found = random.Random(0), IndexingJournal(), 0
    table, names, queues = journal.watched(set()), ["w", "x", "y", "z"], [Member("x"), Member("q")]
    for _ in range(400):
        for _ in range(chance.randrange(4)):
            source, key = chance.choice(names), random_key(chance, "a*#")
            if len(table) > chance.randrange(16):
                table.remove(chance.choice(sorted(table, key=repr)))
            elif chance.random() < 0.2:
                table.add(Fallback(source, chance.choice(names)))
            else:
                binding = Binding(source, key, chance.choice(names + queues), headers_from({}))
                table.add(Rule(binding, chance.choice(list(Kind))))
        question, end = (table, chance.choice(names), random_key(chance, "ab")), chance.choice(names + queues)
        taken = matching(table, is_taken, *question)
        assert taken == scan(table, is_taken, *question)
        assert matching(table, touches, end) == scan(table, touches, end)
        found += any(rule.binding.source != question[1] for rule in taken)
        chance.choice([journal.commit, journal.commit, journal.undo, list])()
    assert found > 20
    assert len(table._followers) == 2


@pytest.mark.parametrize("table", ["topic-published.tsv", "topic-observed.tsv"])
async def test_every_public_topic_case_agrees(table):
    cases = rows(table)
    assert len(cases) > 400
    assert [topic_matches(pattern, key) for pattern, key, _ in cases] == [answer == "yes" for *_, answer in cases]
    async with bus("q") as (t, queue):
        for n, (pattern, key, _) in enumerate(cases):
            await queue.bind("topic", pattern)
            await t.shop.publish("topic", key, b"%d" % n, mandatory=False)
            await queue.unbind("topic", pattern)
        assert await bodies(queue.member) == [b"%d" % n for n, case in enumerate(cases) if case[2] == "yes"]


class Scenarios:
    """Each gives its result in the words of behaviour-observed.tsv. A refusal stands for a closed AMQP channel."""

    def __init__(self, t, a, b):
        self.gateway, self.shop, self.a, self.b = t.gateway, t.shop, a, b

    async def got(self, queue):
        return [body.decode() for body in await bodies(queue.member)]

    async def fate(self, exchange, **options):
        await self.shop.publish(exchange, "k", b"1", **options)
        codes = {"unroutable": "returned 312, then confirmed", "no exchange": "404", "internal": "403"}
        for bounce in await drain(self.shop.member):
            (code,) = [code for words, code in codes.items() if words in bounce.reason]
            return f"channel closed {code}" if code.isdigit() else code
        return await self.got(self.a) or "confirmed"

    async def refused(self, call, words, code):
        with pytest.raises(Refusal, match=words):
            await call
        return f"channel closed {code}"

    async def twice(self, arguments):
        await self.a.bind("direct", "k")
        await self.a.bind("direct", "k", arguments)
        await self.shop.publish("direct", "k", b"1")
        first = await self.got(self.a)
        await self.a.unbind("direct", "k")
        await self.shop.publish("direct", "k", b"2")
        return first, await self.got(self.a)

    async def fanout(self):
        await self.a.bind("fanout", "other")
        return await self.fate("fanout"), await self.got(self.b)

    async def direct(self):
        await self.a.bind("direct", "#")
        for key in "a#":
            await self.shop.publish("direct", key, key.encode())
        return await self.got(self.a)

    async def cycle(self):
        for source, destination in (("fanout", "direct"), ("direct", "fanout")):
            await self.shop.bind_exchange(destination, source, "k")
            await self.a.bind(source, "k")
        return await self.fate("fanout")

    async def alternate(self, key):
        await self.shop.declare_exchange("x", alternate="fanout")
        await self.shop.bind_exchange("topic", "x", key)
        await self.a.bind("fanout")
        return await self.fate("x")

    async def internal(self):
        await self.shop.declare_exchange("x", internal=True)
        return await self.fate("x")

    async def reserved(self):
        return await self.refused(Queue.declare(await self.gateway.register("amq.x"), "bus"), "reserved", 403)

    async def absent(self):
        await self.a.unbind("direct", "k")
        await self.a.unbind("x", "k")
        await self.shop.unbind_exchange("x", "y")
        await self.shop.delete_exchange("x")
        await Queue(self.shop.member, "elsewhere").delete()
        return "ok"


SCENARIOS = {
    "bind twice": lambda s: s.twice({}),
    "same, bindings differing": lambda s: s.twice({"a": "1"}),
    "fanout:": Scenarios.fanout,
    "direct bound": Scenarios.direct,
    "exchange cycle": Scenarios.cycle,
    "mandatory; has alternate": lambda s: s.alternate("k"),
    "mandatory; no match": lambda s: s.alternate("other"),
    "unroutable mandatory": lambda s: s.fate("direct"),
    "unroutable not": lambda s: s.fate("direct", mandatory=False),
    "publish to missing": lambda s: s.fate("x"),
    "publish to internal": Scenarios.internal,
    "bind to default": lambda s: s.refused(s.a.bind(""), "default exchange", 403),
    "declare queue amq": Scenarios.reserved,
    "redeclare": lambda s: s.refused(s.shop.declare_exchange("direct", "topic"), "another way", 406),
    "unbind / delete": Scenarios.absent,
}
NOT_ROUTING = ("classic:", "quorum:", "ack twice", "prefetch")
"""These are of AMQP's consumers. A queue is read with the gateway's own `receive` and `ack`."""


async def test_every_public_routing_behaviour_agrees():
    cases = [row for row in rows("behaviour-observed.tsv") if not row[0].startswith(NOT_ROUTING)]
    assert len(cases) == len(SCENARIOS)
    for name, result in cases:
        (scenario,) = [scenario for start, scenario in SCENARIOS.items() if name.startswith(start)]
        async with bus("a", "b") as parts:
            assert str(await scenario(Scenarios(*parts))) == result, name


WORDS = ["a", "a", "b", "", "*", "#", "é", "a*"]


@pytest.mark.parametrize("seed", range(3))
async def test_random_bindings_and_keys_reach_the_queues_that_they_do_in_rabbitmq(broker, seed):
    chance, names = random.Random(seed), [f"q{seed}{n}" for n in range(4)]
    exchanges, bound, returned = [f"x{seed}{n}" for n in range(5)], [], []
    async with bus(*names) as (t, *queues):
        with broker.channel() as rabbit:

            async def declare(name, kind):
                alternate = chance.choice([None, None, "absent", *exchanges])
                arguments = {"alternate-exchange": alternate} if alternate else None
                rabbit.exchange_declare(name, kind, arguments=arguments)
                await t.shop.declare_exchange(name, kind, alternate=alternate)

            async def change(verb, destination, source, key):
                if isinstance(destination, Queue):
                    getattr(rabbit, f"queue_{verb}")(destination.name, source, key)
                    await getattr(destination, verb)(source, key)
                else:
                    getattr(rabbit, f"exchange_{verb}")(destination, source, key)
                    await getattr(t.shop, f"{verb}_exchange")(destination, source, key)

            for name in names:
                rabbit.queue_declare(name, exclusive=True)
            for name, kind in zip(exchanges, ["topic", "topic", "topic", "direct", "fanout"], strict=True):
                await declare(name, kind)
            for n in range(600):
                exchange, dice = chance.choice(exchanges), chance.random()
                if dice < 0.01:
                    rabbit.exchange_delete(exchange)
                    await t.shop.delete_exchange(exchange)
                    await declare(exchange, chance.choice(["topic", "direct", "fanout"]))
                elif dice < 0.3 and len(bound) > chance.randrange(15, 40):
                    await change("unbind", *bound.pop(chance.randrange(len(bound))))
                elif dice < 0.3:
                    bound.append((chance.choice(queues * 2 + exchanges), exchange, random_key(chance, WORDS)))
                    await change("bind", *bound[-1])
                else:
                    key = random_key(chance, WORDS)
                    if dice < 0.35:
                        exchange, key = "", chance.choice([*names, "nobody"])
                    await t.shop.publish(exchange, key, b"%d" % n)
                    try:
                        rabbit.basic_publish(exchange, key, b"%d" % n, mandatory=True)
                    except pika.exceptions.UnroutableError:
                        returned.append(b"%d" % n)
            for queue in queues:
                theirs = list(iter(lambda name=queue.name: rabbit.basic_get(name, auto_ack=True)[2], None))
                assert await bodies(queue.member) == theirs
                assert len(theirs) > 10
            assert await bodies(t.shop.member) == returned
            assert len(returned) > 10
            for name in exchanges:
                rabbit.exchange_delete(name)
