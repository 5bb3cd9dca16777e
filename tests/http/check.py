"""Runs the table of cases on an adapter's server: check.py [OPTION...] COMMAND..."""

import argparse
import contextlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import workers
from steps import Case

HERE = Path(__file__).parent
# A server with a thread or a process for each request needs about twice as many.
CASES_AT_ONCE = 4


def read_cases():
    cases = []
    for line, text in enumerate((HERE / "cases.jsonl").read_text("utf-8").splitlines(), 1):
        row = json.loads(text)
        if "case" in row:
            cases.append({**row, "number": len(cases) + 1, "steps": []})
        else:
            cases[-1]["steps"].append((line, row))
    return cases


def write_routes(stack, cases):
    dead = f"redis://127.0.0.1:{workers.reserve_port(stack)}"
    routes = json.loads((HERE / "routes.json").read_text("utf-8").replace("DEAD", dead))
    if all(case.get("basic") for case in cases):
        paths = {step.get("get") for case in cases for _, step in case["steps"]}
        routes = [route for route in routes if route["path"] in paths]
    path = workers.scratch(stack) / "routes.json"
    path.write_text(json.dumps(routes))
    return str(path)


def run_case(case, ports, is_basic):
    """Give what went wrong, if anything."""
    with contextlib.closing(Case(case["number"], ports, is_basic)) as run:
        for line, step in case["steps"]:
            try:
                run.run(step)
            except Exception as error:
                return f"{case['case']}, on line {line}: {error!r}"
    return None


def run_on(make_store, cases, command, is_basic):
    with contextlib.ExitStack() as stack:
        variables = {"SLUICEGATE_STORE": make_store(stack), "ROUTES": write_routes(stack, cases)}
        pair = [workers.Worker(stack, command, **variables) for _ in range(2)]
        for worker in pair:
            worker.wait_until_listening()
        ports = [worker.port for worker in pair]
        with ThreadPoolExecutor(CASES_AT_ONCE) as pool:
            faults = list(filter(None, pool.map(lambda it: run_case(it, ports, is_basic), cases)))
        lines = [worker.output()[-3000:] for worker in pair if faults] + faults
        passed = f"{len(cases) - len(faults)} of {len(cases)} cases pass"
        print("\n".join([*lines, f"{' '.join(command)}: {passed} ({make_store.__name__})"]))
        return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--basic", action="store_true")
    parser.add_argument("--no-proxy-setting", action="store_true")
    parser.add_argument("command", nargs=argparse.PARSER)
    given = parser.parse_args()
    cases = [case for case in read_cases() if case.get("basic") or not given.basic]
    if given.no_proxy_setting:
        cases = [case for case in cases if case.get("needs") != "proxy_setting"]
    with ThreadPoolExecutor() as pool:
        stores = [workers.shared_store, workers.redis_store]
        return all(list(pool.map(lambda it: run_on(it, cases, given.command, given.basic), stores)))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
