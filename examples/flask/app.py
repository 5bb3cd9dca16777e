"""Five requests a minute for each client, and one report at a time."""

import os
import time

from flask import Flask, g

from sluicegate import InFlightLimiter, Limiter
from sluicegate.flask import limit_all, rate_limit

app = Flask(__name__)
limit_all(app, Limiter("flask-example", "5/minute"))


@app.get("/")
def hello() -> str:
    return f"Hello. You have {g.rate_limit.remaining} requests left.\n"


@app.get("/report")
@rate_limit(InFlightLimiter("flask-example", 1))
def report() -> str:
    time.sleep(2)
    return "Here is your report.\n"


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", "8000")))
