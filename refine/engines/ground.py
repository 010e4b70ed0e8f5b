"""The searches and random runs of `verify` at one scope."""

from contextlib import suppress
from itertools import cycle
from math import inf
from typing import TYPE_CHECKING, Any

from geeg.refine.engines.explorer import Explorer, compile_time
from geeg.refine.engines.findings import violation
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.shrink import shrink
from geeg.refine.engines.symmetry import Symmetry
from geeg.refine.engines.trails import Astray
from geeg.refine.engines.walk import STEPS
from geeg.refine.native.shapes import Unfit
from geeg.refine.results import Result

if TYPE_CHECKING:
    from geeg.refine.engines.compiled_walks import CompiledWalks
    from geeg.refine.engines.hunt import Hunt
    from geeg.refine.engines.stateful import Campaign

SHORTENING = 4.0
"""Seconds spent on finding a shorter run than one that fails."""

_HOME_MEMORY, _OTHER_MEMORY = 1 / 4, 1 / 16
"""The shares of the memory limit for a search within the user's bounds, and for one without them."""

MANY = 1_000_000

_LENGTHS = (1000, 10_000, 200)
"""The most steps in compiled runs, by turns."""


class Ground:
    """One scope, and how far its search and its random runs have got."""

    def __init__(self, hunt: "Hunt", scope: Scope, *, bounded: bool = False) -> None:
        self.scope, self._hunt = scope, hunt
        judge, share = Judge(hunt.model, scope), _HOME_MEMORY if bounded else _OTHER_MEMORY
        symmetry = None if hunt.symmetry is False else Symmetry(hunt.program, scope, proved=hunt.proved)
        options: Any = {"deadlock": hunt.deadlock, "bounded": bounded, "jobs": hunt.jobs, "share": share}
        options["every_order"] = not (hunt.proved or scope.sizes)  # Such a search can stand for a proof.
        self.search = Explorer(hunt.program, judge, hunt.sightings, symmetry=symmetry, **options)
        self._campaign: Campaign | None = None
        self._walks: CompiledWalks | None = None
        self._lengths, self._is_unfit = cycle(_LENGTHS), False

    def explore(self, limits: Limits, most_steps: float = inf) -> Result | None:
        """Search on, and give the violation if there is one."""
        try:
            run = self.search.run(limits, most_steps=most_steps)
        except LimitReached:
            return None
        return run and violation(self._hunt.model, self.scope, run, deadlock=self._hunt.deadlock, shortest=True)

    def walk(self, limits: Limits, runs: int = MANY) -> Result | None:
        """Make more random runs, and give the shrunk violation if there is one."""
        from geeg.refine.engines.stateful import Campaign

        hunt, run = self._hunt, None
        with suppress(LimitReached):
            limits.check()
            if self._campaign is None:
                judge = Judge(hunt.model, Sampled(self.scope, hunt.numbers | hunt.texts, hunt.seed))
                self._campaign = Campaign(
                    judge, hunt.sightings, limits, seed=hunt.seed, steps=STEPS, deadlock=hunt.deadlock
                )
            self._campaign.limits = limits
            run = self._campaign.run(runs) if self._campaign.starts else None
        if self._campaign is None or run is None:
            return None
        run = self._campaign.shrunk(run, Limits(SHORTENING, limits.progress))
        return violation(hunt.model, self._campaign.judge.scope, run, deadlock=hunt.deadlock)

    def dash(self, limits: Limits) -> Result | None:
        """The same in machine code, if there is time to compile it. Each call's runs are longer than the last one's."""
        hunt, run = self._hunt, None
        if self._is_unfit or (self._walks is None and limits.whole.remaining < 2 * compile_time(hunt.program)):
            return None
        from geeg.refine.engines.compiled_walks import CompiledWalks

        judge = Judge(hunt.model, self.scope)
        try:
            with self.scope.universe():
                if self._walks is None:
                    options: Any = {"seed": hunt.seed, "deadlock": hunt.deadlock, "bounded": False, "jobs": hunt.jobs}
                    self._walks = CompiledWalks(hunt.program, judge, hunt.sightings, **options)
                run = self._walks.run(limits, 1 << 62, next(self._lengths))
        except LimitReached:
            pass
        except (Unfit, Astray):
            self._is_unfit = True
        if not run:
            return None
        run = shrink(judge, run, Limits(SHORTENING, limits.progress), deadlock=hunt.deadlock)
        return violation(hunt.model, self.scope, run, deadlock=hunt.deadlock)

    @property
    def runs(self) -> int:
        return sum(each.runs for each in (self._campaign, self._walks) if each)
