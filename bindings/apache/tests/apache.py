"""A real Apache with the module, in a folder of its own, on a free loopback port."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).parents[3]
MODULE = ROOT / "target/apache/mod_sluicegate.so"
MPMS = ["prefork", "worker", "event"]
TIMEOUT = 30
# Far more than the sockets' buffers hold, so a download lasts until its client reads it.
BIG = 4 << 20
WORKER = "www-data" if os.geteuid() == 0 else None

T = TypeVar("T")


def ask_apxs(name: str) -> Path:
    return Path(subprocess.check_output(["apxs", "-q", name], text=True).strip())


PROGRAM = ask_apxs("SBINDIR") / "apache2"
MODULES = ask_apxs("LIBEXECDIR")
PREAMBLE = """\
ServerName localhost
Listen 127.0.0.1:${PORT}
PidFile pid
DefaultRuntimeDir .
DocumentRoot www
ErrorLog error.log
LogLevel warn sluicegate:info
SendBufferSize 65536
StartServers 2
MaxRequestWorkers 100
<IfModule mpm_prefork_module>
    StartServers 8
    MaxSpareServers 100
</IfModule>
"""


def eventually(probe: Callable[[], T], timeout: float = TIMEOUT) -> T:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return value


@dataclass
class Answer:
    status: int
    headers: HTTPMessage
    body: bytes


class Apache(AbstractContextManager):
    """Runs from `start` until the context is left.

    `config` may use `${FOLDER}`. The default store and the metrics are files in that folder.
    `www` has `small`, and the big files `a` and `b`.
    """

    def __init__(self, config: str, modules: Iterable[str] = (), mpm: str = "event") -> None:
        # Unlike the checkout and pytest's folders, this one is in the workers' reach.
        self.folder = Path(tempfile.mkdtemp(prefix="sluicegate-apache-"))
        self.folder.chmod(0o755)
        if WORKER:
            shutil.chown(self.folder, WORKER)
        # Bound but not listening, it keeps the port from everyone who asks for a free one.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.environment = {
            "SLUICEGATE_STORE": f"shared://{self.folder}/limits?size=1MB",
            "SLUICEGATE_METRICS": f"{self.folder}/metrics",
        }
        self.modules = [f"mpm_{mpm}", "authz_core", *modules]
        self.process: subprocess.Popen[bytes] | None = None
        self.write("error.log", "")
        self.write("www/small", "small")
        for name in "ab":
            os.truncate(self.write(f"www/{name}", ""), BIG)
        self.configure(config)

    def __exit__(self, *exception: object) -> None:
        if self.process:
            # A threaded worker would wait for its clients.
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.reservation.close()
        log = self.log()
        shutil.rmtree(self.folder)
        if exception[0]:
            print(log[-5000:])
        assert not re.search(r"exit signal (Segm|Abort|Bus)", log), log

    def write(self, name: str, text: str, mode: int = 0o644) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o755)
        path.write_text(text)
        path.chmod(mode)
        return path

    def configure(self, config: str) -> None:
        """`config` gets a file of its own, `site.conf`, so that its line numbers are plain."""
        lines = [
            f"Define FOLDER {self.folder}",
            f"Define PORT {self.port}",
            *(f"LoadModule {name}_module {MODULES}/mod_{name}.so" for name in self.modules),
            f"LoadModule sluicegate_module {MODULE}",
            *([f"User {WORKER}", f"Group {WORKER}"] if WORKER else []),
            PREAMBLE,
            "Include site.conf\n",
        ]
        self.write("httpd.conf", "\n".join(lines))
        self.write("site.conf", config)

    def command(self, *arguments: str) -> list[str | Path]:
        return [PROGRAM, "-d", self.folder, "-f", "httpd.conf", *arguments]

    def configtest(self) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.command("-t"), env=self.environment, capture_output=True, text=True
        )

    def launch(self) -> subprocess.Popen[bytes]:
        self.process = subprocess.Popen(
            self.command("-DFOREGROUND"), env=self.environment, start_new_session=True
        )
        return self.process

    def start(self) -> "Apache":
        self.launch()
        self.await_generation(1)
        return self

    def restart(self, how: signal.Signals = signal.SIGUSR1) -> None:
        """Gracefully, by default."""
        generation = self.generation()
        self.process.send_signal(how)
        self.await_generation(generation + 1)

    def generation(self) -> int:
        return self.log().count("resuming normal operations")

    def await_generation(self, number: int) -> None:
        eventually(lambda: self.generation() >= number or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def log(self) -> str:
        return (self.folder / "error.log").read_text()

    def await_log(self, pattern: str) -> re.Match[str]:
        return eventually(lambda: re.search(pattern, self.log()))

    def connect(self) -> HTTPConnection:
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.sock = socket.socket()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        connection.sock.settimeout(TIMEOUT)
        connection.sock.connect(("127.0.0.1", self.port))
        return connection

    def get(self, path: str, method: str = "GET", **headers: str) -> Answer:
        """Returns when Apache has ended the request. A header's name has `_` for `-`."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(self.connect()) as connection, connection.sock.dup() as watched:
            connection.request(method, path, headers={"Connection": "close", **named})
            with connection.getresponse() as response:
                answer = Answer(response.status, response.headers, response.read())
            assert watched.recv(1) == b""
        return answer

    def status(self, path: str, method: str = "GET", **headers: str) -> int:
        return self.get(path, method, **headers).status

    def statuses(self, path: str, count: int, **headers: str) -> list[int]:
        return [self.status(path, **headers) for _ in range(count)]


# The `prepare` and `serve` fixtures.
Maker = Callable[..., Apache]
# The `everywhere` fixture.
Everywhere = Callable[..., None]


class Download(AbstractContextManager):
    """A response whose body is left unread. Leaving the context hangs up."""

    def __init__(self, apache: Apache, path: str, **headers: str) -> None:
        self.connection = apache.connect()
        self.connection.request("GET", path, headers=headers)
        self.response = self.connection.getresponse()
        self.status = self.response.status

    def __exit__(self, *exception: object) -> None:
        self.response.close()
        self.connection.close()

    def finish(self) -> int:
        """Reads the body, and returns its length. The connection stays open."""
        return len(self.response.read())
