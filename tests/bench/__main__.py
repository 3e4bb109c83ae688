"""Measures Weir beside Kafka Streams, Flink and a bare librdkafka loop, on one real broker."""

import argparse
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench import report
from bench.arena import BARE, EXACTLY_ONCE, JAVA, WEIR, Arena
from bench.measures import Measures
from harness.kafka import Kafka
from harness.programs import BUILD
from kafka_broker import Cluster

USUAL = [
    "throughput",
    "heap",
    "starting",
    "latency",
    "growth",
    "closing",
    "ordering",
    "replay",
    "calls",
]
USUAL += [
    "scaling",
    "queries",
    "memory",
    "collections",
    "backups",
    "steps",
    "interfaces",
    "compiling",
]
QUICK = ["throughput", "growth", "replay", "calls", "memory", "collections", "steps", "interfaces"]
QUICK += ["queries"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="small inputs, once: only the results count")
    add(
        "--section",
        action="append",
        choices=[*USUAL, "nexmark", "nexmark-growth", "beyond-memory", "tuning", "soak"],
        help="all but the last five",
    )
    add("--only", default="", metavar="REGEX", help="picks workloads by name")
    add("--no-java", action="store_true", help="for tuning Weir")
    add("--repeats", type=int, default=3, help="(3)")
    add(
        "--against",
        type=Path,
        metavar="BUILD",
        help="only gives median ratios to what scripts/build-release has built",
    )
    add("--exactly-once", action="store_true", help="with --against, for every workload")
    add("--report", type=Path, default=BUILD / "bench", metavar="DIR", help="(build/bench)")
    options = parser.parse_args()
    if options.exactly_once and not options.against:
        parser.error("--exactly-once needs --against")

    # Deleted output must free its disk space before the next run.
    settings = {"log.segment.delete.delay.ms": "0", "log.cleaner.enable": "false"}
    # A quick run ends before the optimizing compiler has paid for itself.
    jvm_flags = ["-XX:TieredStopAtLevel=1"] if options.quick else []
    with (
        tempfile.TemporaryDirectory(prefix="weir-bench-") as directory,
        Cluster(
            Path(directory) / "kafka",
            settings=settings,
            proxied=True,
            jvm_flags=["-XX:+UseParallelGC", *jvm_flags],
        ) as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        measures = Measures(
            Arena(kafka, Path(directory), shrink=200 if options.quick else 1, jvm_flags=jvm_flags),
            cluster.brokers[0],
            repeats=1 if options.quick else options.repeats,
            seconds=2 if options.quick else 12,
            contestants=[WEIR, BARE] if options.no_java else [WEIR, JAVA, BARE],
            is_wanted=lambda name: bool(re.search(options.only, name)),
        )
        if options.against:
            if options.exactly_once:
                measures.arena.guarantee = EXACTLY_ONCE
            measures.compare(options.against)
            return
        for section in options.section or (QUICK if options.quick else USUAL):
            print(f"{section}:", flush=True)
            getattr(measures, section.replace("-", "_"))()
            report.write(measures.samples, options.report)
    print(f"\n{report.table(measures.samples)}\nThe report is in {options.report}.")
    if measures.missed_targets:
        sys.exit("Missed: " + "; ".join(measures.missed_targets))


if __name__ == "__main__":
    main()
