"""Punctuality as an application meets it, on each kind of gateway."""

import asyncio
import random
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from runtime.gatekeeper import Gatekeeper
from runtime.hosting import bodies, channel, drain, everywhere, hosted, opened, settle, take, waiting
from runtime.test_organisations import three

from geeg import Bounce, ManualClock, Refusal
from geeg.extensions import DAY, HOUR, MINUTE
from geeg.extensions.punctuality import (
    Breach,
    Fault,
    Gap,
    Messages,
    Policy,
    Punctuality,
    PunctualityCoordinator,
    Reply,
    Window,
    coordinate,
)
from geeg.extensions.punctuality.hours import is_within

ASKS, ANSWERS = Messages("asks"), Messages("answers")
OPINION = Reply("opinion", ASKS, ANSWERS, within=10)
STRICT = Reply("opinion", ASKS, ANSWERS, within=10, bounce=True)


class Office(SimpleNamespace):
    async def ask(self, case="1", body=b"ask", **headers):
        return await self.agency.send("asks", body, {"case": case, **headers})

    async def answer(self, case="1", body=b"answer", **headers):
        return await self.fire.send("answers", body, {"case": case, **headers})

    async def rule(self, *rules, **options):
        self.timing = await coordinate(self.clerk, {"asks": self.agency, "answers": self.fire}, rules, **options)

    async def later(self, milliseconds):
        await settle()
        self.clock.advance(milliseconds)
        await settle()

    async def found(self):
        """The new breaches."""
        await settle()
        breaches = await self.timing.breaches()
        await self.timing.acknowledge(breaches)
        return [(each.time, each.rule, each.case, each.fault.name, each.bounced) for each in sorted(breaches)]

    async def reasons(self, member):
        return [message.reason for message in await drain(member) if isinstance(message, Bounce)]


@asynccontextmanager
async def office(*rules, **options):
    """The coordinator and the two owners are in three organisations, if there is a broker."""
    async with hosted(clock=(clock := ManualClock())) as gateway:
        clerk, agency, fire = [await gateway.register(name) for name in ("clerk", "agency", "fire")]
        await channel("asks", agency, fire)
        await channel("answers", fire, agency)
        made = Office(clock=clock, clerk=clerk, agency=agency, fire=fire)
        await made.rule(*rules, **options)
        yield made


@everywhere
async def test_a_missed_deadline_is_reported_once_and_a_kept_one_never():
    async with office(OPINION) as o:
        _, late = await o.ask("kept"), await o.ask("late")
        report = await waiting(o.timing.wait())
        await o.later(10)
        await o.answer("kept")
        assert not report.done() and await o.timing.open_cases() == {"late"}
        await o.later(1)
        assert await report == {Breach(10, "opinion", "late", late, "asks", "agency", False, Fault.OVERDUE)}
        assert len(await o.found()) == 1
        await o.answer("late")
        await o.later(DAY)
        assert await o.found() == [] and await o.timing.open_cases() == set()
        assert await bodies(o.agency) == [b"answer"] * 2


@everywhere
async def test_a_late_reply_bounces_until_the_case_is_asked_again_or_closed():
    async with office(STRICT) as o:
        await o.ask("1"), await o.ask("2"), await o.later(11)
        await o.answer("1"), await o.answer("2")
        assert await o.reasons(o.fire) == ["it breaks the timing rule 'opinion'"] * 2
        assert await o.found() == [(10, "opinion", case, "OVERDUE", False) for case in "12"]
        await o.ask("1"), await o.timing.close("2")
        await o.answer("1"), await o.answer("2"), await o.later(DAY)
        assert await bodies(o.agency) == [b"answer"] * 2
        assert await o.found() == [] and await o.timing.open_cases() == set()


async def test_senders_and_steps_pick_the_messages_and_a_reminder_extends_nothing():
    request, reply = Messages("asks", step="ask"), Messages("answers", "fire", "opinion")
    async with office(Reply("opinion", request, reply, within=10, until=Messages("asks", step="drop"))) as o:
        await o.ask("other", step="note"), await o.ask("dropped", step="ask"), await o.ask("dropped", step="drop")
        await o.ask(step="ask"), await o.later(5), await o.ask(step="ask")
        await o.answer(step="receipt"), await o.agency.send("answers", b"", {"case": "1", "step": "opinion"})
        await o.later(6), await o.answer(step="opinion"), await o.later(DAY)
        assert await o.found() == [(10, "opinion", "1", "OVERDUE", False)]


