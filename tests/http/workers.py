"""Servers under test, as processes on free loopback ports."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT = 60


def reserve_port(stack):
    """Take a port as tests/servers does: holding the UDP port is the reservation."""
    while True:
        address = ("127.0.0.1", random.randrange(12_000, 32_000))
        reservation = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        with contextlib.suppress(OSError), socket.socket() as probe:
            reservation.bind(address)
            probe.bind(address)
            return address[1]


def scratch(stack):
    """Make a folder that a server which gives up root can use too."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o777)
    return folder


def shared_store(stack):
    return f"shared://{scratch(stack)}/limits?size=1MB&timeout=30s"


def redis_store(stack):
    command = [ROOT / "target/debug/servers", "redis"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    starter = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
    return f"{starter.stdout.readline().strip()}?timeout=30s"


class Worker:
    """A command that listens on $PORT. It and its children end with `stack`."""

    def __init__(self, stack, command, **variables):
        self.port = reserve_port(stack)
        self.log = scratch(stack) / "log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command,
                env={**os.environ, **variables, "PORT": str(self.port)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        stack.callback(self.stop)

    def wait_until_listening(self):
        deadline = time.monotonic() + TIMEOUT * 5
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise SystemExit(f"{self.process.args} never listened:\n{self.output()}")

    def output(self):
        return self.log.read_text(errors="replace")

    def stop(self):
        for how in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self.process.pid, how)
                self.process.wait(3)
