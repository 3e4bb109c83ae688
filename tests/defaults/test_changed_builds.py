"""A start refuses a build that does not fit the state, before it writes anything."""

from dataclasses import replace

import pytest

from change.shop import Shop
from harness.formats import MINUTE, int64, now
from harness.kafka import Kafka, Record
from harness.programs import Apps, Programs


def everything(shop):
    topics = shop.kafka.topics()
    return {topic: shop.kafka.ends(topic) for topic in topics}, shop.app.committed("in")


@pytest.mark.parametrize(
    ("version", "facts"),
    [
        ("renamed", ("'counts'", 'retire("counts")')),
        ("narrow", ("'counts'", "int64", "int32", "serde::upgraded")),
        ("rekeyed", ("'counts'", "would not find")),
        ("minutes", ("'counts'", "window", "new name")),
    ],
)
def test_a_build_that_would_lose_or_misread_a_store_writes_nothing(apps, version, facts) -> None:
    shop = Shop(apps, {})
    shop.feed()
    shop.run("direct")
    shop.feed()
    before = everything(shop)
    assert shop.run(version, status=1).said("error", *facts)
    assert everything(shop) == before
    shop.run("direct")
    shop.check_counts()


def test_a_retired_store_stays_retired(apps: Apps) -> None:
    shop = Shop(apps, {})
    shop.feed()
    shop.run("direct")
    shop.run("renamed", "--until-end", "-X", "retired.names=counts")
    shop.feed()
    shop.run("renamed")
    assert set(map(tuple, shop.results("totals").values())) == {("1",)}
    assert shop.run("direct", status=1).said("error", "'counts'", "missed input")


def test_a_repartition_with_a_backlog_is_not_left_behind(apps: Apps) -> None:
    shop = Shop(apps, {})
    shop.run("detour")
    shop.feed(shop.app.repartition("detour"))
    assert shop.run("copy", status=1).said("error", "detour-repartition", "unread", "--until-end")
    shop.run("detour")
    shop.run("copy")
    assert len(shop.results("copy")) == 20


@pytest.mark.parametrize("keeps_files", [True, False])
def test_a_longer_grace_opens_no_window_again(apps: Apps, keeps_files: bool) -> None:
    shop = Shop(apps, {}, partitions=1)
    start = now() // MINUTE * MINUTE - 30 * MINUTE
    shop.kafka.write("in", [Record(b"k", int64(0), start + n * 1000) for n in range(180)])
    shop.run("minutes")
    if not keeps_files:
        shop.lose_state()
    shop.kafka.write("in", [Record(b"k", int64(0), start + 30_000)])
    shop.run("patient-minutes")
    assert shop.results("counts")[f"k@{start}"][-1] == "60"


def test_a_new_table_has_the_rows_of_a_topic_that_was_read_before(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("merge", partitions=2)
    kafka.create("other", partitions=2)
    kafka.write("other", [Record(b"a", b"tin"), Record(b"b", b"lead"), Record(b"a", b"gold")])
    app.run()
    kafka.write("in", [Record(key, b"order") for key in (b"a", b"b", b"c")])
    replace(app, command=("fault-probe", "--topology", "enrich")).run()
    assert kafka.latest("out") == {b"a": b"order/gold", b"b": b"order/lead", b"c": b"order/none"}


def test_an_application_on_kafka_must_be_given_its_id(kafka: Kafka, programs: Programs) -> None:
    kafka.create("lines", "word-counts")
    refused = programs.run("word-count", "-b", kafka.address, "--until-end", status=2)
    assert refused.said("--application-id")
    assert kafka.topics().keys() == {"lines", "word-counts"}
