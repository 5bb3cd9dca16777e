"""Runs four processes of twenty tasks against the mock provider, and reports what it saw."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from provider import REQUESTS, TOKENS, Provider

HERE = Path(__file__).resolve().parent
BINDINGS = HERE.parents[1] / "bindings"
WORKERS = 2 * [
    [BINDINGS / "python/run", HERE / "worker.py"],
    [BINDINGS / "node/run", HERE / "worker.mjs"],
]
LEAST_SHARE = 0.9


def run_workers(provider: Provider, seconds: float, settings: dict[str, str]) -> None:
    """Let them work for that long from the first call."""
    workers = [subprocess.Popen(command, env=os.environ | settings) for command in WORKERS]
    try:
        while not provider.served or time.monotonic() < provider.served[0][0] + seconds:
            if any(worker.poll() is not None for worker in workers):
                sys.exit("a worker has failed")
            time.sleep(0.05)
    finally:
        for worker in workers:
            worker.terminate()
            worker.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--period", type=int, default=60, help="of the limits, in seconds")
    parser.add_argument("--periods", type=int, default=2, help="how many to run for")
    options = parser.parse_args()
    period, seconds = options.period, options.period * options.periods

    provider = Provider(period)
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    print(f"The provider allows {REQUESTS} requests and {TOKENS} tokens in any {period} s.")
    print(f"Two Python and two Node processes call it for {seconds} s...", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "SLUICEGATE_STORE": os.environ.get("SLUICEGATE_STORE") or f"shared://{folder}/limits",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{provider.server_port}/v1",
            "OPENAI_API_KEY": "mock",
            "NO_PROXY": "127.0.0.1",
            "REQUEST_LIMIT": f"{REQUESTS}/{period}s",
            "TOKEN_LIMIT": f"{TOKENS}/{period}s",
        }
        run_workers(provider, seconds, settings)

    calls = [tokens for at, tokens in provider.served if at < provider.served[0][0] + seconds]
    share = sum(calls) / (TOKENS * options.periods)
    print(f"It served {len(calls)} calls, which used {share:.1%} of the tokens that it allows.")
    print(f"It answered 429 to {provider.refused}.")
    sys.exit(provider.refused > 0 or share < LEAST_SHARE)


if __name__ == "__main__":
    main()
