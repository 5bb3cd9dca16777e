"""`sluicegate serve` on `shared://`, beside itself not deciding, and nginx with and without it."""

import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

# Many short rounds, since a shared processor's speed drifts from second to second.
ROUNDS, REQUESTS, CONNECTIONS = 31, 8000, 16
TARGET = 0.9
# Every request is admitted, and charged to the one key that all workers contend for.
LIMITS = """
limiters.api.rules = "1000000000/hour"
routes = [{ path = "/api", limiter = "api" }]
descriptors = [{ domain = "edge", entries = ["user"], limiter = "api" }]
"""
GRPC_METHOD = "envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"


@dataclass(frozen=True)
class Load:
    """h2load's arguments, and whether Sluicegate decides each of its requests."""

    arguments: tuple[str, ...]
    decides: bool = False

    def run(self, requests: int, *more: str) -> float:
        """Requests a second."""
        command = ["h2load", f"-n{requests}", f"-c{CONNECTIONS}", *more, *self.arguments]
        report = subprocess.check_output(command, text=True)
        rate = re.search(r"finished in \S+, (\S+) req/s", report)
        if not rate or f"status codes: {requests} 2xx" not in report:
            sys.exit(f"error: some requests failed\n{report}")
        return float(rate[1])

    def p99(self, log: Path) -> float:
        """In milliseconds. Logging slows h2load, so this is a run of its own."""
        log.unlink(missing_ok=True)
        self.run(5 * REQUESTS, f"--log-file={log}")
        times = [int(line.split()[2]) for line in log.read_text().splitlines()]
        return statistics.quantiles(times, n=100)[-1] / 1000


@dataclass(frozen=True)
class Server:
    folder: Path
    http: str
    grpc: str

    def post(self, url: str, media_type: str, body: bytes) -> tuple[str, ...]:
        file = self.folder / f"body-{len(list(self.folder.iterdir()))}"
        file.write_bytes(body)
        return (f"--data={file}", f"--header=content-type: {media_type}", url)

    def envoy(self, entry: str) -> Load:
        descriptor = field(1, field(1, entry.encode()) + field(2, b"acme"))
        message = field(1, b"edge") + field(2, descriptor)
        url, body = f"http://{self.grpc}/{GRPC_METHOD}", len(message).to_bytes(5, "big") + message
        return Load(self.post(url, "application/grpc", body), entry == "user")

    def auth(self, path: str) -> Load:
        request = {"method": "GET", "host": "example.com", "uri": path, "for": "203.0.113.7"}
        headers = [f"--header=x-forwarded-{name}: {value}" for name, value in request.items()]
        return Load(("--h1", *headers, f"http://{self.http}/v1/auth"), path == "/api")

    def api(self, operation: str, **fields: str) -> Load:
        url, body = f"http://{self.http}/v1/{operation}", json.dumps(fields).encode()
        return Load(("--h1", *self.post(url, "application/json", body)), operation == "consume")

    def admitted(self) -> int:
        """By all of the run's servers, which share their metrics."""
        with build_opener(ProxyHandler({})).open(f"http://{self.http}/metrics") as response:
            text = response.read().decode()
        return sum(map(int, re.findall(r'decisions_total\{.*reason="ok".*\} (\d+)', text)))


def field(number: int, content: bytes) -> bytes:
    """A short field of a protobuf message."""
    return bytes([number << 3 | 2, len(content)]) + content


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def serve(stack: ExitStack, folder: Path, headers: str) -> Server:
    config = folder / f"{headers}.toml"
    config.write_text(f'headers = "{headers}"\n{LIMITS}')
    flags = [f"--config={config}", f"--store=shared://{folder}/limits", "--http=0", "--grpc=0"]
    process = stack.enter_context(running("target/release/sluicegate", "serve", "--json", *flags))
    assert process.stdout
    http, grpc = (json.loads(process.stdout.readline())[name] for name in ("http", "grpc"))
    return Server(folder, http, grpc)


