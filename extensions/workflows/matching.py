"""Which of a member's tokens enable a component. The index is by place and key, so other instances cost nothing."""

from collections.abc import Iterable, Mapping, Sequence

from geeg.extensions.spaces.shelves import Shelves, one_each
from geeg.extensions.workflows.parts import Form, Part
from geeg.extensions.workflows.plan import Template, Token
from geeg.extensions.workflows.spec import Mark

Match = tuple[Part, Form, Sequence[Mark]]


class Matcher:
    def __init__(self, tokens: Mapping[Mark, Token], takers: Mapping[str, list[Part]]) -> None:
        self._tokens, self._takers, self._shelves = tokens, takers, Shelves[Mark]()
        self.called: dict[Mark, tuple[int, int]] = {}
        """The tokens that a partner is working on, with the call's number and rank. Only an earlier rival takes one."""
        self.now = 0

    def add(self, mark: Mark, place: str, token: Token) -> None:
        for key in token.keys or (token.instance,):
            self._shelves.put((place, key), mark)

    def remove(self, mark: Mark, place: str, token: Token) -> None:
        for key in token.keys or (token.instance,):
            self._shelves.remove((place, key), mark)

    def match(self, place: str, token: Token) -> Match | None:
        """A firing that this token may have enabled, and whose tokens no earlier rival could take."""
        match = self._first(place, token, None)
        while match is not None:
            part, form, marks = match
            for place, mark in zip(form.places, marks, strict=True):
                if self._takers[place][0] is not part and (rival := self._first(place, self._tokens[mark], part)):
                    match = rival
                    break
            else:
                break
        return match

    def _first(self, place: str, token: Token, before: Part | None) -> Match | None:
        for part in self._takers[place]:
            if part is before:
                break
            for key in token.keys or (token.instance,):
                if part.own:
                    if match := self._adapted(part, key):
                        return match
                elif marks := self._bind(part.form, key):
                    return part, part.form, marks
        return None

    def _bind(self, form: Form, key: str) -> Sequence[Mark] | None:
        shelves = self._shelves
        for place, count in form.needs:
            if len(shelves.get((place, key), ())) < count:
                return None
        marks: list[Mark] = []
        for template, count in form.groups:
            for mark in shelves[template.place, key]:
                if self._fits(form, template, mark):
                    marks.append(mark)
                    if not (count := count - 1):
                        break
            else:
                return None
        if len(set(marks)) == len(marks):
            return marks
        return one_each([self._fitting(form, template, key) for template in form.component.inputs])

    def _fits(self, form: Form, template: Template, mark: Mark) -> bool:
        token = self._tokens[mark]
        return not (
            (template.tags and token.tag not in template.tags)
            or (template.waits and token.due > self.now)
            or (mark in self.called and (form.is_call or form.rank >= self.called[mark][1]))
        )

    def _fitting(self, form: Form, template: Template, key: str) -> Iterable[Mark]:
        return (mark for mark in self._shelves.get((template.place, key), ()) if self._fits(form, template, mark))

    def _adapted(self, part: Part, key: str) -> Match | None:
        """An instance's own form takes that instance's tokens, and no other form does."""
        tokens, own = self._tokens, part.own
        places = {place for place in part.places if (place, key) in self._shelves}
        present = dict.fromkeys(tokens[mark].instance for place in places for mark in self._shelves[place, key])
        for instance in [*filter(own.__contains__, present), None]:
            form, choices = part.form if instance is None else own[instance], []
            for template in form.component.inputs:
                fitting = list(self._fitting(form, template, key))
                mine = [mark for mark in fitting if tokens[mark].instance == instance]
                choices.append(mine or [mark for mark in fitting if tokens[mark].instance not in own])
            marks = one_each(choices)
            if marks and (instance is None or any(tokens[mark].instance == instance for mark in marks)):
                return part, form, marks
        return None
