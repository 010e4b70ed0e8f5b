"""What punctuality means: `Judge` says what a breach is, and `Hearing` which messages come before the judge."""

from dataclasses import dataclass

from geeg.extensions import Channel, Id, Member
from geeg.extensions.punctuality.rules import (
    MOST_LEAD,
    Breach,
    Deadline,
    Duty,
    Fault,
    Name,
    Rule,
    Sighting,
    Thread,
    breach_of,
)
from geeg.spec.language import Machine, action, require


@dataclass(frozen=True)
class Pause:
    by: Id
    until: int


@dataclass(frozen=True)
class Stray:
    """An answer that was heard when nothing was waiting for it."""

    stamp: int
    until: int


class Judge(Machine):
    """It has no timers and no index, and remembers every deadline."""

    now: int
    rules: dict[Name, Rule]

    duties: dict[Deadline, Duty]
    ended: dict[Deadline, int]
    """When each was answered or waived."""
    reported: set[Deadline]
    pauses: dict[Thread, Pause]
    strays: dict[Thread, Stray]
    unread: set[Breach]

    def __init__(self, now: int, rules: dict[Name, Rule]) -> None:
        self.now, self.rules = now, dict(rules)

    def is_missed(self, deadline: Deadline) -> bool:
        return deadline in self.duties and self.duties[deadline].due < self.ended.get(deadline, self.now)

    def is_open(self, deadline: Deadline) -> bool:
        return deadline not in self.ended and (self.duties[deadline].is_strict or not self.is_missed(deadline))

    def is_paused(self, thread: Thread) -> bool:
        return thread in self.pauses and self.now < self.pauses[thread].until

    def is_early(self, name: Name, seen: Sighting) -> bool:
        thread = Thread(name, seen.case)
        return self.rules[name].pause(seen) > 0 and self.is_paused(thread) and self.pauses[thread].by != seen.id

    def is_overtaken(self, thread: Thread, stamp: int) -> bool:
        """Whether an answer that was distributed after this stamp has already been heard."""
        return thread in self.strays and self.now < self.strays[thread].until and stamp < self.strays[thread].stamp

    def open_in(self, thread: Thread) -> set[Deadline]:
        return {deadline for deadline in self.duties if deadline.thread == thread and self.is_open(deadline)}

    def is_late(self, name: Name, seen: Sighting) -> bool:
        open = self.open_in(Thread(name, seen.case))
        return self.rules[name].must_be_in_time(seen) and bool(open) and all(self.is_missed(d) for d in open)

    def judge(self, name: Name, seen: Sighting, *, bounced: bool) -> None:
        if self.rules[name].is_shut(seen, self.now):
            self.unread.add(breach_of(name, seen, Fault.SHUT, self.now, bounced=bounced))
        elif self.is_early(name, seen):
            self.unread.add(breach_of(name, seen, Fault.EARLY, self.now, bounced=bounced))

    def end(self, deadline: Deadline) -> None:
        self.ended.setdefault(deadline, self.now)

    def catch_up(self) -> None:
        require(all(d in self.reported for d in self.duties if self.is_missed(d)), "every breach is reported")

    @action
    def tick(self, later_by: int) -> None:
        require(later_by > 0)
        self.now += later_by

    @action
    def report(self, deadline: Deadline) -> None:
        require(self.is_missed(deadline), "only a breach is reported")
        require(deadline not in self.reported, "a breach is reported once")
        self.reported.add(deadline)
        self.unread.add(breach_of(deadline.rule, deadline.seen, Fault.OVERDUE, self.duties[deadline].due))

    @action
    def hear(self, seen: Sighting, stamp: int) -> None:
        """The message was distributed, at this time by its owner's clock."""
        self.catch_up()
        for name, rule in self.rules.items():
            if rule.can_overtake(seen) and not self.open_in(thread := Thread(name, seen.case)):
                latest = self.strays[thread].stamp if self.is_overtaken(thread, stamp) else stamp
                self.strays[thread] = Stray(latest, self.now + MOST_LEAD)
        for name in self.rules:
            self.judge(name, seen, bounced=False)
        for earlier in self.duties:
            if earlier.seen.case == seen.case and earlier.rule in self.rules and self.rules[earlier.rule].answers(seen):
                self.end(earlier)
        for name, rule in self.rules.items():
            allowance = rule.allowance(seen)
            if allowance is not None and not self.is_overtaken(Thread(name, seen.case), stamp):
                self.duties[Deadline(name, seen)] = Duty(self.now + allowance, rule.bounces_late_answers())
                self.ended.pop(Deadline(name, seen), None)
                self.reported.discard(Deadline(name, seen))
            if rule.ends(seen):
                self.pauses.pop(Thread(name, seen.case), None)
            elif rule.pause(seen) > 0:
                self.pauses[Thread(name, seen.case)] = Pause(seen.id, self.now + rule.pause(seen))

    @action
    def inquire(self, seen: Sighting, is_refused: bool) -> None:
        """A late answer is no second breach: its deadline has been reported."""
        self.catch_up()
        strict = {name for name, rule in self.rules.items() if rule.bounce}
        broken = {
            name
            for name in strict
            if self.rules[name].is_shut(seen, self.now) or self.is_early(name, seen) or self.is_late(name, seen)
        }
        require(is_refused == bool(broken), "a message is refused just when it breaks a rule that bounces")
        for name in broken:
            self.judge(name, seen, bounced=True)
        for name in strict:
            if not is_refused and self.rules[name].pause(seen) > 0:
                self.pauses[Thread(name, seen.case)] = Pause(seen.id, self.now + self.rules[name].pause(seen))

    @action
    def withdraw(self, seen: Sighting) -> None:
        self.pauses = {t: p for t, p in self.pauses.items() if t.case != seen.case or p.by != seen.id}

    @action
    def adopt(self, rules: dict[Name, Rule]) -> None:
        self.catch_up()
        kept = {name for name, rule in self.rules.items() if name in rules and type(rules[name]) is type(rule)}
        for deadline in self.duties:
            if deadline.rule not in kept:
                self.end(deadline)
        self.pauses = {thread: pause for thread, pause in self.pauses.items() if thread.rule in kept}
        self.strays = {thread: stray for thread, stray in self.strays.items() if thread.rule in kept}
        self.rules = dict(rules)

    @action
    def close(self, case: str) -> None:
        self.catch_up()
        for deadline in self.duties:
            if deadline.seen.case == case:
                self.end(deadline)
        self.pauses = {thread: pause for thread, pause in self.pauses.items() if thread.case != case}
        self.strays = {thread: stray for thread, stray in self.strays.items() if thread.case != case}

    @action
    def breaches(self) -> frozenset[Breach]:
        self.catch_up()
        return frozenset(self.unread)

    @action
    def acknowledge(self, breaches: frozenset[Breach]) -> None:
        self.unread -= breaches

    @action
    def open_cases(self) -> frozenset[str]:
        waiting = {deadline.seen.case for deadline in self.duties if self.is_open(deadline)}
        return frozenset(waiting | {thread.case for thread in self.pauses if self.is_paused(thread)})


