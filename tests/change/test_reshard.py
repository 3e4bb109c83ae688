"""Moving a stopped application to more partitions."""

import random
import signal
from collections import Counter, defaultdict

import pytest

from change.shop import Shop
from harness.disks import first_segment, replace_in_place
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.formats import DAY, int64, now
from harness.kafka import Record, Settings
from harness.programs import Apps

KILLED = -signal.SIGKILL
#: So that a backlog takes several commits.
SMALL = {"buffer.memory": "65536"}
TABLES = ("counts", "last", "joined", "foreign", "regrouped", "throttled")
STREAMS = ("windows", "sessions", "pairs", "as-of", "ordered", "first", "echo", "residues")


def make_rounds(start: int) -> list[dict[str, list[Record]]]:
    """Records 7 ms apart, for each topic. Keys come and go, so that some move and then rest."""
    chance = random.Random(16)
    rounds: list[dict[str, list[Record]]] = [{"in": [], "other": []} for _ in range(4)]
    for number in range(3200):
        key = b"k%d" % (chance.randrange(30) + (number // 800 if number % 2 else 0) * 9)
        topic = "other" if number % 4 == 0 else "in"
        rounds[number // 800][topic].append(Record(key, int64(number), start + 7 * number))
    return rounds


def final_results(shop: Shop) -> dict[str, object]:
    outputs = [(key.decode(), value) for key, value in shop.kafka.pairs("out")]
    results: dict[str, object] = {}
    for step in (*TABLES, *STREAMS):
        own = [pair for pair in outputs if pair[0].startswith(f"{step} ")]
        assert own, step
        results[step] = dict(own) if step in TABLES else Counter(own)
    return results


@pytest.mark.parametrize(
    ("version", "is_killed"),
    [("everything", False), ("everything", True), ("everything-in-order", False)],
    ids=["whole", "killed at each step", "with held records"],
)
def test_every_kind_of_state_gives_the_results_of_a_run_that_never_grew(
    apps, version, is_killed
) -> None:
    rounds = make_rounds(now() - 60_000)

    def write(shop: Shop, number: int) -> None:
        for topic, records in rounds[number].items():
            shop.kafka.write(topic, records)

    control = Shop(apps, EXACTLY_ONCE)
    for number in range(4):
        write(control, number)
    control.run(version, "--input-complete")
    expected = final_results(control)
    control.kafka.delete("in", "other", "out")

    shop = Shop(apps, {**(EXACTLY_ONCE if is_killed else AT_LEAST_ONCE), **SMALL})
    write(shop, 0)
    shop.run(version)
    write(shop, 1)
    for topic in ("in", "other"):
        shop.kafka.grow(topic, 7)
    write(shop, 2)
    assert shop.run(version, status=1).said("error", "--reshard")
    deaths = [("--die-at", "checking store rows"), *[("--die-after", "350")] * 3]
    deaths += [("--die-at", f"{step} store") for step in ("copying", "clearing up")]
    deaths.insert(-1, ("--die-at", "copying store rows"))
    deaths.append(("--die-at", "clearing up store rows"))
    for number, death in enumerate(deaths if is_killed else []):
        shop.run(version, "--reshard", *death, status=KILLED)
        if number in (1, len(deaths) - 1):
            assert shop.run(version, status=1).said("error", "--reshard")
    shop.run(version, "--reshard")
    assert shop.kafka.topics()[shop.app.repartition("residues")] == 7
    shop.lose_state()
    write(shop, 3)
    shop.run(version, "--input-complete")
    actual = final_results(shop)
    for step, results in expected.items():
        assert actual[step] == results, step
    shop.check_counts()


@under(EXACTLY_ONCE, AT_LEAST_ONCE)
def test_an_application_grows_twice_on_its_old_files(apps: Apps, guarantee: Settings) -> None:
    shop = Shop(apps, guarantee, partitions=2)
    for partitions in (3, 4):
        shop.feed()
        shop.run("direct")
        shop.kafka.grow("in", partitions)
        shop.run("direct", "--reshard")
        assert shop.run("direct", "--reshard").said("already")
    shop.feed()
    shop.run("direct")
    shop.check_counts()
    changelog = shop.kafka.read(shop.app.changelog("counts"))
    entries = {(record.key, record.partition): record.value for record in changelog}
    assert sum(value is not None for value in entries.values()) == 20


@pytest.mark.parametrize(
    ("version", "cured", "words"),
    [
        ("prefixed", "declared", ("store 'counts'", "StoreOptions::partition_key")),
        ("unlogged", None, ("store 'counts'", "no changelog", "lost.state.action=skip")),
        ("highest", "merged", ("highest", "merge_saved")),
    ],
)
def test_what_cannot_move_is_refused_before_anything_changes(apps, version, cured, words) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    shop.feed()
    shop.run(version)
    shop.kafka.grow("in", 7)
    shop.feed(keys=3)

    def everything():
        ends = {topic: shop.kafka.ends(topic) for topic in shop.kafka.topics()}
        return ends, shop.app.committed("in"), shop.kafka.commit_metadata(shop.app.id, "in")

    before = everything()
    assert shop.run(version, "--reshard", status=1).said("error", *words)
    assert everything() == before
    if cured is None:
        shop.run(version, "--reshard", "-X", "lost.state.action=skip")
        return
    shop.run(cured, "--reshard")
    shop.kafka.write("in", [Record(b"k%d" % key, int64(0)) for key in range(20)])
    shop.run(cured)
    if cured == "declared":
        shop.check_counts()
    else:
        assert {values[-1] for values in shop.results("highest").values()} == {"23"}


@pytest.mark.parametrize("backlog", ["none", "old", "recent"])
def test_history_that_compaction_may_take_is_refused(apps: Apps, backlog: str) -> None:
    shop = Shop(apps, EXACTLY_ONCE)

    def write(start: int, number: int) -> None:
        for topic, records in make_rounds(start)[number].items():
            shop.kafka.write(topic, records)

    write(now() - 3 * DAY, 0)
    shop.run("everything")
    if backlog != "none":
        write(now() - (3 * DAY if backlog == "old" else 60_000), 1)
    for topic in ("in", "other"):
        shop.kafka.grow(topic, 7)
    changelog = shop.app.changelog("versions")
    shop.kafka.configure(changelog, "min.compaction.lag.ms", str(DAY))
    if backlog != "recent":
        refused = shop.run("everything", "--reshard", status=1)
        assert refused.said("error", "store 'versions'", f"min.compaction.lag.ms on {changelog}")
        assert shop.kafka.topics()[changelog] == 4
        shop.kafka.configure(changelog, "min.compaction.lag.ms", str(4 * DAY))
    shop.run("everything", "--reshard")
    assert shop.kafka.topics()[changelog] == 7


def test_a_repartition_puts_a_replay_across_added_partitions_in_order(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    before, after, *_ = (each["in"] for each in make_rounds(now() - 60_000))
    shop.kafka.write("in", before)
    shop.kafka.grow("in", 7)
    shop.kafka.write("in", after)
    places = {(record.key, record.partition) for record in shop.kafka.read("in")}
    assert len(places) > len({key for key, _ in places})

    shop.run("ordered", "--input-complete")
    expected = defaultdict(list)
    for record in before + after:
        expected[record.key.decode()].append(str(int.from_bytes(record.value)))
    assert shop.results("ordered") == expected


def test_lost_offsets_and_a_changelog_that_was_left_behind_are_refused(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE, partitions=2)
    shop.feed()
    shop.run("second")
    shop.kafka.grow("in", 3)
    retired = "-Xretired.names=recent,residues"
    shop.run("first", "--reshard", retired)
    assert shop.run("second", "--reshard", status=1).said("error", "recent-changelog has 2")

    shop.run("first", "--until-end", retired)
    shop.kafka.grow("in", 4)
    shop.kafka.forget_group(shop.app.id)
    assert shop.run("first", "--reshard", status=1).said("error", "lost.input.action")


def test_it_refuses_to_run_beside_a_live_process(apps: Apps) -> None:
    shop = Shop(apps, EXACTLY_ONCE)
    shop.start("first", "b")
    shop.kafka.grow("in", 7)
    assert shop.run("first", "--reshard", status=1).said("error", "stop b-")
    assert shop.kafka.topics()[shop.app.changelog("counts")] == 4


def test_a_corrupt_unread_batch_stops_it_unless_a_setting_accepts_the_loss(apps, cluster) -> None:
    shop = Shop(apps, EXACTLY_ONCE, partitions=1)
    shop.feed()
    shop.run("direct")
    for key in (b"damaged", b"whole"):
        shop.kafka.write("in", [Record(key, int64(0))])
    shop.kafka.grow("in", 2)
    replace_in_place(first_segment(cluster, "in"), b"damaged", b"dammage")
    assert shop.run("direct", "--reshard", status=1).said("error", "corrupt", "lost.input.action")
    shop.run("direct", "--reshard", "-X", "lost.input.action=skip")
    assert {key: counts for key, counts in shop.results("counts").items() if key[0] != "k"} == {
        "whole": ["1"]
    }
