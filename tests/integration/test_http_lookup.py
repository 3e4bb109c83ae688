"""http-lookup, and so calls to other services, against a service on loopback."""

import gzip
import os
import random
import re
import signal
import ssl
from collections import defaultdict
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import pytest

from harness.kafka import Record
from harness.programs import App, Apps, Programs, executable
from harness.service import Answer, Request, Service, shout
from harness.waiting import wait_until
from kafka_broker.security import Security

SKIP = ("-X", "processing.exception.handler=skip")
#: The full minute is for runs by hand.
OUTAGE_SECONDS = int(os.environ.get("WEIR_OUTAGE_SECONDS", "5"))


def lookup(apps: Apps, service: Service, *options: str, partitions: int = 1) -> App:
    apps.kafka.create("lookups", "answers", partitions=partitions)
    return apps.app("http-lookup", "--url", service.url, *options)


def by_key(pairs: list[tuple[bytes | None, bytes | None]]) -> dict[bytes | None, list[bytes]]:
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append((value or b"").upper())
    return values


def check_answers(app: App) -> None:
    """Each must come once, and in its key's order."""
    asked = app.kafka.pairs("lookups")
    wait_until(lambda: len(app.kafka.read("answers")) >= len(asked), "every answer")
    assert by_key(app.kafka.pairs("answers")) == by_key(asked)


def run_on_lines(programs: Programs, url: str, values: list[str], *options: str, status: int = 0):
    lines = "".join(f"k{number}\t{value}\n" for number, value in enumerate(values))
    arguments = ("--url", url, "--input", "-", *options)
    return programs.run("http-lookup", *arguments, stdin=lines, status=status)


def test_the_limit_is_the_whole_processs_and_connections_are_kept(apps: Apps) -> None:
    with Service(lambda request: shout(request, 0.01)) as service:
        apps.kafka.create("asks", "told", partitions=4)
        topics = ("--input-topic", "asks", "--output-topic", "told")
        app = apps.app("http-lookup", "--url", service.url, "--concurrency", "8", *topics)
        apps.kafka.write("asks", [Record(b"k%d" % (n % 50), b"v%d" % n) for n in range(400)])
        apps.kafka.write("asks", [Record(None, b"keyless")])
        app.run()
    assert by_key(apps.kafka.pairs("told")) == by_key(apps.kafka.pairs("asks"))
    assert len(service.requests) == 401
    assert service.most_in_flight == service.connections == 8


def test_each_answer_comes_once_and_in_order_through_kills_and_rebalances(apps: Apps) -> None:
    chance, numbers = random.Random(17), count()
    with Service(lambda request: shout(request, chance.random() * 0.06)) as service:
        app = lookup(apps, service, partitions=4)

        def start(name: str):
            return replace(app, state_dir=app.state_dir / name).start({"num.standby.replicas": "1"})

        def one_round() -> list[Record]:
            return [Record(b"k%d" % (n % 101), b"v%d" % n) for n in islice(numbers, 8)]

        running = {"a": start("a")}
        with apps.kafka.traffic("lookups", one_round):
            for name, ending in zip("babab", [signal.SIGKILL, signal.SIGTERM] * 3, strict=False):
                if name in running:
                    running.pop(name).stop(ending)
                running[name] = start(name)
                before = len(service.requests)
                wait_until(lambda was=before: len(service.requests) > was + 300, "more calls")
        check_answers(app)
    assert len(service.requests) > len(apps.kafka.read("answers")), "no call was ever cut short"


def test_a_call_that_never_returns_delays_no_commit_hand_over_or_other_key(apps: Apps) -> None:
    with Service(lambda asked: shout(asked, None if asked.value == "stuck" else 0)) as service:
        app = lookup(apps, service, "--timeout", "1h", "--concurrency", "2")
        first = app.start()
        apps.kafka.write("lookups", [Record(b"a", b"stuck"), *[Record(b"a", b"behind")] * 5])
        apps.kafka.write("lookups", [Record(b"b", b"free")])
        app.wait_for_commit(first, "lookups")
        first.wait_until(lambda: apps.kafka.pairs("answers") == [(b"b", b"FREE")], "the other key")
        second = replace(app, state_dir=app.state_dir / "second").start()
        service.answer = shout
        first.stop()
        check_answers(app)
    assert len(service.asked("stuck")) == 2
    assert not first.said("warning") + second.said("warning")


