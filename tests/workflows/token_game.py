"""Fires a plan's components in a random order, on a clock that moves only when nothing else can."""

import random
from collections import defaultdict
from itertools import count

from geeg.extensions.workflows.plan import CALL, COMPUTATIONS, END, FAULT, REPLY, Fault, Token, pack, unpack


class Game:
    def __init__(self, process, partner=None, seed=0):
        self.plan, self.partner, self.random = process.plan, partner, random.Random(seed)
        self.places, self.now, self.ids = defaultdict(list), 0, count()
        self.computes = {
            each.name: self.calling(each) if each.computation == CALL else COMPUTATIONS[each.computation](each)
            for each in self.plan.components
        }
        self.ranks = {each.name: rank for rank, each in enumerate(self.plan.components)}
        self.takers = defaultdict(list)
        for each in self.plan.components:
            for place in {template.place for template in each.inputs}:
                self.takers[place].append(each)

    def calling(self, component):
        given = unpack(component.parameters)

        def call(tokens, now):
            try:
                answer = self.partner(given["partner"], given["operation"], unpack(tokens[0].data))
            except Fault as fault:
                return [Token(tokens[0].instance, FAULT, pack([fault.name, fault.value]))]
            return [Token(tokens[0].instance, "", pack(answer))]

        return call

    def put(self, value, operation=None):
        [entry] = [each for each in self.plan.entries if operation in (None, each.operation)]
        self.places[entry.place].append(Token(request := f"r{next(self.ids)}", data=pack(value)))
        return request

    def answer(self, request, place=REPLY):
        """A value or a `Fault`, which must have come exactly once."""
        [token] = [each for each in self.places[place] if each.instance == request]
        return Fault(*unpack(token.data)) if token.tag == FAULT else unpack(token.data)

    def call(self, value, operation=None):
        request = self.put(value, operation)
        self.play(until=lambda: any(each.instance == request for each in self.places[REPLY]))
        return self.answer(request)

    def left(self):
        return {place: tokens for place, tokens in self.places.items() if tokens and place not in (REPLY, END)}

    def binding(self, component):
        if not all(self.places[template.place] for template in component.inputs):
            return None
        for key in (key for token in self.places[component.inputs[0].place] for key in token.keys or [token.instance]):
            taken = {}
            for template in component.inputs:
                for index, token in enumerate(self.places[template.place]):
                    fits = key in (token.keys or [token.instance]) and token.tag in (template.tags or [token.tag])
                    if fits and (template.place, index) not in taken and not (template.waits and token.due > self.now):
                        taken[template.place, index] = token
                        break
            if len(taken) == len(component.inputs):
                return taken
        return None

    def play(self, until=lambda: False):
        for _ in range(100_000):
            marked = [place for place, tokens in self.places.items() if tokens]
            self.random.shuffle(marked)
            if not any(self.fire_from(place) for place in marked):
                later = [token.due for tokens in self.places.values() for token in tokens if token.due > self.now]
                if not later or until():
                    return
                self.now = min(later)
        raise AssertionError("it does not end")

    def fire_from(self, place):
        """An enabled component that takes from it fires, unless an earlier rival is enabled too."""
        for component in self.takers[place]:
            if taken := self.binding(component):
                rivals = (rival for each in component.inputs for rival in self.takers[each.place])
                if not any(
                    self.ranks[each.name] < self.ranks[component.name] and self.binding(each) for each in rivals
                ):
                    self.fire(component, taken)
                    return True
        return False

    def fire(self, component, taken):
        for place, index in sorted(taken, reverse=True):
            del self.places[place][index]
        made = self.computes[component.name](list(taken.values()), self.now)
        filled = [position for position, token in enumerate(made) if token]
        assert filled in map(sorted, component.outcomes or [range(len(component.outputs))]), component.name
        for place, token in zip(component.outputs, made, strict=True):
            if token:
                self.places[place].append(token)
