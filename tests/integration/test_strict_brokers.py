"""Brokers that are far away, slow to learn of a topic, or strict."""

from contextlib import closing
from pathlib import Path

import pytest

from harness.endpoint import Endpoint
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, Fleet, under
from harness.formats import MARKER
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps, Programs
from harness.relay import Api, Relay
from harness.slow_link import SlowLink
from harness.waiting import PATIENCE_SECONDS, wait_until
from kafka_broker import HOST, Cluster, free_port
from kafka_broker.errors import run_tool
from kafka_broker.java import jars


def test_exactly_once_recovers_from_a_kill_over_tls_at_300_ms(
    programs: Programs, tmp_path: Path
) -> None:
    cluster = Cluster(tmp_path / "kafka", secure=True, secure_proxy_port=(port := free_port()))
    link = SlowLink(port, cluster.brokers[0].secure_port, 0.3)
    with cluster, closing(Kafka(cluster.address)) as kafka, closing(link):
        far_away = {"bootstrap.servers": f"{HOST}:{port}", **cluster.security.client_settings()}
        settings = {**EXACTLY_ONCE, **far_away, "session.timeout.ms": "10000"}
        # The first login takes many round trips, and the broker's first handshake is slow.
        settings["startup.timeout.ms"] = "30000"
        fleet = Fleet(Apps(programs, kafka), settings, partitions=1)
        for done in (3, 6):
            fleet.feed(3)
            process = fleet.launch("a")
            wait_until(
                lambda: not process.running or len(kafka.read("out")) >= done,  # noqa: B023
                "output",
                3 * PATIENCE_SECONDS,
            )
            process.kill()
        assert fleet.counts() == fleet.expected()
        assert process.said("fenced")


def test_internal_topics_ask_only_for_what_a_managed_service_allows(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.page_stats(partitions=1)
    app.run()
    internal = [topic for topic in kafka.topics() if topic.startswith(app.id)]
    assert len(internal) == 6
    for settings in map(kafka.settings_of, internal):
        assert int(settings["segment.bytes"]) >= 50 << 20
        assert int(settings["segment.ms"]) >= 4 * 60 * 60 * 1000


def test_it_does_without_a_refused_setting_only_where_that_is_safe(
    programs: Programs, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    agent, manifest = tmp_path / "policy.jar", tmp_path / "manifest"
    manifest.write_text("Premain-Class: FewSettings\n")
    run_tool(
        ["javac", "-cp", jars() / "*", "-d", tmp_path, Path(__file__).with_name("FewSettings.java")]
    )
    run_tool(["jar", "cfm", agent, manifest, "-C", tmp_path, "FewSettings.class"])
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", f"-javaagent:{agent}")
    cluster = Cluster(
        tmp_path / "kafka",
        settings={
            "create.topic.policy.class.name": "FewSettings",
            "log.retention.bytes": "1000000",
        },
    )
    with cluster, closing(Kafka(cluster.address)) as kafka:
        app = Apps(programs, kafka).page_stats(partitions=1)
        app.launch("--check").wait_for_exit()
        check = app.launch("--check", settings={"topic.segment.ms": "60000"})
        check.wait_for_exit(1)
        assert "Create it by hand" in check.stdout
        refused = app.run({"topic.segment.ms": "60000"}, status=1)
        assert refused.said("not allowed", "Create it by hand", "segment.ms=60000")
        # As an earlier release has left it.
        kafka.delete(f"{app.id}-coordination")
        kafka.create(f"{app.id}-coordination")
        app.run()
        internal = [
            kafka.settings_of(topic) for topic in kafka.topics() if topic.startswith(app.id)
        ]
        trimmed = [each for each in internal if "delete" in each["cleanup.policy"]]
        # All but the late records, which are for people to read, and the heartbeats, of which
        # only the latest count.
        assert sorted(each["retention.bytes"] for each in trimmed) == [
            *["-1"] * (len(trimmed) - 2),
            *["1000000"] * 2,
        ]


def test_it_waits_for_a_topic_that_it_has_created(kafka: Kafka, apps: Apps, relay: Relay) -> None:
    app = apps.probe("copy")
    kafka.write("in", [Record(b"k", b"v")])
    relay.only_validates_topics = True
    process = app.launch("--until-end", settings={**relay.settings, "startup.timeout.ms": "500"})
    process.wait_to_say("still waiting", f"{app.id}-coordination")
    kafka.create(f"{app.id}-coordination", f"{app.id}-heartbeats")
    kafka.create(f"{app.id}-manifest", settings={"cleanup.policy": "compact"})
    process.wait_for_exit()
    assert kafka.pairs("out") == [(b"k", b"v")]


def test_a_topic_that_cannot_be_trimmed_gets_a_warning_and_a_metric(
    kafka: Kafka, apps: Apps, login: Settings
) -> None:
    app = apps.page_stats(partitions=1)
    endpoint = Endpoint()
    topic = app.repartition("views")
    with kafka.denying("Delete", app.id):
        process = app.start({**login, **endpoint.settings, "repartition.purge.interval.ms": "100"})
        view = b'{"pageName": "/", "user": "u", "date": "2015-05-17T10:00:00Z"}'
        kafka.write("pageaccess", [Record(None, view)])
        process.wait_to_say("warning", topic, "the Delete right")
        assert endpoint.metric("weir_purge_failures_total", topic=topic) > 0
    process.wait_until(lambda: kafka.starts(topic) != [0] and not kafka.read(topic), "trimming")


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
@pytest.mark.parametrize("topology", ["saved", "stores"])
def test_commit_metadata_that_is_too_large_is_refused_before_any_record(
    kafka: Kafka, apps: Apps, topology: str, guarantee: Settings
) -> None:
    app = apps.fault_probe(topology, "--size", "130")
    kafka.write("in", [Record(b"k", b"v")])
    assert app.run(guarantee, status=1).said("error", "offset.metadata.max.bytes", "stores")
    assert kafka.ends("out") == [0]


def test_a_slow_first_plan_is_not_blamed_on_strangers(apps: Apps, relay: Relay) -> None:
    fleet = Fleet(apps, {**relay.settings, "session.timeout.ms": "4000"})
    with relay.losing(Api.DESCRIBE_GROUPS):
        process = fleet.launch("a")
        fleet.wait_for_reports(8)
    process.wait_to_say("state: running")
    assert not process.said("not Weir's")


def test_tasks_that_wait_for_the_broker_hold_up_no_other_tasks_files(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("queried", partitions=128)
    kafka.create("other")
    endpoint = Endpoint()
    app.run()
    kafka.write("in", [Record(b"k", MARKER, partition=0)])
    with kafka.pending_offsets(app.id, "in", range(1, 128)):
        process = app.launch(settings=endpoint.settings)
        process.wait_until(lambda: len(kafka.read("out")) == 1, "the first task's output")
        process.wait_until(lambda: endpoint.query("counts", key="k", partition=0)["rows"], "a row")


def test_commits_go_on_while_the_broker_holds_earlier_offsets_unsettled(
    kafka: Kafka, apps: Apps
) -> None:
    """As when it has lost a marker, which only the next commit replaces."""
    app = apps.probe("count")
    process = app.start({"processing.guarantee": "exactly_once_v2"})
    kafka.write("in", [Record(b"k", MARKER)])
    app.wait_for_commit(process, "in")
    with kafka.pending_offsets(app.id, "in", [0]):
        kafka.write("in", [Record(b"k", MARKER)])
        process.wait_until(lambda: len(kafka.read("out")) == 2, "a second commit")