@pytest.mark.parametrize("bounce", [False, True])
async def test_gaps_and_windows(bounce):
    beat = Gap("beat", ASKS, least=5, most=8, until=Messages("asks", step="end"), bounce=bounce)
    async with office(beat, Window("term", ANSWERS, opens=3, closes=6, bounce=bounce)) as o:
        for time, send in [(0, o.ask), (2, o.answer), (3, o.answer), (5, o.ask), (6, o.answer), (9, o.ask)]:
            await o.later(time - o.clock.now()), await send(body=b"%d" % time)
        await o.later(11), await o.ask(body=b"20"), await o.later(8), await o.ask(body=b"28", step="end")
        await o.later(DAY)
        assert await o.found() == [
            (2, "term", "1", "SHUT", bounce),
            (6, "term", "1", "SHUT", bounce),
            (9, "beat", "1", "EARLY", bounce),
            (13 if bounce else 17, "beat", "1", "OVERDUE", False),
        ]
        bounced = [m.body for member in (o.fire, o.agency) for m in await drain(member) if isinstance(m, Bounce)]
        assert bounced == [b"2", b"6", b"9"] * bounce
        assert await o.timing.open_cases() == set()


@everywhere
async def test_of_two_that_race_for_one_turn_one_bounces():
    async with office(Gap("calm", ASKS, least=5, bounce=True)) as o:
        await asyncio.gather(o.ask(), o.fire.send("asks", b"ask", {"case": "1"}))
        assert len(await o.reasons(o.agency) + await o.reasons(o.fire)) == 1
        assert await o.found() == [(0, "calm", "1", "EARLY", True)]


async def test_a_message_that_another_extension_rejects_counts_for_nothing():
    async with office(STRICT, Gap("calm", ANSWERS, least=5, bounce=True)) as o:
        await o.fire.enable(Gatekeeper, on="answers")
        await o.ask("1"), await o.ask("2")
        await o.answer("1", b"bad"), await o.answer("1"), await o.answer("2", b"bad"), await o.later(11)
        assert await o.reasons(o.fire) == ["bad", "bad"]
        assert await o.found() == [(10, "opinion", "2", "OVERDUE", False)]


async def test_a_later_extension_may_hold_for_longer_than_the_patience():
    async with office(Window("term", ASKS, closes=HOUR, bounce=True)) as o:
        gate = await o.agency.enable(Gatekeeper, on="asks")
        await o.ask(body=b"hold"), await o.later(2 * HOUR), await gate.open()
        assert await bodies(o.fire) == [b"hold"]
        assert await o.found() == [(2 * HOUR, "term", "1", "SHUT", False)]


async def test_a_message_that_was_held_before_bouncing_began_is_not_stuck():
    async with office() as o:
        gate = await o.agency.enable(Gatekeeper, on="asks", before=Punctuality)
        await o.ask(body=b"hold"), await o.rule(Gap("calm", ASKS, least=5, bounce=True)), await gate.open()
        assert await bodies(o.fire) == [b"hold"]


@everywhere
async def test_switching_under_traffic():
    async with office(OPINION, Reply("other", ASKS, ANSWERS, within=10)) as o:
        await o.ask("old")
        await o.timing.configure(Policy({"asks", "answers"}, [Reply("opinion", ASKS, ANSWERS, within=20)]))
        await o.ask("new"), await o.later(DAY)
        assert await o.found() == [(10, "opinion", "old", "OVERDUE", False), (20, "opinion", "new", "OVERDUE", False)]
        await o.rule(STRICT), await o.timing.disable(), await o.answer()
        assert await o.reasons(o.fire) == ["the coordinator of its timing rules is not enabled"]
        await o.fire.extension(Punctuality, on="answers").disable()

        async def switch():
            for _ in range(3):
                await o.rule(STRICT), await o.rule(OPINION)
                await o.fire.extension(Punctuality, on="answers").disable()

        sent = [b"%d" % n for n in range(30)]
        await asyncio.gather(switch(), *(o.answer(body=body) for body in sent))
        assert await bodies(o.agency) == sent and await o.found() == []


