"""What one graph over two services adds to a request, and what a reload costs, as CPU time.

python -m tests.benchmarks.services
"""

import asyncio
import statistics
import time

from gqlmcp import Bridge
from gqlmcp.demo import app
from tests.benchmarks.peers import github_document

SMALL = "{ customers { get_customer(customer_id: 1) { name } } }"
LINKED = "{ orders { list_orders { id customer { name } } } }"


async def cpu(job, times):
    start = time.process_time()
    for _ in range(times):
        await job()
    return (time.process_time() - start) / times


async def side_by_side(first, second, times):
    rounds = [(await cpu(first, times), await cpu(second, times)) for _ in range(21)]
    return map(statistics.median, zip(*rounds, strict=True))


def asking(bridge, query):
    async def ask():
        assert not (await bridge.execute(query)).errors

    return ask


async def main():
    async with Bridge(app) as one, Bridge(services={"a": {"target": app}, "b": {"target": app}}) as two:
        for name, query, times in (("one call", SMALL, 100), ("a list with a link", LINKED, 10)):
            alone, joined = await side_by_side(asking(one, query), asking(two, f"{{ a {query} }}"), times)
            print(f"{name}: {alone * 1e6:,.0f} µs alone, {joined * 1e6:,.0f} µs as one of two services")
        print(f"reload of the two: {await cpu(two.reload, 5) * 1e3:,.0f} ms")
    async with Bridge(github_document(), upstream="http://127.0.0.1:9/") as github:
        print(f"reload of GitHub's document: {await cpu(github.reload, 3):.2f} s")


if __name__ == "__main__":
    asyncio.run(main())
