"""Five requests a minute for each client, and one report at a time."""

import os
import time

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import HttpRequest, HttpResponse
from django.urls import path

from sluicegate import Decision, InFlightLimiter, Limiter
from sluicegate.django import rate_limit

# In a project, these are in settings.py.
settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost"],
    ROOT_URLCONF=__name__,
    MIDDLEWARE=["sluicegate.django.RateLimitMiddleware"],
    SLUICEGATE={"LIMITS": Limiter("django-example", "5/minute")},
)


class LimitedRequest(HttpRequest):
    """Tells type checkers what the middleware adds."""

    rate_limit: Decision


def hello(request: LimitedRequest) -> HttpResponse:
    return HttpResponse(f"Hello. You have {request.rate_limit.remaining} requests left.\n")


@rate_limit(InFlightLimiter("django-example", 1))
def report(request: HttpRequest) -> HttpResponse:
    time.sleep(2)
    return HttpResponse("Here is your report.\n")


urlpatterns = [path("", hello), path("report", report)]

if __name__ == "__main__":
    execute_from_command_line([__file__, "runserver", "--noreload", os.environ.get("PORT", "8000")])
