"""Publish and subscribe by content, through a central server or a tree of brokers."""

from geeg.extensions.events.broker import Broker, Position
from geeg.extensions.events.calls import connect, serve, serve_broker
from geeg.extensions.events.encoding import read_event
from geeg.extensions.events.errors import EventError, FilterError
from geeg.extensions.events.filters import Attribute, Filter
from geeg.extensions.events.mailbox import Mailbox
from geeg.extensions.events.server import Central, Settings
from geeg.extensions.events.service import Notification, Service, Subscription
from geeg.extensions.events.spaces import EventSpace

__all__ = [
    "Attribute", "Broker", "Central", "EventError", "EventSpace", "Filter", "FilterError", "Mailbox",
    "Notification", "Position", "Service", "Settings", "Subscription", "connect", "read_event", "serve", "serve_broker",
]  # fmt: skip
