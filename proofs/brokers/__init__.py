"""Both forms of the event notification service refine `Notifying`, for all sizes and for any tree.

`networks.py` joins the real classes, `trees.py` makes a tree of them, and `matching.py` is the claim. The other
files are why it holds, and a mistake in them can only make the proof fail. Read them in this order: `delivery.py`,
`growth.py`, `crossing.py`, `tables.py`, `paths.py`. `answers.py` claims more of the central form.

That spec says what may not happen. `chores.py` and `duties.py` say what one broker must do, among the neighbours of
`alone.py`, and `mailboxes.py` what one mailbox must.
"""

from geeg.extensions import Channel, Headers, Id, Member
from geeg.extensions.events.broker import Broker
from geeg.extensions.events.notes import Key
from geeg.extensions.events.server import Central
from geeg.proofs.brokers.alone import Alone
from geeg.proofs.brokers.answers import Answers
from geeg.proofs.brokers.duties import Duties
from geeg.proofs.brokers.mailboxes import MailboxKeepsEvents
from geeg.proofs.brokers.networks import Star
from geeg.proofs.brokers.outline import OUTLINE
from geeg.proofs.brokers.paths import Paths
from geeg.proofs.brokers.trees import Brokers
from geeg.spec.language import invariant


class BrokerSettles(Duties[Alone[Broker]]):
    """A broker answers all that it is asked, once its neighbours have, and keeps nothing that has left."""

    example_sizes = {Channel: 2, Member: 1, Key: 3, Id: 1, Headers: 1}

    survivors = {
        "Alone.*": "It stands for the gateway, and never runs.",
        "Broker.ask_parent: drop and self.parent is not None": "The root has always joined. The test is for mypy.",
        "Broker.place: min(confirmed) -> max(confirmed)": "Any confirmed coverer will do.",
        "Broker.place: min(coverers) -> max(coverers)": "It may wait for any coverer, since each gets an answer.",
    }


class CentralNotifies(Answers[Star[Central]]):
    """Every run of a central server and its mailboxes is a run of `Notifying`."""

    example_sizes = {Headers: 1}

    survivors = dict.fromkeys(("Service.*", "Star.*"), "It stands for the gateway, and never runs.")
    also_checked_by = (BrokerSettles, MailboxKeepsEvents)

    @invariant
    def all_subscribe_at_the_centre(self, key: Key, member: Member, channel: Channel) -> bool:
        return not self.is_at(key, member, channel) or channel == self.concrete.centre


class BrokerTreeNotifies(Paths[Brokers[Broker]]):
    """Every run of a tree of brokers and their mailboxes is a run of `Notifying`."""

    outline = OUTLINE
    _is_searched_first = True
    example_sizes = {Channel: 2, Member: 1, Id: 1, Headers: 1}

    survivors = dict.fromkeys(("Service.*", "Tree.*", "Brokers.*"), "It stands for the gateway, and never runs.")
    also_checked_by = (BrokerSettles, MailboxKeepsEvents, CentralNotifies)
