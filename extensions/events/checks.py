"""What a server asks about the filters and events that members give it."""

from geeg.extensions.events.encoding import read_event
from geeg.extensions.events.spaces import EventSpace
from geeg.spec.language import opaque


@opaque
def fault_in_filter(space: str, filter: str) -> str:
    """Empty if there is none."""
    try:
        EventSpace.parse(space).filter(filter)
    except ValueError as error:
        return str(error)
    return ""


@opaque
def fault_in_event(space: str, event: bytes) -> str:
    try:
        EventSpace.parse(space).event(read_event(event))
    except ValueError as error:
        return str(error)
    return ""
