"""Sub-interpreters, in which mod_wsgi runs applications by default."""

SOURCE = """
import sys, _testcapi

APPLICATION = '''
try:
    from sluicegate import ConfigError, Limiter
    print(Limiter("api", "5/day").consume("a").remaining, flush=True)
    Limiter("api", "nonsense")
except ImportError as error:
    print("WSGIApplicationGroup %{GLOBAL}" in str(error), flush=True)
except ConfigError:
    print("caught", flush=True)
'''

for place in sys.argv[1:]:
    exec(APPLICATION) if place == "main" else _testcapi.run_in_subinterp(APPLICATION)
"""


def test_a_second_interpreter_is_told_what_to_do_and_the_first_goes_on(run_python):
    assert run_python(SOURCE, "main", "sub", "main").stdout == "4\ncaught\nTrue\n3\ncaught\n"


def test_the_first_may_be_a_sub_interpreter(run_python):
    assert run_python(SOURCE, "sub", "sub").stdout == "4\ncaught\nTrue\n"