async def test_a_channel_that_is_not_listed_is_not_heeded():
    async with office(OPINION) as o:
        await channel("side", o.fire, o.agency)
        await o.fire.enable(Punctuality, {"coordinator": "clerk", "bounce": True}, on="side")
        await o.fire.send("side", b"")
        assert await o.reasons(o.fire) == ["the coordinator of its timing rules does not heed this channel"]


async def test_odd_cases_and_none():
    cases = ["", " ", "é\n<b>", "x" * 3000]
    async with office(OPINION, case_header="file") as o:
        await o.agency.send("asks", b"")
        for case in cases[1:]:
            await o.ask(file=case)
        assert await o.timing.open_cases() == set(cases)
        await o.later(11)
        assert [each[2] for each in await o.found()] == sorted(cases)


async def test_a_restart_loses_no_deadline_and_repeats_no_report(tmp_path):
    async with opened(tmp_path / "g.db", clock=(clock := ManualClock())) as gateway:
        clerk, fire = await gateway.register("clerk"), await gateway.register("fire")
        await channel("asks", clerk, fire), await channel("answers", clerk, fire)
        timing = await coordinate(clerk, {"asks": clerk, "answers": clerk}, [OPINION])
        for case in ("read", "unread", "missed", "kept"):
            await clerk.send("asks", b"", {"case": case})
            clock.advance(5)
        await timing.acknowledge([min(await timing.breaches())])
    async with opened(tmp_path / "g.db", clock=(clock := ManualClock(22))) as gateway:
        clerk, fire = await gateway.member("clerk"), await gateway.member("fire")
        timing = await coordinate(clerk, {"asks": clerk, "answers": clerk}, [OPINION])
        await fire.send("answers", b"", {"case": "kept"})
        clock.advance(DAY)
        assert [(each.time, each.case) for each in sorted(await timing.breaches())] == [(15, "unread"), (20, "missed")]


async def test_while_the_coordinator_is_away_reports_wait_and_inquiries_run_out(broker, tmp_path):
    clock, rules = ManualClock(), [Gap("calm", Messages("filings"), least=DAY)]
    async with three(broker, tmp_path, clock=clock) as world:
        await coordinate(world.firm, {"filings": None}, rules)
        part = await world.tax.enable(Punctuality, {"coordinator": "firm"}, on="filings")
        await settle(), await world.stop("firm")
        await world.tax.send("filings", b"1"), await world.tax.send("filings", b"2")
        await part.configure({"coordinator": "firm", "bounce": True})
        await world.tax.send("filings", b"3")
        clock.advance(MINUTE)
        assert (await take(world.tax)).reason == "the coordinator of its timing rules did not answer in time"
        await world.start("firm", clock=clock), await settle()
        [breach] = await world.firm.extension(PunctualityCoordinator).wait()
        assert (breach.time, breach.fault) == (MINUTE, Fault.EARLY)


async def test_a_reply_that_is_heard_before_its_request_answers_it(broker, tmp_path):
    """The coordinator comes back to the notes of two owners, which keep no order with each other."""
    async with three(broker, tmp_path) as world:
        await channel("answers", world.bank, world.tax)
        owners = {"filings": world.tax, "answers": world.bank}
        await coordinate(world.firm, owners, [Reply("opinion", Messages("filings"), ANSWERS, within=DAY)])
        await world.firm.unsubscribe("filings"), await settle(), await world.stop("firm")
        for case in map(str, range(10)):
            await world.tax.send("filings", b"", {"case": case}), await take(world.bank)
            await world.bank.send("answers", b"", {"case": case}), await take(world.tax)
        await world.tax.send("filings", b"", {"case": "unanswered"})
        await world.start("firm"), await settle()
        assert await world.firm.extension(PunctualityCoordinator).open_cases() == {"unanswered"}


