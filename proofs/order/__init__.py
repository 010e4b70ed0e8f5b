"""Order refines `Runs`. `runs.py` has the claim and why it holds, and `answers.py` what each step must tell whom.

`serving.py` has what the coordinator owes to the messages that wait.
"""

from geeg.extensions import Channel, Member
from geeg.extensions.order.alone import Consulted
from geeg.extensions.order.tickets import Nonce
from geeg.extensions.order.whole import Ordered
from geeg.proofs.order.answers import Answers
from geeg.proofs.order.serving import Serves


class OrderRefinesRuns(Answers[Ordered]):
    """Every run of the parts and the coordinator is a run of `Runs`."""

    also_checked_by = ("geeg.proofs.order::OrderServesWhatWaits",)
    survivors = {"Ordered.*": "It stands for the gateway and for strangers, and never runs."}


class OrderServesWhatWaits(Serves[Consulted]):
    """For any net, and any notes from any channels."""

    example_sizes = {Channel: 2, Member: 1, Nonce: 1}

    also_checked_by = (OrderRefinesRuns,)
    survivors = {
        "Consulted.*": "It stands for the gateway and for the parts, and never runs.",
        "Observed.*": "It only takes notes for the proof, and never runs.",
        "OrderCoordinator.configured: 1 -> 2": "A version need only be above the last.",
    }
