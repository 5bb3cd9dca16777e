"""What is particular to the WSGI middleware, on the standard library's server and validator."""

import io
import sys
from wsgiref.handlers import SimpleHandler
from wsgiref.util import FileWrapper, setup_testing_defaults
from wsgiref.validate import validator

import pytest

from sluicegate import InFlightLimiter, Limiter
from sluicegate.wsgi import RateLimitMiddleware

TEXT = [("Content-Type", "text/plain")]


@pytest.fixture
def slots():
    return InFlightLimiter("slots", 1)


def limited(app, limits, **options):
    return RateLimitMiddleware(app, limits, key=lambda environ: "a", **options)


def environment():
    environ = {"QUERY_STRING": "", "wsgi.file_wrapper": FileWrapper}
    setup_testing_defaults(environ)
    return environ


def serve(app):
    output = io.BytesIO()
    SimpleHandler(io.BytesIO(), output, io.StringIO(), environment()).run(app)
    return output.getvalue().decode()


def answering(make_body):
    def app(environ, start_response):
        start_response("200 OK", [*TEXT])
        return make_body()

    return app


def test_responses_and_refusals_keep_to_the_specification(slots):
    inner = validator(answering(lambda: [b"ok"]))
    app = validator(limited(inner, [slots, Limiter("api", "1/hour")]))
    assert serve(app).startswith("HTTP/1.0 200 OK")
    assert serve(app).startswith("HTTP/1.0 429 Too Many Requests")


def test_the_server_still_works_out_the_length(slots):
    assert "Content-Length: 5\r\n" in serve(limited(answering(lambda: [b"hello"]), slots))


@pytest.mark.parametrize("kind", [FileWrapper, lambda file: file], ids=["wrapped", "plain"])
def test_closing_an_unread_body_closes_it_and_frees_the_slot(slots, kind):
    file = io.BytesIO(b"hello")
    body = limited(answering(lambda: kind(file)), slots)(environment(), lambda *_: None)
    assert isinstance(body, FileWrapper) is (kind is FileWrapper)
    assert not slots.acquire("a")
    body.close()
    assert file.closed
    assert slots.acquire("a")


def fails_before_its_first_chunk(environ, start_response):
    start_response("200 OK", [*TEXT])
    yield str(1 / 0).encode()


def changes_its_mind(environ, start_response):
    start_response("200 OK", [*TEXT])
    try:
        raise KeyError
    except KeyError:
        start_response("502 Bad Gateway", [*TEXT], sys.exc_info())
    return [b""]


def writes(environ, start_response):
    start_response("404 Not Found", [*TEXT])(b"written")
    return []


@pytest.mark.parametrize(
    ("app", "status"),
    [
        (fails_before_its_first_chunk, "500"),
        (changes_its_mind, "502"),
        (writes, "404"),
        (answering(lambda: FileWrapper(io.BytesIO(b"file"))), "200"),
        (answering(list), "200"),
    ],
)
@pytest.mark.parametrize("count", ["failed", "successful"])
def test_the_status_that_is_sent_is_the_one_that_counts(app, status, count, slots):
    api = Limiter("api", "1/hour")
    assert serve(limited(app, [api, slots], count=count)).split()[1] == status
    assert api.usage("a")[0].used == ((status == "200") == (count == "successful"))
    assert slots.acquire("a")
