import os

from flask import Flask

from sluicegate import Limiter
from sluicegate.flask import limit_all

app = Flask(__name__)
limit_all(app, Limiter("quota", "10/day"), key=lambda request: request.headers.get("X-User"))


@app.get("/")
def hello() -> str:
    return "Hello from Python.\n"


if __name__ == "__main__":
    app.run(port=int(os.environ["PORT"]))
