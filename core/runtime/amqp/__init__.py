"""Reliable links between organisations, through RabbitMQ. docs/wire.md has the format."""

from geeg.core.runtime.amqp.address import Address, BrokerError

__all__ = ["Address", "BrokerError"]
