"""Twenty tasks that call the chat API as fast as its limits allow."""

import asyncio
import json
import os

import httpx2
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

from sluicegate import Limit, Limiter
from sluicegate.httpx import AsyncRateLimitTransport

requests = Limiter("openai-requests", os.environ["REQUEST_LIMIT"])
tokens = Limiter("openai-tokens", os.environ["TOKEN_LIMIT"])


def estimate(request: httpx2.Request) -> int:
    """The most that a call can use: about four bytes a token, and the longest answer."""
    return len(request.content) // 4 + int(json.loads(request.content)["max_completion_tokens"])


def used(response: httpx2.Response) -> int:
    return int(response.json()["usage"]["total_tokens"])


transport = AsyncRateLimitTransport([requests, Limit(tokens, cost=estimate, settle=used)])
# The transport does the retrying.
client = AsyncOpenAI(http_client=DefaultAsyncHttpxClient(transport=transport), max_retries=0)


async def keep_asking() -> None:
    while True:
        await client.chat.completions.create(
            model="mock",
            messages=[{"role": "user", "content": "Tell me about sluices. " * 20}],
            max_completion_tokens=200,
        )


async def main() -> None:
    await asyncio.gather(*(keep_asking() for _ in range(20)))


asyncio.run(main())
