"""Changing the topology of an application: on the same files, side by side, and with --check."""

import signal

import pytest

from change.shop import Shop, active, restored_from_the_start
from harness.endpoint import Endpoint
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.formats import from_int64
from harness.kafka import Settings
from harness.programs import Apps

ACCEPT_STATE = ("-X", "lost.state.action=skip")


def test_a_step_that_renumbers_the_tasks_restores_nothing(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    for version in ("first", "second", "first"):
        shop.feed()
        assert not restored_from_the_start(shop.run(version))
    shop.feed()
    again = shop.run("second", "--until-end", *ACCEPT_STATE)
    assert not restored_from_the_start(again) & {"counts", "residues"}
    assert again.said("'recent'", "missed input")
    assert not again.said("'counts'", "missed input")
    shop.check_counts()


def test_stores_keep_their_files_when_tasks_are_joined_and_split(apps: Apps) -> None:
    shop = Shop(apps, AT_LEAST_ONCE)
    for version in ("apart", "joined", "apart"):
        shop.feed("in")
        shop.feed("other")
        run = shop.run(version)
        assert not restored_from_the_start(run)
        assert not run.said("rebuilding")
    shop.check_counts()
    shop.check_counts("others", "other")


@under(EXACTLY_ONCE, AT_LEAST_ONCE)
def test_a_rollout_and_its_rollback_lose_and_double_nothing(
    apps: Apps, guarantee: Settings
) -> None:
    shop = Shop(apps, guarantee)
    running = {name: shop.start("first", name) for name in "ab"}
    with shop.kafka.traffic("in", shop.round):
        for version in ("second", "first"):
            for name in "ab":
                running.pop(name).stop()
                process = running[name] = shop.start(version, name)
                process.wait_until(lambda: all(map(active, running.values())), "a task for each")
                before = shop.app.committed("in")
                process.wait_until(
                    lambda was=before: all(map(int.__gt__, shop.app.committed("in"), was)),
                    "a commit of every partition",
                )
    shop.check_counts()
    assert shop.results("recent")
    assert shop.results("residues")


def test_a_new_version_becomes_ready_beside_the_old(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    old = shop.start("first", "a")
    endpoint = Endpoint()
    new = shop.launch("second", "-X", f"application.server={endpoint.address}", name="b")
    new.wait_to_say("state: running")
    new.wait_until(lambda: active(new) and endpoint.get("/readyz")[0] == 200, "readiness")
    assert old.running


def test_the_last_of_a_version_empties_the_repartition_that_only_it_reads(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    old = shop.start("detour", "a")
    shop.feed(keys=1500)
    new = shop.start("copy", "b")
    new.wait_until(lambda: len(active(old)) < 8, "the old process to hear of the new one")
    old.stop()
    shop.feed()
    expected = sorted(from_int64(value) for _, value in shop.kafka.pairs("in"))
    old_output = sum(map(len, shop.results("copy").values()))
    assert old_output >= 1500
    shop.app.wait_for_commit(shop.start("copy", "a"), "in")
    assert sorted(int(value) for _, value in shop.kafka.pairs("out")) == expected


def test_a_value_changes_its_type_in_a_rollout_and_the_old_build_then_refuses_it(
    apps: Apps,
) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    old = shop.start("direct", "a")
    with shop.kafka.traffic("in", shop.round):
        new = shop.start("real", "b")
        new.wait_until(lambda: len(active(new)) == len(active(old)) == 2, "a share for each")
        old.stop()
    shop.check_counts()
    new.stop()
    assert "'counts' may hold values of version 2" in shop.run("direct", "--check", status=1).stdout
    assert shop.run("direct", status=1).said("error", "'counts'", "version 2")


@pytest.mark.parametrize(
    ("version", "status", "words"),
    [
        ("direct", 0, "no problem found"),
        ("real", 0, "no problem found"),
        ("apart", 0, "note: store 'others' is new"),
        ("narrow", 1, "problem: store 'counts' cannot read the values that it holds"),
        ("rekeyed", 1, "problem: store 'counts' would not find 20 of a sample of 20"),
        ("renamed", 1, "counts-changelog, but this build lacks it"),
    ],
)
def test_a_check_compares_the_stores_and_changes_nothing(apps, version, status, words) -> None:
    shop = Shop(apps, AT_LEAST_ONCE)
    shop.feed()
    shop.run("direct")
    shop.feed()

    def everything():
        topics = shop.kafka.topics()
        return {topic: shop.kafka.ends(topic) for topic in topics}, shop.app.committed("in")

    before = everything()
    assert words in shop.run(version, "--check", status=status).stdout
    shop.run(
        version, "--check", *ACCEPT_STATE, "-Xretired.names=counts", status=int(version == "narrow")
    )
    assert everything() == before


def test_a_check_finds_unread_repartitions_and_changed_partition_counts(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    shop.feed()
    shop.run("detour")
    shop.run("copy", "--check")
    shop.feed(shop.app.repartition("detour"))
    refusal = shop.run("copy", "--check", status=1).stdout
    assert "detour-repartition, which has unread records" in refusal
    shop.run("copy", "--check", "-X", "retired.names=detour")

    shop.run("direct", "--until-end", "-X", "retired.names=detour")
    shop.kafka.grow("in", 5)
    assert "--reshard" in shop.run("direct", "--check", status=1).stdout


def test_a_check_says_whether_a_build_can_join_the_running_processes(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    running = shop.start("first", "b")
    shop.run("second", "--check")
    assert "must all stop" in shop.run("direct", "--check", status=1).stdout
    running.stop(signal.SIGTERM)
    shop.run("direct", "--check")
