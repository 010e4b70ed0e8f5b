"""Logs with fields. A record's `facts` are given with `extra`, and never hold a body, a token or a password."""

import json
import logging
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from geeg.core.runtime import Message

TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]*)?")
"""Of W3C Trace Context. Its first group is the trace's id."""


def facts(headers: Mapping[str, str] | None = None, **known: Any) -> dict[str, Any]:
    """For `extra`. It has the id of the trace in these headers, if there is one."""
    if trace := TRACEPARENT.fullmatch((headers or {}).get("traceparent", "")):
        known["trace_id"] = trace[1]
    return {"facts": known}


def facts_of(message: Message, member: str) -> dict[str, Any]:
    return facts(message.headers, member=member, id=message.id, sender=message.sender, channel=message.channel)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


class Text(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(name)s: %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={value!r}" for name, value in getattr(record, "facts", {}).items())
        return " ".join([super().formatMessage(record), *fields])
