"""Each node of three is killed in turn, so every queue loses its leader and every process its connection."""

import asyncio

from linking import Process, numbered, until


def test_links_fail_over(cluster):
    at = cluster.addresses("tax", "firm")

    async def carry():
        async with Process(at["tax"]) as tax, Process(at["firm"]) as firm:
            for turn, node in enumerate(cluster.nodes):
                tax.send("firm", *numbered(200 * turn, 200 * turn + 100))
                await asyncio.to_thread(node.kill)
                tax.send("firm", *numbered(200 * turn + 100, 200 * turn + 200))
                await until(lambda: tax.links.backlog("firm") == 0)
                await asyncio.to_thread(node.start)
        assert firm.file.received["tax"] == numbered(0, 600)

    asyncio.run(asyncio.wait_for(carry(), 180))
