"""How the settings of servers, directories and locations merge."""

from apache import Maker


def test_an_inner_limit_adds_to_the_outer_ones_or_replaces_its_namesake(serve: Maker) -> None:
    apache = serve("""
        SluicegateLimit site 3/day key=%{REQUEST_URI}
        <Directory ${FOLDER}/www>
            <Files a>
                SluicegateLimit other 9/day
                SluicegateInFlight site 9
            </Files>
        </Directory>
        <Location /small>
            SluicegateLimit site 4/day key=%{REQUEST_URI}
        </Location>
        <If "%{REQUEST_URI} == '/b'">
            SluicegateLimit tight 1/day
        </If>
    """)
    assert apache.statuses("/a", 4) == [200] * 3 + [429]
    assert apache.statuses("/small", 5) == [200] * 4 + [429]
    assert apache.statuses("/b", 2) == [200, 429]


def test_off_exempts_a_scope_until_an_inner_one_says_on(serve: Maker) -> None:
    apache = serve("""
        SluicegateLimit none 0/day
        <Location /open>
            Sluicegate off
        </Location>
        <Location /open/wide>
            SluicegateInFlight none 0
        </Location>
        <Location /open/shut>
            Sluicegate on
        </Location>
    """)
    paths = ["/", "/open", "/open/wide", "/open/shut"]
    assert [apache.status(path) for path in paths] == [429, 404, 404, 429]


def test_a_virtual_host_inherits_limits_and_may_have_its_own_store(serve: Maker) -> None:
    apache = serve("""
        <VirtualHost *>
            ServerName plain
        </VirtualHost>
        <VirtualHost *>
            ServerName stricter
            SluicegateLimit own 1/day
        </VirtualHost>
        <VirtualHost *>
            ServerName apart
            SluicegateStore shared://${FOLDER}/apart?size=1MB
            SluicegateLimit own 9/day
        </VirtualHost>
        SluicegateLimit all 3/day
    """)
    assert apache.statuses("/small", 2, Host="stricter") == [200, 429]
    assert apache.statuses("/small", 3, Host="plain") == [200, 200, 429]
    assert apache.statuses("/small", 4, Host="apart") == [200, 200, 200, 429]


def test_htaccess_can_not_lift_a_limit(serve: Maker) -> None:
    apache = serve("""
        <Directory ${FOLDER}/www>
            AllowOverride All
            AllowOverrideList Sluicegate
        </Directory>
    """)
    apache.write("www/.htaccess", "Sluicegate off")
    assert apache.status("/small") == 500
    apache.await_log(r"\.htaccess: Sluicegate (cannot occur|not allowed)")
