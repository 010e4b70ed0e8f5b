"""Who takes part, and what each must get."""

ADMINISTRATOR = "tax"
OWNERS = {"filings": "tax", "cargo": "customs", "copies": "customs"}
SENDERS, SENT_ON = ("firm", "shipper"), ("filings", "cargo")
CLERK = "clerk"
"""Transfers every message on `filings` to `copies`."""

SUBSCRIPTIONS = {
    "tax": (),
    "customs": (),
    "firm": SENT_ON,
    "shipper": SENT_ON,
    "bank": tuple(OWNERS),
    "court": tuple(OWNERS),
    CLERK: ("filings", "copies"),
}

ORGANISATIONS = {name: (name, CLERK) if name == "bank" else (name,) for name in SUBSCRIPTIONS if name != CLERK}
"""The members of each process."""

STREAMS = [
    (member, channel, origin)
    for member, channels in SUBSCRIPTIONS.items()
    for channel in channels
    for origin in SENDERS
    if member not in (origin, CLERK)
]
"""Each is what one member gets on one channel from one first sender: the numbers from 0, in order."""