class Hearing(Machine):
    """A judge hears once of each message that is distributed, and of no other. One that waited for it had its leave."""

    distributed: set[tuple[Channel, Id]]
    unheard: set[tuple[Member, Sighting, int]]
    """Each with the coordinator that is yet to hear of it, and its stamp."""
    stopped: set[tuple[Channel, Id]]
    questioned: set[tuple[Channel, Id]]
    allowed: set[tuple[Channel, Id]]

    @action
    def stop(self, channel: Channel, id: Id) -> None:
        require((channel, id) not in self.distributed)
        self.stopped.add((channel, id))

    @action
    def inquire(self, seen: Sighting, is_refused: bool) -> None:
        message = (seen.channel, seen.id)
        require(message in self.stopped and message not in self.questioned, "the judge is asked once")
        self.questioned.add(message)
        if not is_refused:
            self.allowed.add(message)

    @action
    def distribute(self, coordinator: Member, seen: Sighting, stamp: int) -> None:
        message = (seen.channel, seen.id)
        require(message not in self.distributed)
        require(message not in self.stopped or message in self.allowed, "a stopped message passes only with leave")
        self.distributed.add(message)
        self.unheard.add((coordinator, seen, stamp))

    @action
    def hear(self, coordinator: Member, seen: Sighting, stamp: int) -> None:
        require((coordinator, seen, stamp) in self.unheard, "it hears once, and only of what was distributed")
        self.unheard.remove((coordinator, seen, stamp))
