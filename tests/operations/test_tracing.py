"""The recipe for tracing, on two processes."""

import re
from dataclasses import replace

from harness.fleet import assignments
from harness.kafka import Kafka, Record
from harness.programs import Apps
from harness.waiting import wait_until

PRODUCTS = [b"product-%d" % number for number in range(16)]


def test_a_trace_is_followed_through_a_repartition_ordering_and_a_call(
    kafka: Kafka, apps: Apps
) -> None:
    kafka.create("orders", "reservations", partitions=2)
    app = apps.app("tracing")
    processes = [replace(app, state_dir=app.state_dir / name).start() for name in "ab"]
    wait_until(lambda: all(len(assignments(p)[-1][0]) == 2 for p in processes), "two tasks each")
    traces = [f"{number + 1:032x}" for number in range(len(PRODUCTS))]
    caller = "c" * 16
    kafka.write(
        "orders",
        [
            Record(b"order", product, headers=[("traceparent", f"00-{trace}-{caller}-01".encode())])
            for product, trace in zip(PRODUCTS, traces, strict=True)
        ],
    )
    wait_until(lambda: len(kafka.read("reservations")) == len(PRODUCTS), "the reservations")
    sent_on = {
        record.key: dict(record.headers)["traceparent"] for record in kafka.read("reservations")
    }

    crossings = 0
    for product, trace in zip(PRODUCTS, traces, strict=True):
        children = {
            parent: (span, name, process)
            for process in processes
            for span, parent, name in re.findall(
                rf"span (\w+) parent (\w+) trace {trace} (\S+)", process.stderr
            )
        }
        first, source, sender = children[caller]
        second, repartition, receiver = children[first]
        assert (source, repartition, children[second][1]) == (
            "orders",
            app.repartition("by-product"),
            "stock",
        )
        assert sent_on[product] == f"00-{trace}-{second}-01".encode()
        crossings += sender is not receiver
    assert crossings > 0
