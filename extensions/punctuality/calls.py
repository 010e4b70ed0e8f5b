"""Setting up a timing policy with a member's ordinary calls."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from geeg.extensions import MINUTE
from geeg.extensions.punctuality.coordinator import PunctualityCoordinator
from geeg.extensions.punctuality.part import Punctuality
from geeg.extensions.punctuality.rules import Gap, Messages, Reply, Rule, Window
from geeg.extensions.vertical import CASE, Owners, channels_of, set_up

if TYPE_CHECKING:
    from geeg.core.runtime import Member


async def coordinate(
    coordinator: "Member", owners: Owners, rules: Iterable[Rule], *, patience: int = MINUTE, case_header: str = CASE
) -> Any:
    """Enable or configure the coordinator and the parts. Only a channel on which a rule can bounce holds messages."""
    rules = tuple(rules)
    for rule in rules:
        if not isinstance(rule, Reply | Gap | Window):
            raise TypeError(f"a rule must be a Reply, a Gap or a Window, not {type(rule).__name__}")
    subjects = (rule.subjects[0] for rule in rules if rule.bounce)
    bouncing: list[object] = [messages.channel for messages in subjects if isinstance(messages, Messages)]

    def watch(channel: str) -> dict[str, Any]:
        given = {"coordinator": coordinator.name, "patience": patience, "case_header": case_header}
        return given | {"bounce": channel in bouncing}

    policy = {"channels": channels_of(owners), "rules": rules}
    return await set_up(coordinator, PunctualityCoordinator, policy, owners, Punctuality, watch)
