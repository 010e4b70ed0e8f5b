"""The frame of every compiled computation. A step's fields are its component's parameters."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Final, TypeAlias

from msgspec import Struct, msgpack, structs

from geeg.extensions.workflows.computations.state import State
from geeg.extensions.workflows.expressions import Code
from geeg.extensions.workflows.plan import Component, Compute, Fault, Token, computation

Result: TypeAlias = tuple[int, Sequence[Token]]
"""An outcome, and tokens for its first outputs. The others get dead tokens."""

PASSED: Final = -2
"""The outcome for a token that was not alive, if one can come."""
FAULTED: Final = -1


class Step(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    shared: list[list[str]] = []
    """The slots in each token of shared variables. Those are its last inputs, and each outcome's last outputs."""
    function: str = ""
    """A registered function to take the place of its first expression."""
    arguments: dict[str, Any] = {}
    """Values for that expression's parameters."""

    merges: ClassVar[bool] = False
    """Whether all of its inputs carry states, or the first alone."""
    takes_dead: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if not cls.__name__.startswith("_"):
            computation(cls.name())(cls._prepare)

    @classmethod
    def name(cls) -> str:
        return f"process.{cls.__name__.lower()}"

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        """A `Fault` that it raises is its last outcome."""
        raise NotImplementedError

    def writes(self) -> Iterator[str]:
        """The slots that it may change. It may read them too."""
        return iter(())

    def reads(self) -> Iterator[str]:
        return (slot for code in codes_in(self) for slot in code.slots.values())

    def touches(self) -> set[str]:
        return {*self.reads(), *self.writes()} - {""}

    @classmethod
    def _prepare(cls, component: Component) -> Compute:
        step = msgpack.decode(component.parameters, type=cls)
        codes = list(codes_in(step))
        if step.function and codes:
            codes[0].language, codes[0].source = "python", step.function
        if (step.function or step.arguments) and not (codes and codes[0].language == "python"):
            raise ValueError(f"{component.name} has no function to change")
        for code in codes:
            code.prepare(step.arguments if code is codes[0] else {})
        return step._compute(component.outcomes or (tuple(range(len(component.outputs))),), len(component.outputs))

    def _compute(self, outcomes: Sequence[Sequence[int]], width: int) -> Compute:
        run, merges, takes_dead, shared = self.run, self.merges, self.takes_dead, self.shared

        def compute(tokens: Sequence[Token], now: int) -> list[Token | None]:
            state, own, homes = State(tokens[0], now), len(tokens) - len(shared), []
            for token in tokens[1:own] if merges else ():
                state.merge(token)
            for slots, token in zip(shared, tokens[own:], strict=True):
                homes.append(State(token))
                state.homes.update(dict.fromkeys(slots, homes[-1].entries))
            try:
                outcome, made = run(state, tokens) if takes_dead or not state.status else (PASSED, [state.token()])
            except Fault as fault:
                state.fail(fault)
                outcome, made = FAULTED, [state.token()]
            positions = outcomes[outcome]
            if (lacking := len(positions) - len(homes) - len(made)) > 0:
                made = [*made, *[state.dead_token()] * lacking]
            if homes:
                made = [*made[: len(positions) - len(homes)], *(home.token() for home in homes)]
            outputs: list[Token | None] = [None] * width
            for position, token in zip(positions, made, strict=False):
                outputs[position] = token
            return outputs

        return compute


def codes_in(value: object) -> Iterator[Code]:
    if isinstance(value, Code):
        yield value
    elif isinstance(value, Struct | list):
        for each in value if isinstance(value, list) else structs.astuple(value):
            yield from codes_in(each)
