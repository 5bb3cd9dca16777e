"""The Django project of the tests. conftest.py imports it before any test's imports need it."""

import functools
from types import ModuleType

import django
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.test import override_settings

MIDDLEWARE = "sluicegate.django.RateLimitMiddleware"
APPS = "admin auth contenttypes messages"

settings.configure(
    ALLOWED_HOSTS=["*"],
    SECRET_KEY="for tests",
    INSTALLED_APPS=[*(f"django.contrib.{it}" for it in APPS.split()), "rest_framework.authtoken"],
    # Under ASGI, other threads use it too.
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": "file:users?mode=memory&cache=shared",
        }
    },
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    STATIC_URL="/static/",
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
)
django.setup()


def project(*patterns, **options):
    """Override the URLs and settings. With `SLUICEGATE`, the middleware comes last."""
    urls = ModuleType("urls")
    urls.urlpatterns = list(patterns)
    if "SLUICEGATE" in options:
        options["MIDDLEWARE"] = [*options.get("MIDDLEWARE", ()), MIDDLEWARE]
    return override_settings(ROOT_URLCONF=urls, **options)


@functools.cache
def users():
    """Ada is on the staff, and Bob is not. Each one's password is "sesame"."""
    call_command("migrate", verbosity=0)
    create = functools.partial(get_user_model().objects.create_user, password="sesame")
    return create("ada", is_staff=True), create("bob")
