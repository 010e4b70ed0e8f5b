"""Chooses a site's steps: what fires, with what result, and where each token goes. The site checks and takes them.

It holds nothing that its share does not imply, so it is built afresh after a restart or an undone step.
"""

import logging
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final, Protocol

from geeg.extensions import Member
from geeg.extensions.workflows.deployment import Setting, callee_of
from geeg.extensions.workflows.matching import Matcher
from geeg.extensions.workflows.outbox import Outbox
from geeg.extensions.workflows.parts import Form, Layout, Part, form_of
from geeg.extensions.workflows.plan import END, MAX_DATA, REPLY, Token
from geeg.extensions.workflows.share import Batch, Call, Claim, Name, Share
from geeg.extensions.workflows.site import Move
from geeg.extensions.workflows.spec import Arc, Mark, Transition, arcs_on, place_of, transition_with
from geeg.spec.language import Port
from geeg.spec.language.primitives import lend

LOG = logging.getLogger("geeg.extensions")

TURN: Final = 10_000
"""The most tokens to look at in one step. A long loop then lets the rest of the gateway run."""


class Host(Protocol):
    now: int
    timers: dict[tuple[Name, Mark | None], int]
    news: dict[Name, int]

    @property
    def out(self) -> Port[Member, Any]: ...


class Scheduler:
    def __init__(self, host: Host, name: Name, share: Share) -> None:
        self._host, self._name, self._share, self._site = host, name, share, share.site
        self._me = share.site.me
        self._tokens: Mapping[Mark, Token] = share.site.tokens
        """Only the site's own steps may change them."""
        self.layout = layout = Layout(share.deployment, self._me)
        self._matcher = Matcher(self._tokens, layout.takers)
        for number, call in share.calls.items():
            self._matcher.called[call.mark] = number, layout.parts[call.component].rank
        self._agenda: deque[tuple[Mark, str, Token]] = deque()
        self._outbox = Outbox()
        self._sole = {place: takers[0] for place, takers in layout.takers.items() if self._is_sole(takers)}
        """The places whose tokens need no matching."""
        self._adapted: dict[str, set[str]] = {}
        """The components for which each instance has settings."""
        self._doors = {place: _door(place) for place in (REPLY, END, *layout.entrances)}
        lend(self._site, "out", Port(self._outbox, self._me))
        for component, instance in share.settings:
            self._adopt(layout.parts[component], [instance])
        self._offer(layout.takers)

    def _is_sole(self, takers: list[Part]) -> bool:
        first, *others = takers[0].component.inputs
        is_plain = not (others or first.tags or first.waits or takers[0].form.is_call)
        return is_plain and len(takers) == 1 and takers[0].host is self._me

    # What comes from outside

    def request(self, place: str, data: bytes) -> str:
        """Begin the request whose id `next_request` gave."""
        arc, source, _ = self._doors[place]
        self._site.host(source)
        self._fire(source, {}, {arc: Token(id := self.next_request(), data=data)})
        return id

    def next_request(self) -> str:
        return f"{self._me.value}/{self._site.fired}"

    def receive(self, source: Member, batch: Batch) -> None:
        layout, self._share.messages = self.layout, self._share.messages + 1
        for move in batch.moves:
            place = place_of(move.mark[2])
            if layout.homes.get(place) is source:  # It is handing over what a component here has won.
                self._site.arrive(source, move)
            elif self._may_send(source, place, move):
                self._site.arrive(source, move)
                self._route(move.mark, move.colour)
            else:
                LOG.warning("%s dropped a token that %r had no right to send", self._name[1], source.value)
        for claim in batch.claims:
            part = layout.parts.get(claim.component)
            if part and part.keeper is source and part.host is self._me and self._tokens.keys() >= set(claim.marks):
                self._redeem(claim)
        if source in layout.producers.get(END, ()):
            for instance in batch.ended:
                self._forget(instance)

    def _may_send(self, source: Member, place: str, move: Move[Token]) -> bool:
        """It made the token, as a host or with a request, or is giving back one that it had won."""
        layout = self.layout
        if move.mark[0] is source and source in layout.producers.get(place, ()):
            return True
        if move.mark[0] is source is layout.requester(move.colour.instance) and place in layout.entrances:
            return True
        return move.mark not in self._tokens and any(part.host is source for part in layout.takers.get(place, ()))

    def take_back(self, batch: Batch) -> None:
        """Its member no longer runs workflows. The tokens stay here, where a census shows them."""
        for move in batch.moves:
            self._site.arrive(self._me, move)

    def answer(self, number: int, tag: str, data: bytes) -> None:
        """A partner's. The first for a call counts, unless a rival has taken its token."""
        if call := self._share.calls.get(number):
            form, token = self.layout.parts[call.component].form, self._tokens[call.mark]
            [taken] = arcs_on([place := place_of(call.mark[2])])
            self._site.host(transition := transition_with([taken], form.outputs))
            self._withdraw(call.mark, place)
            self._fire(transition, {call.mark: taken}, {form.outputs[0]: Token(token.instance, tag, data)})

    def wake(self, mark: Mark) -> None:
        if mark in self._tokens and (place := place_of(mark[2])) in self.layout.takers:
            self._agenda.append((mark, place, self._tokens[mark]))

    def retry(self) -> None:
        """Try again each computation that has failed."""
        self._offer(self.layout.takers)
        for claim in list(self._share.claims):
            self._redeem(claim)

    # Settings

    def adapt(self, setting: Setting) -> None:
        """It is refused before anything changes, if at all."""
        settings, key = self._share.settings, (setting.component, setting.instance)
        part = self.layout.part(setting.component)
        if setting.is_reset:
            settings.pop(key, None)
        else:
            whole = setting.after(settings.get(key, setting))
            self.layout.check(part, form_of(part, settings.get((part.name, "")) if setting.instance else None, whole))
            settings[key] = whole
        self._adopt(part, [setting.instance] if setting.instance else ["", *part.own])
        self._offer(part.places, setting.instance)
        for claim in [claim for claim in self._share.claims if claim.component == part.name]:
            self._redeem(claim)

    def _adopt(self, part: Part, instances: Iterable[str]) -> None:
        settings, forms = self._share.settings, dict[str, Form | None]()
        for instance in instances:
            own = settings.get((part.name, instance)) if instance else None
            forms[instance] = form_of(part, settings.get((part.name, "")), own) if own or not instance else None
            if own:
                self._adapted.setdefault(instance, set()).add(part.name)
        self.layout.adopt(part, forms)
        self._offer([place for place in part.places if self._sole.pop(place, None)])

    def _forget(self, instance: str) -> None:
        for component in self._adapted.pop(instance, ()):
            self._share.settings.pop((component, instance), None)
            self.layout.parts[component].own.pop(instance, None)

    def _offer(self, places: Iterable[str], instance: str = "") -> None:
        """Look again at the tokens on these places."""
        if here := self.layout.takers.keys() & places:
            for mark, token in self._tokens.items():
                if (not instance or token.instance == instance) and (place := place_of(mark[2])) in here:
                    self._accept(mark, place, token)

    # Firing

    def run(self) -> None:
        """Fire all that can, and send what that made."""
        agenda, tokens, sole, matcher = self._agenda, self._tokens, self._sole, self._matcher
        matcher.now = self._host.now
        for _ in range(TURN):
            if not agenda:
                break
            mark, place, token = entry = agenda.popleft()
            if mark not in tokens:
                continue
            if (part := sole.get(place)) is not None:
                self._compute(part.form, (mark,))
            elif match := matcher.match(place, token):
                self._begin(*match)
                if mark in tokens:
                    agenda.append(entry)
        else:
            self._host.timers[self._name, None] = self._host.now + 1
        if self._outbox:
            self._flush()

    def _begin(self, part: Part, form: Form, marks: Sequence[Mark]) -> None:
        if form.is_call and part.host is self._me:
            return self._call(form, marks[0])
        for mark, place in zip(marks, form.places, strict=True):
            self._withdraw(mark, place)
        if part.host is self._me:
            self._compute(form, marks)
        else:
            for mark in marks:
                self._site.send(mark, part.host)
            self._outbox[part.host].claims.append(Claim(part.name, tuple(marks)))

    def _redeem(self, claim: Claim) -> None:
        """If the keeper had not yet heard of new templates, the tokens go back to it."""
        part, marks = self.layout.parts[claim.component], claim.marks
        form = part.form_for(self._tokens[mark].instance for mark in marks)
        self._share.claims.discard(claim)
        if form.places != tuple(place_of(mark[2]) for mark in marks):
            for mark in marks:
                self._site.send(mark, part.keeper)
        elif form.is_call:
            self._call(form, marks[0])
        elif not self._compute(form, marks):
            self._share.claims.add(claim)

    def _call(self, form: Form, mark: Mark) -> None:
        number = self._host.news[self._name] = self._host.news[self._name] + 1
        self._matcher.called[mark] = number, form.rank
        self._share.calls[number] = Call(form.component.name, mark, *callee_of(form.component))

    def _compute(self, form: Form, marks: Sequence[Mark]) -> bool:
        """If it fails, its tokens stay, and nothing is offered them until it is tried again."""
        given = [self._tokens[mark] for mark in marks]
        try:
            results = (form.compute or form.prepared())(given, self._host.now)
            made = {arc: _checked(token) for arc, token in zip(form.outputs, results, strict=True) if token is not None}
            if (transition := form.transitions.get(tuple(made))) is None:
                raise ValueError("the outputs that it filled are none of its outcomes")
        except Exception:
            who = self._name[1], form.component.name, given[0].instance
            LOG.exception("in %s, %r failed for %r, whose tokens stay where they are", *who)
            return False
        self._site.host(transition)
        self._fire(transition, dict(zip(marks, form.inputs, strict=True)), made)
        return True

    def _fire(self, transition: Transition, taken: dict[Mark, Arc], made: dict[Arc, Token]) -> None:
        number = self._site.fired
        self._site.fire(transition, taken, made)
        for arc, token in made.items():
            self._route((self._me, number, arc), token)

    def _route(self, mark: Mark, token: Token) -> None:
        place = mark[2].value[0]
        if (home := self.layout.homes.get(place)) is self._me:
            return self._accept(mark, place, token)
        if place == END and token.instance in self._adapted and mark[0] is self._me:
            self._forget(token.instance)
            for member in self._share.deployment.members - {self._me}:
                self._outbox[member].ended.append(token.instance)
        if (home := home or self.layout.requester(token.instance)) is not self._me:
            return self._site.send(mark, home)
        arc, _, sink = self._doors[place]
        self._site.host(sink)
        self._site.fire(sink, {mark: arc}, {})
        if so_far := self._share.requests.get(token.instance):
            reply, end = so_far
            self._share.requests[token.instance] = (reply, token) if place == END else (reply or token, end)

    def _accept(self, mark: Mark, place: str, token: Token) -> None:
        if place not in self._sole:
            self._matcher.add(mark, place, token)
            if token.due > self._host.now:
                self._host.timers[self._name, mark] = token.due
        self._agenda.append((mark, place, token))

    def _withdraw(self, mark: Mark, place: str) -> None:
        token = self._tokens[mark]
        self._matcher.remove(mark, place, token)
        if token.due:
            self._host.timers.pop((self._name, mark), None)
        if mark in self._matcher.called:
            del self._share.calls[self._matcher.called.pop(mark)[0]]

    def _flush(self) -> None:
        for to, parcel in self._outbox.items():
            for batch in parcel.batches(self._name, self._share.deployment.id):
                self._share.messages += 1
                self._host.out.send(to, batch)
        self._outbox.clear()


def _door(place: str) -> tuple[Arc, Transition, Transition]:
    """Requests enter the net, and replies leave it, by transitions with one arc."""
    arcs = arcs_on([place])
    return arcs[0], transition_with((), arcs), transition_with(arcs, ())


def _checked(token: Token) -> Token:
    """One that could not be stored would undo the whole step, with the tokens that arrived in it."""
    if not (
        type(token) is Token
        and type(token.instance) is type(token.tag) is str
        and type(token.data) is bytes
        and type(token.due) is int
        and type(token.keys) is tuple
        and (not token.keys or all(type(key) is str for key in token.keys))
    ):
        raise TypeError("it gave something that is not a Token whose fields have their types")
    if len(token.data) > MAX_DATA:
        raise ValueError(f"a token has {len(token.data):,} bytes of data, and the limit is {MAX_DATA:,}")
    return token
