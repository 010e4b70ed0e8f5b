"""Setting Order up across channels."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any

from geeg.extensions.order.coordinator import OrderCoordinator
from geeg.extensions.order.part import Order
from geeg.extensions.order.process import Step
from geeg.extensions.vertical import Owners, channels_of, set_up
from geeg.spec.nets import Net, as_pnml, read_pnml

if TYPE_CHECKING:
    from geeg.core.runtime import Member


async def coordinate(
    coordinator: "Member", owners: Owners, net: Net | str | PathLike[str], steps: Iterable[Step] = (), **options: Any
) -> Any:
    """Keep the messages on some channels to a net, or to the one in a PNML file. Gives the coordinator's handle.

    The options are those of `Turns`. To change anything, call it again.
    """
    if not isinstance(net, Net | str | PathLike):
        raise TypeError(f"the process must be a Net or the path of a PNML file, not {type(net).__name__}")
    pnml = as_pnml(net if isinstance(net, Net) else read_pnml(net))
    process = {"channels": channels_of(owners), "net": pnml, "steps": steps}
    return await set_up(
        coordinator, OrderCoordinator, process, owners, Order, {"coordinator": coordinator.name, **options}
    )
