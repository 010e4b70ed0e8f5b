"""What the search goes by: the states of its runs, and the conditions that it prefers."""

from geeg import Machine, Sort, action, infer, invariant, opaque, require
from geeg.extensions.draws import draw_with
from geeg.refine.engines.induction import Proof
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.infer.names import VARIABLES, Names
from geeg.refine.infer.sampler import Sampler
from geeg.refine.infer.vocabulary import Vocabulary
from geeg.refine.lift import lift


class Guest(Sort): ...


@opaque
def badge(guest: Guest) -> str:
    return f"guest {guest.value}"


class Register(Machine):
    signed: dict[Guest, str]

    @action
    def sign(self, guest: Guest, text: str) -> None:
        require(text != "closed")
        self.signed[guest] = text

    @action
    def stamp(self, guest: Guest) -> None:
        self.signed[guest] = badge(guest)

    @invariant
    def is_open(self) -> bool:
        return all(text != "closed" for text in self.signed.values())

    @classmethod
    def _compose(cls, model, methods):
        super()._compose(model, methods)
        draw_with({"sign": lambda machine: [(Guest(0), "a")]}, model)


def prepared(cls):
    program = lift(cls)
    return program, Scope.of(program.model, None, None, program.sorts, program.literals)


def test_runs_leave_the_arguments_that_an_action_draws_and_still_obey_its_guards():
    program, scope = prepared(Register)
    samples = Sampler(program.model, program.state.type, scope, Limits(), 0).more(400)
    signed = {pair for sample in samples for pair in sample.machine.signed.items() if not pair[1].startswith("guest")}
    assert {guest.value for guest, _ in signed} > {0}
    assert {text for _, text in signed} > {"a"} and all(text != "closed" for _, text in signed)


def test_that_an_opaque_result_is_some_other_value_is_a_dear_guess():
    program, scope = prepared(Register)
    with Proof(program, scope, Limits(), 1) as proof:
        vocabulary = Vocabulary(proof.opening().induction, Names(Register))
    group = vocabulary.group((vocabulary.kinds[0],))
    costs = {each.test.yes.replace(VARIABLES[0], "g"): each.cost for each in map(group.literal, range(group.width))}
    assert costs['badge(g) == "closed"'] > costs['badge(g) != "closed"'] + 3
    assert costs['self.signed[g] == "closed"'] < costs['self.signed[g] != "closed"'] + 1


class Hall(Machine):
    invited: set[Guest]
    coming: set[Guest]
    here: set[Guest]

    def is_like(self, other: "Hall") -> bool:
        return self.here == other.here

    @action
    def invite(self, guest: Guest) -> None:
        self.invited.add(guest)
        self.coming.add(guest)

    @action
    def arrive(self, guest: Guest) -> None:
        require(guest in self.coming)
        self.here.add(guest)


class SafeHall(Hall):
    @invariant
    def no_strangers(self) -> bool:
        return self.here <= self.invited


def test_a_helper_may_name_a_base_class_that_was_never_checked():
    assert infer(SafeHall).inferred.python.endswith("guest not in self.coming or guest in self.invited")
