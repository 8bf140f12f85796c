"""The yardstick: aiohttp, orjson and uvloop, parsing each event as it comes, with no error handling.

Usage: bare_client.py URL CONC REQUESTS TOKENS OUTPUT
"""

import asyncio
import sys
from pathlib import Path
from statistics import fmean
from time import perf_counter

import aiohttp
import orjson
import uvloop

_PROMPT = "the " * 128
_PREFIX_LENGTH = len(b"data: ")


async def mean_ttft_ms(url: str, concurrency: int, requests: int, tokens: int) -> float:
    body = orjson.dumps({"model": "m", "prompt": _PROMPT, "max_tokens": tokens, "stream": True})
    # All senders draw from this one iterator, so together they send `requests` requests.
    unsent = iter(range(requests))
    ttfts = []

    async def keep_sending(session: aiohttp.ClientSession) -> None:
        for _ in unsent:
            sent = perf_counter()
            arrivals = await _token_arrivals(session, url, body)
            ttfts.append(arrivals[0] - sent)

    no_connection_limit = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=no_connection_limit) as session:
        senders = [keep_sending(session) for _ in range(concurrency)]
        await asyncio.gather(*senders)
    return 1000 * fmean(ttfts)


async def _token_arrivals(session: aiohttp.ClientSession, url: str, body: bytes) -> list[float]:
    """Only the first time is used, but a real client has to take them all."""
    arrivals = []
    async with session.post(f"{url}/v1/completions", data=body) as response:
        async for line in response.content:
            if line.startswith(b"data: {"):
                event = orjson.loads(line[_PREFIX_LENGTH:])
                if event["choices"]:
                    arrivals.append(perf_counter())
    return arrivals


def main() -> None:
    url, concurrency, requests, tokens, output = sys.argv[1:]
    ttft = uvloop.run(mean_ttft_ms(url, int(concurrency), int(requests), int(tokens)))
    Path(output).write_bytes(orjson.dumps({"mean_ttft_ms": ttft}))


if __name__ == "__main__":
    main()
