"""All that an extension's author needs besides the modelling language. The packages in here are extensions."""

from geeg.spec.extension.contract import command, query
from geeg.spec.extension.kinds import Agent, Edge, Extension, GatewayExtension, MemberExtension
from geeg.spec.extension.notes import Life
from geeg.spec.extension.outcomes import Arrived, Bounced, Delayed, Distributed, Dropped, Flagged, Received, guarantee
from geeg.spec.extension.stack import Stack
from geeg.spec.extension.values import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Amend,
    Drop,
    Flag,
    Headers,
    Hold,
    Message,
    Only,
    Request,
    Rewrite,
    Send,
    header,
    headers_from,
    headers_in,
    name_of,
    with_header,
    with_headers,
)
from geeg.spec.gateway import Channel, Id, Member, Reject

__all__ = [
    "DAY", "HOUR", "MINUTE", "SECOND", "Agent", "Amend", "Arrived", "Bounced", "Channel", "Delayed", "Distributed",
    "Drop", "Dropped", "Edge", "Extension", "Flag", "Flagged", "GatewayExtension", "Headers", "Hold", "Id", "Life",
    "Member", "MemberExtension", "Message", "Only", "Received", "Reject", "Request", "Rewrite", "Send", "Stack",
    "command", "guarantee", "header", "headers_from", "headers_in", "name_of", "query", "with_header", "with_headers",
]  # fmt: skip
