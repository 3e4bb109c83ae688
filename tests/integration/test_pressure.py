"""Under pressure a process ends or goes on. It never hangs, and never dies by a signal."""

from harness.disks import small_disk
from harness.endpoint import Endpoint
from harness.fleet import EXACTLY_ONCE, Fleet
from harness.formats import MARKER
from harness.kafka import Kafka, Record
from harness.programs import Apps
from harness.relay import Api, Relay
from harness.waiting import wait_until


def test_a_new_state_directory_on_a_full_disk_is_named_however_little_room_is_left(
    apps: Apps,
) -> None:
    app = apps.probe("count")
    for kilobytes in (4, 12, 136, 144):
        with small_disk(app.state_dir, kilobytes):
            assert app.run(status=1).said("error", str(app.state_dir), "full")


def test_a_commit_that_cannot_fit_in_its_transaction_names_the_setting(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.fault_probe("flood", "--size", "100000")
    # One record a request stands in for the millions that would outlast a transaction.
    slow = {"producer.batch.num.messages": "1", "producer.max.in.flight": "1"}
    run = app.run({**EXACTLY_ONCE, **slow, "transaction.timeout.ms": "1000"}, status=1)
    assert run.said("error", "0_0", "transaction.timeout.ms", "raise")
    assert kafka.read("out") == []
    app.run(EXACTLY_ONCE)
    assert len(kafka.read("out")) == 100_000


def test_a_run_to_the_end_repeats_a_last_punctuation_whose_commit_was_lost(
    kafka: Kafka, apps: Apps, relay: Relay
) -> None:
    app = apps.fault_probe("flood", "--size", "3")
    settings = {**EXACTLY_ONCE, **relay.settings, "transaction.timeout.ms": "1000"}
    with relay.losing(Api.ADD_PARTITIONS_TO_TRANSACTION):
        process = app.launch("--until-end", settings=settings)
        process.wait_to_say("going back to the last commit")
    process.wait_for_exit()
    assert len(kafka.read("out")) == 3


def test_the_log_and_readyz_name_the_tasks_that_hold_all_threads(apps: Apps) -> None:
    endpoint = Endpoint()
    fleet = Fleet(apps, {"num.stream.threads": "2", **endpoint.settings}, partitions=3)
    process = fleet.start("a")
    switch = fleet.order(process, "block", 0)
    fleet.order(process, "block", 2)
    process.wait_to_say("warning", "[0_0 0_2]", "num.stream.threads")
    wait_until(lambda: endpoint.get("/readyz")[0] == 503, "a process that is not ready")
    assert "[0_0 0_2]" in endpoint.get("/readyz")[1]
    assert endpoint.get("/healthz")[0] == 200
    switch.unlink()
    wait_until(lambda: endpoint.get("/readyz")[0] == 200, "readiness")
    fleet.check_exact()


def test_a_log_handler_that_throws_is_reported_once(kafka: Kafka, apps: Apps) -> None:
    app = apps.fault_probe("count", "--log-throws", "out of paper")
    kafka.write("in", [Record(b"k", MARKER)])
    assert len(app.run().said("out of paper")) == 1
    assert len(kafka.read("out")) == 1


def test_a_producer_that_cannot_be_made_ends_the_process_without_a_signal(apps: Apps) -> None:
    app = apps.probe("count")
    settings = {"producer.max.in.flight": "10", "task.failure.action": "stop_application"}
    for _ in range(10):
        assert app.run(settings, status=2).said("error", "max.in.flight")
