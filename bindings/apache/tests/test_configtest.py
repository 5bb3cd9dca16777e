"""What `apachectl configtest` says."""

import pytest
from apache import Maker

FAULTS = {
    "SluicegateLimit api 100/fortnight": "fortnight",
    "SluicegateLimit api": "a name, rules and any options",
    "SluicegateLimit": "a name, rules and any options",
    'SluicegateLimit "" 1/s': "name",
    "SluicegateLimit api 100 per minute": 'in "per": put quotes around',
    "SluicegateLimit api 1/s burst=5": 'in "burst=5": put quotes around',
    "SluicegateLimit api 1/s lease=5s": "one of key= if= status= shadow= on_error=\n",
    "SluicegateLimit api 1/s key=%{NONSENSE}": "NONSENSE",
    "SluicegateLimit api 1/s key= status=429": 'in "key=": the option needs a value',
    "SluicegateLimit api 1/s key=a key=b": 'in "key=b": the option is given twice',
    'SluicegateLimit api 1/s if="1 +"': 'in "if=1 +": ',
    "SluicegateLimit api 1/s status=200": 'in "status=200": write a status',
    "SluicegateLimit api 1/s status=499": 'in "status=499": write a status',
    "SluicegateLimit api 1/s status=4294967725": "write a status",
    "SluicegateLimit api 1/s shadow=yes": 'in "shadow=yes": write on or off',
    "SluicegateLimit api 1/s on_error=panic": "panic",
    "SluicegateLimit first 2/s": 'has "first" on line 1 of',
    "SluicegateInFlight downloads two": '"two" is not a limit',
    "SluicegateInFlight downloads 99999999999999999999": '"99999999999999999999" is not',
    "SluicegateInFlight downloads -1": "-1",
    "SluicegateInFlight downloads 10001": "10001",
    "SluicegateInFlight downloads 1 lease=30": 'in "lease=30": ',
    "SluicegateInFlight downloads 1 max_hold=0s": 'in "max_hold=0s": ',
    "SluicegateStore mysql://127.0.0.1": "mysql",
    "SluicegateStore redis://:hunter2@127.0.0.1?colour=red": "colour",
    "SluicegateHeaders modern": '"modern" is not a style',
    "Sluicegate maybe": "On or Off",
}


@pytest.mark.parametrize(("line", "message"), FAULTS.items(), ids=FAULTS)
def test_a_fault_is_reported_with_its_line(prepare: Maker, line: str, message: str) -> None:
    result = prepare(f"SluicegateLimit first 1/s\n{line}\n").configtest()
    place, _, complaint = result.stderr.partition("site.conf:\n")
    assert result.returncode == 1
    assert "Syntax error on line 2 of" in place
    assert message in complaint
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    "config",
    [
        "<Location />\nSluicegateStore memory://\n</Location>",
        "<Location />\n<Limit GET>\nSluicegateLimit api 1/s\n</Limit>\n</Location>",
    ],
)
def test_a_directive_is_refused_where_it_would_be_ignored(prepare: Maker, config: str) -> None:
    result = prepare(config).configtest()
    assert result.returncode == 1
    assert "not allowed" in result.stderr or "cannot occur" in result.stderr


def test_a_limit_that_memcached_can_not_hold_is_reported_with_its_line(prepare: Maker) -> None:
    store = "<VirtualHost *>\nSluicegateStore memcached://127.0.0.1:${PORT}\n</VirtualHost>"
    assert prepare(f"SluicegateInFlight downloads 256\n{store}").configtest().returncode == 0
    result = prepare(f"\nSluicegateInFlight downloads 257\n{store}").configtest()
    assert result.returncode == 1
    assert "on line 2 of" in result.stderr
    assert "at most 256, not 257" in result.stderr


def test_a_bad_default_store_is_reported(prepare: Maker) -> None:
    apache = prepare("SluicegateLimit api 1/s")
    apache.environment["SLUICEGATE_STORE"] = "mysql://"
    result = apache.configtest()
    assert result.returncode == 1
    assert "in SLUICEGATE_STORE: " in result.stderr
