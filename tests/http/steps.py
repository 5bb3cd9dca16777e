"""Carries out one case's steps."""

import contextlib
import http.client
import itertools
import json
import re
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

from workers import TIMEOUT

# Less than a lease time, so that a slot which is never released doesn't come back in time.
LONGEST_RETRY = 20
CLIENTS = {"own": "127.0.1.", "proxy": "127.0.2.", "other": "127.0.3.", "framework": "127.0.4."}


def send(port, path, headers=None, method="GET", source="127.0.0.1"):
    connection = http.client.HTTPConnection("127.0.0.1", port, TIMEOUT, (source, 0))
    connection.putrequest(method, path)
    for name, values in (headers or {}).items():
        for value in listed(values):
            connection.putheader(name, value)
    connection.endheaders()
    return connection


def receive(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


def listed(value):
    return value if isinstance(value, list) else [value]


def expect(holds, what):
    if not holds:
        raise AssertionError(what)


class Case:
    def __init__(self, number, ports, is_basic):
        self.number = number
        self.ports = itertools.cycle(ports)
        self.is_basic = is_basic
        self.began = time.monotonic()
        self.last = None
        self.held = {}

    def run(self, step):
        [verb] = step.keys() & {"get", "start", "finish", "abort", "obey", "pause"}
        getattr(self, verb)(step[verb], step)

    def close(self):
        for connection, line in self.held.values():
            connection.close()
            line.close()

    def get(self, path, step):
        if "at_once" in step:
            connections = [self.send(path, step) for _ in range(step["at_once"])]
            with ThreadPoolExecutor(len(connections)) as pool:
                statuses = sorted(response.status for response in pool.map(receive, connections))
            refused = step["at_once"] - step["admitted"]
            expect(statuses == [200] * step["admitted"] + [429] * refused, f"got {statuses}")
            return
        statuses = listed(step.get("until") or step["status"])
        deadline = time.monotonic() + (LONGEST_RETRY if "until" in step else 0)
        while (response := receive(self.send(path, step))).status not in statuses:
            expect(time.monotonic() < deadline, f"got {response.status}: {response.text[:500]}")
            time.sleep(0.05)
        self.check(response, step)

    def start(self, path, step):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(TIMEOUT)
            header = {"X-Stream" if step.get("stream") else "X-Hold": listener.getsockname()[1]}
            connection = self.send(path, step, header)
            line, _ = listener.accept()
        self.held[step["name"]] = (connection, line)

    def finish(self, name, step):
        connection, line = self.held.pop(name)
        line.close()
        self.check(receive(connection), step)

    def abort(self, name, _):
        connection, line = self.held.pop(name)
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()
        # So that the server hears of it before the handler goes on.
        time.sleep(0.2)
        line.close()

    def obey(self, header, _):
        time.sleep(int(self.last.headers[header]))

    def pause(self, seconds, _):
        time.sleep(seconds)

    def send(self, path, step, more=None):
        source = f"{CLIENTS[step.get('client', 'own')]}{self.number}"
        headers = {**step.get("send", {}), **(more or {})}
        return send(next(self.ports), path, headers, step.get("method", "GET"), source)

    def check(self, response, step):
        self.last = response
        for name, pattern in step.get("headers", {}).items():
            if not self.is_basic or name == "Retry-After":
                values = response.headers.get_all(name, [])
                matches = (
                    len(values) == 1 and re.fullmatch(pattern, values[0]) if pattern else not values
                )
                expect(matches, f"{name} is {values}")
        if self.is_basic:
            return
        exposed = ",".join(response.headers.get_all("Access-Control-Expose-Headers", []))
        for name in step.get("exposes", []):
            expect(name.lower() in re.split(r"[,\s]+", exposed.lower()), f"it exposes {exposed!r}")
        expect(response.text == step.get("body", response.text), f"the body is {response.text!r}")
        expect(time.monotonic() - self.began >= step.get("not_before", 0), "it came too soon")
        if "problem" in step:
            kind = response.headers.get_content_type()
            expect(kind == "application/problem+json", f"the content type is {kind}")
            wait = response.headers["Retry-After"]
            problem = {**step["problem"], **({"retry_after": int(wait)} if wait else {})}
            expect(json.loads(response.text) == problem, f"the body is {response.text}")
