"""Two page-stats processes on a real broker. One is killed, and the totals stay exact."""

import signal
import sys
import tempfile
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path

from harness.kafka import Kafka
from harness.page_views import access_log, differences, expected_stats, feed, last_stats
from harness.programs import App, Apps, Process, Programs
from kafka_broker import Cluster

SETTINGS = {
    "processing.guarantee": "exactly_once_v2",
    "num.standby.replicas": "1",
    "session.timeout.ms": "6000",
}


def say(text: str) -> None:
    print(text, flush=True)


def tasks_of(process: Process) -> str:
    return process.said("tasks:")[-1].split("tasks: ")[-1]


def show(kafka: Kafka, app: App, directory: Path) -> bool:
    views = access_log(30_000)
    first = app.start(SETTINGS)
    alone = tasks_of(first)
    second = replace(app, state_dir=directory / "second").start(SETTINGS)
    first.wait_until(lambda: tasks_of(first) != alone, "the tasks to be shared")

    say("Sending 10,000 page views to two processes.")
    feed(kafka, views[:10_000])
    app.wait_for_commit(first, "pageaccess", app.repartition("views"))
    say(f"  The first has:  {tasks_of(first)}\n  The second has: {tasks_of(second)}")

    say("Sending 20,000 more, and killing the first with SIGKILL halfway.")
    feed(kafka, views[10_000:20_000])
    first.stop(signal.SIGKILL)
    feed(kafka, views[20_000:])
    app.wait_for_commit(second, "pageaccess", app.repartition("views"))
    say(f"  The second has: {tasks_of(second)}")
    second.stop()

    stats = last_stats(kafka)
    wrong = differences(stats, expected_stats(views))
    say("\n".join(wrong) or f"All {len(stats):,} windows equal an independent count of the views.")
    return not wrong


def main() -> int:
    say("Starting a Kafka broker on loopback.")
    with (
        tempfile.TemporaryDirectory(prefix="weir-demo-") as folder,
        Cluster(Path(folder) / "kafka") as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        programs = Programs(Path(folder))
        try:
            app = Apps(programs, kafka).page_stats("--grace", "7d")
            return 0 if show(kafka, app, Path(folder)) else 1
        finally:
            with redirect_stdout(None):  # Their logs are for tests.
                programs.close()


if __name__ == "__main__":
    sys.exit(main())
