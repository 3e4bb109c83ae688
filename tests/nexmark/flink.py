"""Flink at its best, as subprojects/flink-reference runs it."""

from pathlib import Path

from harness.reference import class_path_of
from nexmark.events import FIELDS, PARTITIONS, TOPIC, type_of
from nexmark.queries import QUERIES, Query

_SETTINGS = {
    "pipeline.object-reuse": "true",
    "state.backend.type": "hashmap",
    "execution.checkpointing.interval": "10s",
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "2s",
    "table.exec.mini-batch.size": "50000",
    "table.optimizer.agg-phase-strategy": "TWO_PHASE",
    "table.exec.sink.upsert-materialize": "NONE",
    "table.local-time-zone": "UTC",
    "restart-strategy.type": "none",
}

_CLIENTS = {
    "properties.receive.buffer.bytes": "-1",
    "properties.send.buffer.bytes": "-1",
    "properties.enable.metrics.push": "false",
}
_CONSUMER = _CLIENTS | {
    "properties.check.crcs": "true",
    "properties.max.poll.records": "5000",
    "properties.fetch.max.wait.ms": "50",
    "properties.register.consumer.metrics": "false",
}
_PRODUCER = _CLIENTS | {
    "properties.batch.size": "262144",
    "properties.linger.ms": "100",
    "properties.register.producer.metrics": "false",
    "properties.transaction.timeout.ms": "600000",
}


def command(heap_megabytes: int, side_input: Path) -> list[str]:
    flags = [
        f"-Xms{heap_megabytes}m",
        f"-Xmx{heap_megabytes}m",
        "-XX:+UseParallelGC",
        "-XX:+ExitOnOutOfMemoryError",
    ]
    # Compiler threads must last, for their CPU to be taken off.
    flags += ["-XX:-UseDynamicNumberOfCompilerThreads", f"-Dside.input={side_input}"]
    flags += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    flags += [f"--add-opens=java.base/java.{each}=ALL-UNNAMED" for each in ("util", "lang")]
    classes = class_path_of("flink-reference")
    return ["java", *flags, "-cp", classes, "weir.flink.Scripts"]


def _table(name: str, columns: list[str], options: dict[str, str], layout: str = "") -> str:
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE {name} ({', '.join(columns)}) {layout} WITH ({listed})"


def _typed(columns: list[str]) -> list[str]:
    return [f"`{column}` {type_of(column)}" for column in columns]


def _source(query: Query, address: str, events: int | None) -> list[str]:
    """It declares only what the query reads, so that nothing else is converted."""
    parts = (part.partition(":") for part in query.reads.split("; "))
    read = {kind: fields.split() for kind, _, fields in parts}
    columns = ["event_type INT"]
    columns += [f"{kind} ROW<{', '.join(_typed(fields))}>" for kind, fields in read.items()]
    if query.needs_watermarks:
        times = "".join(f"{kind}.`dateTime`, " for kind in read)
        columns += [f"ts AS COALESCE({times}TIMESTAMP '1970-01-02 00:00:00.000')"]
        columns += ["WATERMARK FOR ts AS ts - INTERVAL '4' SECOND"]
    options = {"connector": "kafka", "topic": TOPIC, "format": "json"}
    options |= {"properties.bootstrap.servers": address, "scan.startup.mode": "earliest-offset"}
    options |= _CONSUMER
    if events is not None:
        ends = (f"partition:{each},offset:{events // PARTITIONS}" for each in range(PARTITIONS))
        options |= {
            "scan.bounded.mode": "specific-offsets",
            "scan.bounded.specific-offsets": ";".join(ends),
        }
    statements = [_table("events", columns, options)]
    for kind, fields in read.items():
        time = "ts" if query.needs_watermarks else f"{kind}.`dateTime` AS ts"
        own = ", ".join(time if f == "dateTime" else f"{kind}.`{f}` AS `{f}`" for f in fields)
        number = list(FIELDS).index(kind)
        statements += [
            f"CREATE VIEW {kind} AS SELECT {own} FROM events WHERE event_type = {number}"
        ]
    return statements


def _sink(query: Query, address: str, output: str | Path) -> str:
    columns = _typed(query.columns.split())
    if isinstance(output, Path):
        options = {"connector": "filesystem", "path": output.as_uri(), "format": "csv"}
        options |= {
            "sink.partition-commit.trigger": "partition-time",
            "sink.partition-commit.delay": "1 min",
            "sink.partition-commit.policy.kind": "success-file",
            "partition.time-extractor.timestamp-pattern": "$dt $hm:00",
            "sink.rolling-policy.rollover-interval": "1 min",
        }
        columns[-2:] = ["dt STRING", "hm STRING"]
        return _table("results", columns, options, "PARTITIONED BY (dt, hm)")
    options = {"connector": "kafka", "topic": output, "value.format": "json"}
    options |= {"properties.bootstrap.servers": address, **_PRODUCER}
    options |= {"sink.delivery-guarantee": "exactly-once", "sink.transactional-id-prefix": output}
    if query.key:
        columns += [f"PRIMARY KEY ({', '.join(query.key.split())}) NOT ENFORCED"]
        options |= {"connector": "upsert-kafka", "key.format": "json"}
        options |= {"sink.buffer-flush.max-rows": "50000", "sink.buffer-flush.interval": "2s"}
    return _table("results", columns, options)


def script(
    name: str,
    address: str,
    output: str | Path,
    state: Path,
    events: int | None,
) -> str:
    """It reads that many events, or without a number never ends."""
    query = QUERIES[name]
    settings = _SETTINGS | {
        "execution.checkpointing.dir": state.as_uri(),
        "execution.checkpointing.mode": "EXACTLY_ONCE",
    }
    return ";\n".join(
        [
            "\n".join(f"{key}={value}" for key, value in settings.items()),
            *_source(query, address, events),
            _sink(query, address, output),
            f"INSERT INTO results {query.flink_sql or query.sql}",
        ]
    )
