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


async def main(url: str, conc: int, requests: int, tokens: int) -> dict[str, float]:
    body = orjson.dumps({"model": "m", "prompt": "the " * 128, "max_tokens": tokens, "stream": True})
    waiting, ttfts = iter(range(requests)), []

    async def slot(session: aiohttp.ClientSession) -> None:
        for _ in waiting:
            sent, arrivals = perf_counter(), []
            async with session.post(f"{url}/v1/completions", data=body) as response:
                async for line in response.content:
                    if line.startswith(b"data: {") and orjson.loads(line[6:])["choices"]:
                        arrivals.append(perf_counter())
            ttfts.append(arrivals[0] - sent)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(slot(session) for _ in range(conc)))
    return {"mean_ttft_ms": 1000 * fmean(ttfts)}


if __name__ == "__main__":
    conc, requests, tokens = map(int, sys.argv[2:5])
    Path(sys.argv[5]).write_bytes(orjson.dumps(uvloop.run(main(sys.argv[1], conc, requests, tokens))))
