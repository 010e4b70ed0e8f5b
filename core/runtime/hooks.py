"""The oracles that the host passes to the nodes."""

from dataclasses import dataclass

from geeg.spec.gateway import Admit, PostDeliver, PreDeliver, Relay
from geeg.spec.language import Oracle

PASS: Oracle[None] = Oracle(None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Hooks:
    """Each is named after the parameter that takes it. By default everything passes unchanged."""

    admit: Admit = PASS
    pre_deliver: PreDeliver = PASS
    relay: Relay = PASS
    post_deliver: PostDeliver = PASS
