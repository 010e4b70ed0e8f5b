"""Direct, fanout and topic exchanges on a channel, which route to queues as RabbitMQ's do."""

from geeg.extensions.exchanges.calls import Client, Queue
from geeg.extensions.exchanges.extension import Exchanges
from geeg.extensions.exchanges.terms import EXCHANGE, ROUTING_KEY, Binding, Exchange, Kind

__all__ = ["EXCHANGE", "ROUTING_KEY", "Binding", "Client", "Exchange", "Exchanges", "Kind", "Queue"]
