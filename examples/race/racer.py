"""One racer for a shared limit: racer.py STORE_URL NAME RULES KEY TRIES."""

import sys
import time

from sluicegate import Limiter

url, name, rules, key_text, tries_text = sys.argv[1:]
key = int(key_text) if key_text.isascii() and key_text.isdigit() else key_text
tries = int(tries_text)
limiter = Limiter(name, rules, store=url)

print("ready", flush=True)
sys.stdin.readline()

start = time.perf_counter()
granted = sum(limiter.consume(key).allowed for _ in range(tries))
print(tries, granted, f"{time.perf_counter() - start:.6f}")
