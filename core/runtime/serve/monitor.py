"""`/health` and `/metrics`, on a port of their own. They need no token, and show names and counts but no content."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from geeg.core.runtime.serve import survey
from geeg.core.runtime.serve.health import Health
from geeg.core.runtime.spokes.http.server import Answer, listening

_COUNTED = {
    "sent": "Sends that a spoke has made, with those that a key made needless",
    "refused": "Sends by a spoke that were refused",
    "received": "Messages and bounces that a spoke has been handed, each time",
    "bounced": "Bounces that a spoke has been handed",
    "restarts": "Times that a spoke has failed and been started again",
}
_BACKLOGS = {
    "inbox": ("geeg_inbox_messages", "Messages that a member has not acknowledged", "member", "for"),
    "held": ("geeg_held_signals", "Messages and other signals that wait behind a hold", "channel", "channel"),
    "link": ("geeg_link_batches", "Batches that another organisation has not yet stored", "organisation", "for"),
}


class _Metrics(Collector):
    """Worked out when they are asked for, so a message pays for nothing but a spoke's count."""

    def __init__(self, health: Health) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        health, spokes = self._health, self._health.spokes
        yield GaugeMetricFamily("geeg_healthy", "Whether /health says ok", health.report()["status"] == "ok")
        up = GaugeMetricFamily("geeg_spoke_up", "Whether a spoke runs without trouble", labels=["member"])
        requests = CounterMetricFamily("geeg_http_requests", "Answers by an HTTP spoke", labels=["member", "status"])
        for name, spoke in spokes.items():
            up.add_metric([name], spoke._has_been_ready and not spoke._troubles)
            for status, count in spoke._counts.items():
                if isinstance(status, int):
                    requests.add_metric([name, str(status)], count)
        yield from (up, requests)
        for what, meaning in _COUNTED.items():
            counter = CounterMetricFamily(f"geeg_spoke_{what}", meaning, labels=["member"])
            for name, spoke in spokes.items():
                counter.add_metric([name], spoke._counts[what])
            yield counter
        if health.gateway is None:
            return
        host = health.gateway._host
        yield GaugeMetricFamily("geeg_members", "Members that this process runs", len(health.gateway.members))
        owned = sum(len(seat.node.owned) for seat in host.seats.values())
        yield GaugeMetricFamily("geeg_channels", "Channels that they own", owned)
        if host.border:
            yield GaugeMetricFamily("geeg_broker_connected", "Whether the broker answers", host.border.links.connected)
        rows = survey.backlogs(host)
        for kind, (name, meaning, label, column) in _BACKLOGS.items():
            gauge, totals = GaugeMetricFamily(name, meaning, labels=[label]), Counter[str]()
            for row in rows:
                if row["kind"] == kind:
                    totals[row[column] or ""] += row["waiting"]
            for value, total in totals.items():
                gauge.add_metric([value], total)
            yield gauge


@asynccontextmanager
async def monitoring(health: Health, listen: str) -> AsyncIterator[str]:
    """Gives its address."""
    registry = CollectorRegistry()
    registry.register(_Metrics(health))
    ProcessCollector(registry=registry)

    async def handle(request: web.BaseRequest) -> Answer:
        if request.method not in ("GET", "HEAD") or request.path not in ("/health", "/metrics"):
            return Answer({"error": "not found; there are GET /health and GET /metrics"}, 404)
        if request.path == "/health":
            return Answer(found := health.report(), 200 if found["status"] == "ok" else 503)
        return Answer(generate_latest(registry), kind=b"text/plain; version=0.0.4; charset=utf-8")

    async with listening(handle, listen) as address:
        yield address
