"""The plans, and the tenants in the SQLite file that DATABASE names.

To add or change a tenant: tenants.py NAME PLAN BILLING_DATE, with its password on standard input.
"""

import argparse
import os
import sqlite3
import sys
from contextlib import closing
from datetime import date
from getpass import getpass
from typing import NamedTuple

from werkzeug.security import generate_password_hash

PLANS = {
    "free": "20/minute; 1000/month {billing}",
    "pro": "600/minute; 100_000/month {billing}",
    "enterprise": "unlimited",
}


class Tenant(NamedTuple):
    name: str
    plan: str
    billing_date: str
    """Any one of the dates on which its month starts."""
    password_hash: str


def find_tenant(name: str) -> Tenant | None:
    with closing(sqlite3.connect(os.environ["DATABASE"])) as database:
        row = database.execute("SELECT * FROM tenants WHERE name = ?", [name]).fetchone()
    return Tenant(*row) if row else None


def save_tenant(tenant: Tenant) -> None:
    with closing(sqlite3.connect(os.environ["DATABASE"])) as database, database:
        columns = "name TEXT PRIMARY KEY, plan TEXT, billing_date TEXT, password_hash TEXT"
        database.execute(f"CREATE TABLE IF NOT EXISTS tenants ({columns})")
        database.execute("REPLACE INTO tenants VALUES (?, ?, ?, ?)", tenant)


def main() -> None:
    parser = argparse.ArgumentParser(description="Add or change a tenant.")
    parser.add_argument("name", type=str.lower)
    parser.add_argument("plan", choices=PLANS)
    parser.add_argument("billing_date", type=date.fromisoformat)
    given = parser.parse_args()
    password = getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\n")
    if not password:
        parser.error("the password is empty")
    password_hash = generate_password_hash(password)
    save_tenant(Tenant(given.name, given.plan, str(given.billing_date), password_hash))


if __name__ == "__main__":
    main()
