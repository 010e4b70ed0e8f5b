"""Why the implementation always gives the spec's answers. `geeg verify` and pytest check it."""

from geeg import Refinement, invariant
from geeg.extensions import Member

from geeg_starter.implementation import Starter
from geeg_starter.spec import StarterSpec


class StarterMeetsSpec(Refinement[StarterSpec, Starter]):
    @invariant
    def running_pauses_agree(self, member: Member, end: int) -> bool:
        promised = (member, end) in self.abstract.pauses
        kept = self.concrete.ends.get(member) == end
        return end <= self.concrete.now or promised == kept
