"""Interactive queries on two processes."""

import json
import signal
import socket
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness.endpoint import Endpoint
from harness.fleet import Fleet, assignments, events
from harness.formats import MARKER, MINUTE, now
from harness.kafka import Kafka, Record
from harness.programs import Process
from harness.relay import Relay
from harness.waiting import PATIENCE_SECONDS, wait_until
from kafka_broker import HOST

KEYS = [f"key-{number:02}" for number in range(24)]


def start_pair(fleet: Fleet) -> tuple[list[Process], list[Endpoint]]:
    endpoints = [Endpoint(), Endpoint()]
    processes = [fleet.start(name, e.settings) for name, e in zip("ab", endpoints, strict=True)]
    wait_until(lambda: all(len(assignments(p)[-1][0]) == 2 for p in processes), "two tasks each")
    return processes, endpoints


def feed(fleet: Fleet, keys: list[str]) -> None:
    fleet.kafka.write("in", [Record(key.encode(), MARKER) for key in keys])
    fleet.wait_for_commit()


def count_of(endpoint: Endpoint, key: str) -> list[int]:
    return [int(row["value"]) for row in endpoint.query("counts", key=key)["rows"]]


def test_either_process_answers_for_every_key(kafka: Kafka, fleet: Fleet) -> None:
    _, endpoints = start_pair(fleet)
    odd = ["", "a b&c=%2F", "日本語", "x" * 3000]
    keys = [key for rank, key in enumerate(KEYS + odd) for _ in range(rank % 3 + 1)]
    # As a producer with another partitioner would place it.
    kafka.write("in", [Record(b"stray-%d" % p, MARKER, partition=0) for p in range(4)])
    feed(fleet, keys)
    expected = Counter(keys + [f"stray-{p}" for p in range(4)])
    for endpoint in endpoints:
        wait_until(
            lambda e=endpoint: all(count_of(e, k) == [n] for k, n in expected.items()), "counts"
        )  # type: ignore[misc]
        assert count_of(endpoint, "absent") == []
        pages = list(endpoint.pages("counts", limit=5))
        assert max(map(len, pages)) == 5
        assert [(row["key"], int(row["value"])) for page in pages for row in page] == sorted(
            expected.items()
        )
        some = endpoint.query("counts", **{"from": "key-03", "to": "key-06"})
        assert [row["key"] for row in some["rows"]] == KEYS[3:7]


def test_windows_are_paged_and_cpp_gets_the_same_answers(kafka: Kafka, fleet: Fleet) -> None:
    kafka.write("other", [Record(b"key-21", b"global")])
    processes, endpoints = start_pair(fleet)
    first = now() // MINUTE * MINUTE - 5 * MINUTE
    starts = [first + minutes * MINUTE for minutes in range(5)]
    kafka.write("in", [Record(b"key-21", MARKER, time=start + 1) for start in starts])
    feed(fleet, [key for key in KEYS if key != "key-21"])
    for process, endpoint in zip(processes, endpoints, strict=True):
        wait_until(lambda e=endpoint: count_of(e, "key-21") == [5], "the count")  # type: ignore[misc]
        pages = endpoint.pages("minutes", key="key-21", limit=2, **{"from": starts[1]})
        assert [[row["start"] for row in page] for page in pages] == [starts[1:3], starts[3:]]
        assert endpoint.query("entries", key="key-21")["rows"][0]["value"] == "global"
        (process.directory / "ask").write_text("key-21")
        process.wait_until(lambda p=process: events(p, "answer"), "an answer")  # type: ignore[misc]
        windows = [f"{start}=1" for start in starts]
        assert events(process, "answer") == [["count=5", *windows, "entry=global", *KEYS[21:]]]


def test_no_answer_is_wrong_during_a_rebalance_or_after_a_kill(fleet: Fleet) -> None:
    a, b = Endpoint(), Endpoint()
    first = fleet.start("a", a.settings)
    rounds = 0
    refusals = 0

    def is_all_answered(*endpoints: Endpoint) -> bool:
        nonlocal refusals
        answers = [endpoint.try_query("counts", key=key) for endpoint in endpoints for key in KEYS]
        refusals += answers.count(None)
        assert {answer["rows"][0]["value"] for answer in answers if answer} <= {str(rounds)}
        return None not in answers

    def is_shared() -> bool:
        # Both are asked, since one that was frozen has yet to say that it has lost its tasks.
        return all(len(active) == 2 for active, _ in (assignments(p)[-1] for p in (first, second)))

    def add_round(endpoint: Endpoint) -> None:
        nonlocal rounds
        feed(fleet, KEYS)
        rounds += 1
        wait_until(lambda: all(count_of(endpoint, key) == [rounds] for key in KEYS), "a round")

    add_round(a)
    second = fleet.launch("b", b.settings)
    second.wait_to_say("serving")
    wait_until(lambda: is_all_answered(a, b) and assignments(second) and is_shared(), "a rebalance")
    add_round(b)

    # Frozen past its session, it wakes with old counts and must not tell them.
    first.send(signal.SIGSTOP)
    add_round(b)
    first.send(signal.SIGCONT)
    wait_until(lambda: is_all_answered(a, b) and is_shared(), "its return")

    refusals = 0
    first.stop(signal.SIGKILL)
    wait_until(lambda: is_all_answered(b), "the failover")
    assert refusals > 0
    add_round(b)