def test_it_outlasts_an_outage_in_bounded_memory_and_loses_nothing(apps: Apps) -> None:
    service = Service()
    app = lookup(apps, service)
    with service:
        process = app.start()
        apps.kafka.write("lookups", [Record(b"k", b"before")])
        check_answers(app)
    padding = b"x" * 2000
    for batch in range(4):
        numbers = range(batch * 2500, (batch + 1) * 2500)
        apps.kafka.write(
            "lookups", [Record(b"k%d" % (n % 500), b"%d" % n + padding) for n in numbers]
        )
    process.wait_to_say("warning", "tries a call again", "onnect")
    (began,) = apps.kafka.ends(f"{app.id}-coordination")
    # A clock for what must not happen: the process reports four times in its 3 s session timeout.
    wait_until(
        lambda: apps.kafka.ends(f"{app.id}-coordination")[0] > began + OUTAGE_SECONDS * 4 / 3,
        "the outage to pass",
        OUTAGE_SECONDS + 60,
    )
    assert process.running
    assert 0 < app.committed("lookups")[0] < 2200, "it took more than its 4 MB"
    status = Path(f"/proc/{process.pid}/status").read_text()
    print("Peak memory in the outage:", *re.findall(r"VmHWM:\s*(.*)", status))
    with service:
        app.wait_for_commit(process, "lookups")
        check_answers(app)


def test_timeouts_429_and_5xx_are_tried_again(programs: Programs) -> None:
    troubles = {
        "silent": [Answer(delay=None)],
        "limited": [Answer(status=429, headers={"Retry-After": "1"})],
        "broken": [Answer(status=status) for status in (500, 502, 503)],
    }

    def answer(request: Request) -> Answer:
        return troubles[request.value].pop() if troubles[request.value] else shout(request)

    with Service(answer) as service:
        done = run_on_lines(programs, service.url, list(troubles), "--timeout", "2s")
    assert sorted(done.stdout.splitlines()) == ["k0\tSILENT", "k1\tLIMITED", "k2\tBROKEN"]
    refused, repeated = service.asked("limited")
    assert repeated.time - refused.time > 0.99


def test_what_cannot_be_answered_goes_to_the_error_policy_as_its_record(apps: Apps) -> None:
    answers = {
        "missing": Answer(status=404),
        "huge": Answer(b"x" * 101),
        "broken": Answer(status=500),
        "good": Answer(b"x" * 100),
    }
    with Service(lambda request: answers[request.value]) as service:
        app = lookup(apps, service, "--max-reply-bytes", "100", "--retry-for", "200ms")
        apps.kafka.create("dead")
        apps.kafka.write("lookups", [Record(b"k", value.encode()) for value in answers])
        assert app.run(status=1).said("error", "lookups", "offset 0", "404")
        letters = {"errors.dead.letter.queue.topic.name": "dead"}
        app.run({"processing.exception.handler": "dead_letter", **letters})
    assert apps.kafka.pairs("answers") == [(b"k", b"x" * 100)]
    dead = apps.kafka.read("dead")
    assert [letter.value for letter in dead] == [b"missing", b"huge", b"broken"]
    assert b"--max-reply-bytes" in dict(dead[1].headers)["__streams.errors.message"]


@pytest.mark.parametrize("status", [302, 401, 503, None])
def test_no_policy_skips_a_record_for_a_fault_of_the_service(programs: Programs, status) -> None:
    with Service(lambda _: Answer(status=status)) as service:
        url = service.url if status else Service().url
        failed = run_on_lines(programs, url, ["a"], "--retry-for", "200ms", *SKIP, status=1)
    assert failed.said("error", str(status) if status else "onnect")


