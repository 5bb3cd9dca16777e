"""Django's own logins, which answer a wrong password with 200."""

import asyncio

import pytest
from django.contrib import admin
from django.contrib.auth import aauthenticate, authenticate
from django.contrib.auth.views import LoginView
from django.http import HttpResponse
from django.test import AsyncClient, Client
from django.urls import path
from django_project import project, users
from rest_framework.views import APIView

from sluicegate import Limiter
from sluicegate.django import rate_limit
from sluicegate.rest_framework import RateLimitThrottle

SESSIONS = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]


@pytest.fixture
def attempts():
    users()
    return Limiter("login", "2/minute")


@pytest.fixture(params=["wsgi", "asgi"])
def log_in(request):
    def post(path, password, username="ada"):
        form = {"username": username, "password": password}
        if request.param == "wsgi":
            return Client().post(path, form).status_code
        return asyncio.run(AsyncClient().post(path, form)).status_code

    return post


def test_login_view_counts_only_wrong_passwords(attempts, log_in):
    view = rate_limit(attempts, count="failed")(LoginView.as_view(template_name="admin/login.html"))
    with project(path("login", view), path("admin/", admin.site.urls), MIDDLEWARE=SESSIONS):
        assert {Client().get("/login").status_code for _ in range(3)} == {200}
        passwords = ["sesame"] * 3 + ["wrong"] * 3
        assert [log_in("/login", it) for it in passwords] == [302, 302, 302, 200, 200, 429]


@pytest.mark.parametrize(("username", "password"), [("ada", "wrong"), ("bob", "sesame")])
def test_the_admin_counts_whoever_it_turns_away(attempts, log_in, username, password):
    setting = {"LIMITS": attempts, "COUNT": "failed"}
    with project(path("admin/", admin.site.urls), SLUICEGATE=setting, MIDDLEWARE=SESSIONS):
        assert {log_in("/admin/login/", "sesame") for _ in range(3)} == {302}
        assert [log_in("/admin/login/", password, username) for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize("count", ["failed", "successful"])
def test_a_failed_authenticate_counts_in_any_view_and_refunds_nothing(attempts, log_in, count):
    @rate_limit(attempts, count=count)
    def view(request):
        return HttpResponse(authenticate(request, **request.POST.dict()))

    with project(path("", view)):
        assert [log_in("/", "wrong") for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize("kind", ["sync", "async", "throttle"])
def test_authenticate_counts_without_being_given_the_request(attempts, log_in, kind):
    def view(request):
        return HttpResponse(authenticate(**request.POST.dict()))

    async def view_async(request):
        return HttpResponse(await aauthenticate(**request.POST.dict()))

    class Throttle(RateLimitThrottle, limits=attempts, count="failed"): ...

    class Login(APIView):
        throttle_classes = (Throttle,)
        post = staticmethod(view)

    limit = rate_limit(attempts, count="failed")
    views = {"sync": limit(view), "async": limit(view_async), "throttle": Login.as_view()}
    with project(path("", views[kind]), path("open", view)):
        for _ in range(3):
            assert [log_in("/open", "wrong"), log_in("/", "sesame")] == [200, 200]
        assert [log_in("/", "wrong") for _ in range(3)] == [200, 200, 429]
