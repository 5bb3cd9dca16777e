"""Starts the four servers, and spends one user's quota on all of them."""

import contextlib
import http.client
import itertools
import os
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

HERE = Path(__file__).resolve().parent
BINDINGS = HERE.parents[1] / "bindings"
QUOTA = 10


def command(name: str, port: int) -> list[str | Path]:
    commands: dict[str, list[str | Path]] = {
        "PHP": ["php", "-d", "ffi.enable=true", "-S", f"127.0.0.1:{port}", "server.php"],
        "Node": [BINDINGS / "node/run", "server.mjs"],
        "Python": [BINDINGS / "python/run", "server.py"],
        "ASP.NET": [BINDINGS / "dotnet/run", "server.cs"],
    }
    return commands[name]


def start(stack: contextlib.ExitStack, name: str, store: str) -> int:
    """Give the server's port, once it listens. It ends with `stack`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "log")
    variables = {**os.environ, "PORT": str(port), "SLUICEGATE_STORE": store}
    with log.open("wb") as output:
        server = subprocess.Popen(
            command(name, port), cwd=HERE, env=variables, stdout=output, stderr=output
        )
    stack.enter_context(server)
    stack.callback(server.terminate)
    while server.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return port
        time.sleep(0.05)
    raise SystemExit(f"The {name} server did not start:\n{log.read_text()}")


def request(name: str, port: int, user: str) -> int:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as server:
        server.request("GET", "/", headers={"X-User": user})
        response = server.getresponse()
    print(f"{name:8} {response.status}  RateLimit: {response.headers['RateLimit']}")
    return response.status


def main() -> None:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        store = os.environ.get("SLUICEGATE_STORE") or f"shared://{folder}/limits?size=1MB"
        ports = {name: start(stack, name, store) for name in ("PHP", "Node", "Python", "ASP.NET")}
        # A new user each time, since a server remembers the last run's.
        user = f"user-{uuid.uuid4()}"
        turns = itertools.islice(itertools.cycle(ports.items()), QUOTA + 6)
        statuses = [request(name, port, user) for name, port in turns]
    if statuses != [200] * QUOTA + [429] * 6:
        raise SystemExit(f"The servers did not keep one quota of {QUOTA}.")


if __name__ == "__main__":
    main()
