"""Reliable links between organisations, through RabbitMQ. docs/wire.md has the format."""

from geeg.core.runtime.amqp.address import Address, BrokerError
from geeg.core.runtime.amqp.frames import MAX_PAYLOAD
from geeg.core.runtime.amqp.ledger import Ledger, Position
from geeg.core.runtime.amqp.links import Links

__all__ = ["MAX_PAYLOAD", "Address", "BrokerError", "Ledger", "Links", "Position"]
