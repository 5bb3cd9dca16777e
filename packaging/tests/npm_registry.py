"""An npm registry on loopback that has some tarballs, and nothing else."""

import json
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote


@contextmanager
def npm_registry(tarballs: list[Path]) -> Iterator[str]:
    """Gives its URL."""
    pages: dict[str, bytes] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = pages.get(unquote(self.path[1:]))
            self.send_response(200 if page else 404)
            self.end_headers()
            self.wfile.write(page or b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        for tarball in tarballs:
            with tarfile.open(tarball) as archive:
                file = archive.extractfile("package/package.json")
                assert file
                manifest = json.load(file) | {"dist": {"tarball": f"{url}/{tarball.name}"}}
            name, version = manifest["name"], manifest["version"]
            index = {
                "name": name,
                "dist-tags": {"latest": version},
                "versions": {version: manifest},
            }
            pages |= {name: json.dumps(index).encode(), tarball.name: tarball.read_bytes()}
        threading.Thread(target=server.serve_forever).start()
        try:
            yield url
        finally:
            server.shutdown()
