"""Records and secrets stay out of messages, off a plain connection and away from strangers.

Every test that uses the fixture `apps` also checks its logs for them.
"""

import pytest

from harness.endpoint import Endpoint
from harness.fleet import Fleet
from harness.formats import MARKER
from harness.kafka import Kafka, Record
from harness.programs import Apps
from harness.waiting import wait_until

TOKEN = MARKER.decode() + "-token"


@pytest.mark.parametrize("policy", ["skip", "dead_letter"])
def test_a_bad_record_and_a_secret_are_on_no_page(kafka: Kafka, apps: Apps, login, policy) -> None:
    app = apps.page_stats(partitions=1)
    endpoint = Endpoint()
    settings = {**login, **endpoint.settings, "application.server.token": TOKEN}
    settings |= {"deserialization.exception.handler": policy, "log.level": "debug"}
    process = app.start({**settings, "errors.dead.letter.queue.topic.name": "dead"})
    kafka.write("pageaccess", [Record(None, b'{"card":"%s",}' % MARKER), Record(None, MARKER)])
    app.wait_for_commit(process, "pageaccess")
    assert process.said("decoding failed", "offset 0")
    pages = [endpoint.get(path) for path in ("/", "/status", "/metrics", "/healthz", "/readyz")]
    assert {status for status, _ in pages} == {200}
    for text in (process.stderr, *(body for _, body in pages)):
        assert MARKER.decode() not in text
        assert login["sasl.password"] not in text


def test_a_setting_lets_an_error_quote_the_record(kafka: Kafka, apps: Apps) -> None:
    app = apps.page_stats(partitions=1)
    kafka.write("pageaccess", [Record(None, MARKER)])
    assert not app.run(status=1).said(MARKER.decode())
    assert app.run({"errors.log.include.messages": "true"}, status=1).said(MARKER.decode())


def test_a_login_without_a_protocol_is_refused(kafka: Kafka, apps: Apps, login) -> None:
    app = apps.probe("copy")
    kafka.write("in", [Record(b"k", MARKER)])
    del login["security.protocol"], login["bootstrap.servers"]
    assert app.run(login, status=2).said("security.protocol", "in the clear")
    assert kafka.read("out") == []
    app.run({**login, "security.protocol": "PLAINTEXT"})


def test_stores_are_closed_beyond_loopback_while_there_is_no_token(apps: Apps) -> None:
    endpoint = Endpoint()
    elsewhere = {
        "application.server": "pod.invalid:80",
        "application.server.listener": endpoint.address,
    }
    apps.kafka.create("other")
    apps.probe("queried").start(elsewhere)
    status, body = endpoint.get("/stores/counts?key=k")
    assert status == 403
    assert "application.server.token" in body
    assert {endpoint.get(path)[0] for path in ("/healthz", "/readyz", "/metrics")} == {200}


def test_processes_that_share_a_token_answer_those_who_bear_it(kafka: Kafka, apps: Apps) -> None:
    kafka.create("other")
    fleet = Fleet(apps, {"application.server.token": TOKEN}, topology="queried")
    endpoints = [Endpoint(TOKEN), Endpoint(TOKEN)]
    for name, endpoint in zip("ab", endpoints, strict=True):
        fleet.start(name, endpoint.settings)
    wait_until(lambda: all(e.metric("weir_tasks", role="active") == 1 for e in endpoints), "shares")
    fleet.feed()
    fleet.wait_for_commit()
    endpoint = endpoints[0]
    wait_until(lambda: len(endpoint.query("counts")["rows"]) == 2, "the rows of both processes")
    for token in (None, TOKEN[:-1], TOKEN + "x"):
        endpoint.token = token
        assert endpoint.get("/stores/counts")[0] == 401
        assert endpoint.get("/metrics")[0] == 200
