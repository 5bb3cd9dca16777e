"""Many restarts and many requests. `SOAK=1` makes them many more."""

import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest
from apache import Apache, Everywhere, Maker, eventually
from servers import Servers

SOAK = bool(os.environ.get("SOAK"))
MANY = 1_000_000_000
PLENTY = f'"{MANY}/day fixed_window"'
BATCH = 100


def footprint(process: int) -> Counter[str]:
    """Its memory is in kilobytes, without the pages of files."""
    folder = Path(f"/proc/{process}")
    return Counter(
        memory=int(re.search(r"RssAnon:\s*(\d+)", (folder / "status").read_text())[1]),
        descriptors=len(list((folder / "fd").iterdir())),
        mappings=len((folder / "maps").read_text().splitlines()),
    )


def test_graceful_restarts_under_load_lose_nothing_and_leak_nothing(everywhere: Everywhere) -> None:
    restarts = 100 if SOAK else 6

    def scenario(apache: Apache) -> None:
        statuses: list[int] = []
        over = Event()

        def client() -> None:
            while not over.wait(0.005):
                statuses.append(apache.status("/small"))

        def footprint_after(count: int) -> Counter[str]:
            for _ in range(count):
                apache.restart()
                enough = len(statuses) + 8
                eventually(lambda enough=enough: len(statuses) > enough)
            return footprint(apache.process.pid)

        with ThreadPoolExecutor(3) as pool:
            clients = [pool.submit(client) for _ in range(3)]
            try:
                before, after = footprint_after(2), footprint_after(restarts)
            finally:
                over.set()
        for each in clients:
            each.result()
        assert set(statuses) == {200}
        assert f";r={MANY - len(statuses) - 1};" in apache.get("/small").headers["RateLimit"]
        eventually(lambda: apache.log().count(" released ") == len(statuses) + 1)
        assert re.findall(r"released .*: (\d+) of", apache.log())[-1] == "0"
        errors = re.findall(r".*(?:exit signal|:(?:error|crit|alert|emerg)\]).*", apache.log())
        # Apache logs these without the module too, when restarts follow each other quickly.
        usual = re.compile("no record of generation|MaxRequestWorkers")
        assert not [line for line in errors if not usual.search(line)]
        growth = after - before
        print(f"\n{apache.modules[0]}: {len(statuses)} requests; the parent grew by {dict(growth)}")
        assert growth <= Counter(memory=256)

    # The parent tries each of these at each restart, which would multiply a leak.
    unused = "".join(
        f"<Location /{n}>\nSluicegateLimit {n} 1/s\nSluicegateInFlight {n} 1\n</Location>\n"
        for n in range(100)
    )
    limits = f"SluicegateLimit api {PLENTY}\nSluicegateInFlight slots 99 lease=1h\n"
    everywhere(scenario, f"{limits}{unused}StartServers 1")


@pytest.mark.parametrize(
    ("mpm", "store", "requests"),
    [
        ("event", "shared", 1_000_000 if SOAK else 10_000),
        ("prefork", "shared", 200_000 if SOAK else 10_000),
        ("worker", "redis", 50_000 if SOAK else 2_000),
    ],
)
def test_a_workers_memory_stays_flat(
    serve: Maker, redis: Servers, mpm: str, store: str, requests: int
) -> None:
    url = redis.url() if store == "redis" else "shared://${FOLDER}/limits?size=1MB&timeout=30s"
    config = f"""
        SluicegateStore {url}&on_error=raise
        SluicegateLimit api {PLENTY}
        SluicegateLimit watched 1/day shadow=on
        SluicegateInFlight slots 999
        <Location /shut>
            SluicegateLimit shut 0/day
        </Location>
        <Location /full>
            SluicegateInFlight full 0 status=429
        </Location>
        <Location /bad>
            # A key that is too long.
            SluicegateLimit bad 1/day key={"%{HTTP:Long}" * 17}
        </Location>
        LogLevel crit
        ServerLimit 1
        StartServers 1
        MaxRequestWorkers 1
        <IfModule !mpm_prefork_module>
            ThreadsPerChild 1
        </IfModule>
    """
    apache = serve(config, mpm=mpm)
    heads = ["small"] * (BATCH - 21) + ["shut", "full"] * 10
    batch = "".join(f"HEAD /{path} HTTP/1.1\r\nHost: a\r\n\r\n" for path in heads)
    batch += f"HEAD /bad HTTP/1.1\r\nHost: a\r\nLong: {'x' * 4000}\r\n\r\n"
    parent = apache.process.pid
    children = Path(f"/proc/{parent}/task/{parent}/children")

    def memory_after(count: int) -> tuple[int, int]:
        for _ in range(count // BATCH):
            with closing(apache.connect()) as connection:
                connection.sock.sendall(batch.encode())
                answers = b""
                while answers.count(b"\r\n\r\n") < BATCH and (more := connection.sock.recv(65536)):
                    answers += more
            assert answers.count(b"HTTP/1.1 200") == BATCH - 21
        worker = int(children.read_text())
        return worker, footprint(worker)["memory"]

    (worker, before), (last_worker, after) = memory_after(1000), memory_after(requests)
    print(f"\n{mpm} on {store}: {requests} requests; the worker grew by {after - before} kB")
    assert last_worker == worker
    assert after - before < 512
