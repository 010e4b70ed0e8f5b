"""Validation answers as its spec does, whatever schemas it has been switched between."""

from geeg.extensions.validation import Validation
from geeg.extensions.validation.schemas import checker_for
from geeg.extensions.validation.spec import OnlyTheValid
from geeg.spec.language import Refinement, invariant


class ValidationPassesOnlyTheValid(Refinement[OnlyTheValid, Validation]):
    example_values = (b"{}",)

    @invariant
    def the_checker_is_never_stale(self) -> bool:
        return self.concrete.checker == checker_for(self.abstract.config)