def test_a_process_that_is_cut_off_stops_answering_before_its_standby_takes_over(
    fleet: Fleet, relay: Relay
) -> None:
    a, b = Endpoint(), Endpoint()
    long_session = {"session.timeout.ms": "60000"}
    first = fleet.start("a", {**a.settings, **long_session, **relay.settings})
    second = fleet.start("b", {**b.settings, **long_session})
    wait_until(lambda: all(len(assignments(p)[-1][0]) == 2 for p in (first, second)), "a share")
    feed(fleet, KEYS)
    wait_until(lambda: all(count_of(a, key) == [1] for key in KEYS), "the first counts")
    with relay.losing():
        second.wait_to_say("has fallen silent")
        feed(fleet, KEYS)
        wait_until(lambda: all(count_of(b, key) == [2] for key in KEYS), "the second counts")
        answers = [a.try_query("counts", key=key) for key in KEYS]
    assert None in answers
    assert {answer["rows"][0]["value"] for answer in answers if answer} == {"2"}


def test_a_standby_answers_on_request_and_tells_its_lag(fleet: Fleet) -> None:
    (first, _), (_, b) = start_pair(fleet)
    feed(fleet, KEYS)
    wait_until(lambda: len(b.query("counts", standby="true")["rows"]) == len(KEYS), "standbys")
    first.send(signal.SIGSTOP)
    answer = b.query("counts", standby="true")
    assert [row["value"] for row in answer["rows"]] == ["1"] * len(KEYS)
    assert answer["standbyLag"] >= 0
    first.send(signal.SIGCONT)
    assert "standbyLag" not in b.query("counts")


def test_only_committed_state_is_seen(kafka: Kafka, fleet: Fleet) -> None:
    endpoint = Endpoint()
    seldom = {"processing.guarantee": "at_least_once", "commit.interval.ms": "3000000000"}
    fleet.start("a", {**endpoint.settings, **seldom})
    kafka.write("in", [Record(b"key", MARKER)])
    wait_until(lambda: kafka.read("out"), "the output")
    assert count_of(endpoint, "key") == []


def test_wrong_questions_are_refused_by_name(fleet: Fleet) -> None:
    endpoint = Endpoint()
    fleet.start("a", endpoint.settings)
    for path, fact in {
        "private?key=a": "no queryable store",
        "counts?limit=1001": "1000",
        "counts?limit=x": "limit",
        "counts?page=%21": "page",
        "counts?partition=4": "4 partitions",
        "counts?kye=a": "kye",
        "minutes": "key",
        "minutes?key=a&from=03/04/2018": "ambiguous",
    }.items():
        status, body = endpoint.get(f"/stores/{path}")
        assert (status, fact in body) == (400, True), body


def test_a_key_is_read_whole_and_a_refusal_gives_its_reason(fleet: Fleet) -> None:
    _, endpoints = start_pair(fleet)
    keys = ["a=b", "YQ==", "=a", "a?b", "x" * 9000, "y" * 60_000]
    feed(fleet, [*keys, "a", "b", "b", "YQ"])
    for endpoint in endpoints:
        wait_until(lambda e=endpoint: len(e.query("counts")["rows"]) == 9, "every key")  # type: ignore[misc]
        for key in keys:
            status, body = endpoint.get(f"/stores/counts?key={key}&limit=5")
            assert status == 200, body
            assert [row["key"] for row in json.loads(body)["rows"]] == [key]
    for path, expected, fact in [
        ("/stores/counts?key=" + "x" * 62_000, 414, "60 KB"),
        ("/stores/counts?key=" + "x" * 2_000_000, 414, "60 KB"),
        ("/stores/" + "x" * 9000, 414, "too long"),
        ("/store/counts", 404, "route"),
    ]:
        status, body = endpoints[0].get(path)
        assert (status, fact in json.loads(body)["error"]) == (expected, True)


def test_a_burst_of_connections_waits_its_turn(fleet: Fleet) -> None:
    endpoint = Endpoint()
    process = fleet.start("a", endpoint.settings)
    with ExitStack() as stack:
        # Nothing is accepted meanwhile, so a connection that the backlog cannot hold times out.
        process.send(signal.SIGSTOP)
        clients = [
            stack.enter_context(socket.create_connection((HOST, endpoint.port), 5))
            for _ in range(100)
        ]
        for client in clients:
            client.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        process.send(signal.SIGCONT)
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 200"}


def resident_megabytes(process: Process) -> int:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 >> 20


@pytest.mark.parametrize(
    "start",
    [
        b"GET /",
        b"GET / HTTP/1.1\r\nX: ",
        b"POST /internal/read HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffffff\r\n",
    ],
    ids=["path", "header", "body"],
)
def test_slow_and_endless_requests_hold_up_nothing(fleet: Fleet, start: bytes) -> None:
    endpoint = Endpoint()
    process = fleet.start("a", endpoint.settings)
    before = resident_megabytes(process)
    with ExitStack() as stack:
        address = (HOST, endpoint.port)
        endless, *silent = (
            stack.enter_context(socket.create_connection(address, PATIENCE_SECONDS))
            for _ in range(18)
        )
        endless.sendall(start)
        with pytest.raises(ConnectionError):
            endless.sendall(b"a" * (100 << 20))
        feed(fleet, KEYS)
        with suppress(ConnectionError):
            assert silent[0].recv(100) == b""
    assert count_of(endpoint, KEYS[0]) == [1]
    assert resident_megabytes(process) - before < 50


def test_a_port_alone_means_loopback_and_a_taken_one_is_an_error(fleet: Fleet) -> None:
    endpoint = Endpoint()
    assert fleet.start("a", {"application.server": str(endpoint.port)}).said(endpoint.address)
    second = fleet.launch("b", endpoint.settings)
    second.wait_for_exit(1)
    assert second.said("cannot listen", endpoint.address)
