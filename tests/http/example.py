"""Checks that an example's server keeps its limit: example.py PATH LIMIT COMMAND..."""

import contextlib
import os
import sys

import workers
from steps import receive, send


def main(path, limit, *command):
    with contextlib.ExitStack() as stack:
        # Under `servers KIND`, it runs on that server.
        store = os.environ.get("SERVER_URL") or workers.shared_store(stack)
        worker = workers.Worker(stack, command, SLUICEGATE_STORE=store)
        worker.wait_until_listening()
        statuses = [receive(send(worker.port, path)).status for _ in range(int(limit) + 1)]
        if statuses != [200] * int(limit) + [429]:
            raise SystemExit(f"{worker.output()}\n{' '.join(command)} answered {statuses}")
        print(f"{' '.join(command)}: admits {limit} requests, and refuses the next")


if __name__ == "__main__":
    main(*sys.argv[1:])
