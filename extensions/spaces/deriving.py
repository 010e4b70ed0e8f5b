"""An extension that keeps something which its state implies, such as an index, outside that state."""

from typing import Generic, TypeVar

from geeg.extensions import MemberExtension
from geeg.spec.language.primitives import lend

Config = TypeVar("Config")
Derived = TypeVar("Derived")


class Deriving(MemberExtension[Config], Generic[Config, Derived]):
    uses: int = 0
    """A step that is undone takes its count back, which shows that what was derived is out of date."""

    def derive(self) -> Derived:
        raise NotImplementedError

    def derived(self) -> Derived:
        """For a step that writes. It is made afresh after a restart, or after such a step was undone."""
        uses, value = vars(self).get("_derived", (None, None))
        if uses != self.uses:
            value = self.derive()
        self.uses += 1
        lend(self, "_derived", (self.uses, value))
        return value  # type: ignore[no-any-return]
