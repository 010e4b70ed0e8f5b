"""Validation answers as its spec does, whatever schemas it has been switched between."""

from geeg.extensions.validation import InputValidation, Validation
from geeg.extensions.validation.spec import OnlyTheValid
from geeg.spec.language import Refinement


class ValidationPassesOnlyTheValid(Refinement[OnlyTheValid, Validation]):
    """It needs only the extension's own invariant, that its checker is never stale."""


class InputValidationPassesOnlyTheValid(Refinement[OnlyTheValid, InputValidation]):
    """The same."""
