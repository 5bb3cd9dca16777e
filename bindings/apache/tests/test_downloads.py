"""In-flight limits under each MPM, on a shared file and on Redis."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from apache import BIG, Apache, Download, Everywhere, eventually

# Outlasts any test, so only a release can free the slot.
ONE_EACH = "SluicegateInFlight downloads 1 lease=1h"
LEASE = 2
SHORT_LEASE = f"SluicegateInFlight downloads 1 lease={LEASE}s"


def await_free(apache: Apache, path: str) -> None:
    eventually(lambda: apache.status(path, "HEAD") == 200)


@pytest.mark.parametrize("sendfile", ["on", "off"])
def test_a_file_is_refused_until_its_download_ends(everywhere: Everywhere, sendfile: str) -> None:
    def scenario(apache: Apache) -> None:
        with Download(apache, "/a") as download:
            assert download.status == 200
            assert apache.status("/a") == 503
            assert len(apache.get("/b").body) == BIG
            download.response.read(BIG * 3 // 4)
            assert apache.status("/a") == 503
            assert download.finish() == BIG // 4
            # The connection is kept alive, and idle.
            await_free(apache, "/a")

    everywhere(scenario, f"{ONE_EACH}\nKeepAliveTimeout 600\nEnableSendfile {sendfile}")


def test_one_connection_can_fetch_a_file_again_and_again(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        with Download(apache, "/a") as download:
            download.finish()
            for path in ["/a"] * 3 + ["/small"] * 20:
                download.connection.request("GET", path)
                with download.connection.getresponse() as response:
                    assert response.status == 200
                    response.read()

    everywhere(scenario, ONE_EACH)


def test_the_slot_is_free_when_the_client_hangs_up(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        for connection in ["keep-alive", "close"]:
            with Download(apache, "/a", Connection=connection) as download:
                assert (download.status, apache.status("/a")) == (200, 503)
            await_free(apache, "/a")

    everywhere(scenario, f"{ONE_EACH}\nTimeout 600")


def test_the_slot_is_free_before_a_lingering_close(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        with (
            Download(apache, "/a", Connection="close") as download,
            os.fdopen(os.dup(download.response.fileno()), "wb", buffering=0) as still_open,
        ):
            assert download.finish() == BIG
            # Apache lingers for 30 seconds while this end talks.
            eventually(lambda: still_open.write(b" ") and apache.status("/a", "HEAD") == 200, 20)

    everywhere(scenario, ONE_EACH)


def test_a_stalled_client_loses_its_slot_at_apaches_timeout(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        with Download(apache, "/a") as download:
            assert download.status == 200
            await_free(apache, "/a")

    everywhere(scenario, f"{ONE_EACH}\nTimeout 1")


def test_a_killed_workers_slot_is_free_within_the_lease_time(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        with Download(apache, "/a"):
            assert apache.status("/a") == 503
            worker = int(apache.await_log(r"\[pid (\d+).* acquired ")[1])
            os.kill(worker, signal.SIGKILL)
            # The signal takes a moment, and so may a renewal that is on its way.
            time.sleep(LEASE + 0.25)
            assert "released" not in apache.log()
            assert apache.status("/a") == 200

    everywhere(scenario, SHORT_LEASE)


def test_a_long_download_keeps_its_slot_across_a_graceful_restart(everywhere: Everywhere) -> None:
    def stays_refused(apache: Apache, leases: float) -> None:
        end = time.monotonic() + leases * LEASE
        while time.monotonic() < end:
            time.sleep(0.2)
            assert apache.status("/a") == 503

    def scenario(apache: Apache) -> None:
        with Download(apache, "/a") as download:
            stays_refused(apache, 1.25)
            apache.restart()
            stays_refused(apache, 2)
            assert download.finish() == BIG
        apache.await_log(r'released downloads, key ".*/a": 0 of 1')
        assert apache.status("/a") == 200

    everywhere(scenario, SHORT_LEASE)


def test_64_clients_never_have_more_than_the_limit_in_flight(everywhere: Everywhere) -> None:
    limit = 5

    def rush(apache: Apache, leaving: ExitStack) -> int:
        """64 clients ask at once, as those in `leaving` hang up. The admitted take their place."""
        clients = [apache.connect() for _ in range(64)]
        for number, client in enumerate(clients):
            if number == 32:
                leaving.close()
            client.request("GET", "/a")
        statuses = []
        for client in clients:
            response = leaving.enter_context(client.getresponse())
            leaving.callback(client.close)
            statuses.append(response.status)
            if response.status != 200:
                response.close()
        assert set(statuses) <= {200, 503}
        # With their bodies unread, these are all in flight, whatever the module believes.
        return statuses.count(200)

    def scenario(apache: Apache) -> None:
        with ExitStack() as stalled:
            admitted = [rush(apache, stalled) for _ in range(8)]
        assert admitted[0] == max(admitted) == limit
        eventually(lambda: apache.log().count(" released ") == sum(admitted))

    everywhere(scenario, f"SluicegateInFlight downloads {limit} lease=1h")


def test_an_http2_stream_holds_a_slot_as_a_request_does(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        os.truncate(apache.folder / "www/a", 16 * BIG)
        url = f"http://127.0.0.1:{apache.port}/a"
        curl = ["curl", "--silent", "--noproxy", "*", "--http2-prior-knowledge", "--include", url]
        for hangs_up in [False, True]:
            with subprocess.Popen(curl, stdout=subprocess.PIPE) as client:
                assert client.stdout.readline().startswith(b"HTTP/2 200")
                client.stdout.read(BIG)
                assert apache.status("/a", "HEAD") == 503
                if hangs_up:
                    client.kill()
                else:
                    assert len(client.stdout.read()) > 15 * BIG
            await_free(apache, "/a")

    config = f"{ONE_EACH}\nProtocols h2c http/1.1\nEnableSendfile on"
    everywhere(scenario, config, "http2", mpms=["worker", "event"])


def test_the_workers_share_one_rate_limit_through_restarts(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        with ThreadPoolExecutor(16) as pool:
            statuses = list(pool.map(apache.status, ["/small"] * 64))
        assert sorted(statuses) == [200] * 40 + [429] * 24
        for how in [signal.SIGUSR1, signal.SIGHUP]:
            apache.restart(how)
            assert apache.status("/small") == 429

    everywhere(scenario, "SluicegateLimit api 40/day")
