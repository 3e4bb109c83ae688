"""What `--check` and a start find out about a cluster that lacks something."""

import re

import pytest

from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps
from harness.relay import Api, Relay

VIEW = Record(None, b'{"pageName": "/", "user": "u", "date": "2015-05-17T10:00:00Z"}')


def test_a_check_leaves_no_topic_and_no_offset(kafka: Kafka, apps: Apps, login: Settings) -> None:
    app = apps.page_stats(partitions=1)
    before = kafka.topics()
    process = app.launch("--check", settings=login)
    process.wait_for_exit()
    assert "not tried" not in process.stdout
    assert {topic for topic in kafka.topics() if not topic.startswith("__")} <= set(before)
    names = b" ".join(
        key or b"" for key, value in kafka.latest("__consumer_offsets").items() if value
    )
    assert app.id.encode() not in names


@pytest.mark.parametrize(
    ("right", "name", "kind", "has_run"),
    [
        ("Write", "{}-", "transactional_id", False),
        ("Write", "{}-", "topic", True),
        ("Delete", "{}-", "topic", True),
        ("Read", "pageaccess", "topic", False),
    ],
)
def test_a_check_names_a_missing_right(
    kafka: Kafka, apps: Apps, login: Settings, right: str, name: str, kind: str, has_run: bool
) -> None:
    app = apps.page_stats(partitions=1)
    if has_run:
        app.run()
    with kafka.denying(right, name.format(app.id), kind):
        process = app.launch("--check", settings=login)
        process.wait_for_exit(1)
    assert f"{right} right" in process.stdout + process.stderr


def test_a_check_needs_no_right_that_a_run_does_not(
    kafka: Kafka, apps: Apps, login: Settings
) -> None:
    app = apps.page_stats(partitions=1)
    with kafka.denying("All", f"{app.id}-check", "group"):
        process = app.launch("--check", settings=login)
        process.wait_for_exit()
    assert "commits were not tried" in process.stdout


def test_a_check_finds_commit_metadata_that_comes_back_changed(apps: Apps, relay: Relay) -> None:
    app = apps.page_stats(partitions=1)
    app.launch("--check", settings=relay.settings).wait_for_exit()
    relay.alters_replies[Api.OFFSET_FETCH] = lambda frame: re.sub(
        rb"[A-Za-z0-9+/=]{40,}", lambda text: text[0][:20].ljust(len(text[0])), frame
    )
    process = app.launch("--check", settings=relay.settings)
    process.wait_for_exit(1)
    assert "whole metadata" in process.stdout


def test_without_delete_records_a_start_needs_a_limit_on_size(
    kafka: Kafka, apps: Apps, relay: Relay
) -> None:
    relay.hide(Api.DELETE_RECORDS)
    app = apps.page_stats(partitions=1)
    kafka.write("pageaccess", [VIEW])
    assert app.run(relay.settings, status=1).said("no DeleteRecords", "topic.retention.bytes")
    assert kafka.read(app.repartition("views")) == []

    limit = {"topic.retention.bytes": "100000000", "repartition.purge.interval.ms": "0"}
    assert not app.run({**relay.settings, **limit}).said("grows")
    assert kafka.read(app.repartition("views"))
    for topic in (app.repartition("views"), f"{app.id}-coordination"):
        assert kafka.settings_of(topic)["retention.bytes"] == "100000000"
