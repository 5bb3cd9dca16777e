"""Serves one of the applications here on $PORT: serve.py uvicorn|gunicorn MODULE:NAME"""

import os
import runpy
import sys
from pathlib import Path

server, application = sys.argv[1:]
port = os.environ["PORT"]
options = {
    "uvicorn": [
        *("--host=127.0.0.1", f"--port={port}", "--no-access-log", "--lifespan=off"),
        "--forwarded-allow-ips=127.0.4.0/24",
    ],
    "gunicorn": [f"--bind=127.0.0.1:{port}", "--threads=16", "--no-control-socket"],
}
os.chdir(Path(__file__).parent)
sys.argv = [server, *options[server], application]
runpy.run_module(server, run_name="__main__")
