"""An API whose tenants each have a plan and a billing day, and log in for a token."""

import os
import secrets
from dataclasses import asdict

from flask import Blueprint, Flask, Request, abort, g, request
from flask.typing import ResponseReturnValue
from itsdangerous import BadData, URLSafeTimedSerializer
from tenants import PLANS, Tenant, find_tenant
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.security import check_password_hash, generate_password_hash

from sluicegate import Limiter, Store, attempt_all, client_key
from sluicegate.flask import rate_limit

TOKEN_SECONDS = 3600
# An unknown tenant takes as long to refuse as a wrong password.
NOBODY_S_HASH = generate_password_hash(secrets.token_hex())

store = Store()
login_addresses = Limiter("login-address", "20/hour block=1h block_max=1d", store)
login_accounts = Limiter("login-account", "5/15m block=15m block_max=2h", store)
tokens = URLSafeTimedSerializer(os.environ["SECRET_KEY"], salt="token")

app = Flask(__name__)
# Exactly one proxy, nginx, says who the client is. Nothing else may reach the workers' port.
app.wsgi_app = ProxyFix(app.wsgi_app, x_for=1, x_proto=0)  # type: ignore[method-assign]
api = Blueprint("api", __name__)


def limiter_of(tenant: Tenant) -> Limiter:
    """All plans have one name, so a change of plan keeps the month's count."""
    rules = PLANS[tenant.plan].format(billing=f"align=UTC from={tenant.billing_date}")
    return Limiter("api", rules, store)


def plan(_: Request) -> Limiter:
    return limiter_of(g.tenant)


@app.get("/health")
def health() -> str:
    return "ok\n"


@app.post("/login")
def log_in() -> ResponseReturnValue:
    name, password = request.form["tenant"].lower(), request.form["password"]
    address = client_key(request.remote_addr or "")
    with attempt_all([(login_addresses, address), (login_accounts, name)]) as attempt:
        if not attempt.allowed:
            return {"error": attempt.decision.reason}, 429, attempt.decision.headers()
        tenant = find_tenant(name)
        is_right = check_password_hash(tenant.password_hash if tenant else NOBODY_S_HASH, password)
        if not (tenant and is_right):
            return {"error": "wrong tenant or password"}, 401
        attempt.succeed()
        return {"token": tokens.dumps(tenant.name)}


@api.before_request
def authenticate() -> None:
    """This runs before any view's limit, so the limit's key is one that no client can choose."""
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    try:
        g.tenant = find_tenant(tokens.loads(token, max_age=TOKEN_SECONDS)) or abort(401)
    except BadData:
        abort(401)


@api.get("/items")
@rate_limit(plan, key=lambda _: g.tenant.name)
def items() -> ResponseReturnValue:
    return {"tenant": g.tenant.name, "items": []}


@api.get("/usage")
def usage() -> ResponseReturnValue:
    """This counts nothing, so a tenant that has run out can see why."""
    rules = limiter_of(g.tenant).usage(g.tenant.name)
    return {"plan": g.tenant.plan, "rules": [asdict(rule) for rule in rules]}


app.register_blueprint(api)
