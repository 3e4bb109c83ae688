"""Interactive queries on two processes."""

import json
import re
import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from threading import Event, Lock
from typing import Any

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


def keys_in(answer: dict[str, Any]) -> list[str]:
    return [row["key"] for row in answer["rows"]]


def test_many_keys_and_a_prefix_are_found_and_json_comes_as_json(fleet: Fleet) -> None:
    _, endpoints = start_pair(fleet)
    feed(fleet, KEYS)
    for endpoint in endpoints:
        wait_until(lambda e=endpoint: keys_in(e.query("counts")) == KEYS, "every key")  # type: ignore[misc]
        wanted = [*KEYS[::-2], KEYS[3]]
        assert keys_in(endpoint.query("counts", key=[wanted[0], "absent", *wanted[1:]])) == wanted
        pages = endpoint.pages("counts", prefix="key-1", limit=3)
        assert [row["key"] for page in pages for row in page] == KEYS[10:20]
        # These lie in the partitions of other keys.
        sizes = endpoint.query("sizes", key=[f"size of {key}" for key in KEYS])["rows"]
        assert [row["value"] for row in sizes] == [{"bytes": 6}] * len(KEYS)


def knows_homes(status: str) -> bool:
    """Whether two copies have had enough keys in their first store."""
    return [int(fits) & 8 for fits in re.findall(r"key_fits: (\d+)", status)].count(8) == 2


@pytest.mark.parametrize("partitioner", ["murmur2", "consistent"])
def test_a_frozen_process_holds_up_only_its_own_keys(fleet: Fleet, partitioner: str) -> None:
    # With no standbys it keeps its tasks.
    settings = {"num.standby.replicas": "0", "session.timeout.ms": "300000"}
    a, b = Endpoint(), Endpoint()
    first, second = (fleet.start(n, e.settings | settings) for n, e in (("a", a), ("b", b)))
    wait_until(lambda: all(len(assignments(p)[-1][0]) == 2 for p in (first, second)), "a share")
    keys = [b"key-%d" % number for number in range(200)]
    fleet.kafka.create("unread", partitions=4)
    own = assignments(first)[-1][0]

    def write_and_split(topic: str, prefix: bytes) -> tuple[list[str], list[str]]:
        records = [Record(prefix + key, MARKER) for key in keys]
        with fleet.kafka.traffic(topic, lambda: records, {"partitioner": partitioner}):
            wait_until(lambda: all(fleet.kafka.ends(topic)), "the records")
        homes = {
            (r.key or b"").decode(): f"0_{r.partition}" in own for r in fleet.kafka.read(topic)
        }
        return [k for k in homes if homes[k]], [k for k in homes if not homes[k]]

    present, frozen = write_and_split("in", b"")
    absent, _ = write_and_split("unread", b"absent-")
    fleet.wait_for_commit()
    wait_until(
        lambda: all(knows_homes(fleet.last_status(name)) for name in "ab"),
        "each to say where its keys lie",
    )
    wait_until(lambda: all(count_of(a, key) for key in present + frozen), "every key")
    second.send(signal.SIGSTOP)
    with ThreadPoolExecutor(40) as pool:
        stuck = [pool.submit(a.try_query, "counts", key=key) for key in frozen[:40]]
        answers = [a.try_query("counts", key=key) for key in present + absent]
        assert [answer and keys_in(answer) for answer in answers] == [
            *([key] for key in present),
            *([] for _ in absent),
        ]
        assert [each.result() for each in stuck] == [None] * 40


def test_64_clients_are_all_answered_and_keep_their_connections(fleet: Fleet) -> None:
    _, (endpoint, _) = start_pair(fleet)
    feed(fleet, KEYS)
    wait_until(lambda: keys_in(endpoint.query("counts")) == KEYS, "every key")

    def ask_for_all(_: int) -> set[tuple[int, bool]]:
        outcomes = set()
        with closing(HTTPConnection(HOST, endpoint.port, PATIENCE_SECONDS)) as connection:
            for key in KEYS:
                connection.request("GET", f"/stores/counts?key={key}")
                response = connection.getresponse()
                assert keys_in(json.load(response)) == [key]
                outcomes.add((response.status, response.will_close))
        return outcomes

    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(ask_for_all, range(64))) == [{(200, False)}] * 64


def test_no_count_goes_back_through_kills_freezes_and_hand_overs(fleet: Fleet) -> None:
    endpoints = {name: Endpoint() for name in "abc"}
    processes = {name: fleet.start(name, each.settings) for name, each in endpoints.items()}
    highest: Counter[str] = Counter()
    lock = Lock()
    ending = Event()

    def keep_asking(endpoint: Endpoint) -> None:
        while not ending.is_set():
            with lock:
                least = highest.copy()
            with suppress(ConnectionError, HTTPException):
                for asked in (KEYS, KEYS[:1]):
                    if answer := endpoint.try_query("counts", key=asked):
                        counts = Counter({row["key"]: int(row["value"]) for row in answer["rows"]})
                        assert all(counts[key] >= least[key] for key in asked), (counts, least)
                        with lock:
                            highest.update(counts - highest)

    def await_growth() -> None:
        written = Counter(key for key, _ in fleet.kafka.pairs("in"))

        def has_grown() -> bool:
            for each in askers:
                if each.done():
                    each.result()
            return all(highest[key] > written[key.encode()] for key in KEYS)

        wait_until(has_grown, "new counts")

    with ThreadPoolExecutor(3) as pool, ExitStack() as stack:
        stack.callback(ending.set)
        stack.enter_context(
            fleet.kafka.traffic("in", lambda: [Record(k.encode(), MARKER) for k in KEYS])
        )
        askers = [pool.submit(keep_asking, each) for each in endpoints.values()]
        for name, fault in zip(
            "abc", (signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM), strict=True
        ):
            await_growth()
            processes[name].send(fault)
            await_growth()
            if fault == signal.SIGSTOP:
                processes[name].send(signal.SIGCONT)
                processes[name].wait_to_say("going back to the last commit")
            else:
                wait_until(lambda p=processes[name]: not p.running, "its end")  # type: ignore[misc]
                processes[name] = fleet.start(name, endpoints[name].settings)
        await_growth()
    assert [each.result() for each in askers] == [None] * 3
    written = Counter(key for key, _ in fleet.kafka.pairs("in"))
    assert all(count <= written[key.encode()] for key, count in highest.items())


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
        expected = ["count=5", *windows, "entry=global", *KEYS[21:], "prefix=4"]
        assert events(process, "answer") == [expected]
        process.wait_until(lambda p=process: events(p, "many"), "a callback")  # type: ignore[misc]
        assert events(process, "many") == [["key-03", "key-21", "key-01"]]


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
        "minutes?key=a&key=b": "once",
        "counts?limit=1&limit=2": "more than once",
        "counts?key=a&prefix=a": "prefix",
        "counts?" + "key=a&" * 1001: "1000 keys",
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
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;",
    ],
    ids=["path", "header", "body", "chunk header"],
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
