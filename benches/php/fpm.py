"""A contender whose every call is a request to PHP-FPM. `driver/worker.py` is the other end."""

import getpass
import json
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import BinaryIO

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parents[1] / "bindings/php"
# FastCGI's record types.
BEGIN, END, PARAMS, STDIN, STDOUT = 1, 3, 4, 5, 6


def record(kind: int, body: bytes = b"") -> bytes:
    return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body


def request(job: str, key: str) -> bytes:
    """For a responder, on a connection that stays open."""
    variables = {"SCRIPT_FILENAME": str(HERE / "request.php"), "REQUEST_METHOD": "GET"}
    pairs = ((a.encode(), b.encode()) for a, b in {**variables, "JOB": job, "KEY": key}.items())
    params = b"".join(struct.pack(">BI", len(a), len(b) | 1 << 31) + a + b for a, b in pairs)
    begin = record(BEGIN, struct.pack(">HB5x", 1, 1))
    return begin + record(PARAMS, params) + record(PARAMS) + record(STDIN)


def is_allowed(replies: BinaryIO) -> bool:
    kind, page = 0, b""
    while kind != END:
        kind, length, padding = struct.unpack(">xBxxHBx", replies.read(8))
        body = replies.read(length + padding)[:length]
        page += body if kind == STDOUT else b""
    assert page.endswith((b"allowed", b"refused")), page
    return page.endswith(b"allowed")


def start_fpm(path: Path, job: str) -> subprocess.Popen[bytes]:
    """One worker, with the settings that the manual gives. The peer is preloaded too."""
    config = path.with_suffix(".conf")
    pool = f"listen={path}\npm=static\npm.max_children=1\n"
    config.write_text(f"[global]\nerror_log={path}.log\n[bench]\n{pool}")
    settings = {
        "opcache.preload": HERE / "preload.php",
        "opcache.preload_user": getpass.getuser(),
        "opcache.validate_timestamps": 0,
        "opcache.file_update_protection": 0,
        "ffi.preload": PACKAGE / "lib/preload.h",
    }
    version = subprocess.check_output(["php", "-r", "echo PHP_VERSION;"], text=True)
    name = f"php-fpm{version.rpartition('.')[0]}"
    program = shutil.which(name) or f"/usr/sbin/{name}"
    flags = [f"-d{name}={value}" for name, value in settings.items()]
    command = ["env", f"JOB={job}", program, "-FR", "-y", str(config), *flags]
    fpm = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    while not path.exists():
        assert fpm.poll() is None, "PHP-FPM did not start"
        time.sleep(0.02)
    return fpm


def serve(job: str, keys: list[str], connection: socket.socket) -> None:
    replies = connection.makefile("rb")
    print(json.dumps({"version": "", "loading": 0, "first": 0}), flush=True)
    for line in sys.stdin:
        first, length = map(int, line.split())
        requests = [request(job, key) for key in keys[first : first + length]]
        allowed, start = 0, time.perf_counter_ns()
        for each in requests:
            connection.sendall(each)
            allowed += is_allowed(replies)
        print(json.dumps({"nanos": time.perf_counter_ns() - start, "allowed": allowed}), flush=True)


def main(job: str) -> None:
    name, keys = (json.loads(job)[field] for field in ("name", "keys"))
    path = Path(keys).with_name(f"fpm-{name}")
    with start_fpm(path, job) as fpm, socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(path))
            serve(job, json.loads(Path(keys).read_text()), connection)
        finally:
            fpm.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