@pytest.mark.parametrize("seed", range(3))
async def test_random_traffic_gives_the_breaches_that_its_log_shows(seed):
    chance, log = random.Random(seed), []
    async with office(OPINION, Gap("beat", ANSWERS, least=3, most=12)) as o:
        for _ in range(200):
            o.clock.advance(chance.choice([0, 1, 1, 2, 5]))
            is_ask, case = chance.random() < 0.5, chance.choice("abc")
            log.append((o.clock.now(), case, is_ask, await (o.ask if is_ask else o.answer)(case)))
        await o.later(DAY)
        expected = set()
        for place, (time, case, is_ask, id) in enumerate(log):
            answer = next((each for each in log[place + 1 :] if each[1:3] == (case, False)), (DAY, "", False, ""))
            if answer[0] - time > (10 if is_ask else 12):
                expected.add(("opinion" if is_ask else "beat", id, Fault.OVERDUE))
            if not is_ask and answer[0] - time < 3:
                expected.add(("beat", answer[3], Fault.EARLY))
        breaches = await o.timing.breaches()
        assert len(breaches) == len(expected) > 20 and {(b.rule, b.id, b.fault) for b in breaches} == expected
        kept = o.timing._running.machine
        assert not (kept.timers or kept.waiting or kept.pausers or kept.leads)


@pytest.mark.parametrize(
    ("hours", "moment", "is_open"),
    [
        ("Mon-Fri 09:00-17:00", "2027-01-04 09:00", True),
        ("Mon-Fri 09:00-17:00", "2027-01-04 17:00", False),
        ("Mon-Fri 09:00-17:00", "2027-01-03 12:00", False),
        ("Mon-Fri 09:00-17:00", "2027-07-05 08:00", True),  # Summer time.
        ("Mon-Fri 09:00-17:00", "2027-07-05 16:00", False),
        ("mon, WED 9:00 - 12:30, 14:00-17:00; Sat;", "2027-01-06 13:00", False),
        ("mon, WED 9:00 - 12:30, 14:00-17:00; Sat;", "2027-01-06 14:00", True),
        ("mon, WED 9:00 - 12:30, 14:00-17:00; Sat;", "2027-01-09 23:59", True),
        ("Sun 22:00-06:00", "2027-01-04 05:59", True),
        ("Sun 22:00-06:00", "2027-01-03 05:59", False),
        ("Fri-Mon", "2027-01-03 00:00", True),
        ("00:00-24:00", "2027-01-05 23:59", True),
    ],
)
def test_opening_hours_in_lisbon(hours, moment, is_open):
    time = int(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()) * 1000
    assert is_within(hours, "Europe/Lisbon", time) == is_open


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ([OPINION, STRICT], "2 rules are called 'opinion'"),
        ([Reply("r", ASKS, Messages("typo"), 1)], "in the rule 'r', 'typo' is not one of the coordinator's channels"),
        ([Reply("r", ASKS, ANSWERS, -1)], "`within` cannot be -1"),
        ([Reply("r", ASKS, ANSWERS, 1.5)], "within must be int"),
        ([Reply("r", "asks", ANSWERS, 1)], "request must be Messages"),
        ([Gap("g", ASKS)], "it needs `least` or `most`"),
        ([Gap("g", ASKS, 5, 4)], "least <= most"),
        ([Gap("g", ASKS, most=4, bounce=True)], "`bounce` needs `least`"),
        ([Window("w", ASKS)], "it needs `hours`, `opens` or `closes`"),
        ([Window("w", ASKS, opens=2, closes=2)], "it must open before it closes"),
        ([Window("w", ASKS, "")], "not two different times of day"),
        ([Window("w", ASKS, "9-17")], "'9-17' is not two different times of day"),
        ([Window("w", ASKS, "Monday 09:00-17:00")], "'Monday' is not a day"),
        ([Window("w", ASKS, "Mon", zone="../Lisbon")], "no time zone is called '../Lisbon'"),
        (["opinion"], "a rule must be a Reply, a Gap or a Window, not str"),
    ],
)
async def test_a_bad_policy_is_refused_and_changes_nothing(rules, words):
    async with office(OPINION) as o:
        with pytest.raises((Refusal, TypeError, ValueError)) as refusal:
            await o.rule(*rules)
        assert words in str(refusal.value)
        await o.ask(), await o.later(11)
        assert len(await o.found()) == 1
