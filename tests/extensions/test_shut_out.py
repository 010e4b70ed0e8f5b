"""A subscriber that Authentication or Encryption shuts out gets nothing by way of another extension."""

import pytest
from runtime.hosting import hosted

from geeg import Refusal
from geeg.extensions import events
from geeg.extensions.authentication import Authentication, Signer, SigningKey
from geeg.extensions.encryption import Encryption, Keyring, PrivateKey
from tests.extensions.test_events import SPACE, prices, publish


@pytest.mark.parametrize("by", ["revoking", "roster", "readers"])
@pytest.mark.parametrize("serve", [events.serve, events.serve_broker])
async def test_it_gets_no_events_and_can_call_no_extension(by, serve):
    guard, edge, key = (Encryption, Keyring, PrivateKey) if by == "readers" else (Authentication, Signer, SigningKey)
    keys = {name: key.generate() for name in ("hub", "ann", "bob")}
    everyone = {name: key.public for name, key in keys.items()}
    async with hosted() as gateway:
        hub, ann, bob = [await gateway.register(name, {edge: key}) for name, key in keys.items()]
        await serve(hub, "quotes", SPACE)
        handle = await hub.enable(guard, {"keys": everyone}, on="quotes")
        reader, writer = await events.connect(ann, "quotes"), await events.connect(bob, "quotes")
        hers, his = await reader.subscribe("true"), await writer.subscribe("true")
        await publish(writer, 1)
        await (handle.revoke("ann") if by == "revoking" else handle.configure({"keys": {"bob": everyone["bob"]}}))
        await publish(writer, 2)
        with pytest.raises(Refusal, match="shut the member out"):
            await reader.subscribe("price > 0")
        await (handle.reinstate("ann") if by == "revoking" else handle.configure({"keys": everyone}))
        await publish(writer, 3)
        assert (await prices(hers), await prices(his)) == ([1, 3], [1, 2, 3])
