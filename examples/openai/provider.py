"""A stand-in for OpenAI's chat API on a loopback port, which enforces requests and tokens a period.

It counts a call when it arrives, after a delay that stands for the network.
"""

import json
import random
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

REQUESTS = 200
TOKENS = 30_000
# In seconds: the way to the provider, and the time to answer.
NETWORK = 0.005, 0.15
ANSWER = 0.05, 0.4


class Provider(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, period: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.period = period
        self.lock = threading.Lock()
        # The time and the tokens of each call that was served, and of those in the last period.
        self.served: list[tuple[float, int]] = []
        self.recent: deque[tuple[float, int]] = deque()
        self.refused = 0

    def admit(self, tokens: int) -> tuple[bool, dict[str, str]]:
        """Count a call if it fits. Return whether it does, and the headers to send."""
        with self.lock:
            now = time.monotonic()
            while self.recent and self.recent[0][0] <= now - self.period:
                self.recent.popleft()
            used = sum(tokens for _, tokens in self.recent)
            fits = len(self.recent) < REQUESTS and used + tokens <= TOKENS
            if fits:
                self.served.append((now, tokens))
                self.recent.append((now, tokens))
            self.refused += not fits
            first, last = (self.recent[end][0] + self.period - now for end in (0, -1))
            return fits, {
                "x-ratelimit-remaining-requests": str(REQUESTS - len(self.recent)),
                "x-ratelimit-remaining-tokens": str(TOKENS - used - tokens * fits),
                "x-ratelimit-reset-requests": f"{last:.3f}s",
                "x-ratelimit-reset-tokens": f"{last:.3f}s",
                **({} if fits else {"retry-after-ms": f"{first * 1000:.0f}"}),
            }

    def handle_error(self, request: object, client_address: object) -> None:
        """Say nothing of the connections of workers that have been stopped."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Provider

    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = sum(len(message["content"]) for message in call["messages"]) // 4
        completion = random.randint(1, call["max_completion_tokens"])
        time.sleep(random.uniform(*NETWORK))
        fits, headers = self.server.admit(prompt + completion)
        if fits:
            time.sleep(random.uniform(*ANSWER))
        error = {"error": {"message": "Rate limit reached", "code": "rate_limit_exceeded"}}
        body = json.dumps(answer(call["model"], prompt, completion) if fits else error).encode()
        self.send_response(200 if fits else 429)
        headers |= {"content-type": "application/json", "content-length": str(len(body))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Log no request."""


def answer(model: str, prompt: int, completion: int) -> dict[str, Any]:
    message = {"role": "assistant", "content": "word " * completion}
    return {
        "id": "chatcmpl-mock",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
        },
    }