def nginx(stack: ExitStack, folder: Path, settings: str) -> str:
    """Starts one worker with these settings for port 8000, and gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config = folder / f"nginx-{port}.conf"
    config.write_text(
        f"daemon off; master_process off; pid {port}.pid; events {{}} http {{ access_log off;"
        f"keepalive_requests 1000000; {''.join(f'{kind}_temp_path {kind};' for kind in kinds)}\n"
        f"{settings.replace('127.0.0.1:8000;', f'127.0.0.1:{port};')} }}"
    )
    command = ("/usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", config)
    process = stack.enter_context(running(*command))
    while process.poll() is None:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return f"http://127.0.0.1:{port}"
        time.sleep(0.01)
    sys.exit("error: nginx didn't start")


def nginx_rows(stack: ExitStack, server: Server) -> dict[str, tuple[Load, Load]]:
    for name in ("api", "web"):
        (server.folder / name).write_text("x" * 1024)
    site = "server { listen 127.0.0.1:8000; root .; }"
    zone = "limit_req_zone $binary_remote_addr zone=a:1m rate=10000000r/s;"
    example = Path("examples/gateways/nginx.conf").read_text()
    example = example.replace("127.0.0.1:8080", server.http)
    plain, own, asking = (
        nginx(stack, server.folder, settings)
        for settings in (
            site,
            f"{zone} limit_req zone=a burst=1000000 nodelay; {site}",
            example.replace("proxy_pass http://127.0.0.1:3000;", "root .;"),
        )
    )
    alone, decided = Load(("--h1", f"{plain}/api")), Load(("--h1", f"{asking}/api"), decides=True)
    return {
        "nginx with forward auth": (Load(("--h1", f"{asking}/web")), decided),
        "nginx with forward auth, beside nginx alone": (alone, decided),
        "nginx with `limit_req`, beside nginx alone": (alone, Load(("--h1", f"{own}/api"))),
    }


def row(title: str, pair: tuple[Load, Load], server: Server) -> str:
    before, rates = server.admitted(), {load: list[float]() for load in pair}
    for index in range(ROUNDS):
        for load in pair[:: 1 if index % 2 else -1]:
            rates[load].append(load.run(REQUESTS))
    expected = ROUNDS * REQUESTS * sum(load.decides for load in pair)
    if (admitted := server.admitted() - before) != expected:
        sys.exit(f"error: {title}: {admitted} requests were admitted, not {expected}")

    base, limited = rates.values()
    low, kept, high = statistics.quantiles(a / b for a, b in zip(limited, base, strict=True))
    verdict = ", missed" if kept < TARGET and "alone" not in title else ""
    cells = [f"{statistics.median(each):,.0f}/s" for each in (base, limited)]
    cells += [f"{kept:.0%} ({low:.0%} to {high:.0%}){verdict}"]
    return f"| {title} | {' | '.join(cells)} | {pair[1].p99(server.folder / 'times'):.2f} ms |"


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(dir="/dev/shm")))
        os.environ["SLUICEGATE_METRICS"] = str(folder / "metrics")
        os.environ.pop("SLUICEGATE_TOKEN", None)
        server, bare = (serve(stack, folder, headers) for headers in ("ietf", "none"))
        rows = {
            "Envoy's service": (server.envoy("none"), server.envoy("user")),
            "Envoy's service, no headers": (bare.envoy("none"), bare.envoy("user")),
            "forward auth": (server.auth("/web"), server.auth("/api")),
            "forward auth, no headers": (bare.auth("/web"), bare.auth("/api")),
            "JSON API": (
                server.api("release", lease="0" * 32),
                server.api("consume", limiter="api", key="acme"),
            ),
            **nginx_rows(stack, server),
        }
        print(f"| case | not deciding | deciding | kept, target {TARGET:.0%} | p99 |")
        print("|---|---|---|---|---|")
        for title, pair in rows.items():
            print(row(title, pair, server), flush=True)


if __name__ == "__main__":
    main()