@pytest.mark.parametrize("status", [407, 503])
def test_no_policy_skips_a_record_for_a_refused_tunnel(programs: Programs, status: int) -> None:
    (programs.directory / "values").write_text("a\n")
    with Service(lambda _: Answer(status=status)) as proxy:
        url = proxy.url.replace("http:", "https:")
        command = [executable("http-lookup"), "--url", url, "--retry-for", "200ms", *SKIP]
        process = programs.start_command(
            [*command, "--input", programs.directory / "values"],
            environment={"https_proxy": proxy.origin, "no_proxy": "", "NO_PROXY": ""},
        )
        process.wait_for_exit(1)
    assert process.said("the proxy answers", str(status))


def test_a_compressed_reply_is_unpacked_and_an_empty_value_refused(programs: Programs) -> None:
    packed = Answer(gzip.compress(b"plain"), headers={"Content-Encoding": "gzip"})
    with Service(lambda _: packed) as service:
        done = run_on_lines(programs, service.url, ["", "a"], *SKIP)
    assert done.stdout == "k1\tplain\n"
    assert [request.value for request in service.requests] == ["a"]


def test_a_value_that_is_too_long_for_a_url_is_its_own_records_fault(programs: Programs) -> None:
    with Service() as service:
        done = run_on_lines(programs, service.url, ["?" * 400_000, "short"], *SKIP)
    assert [request.value for request in service.requests] == ["short"]
    assert done.said("400000 bytes is too long")


@pytest.mark.parametrize("path", ["", "/", "/items/", "/items/v", "/find?q="])
def test_a_value_changes_neither_the_host_nor_the_path(programs: Programs, path: str) -> None:
    values = ["../a", "@b", "//c", ":1", "d?e#f", "g h%2F", "é", "...", ".", ".."]
    encoded = [
        "..%2Fa",
        "%40b",
        "%2F%2Fc",
        "%3A1",
        "d%3Fe%23f",
        "g%20h%252F",
        "%C3%A9",
        *values[7:],
    ]
    with Service() as service:
        done = run_on_lines(programs, service.origin + path, values, *SKIP)
    prefix = path or "/"
    sent = encoded[:-2] if prefix.endswith("/") else encoded
    assert {request.target for request in service.requests} == {prefix + each for each in sent}
    assert bool(done.said("out of the URL's path")) == prefix.endswith("/")


def test_headers_come_from_the_environment_and_are_never_printed(programs, monkeypatch) -> None:
    monkeypatch.setenv("HTTP_LOOKUP_HEADER_X_API_KEY", "hush-hush")
    with Service(lambda _: Answer(status=403)) as service:
        refused = run_on_lines(programs, service.url, ["a"], "-X", "log.level=debug", status=1)
    assert "\r\nx-api-key: hush-hush\r\n" in service.requests[0].head.lower()
    monkeypatch.setenv("HTTP_LOOKUP_HEADER_X_API_KEY", "hush-hush\r\nHost: other")
    broken = run_on_lines(programs, service.url, ["a"], status=2)
    assert broken.said("HTTP_LOOKUP_HEADER_X_API_KEY", "line break")
    assert "hush" not in refused.stderr + broken.stderr


@pytest.mark.parametrize("url", ["file:///hush", "user:hush@host/", "http://user:hush@host/#"])
def test_a_wrong_url_is_refused_and_not_shown(programs: Programs, url: str) -> None:
    refused = run_on_lines(programs, url, ["a"], status=2)
    assert refused.said("--url")
    assert "hush" not in refused.stderr


def test_the_servers_certificate_is_verified(programs: Programs, tmp_path: Path) -> None:
    security = Security(tmp_path / "tls")
    security.make_certificate()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(security.certificate, security.directory / "key.pem")
    with Service(tls=tls) as service:
        assert run_on_lines(programs, service.url, ["a"], *SKIP, status=1).said("certificate")
        assert not service.requests
        trusting = ("--ca-file", str(security.certificate))
        assert run_on_lines(programs, service.url, ["a"], *trusting).stdout == "k0\tA\n"
