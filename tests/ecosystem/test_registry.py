"""Weir's framed serdes, with Confluent's Python client on both sides and a real registry."""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
from confluent_kafka import schema_registry as confluent
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from ecosystem.contracts import Contracts
from ecosystem.messages import message_classes
from ecosystem.stand_in import StandIn
from harness.endpoint import Endpoint
from harness.fleet import assignments
from harness.kafka import Kafka, Record
from harness.programs import App, Apps, Programs, executable
from harness.waiting import wait_until
from kafka_broker import Security

TIME = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
# An earlier version of the probe's: a field has another name, one is narrower, one is gone.
OLD_VISIT = {
    "type": "record",
    "name": "shop.Visit",
    "fields": [
        {"name": "agent", "type": "string"},
        {"name": "url", "type": "string"},
        {"name": "seconds", "type": "int"},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
REVIEW = json.dumps(
    {"title": "Review", "type": "object", "properties": {"stars": {"type": "integer"}}}
)
SKIP = {"deserialization.exception.handler": "skip", "production.exception.handler": "skip"}


@dataclass
class Python:
    """Confluent's client, with one value of each kind."""

    client: Any
    order: Any
    refund: Any

    def record(self, kind: str, **settings: Any) -> Record:
        settings = {
            "subject.name.strategy": confluent.topic_record_subject_name_strategy,
            **settings,
        }
        context = SerializationContext("in", MessageField.VALUE, [])
        if kind == "avro":
            value: Any = {"agent": "x", "url": "/é", "seconds": 7, "time": TIME}
            serializer: Any = AvroSerializer(self.client, json.dumps(OLD_VISIT), conf=settings)
        elif kind == "json":
            value, serializer = {"stars": 4}, JSONSerializer(REVIEW, self.client, conf=settings)
        else:
            value = self.order if kind == "protobuf" else self.refund
            serializer = ProtobufSerializer(type(value), self.client, settings)
        data = serializer(value, context)
        return Record(None, data, headers=[("trace", b"1"), *list(context.headers or [])])  # type: ignore[list-item]

    def check(self, kind: str, record: Record) -> None:
        context = SerializationContext("out", MessageField.VALUE, record.headers)
        settings = {"subject.name.strategy": confluent.topic_subject_name_strategy}
        if kind == "avro":
            visit = AvroDeserializer(self.client, conf=settings)(record.value, context)
            assert visit == {"page": "/é", "seconds": 7, "referrer": None, "time": TIME}
        elif kind == "json":
            assert JSONDeserializer(None, None, self.client, settings)(record.value, context) == {
                "stars": 4
            }
        else:
            value = self.order if kind == "protobuf" else self.refund
            assert (
                ProtobufDeserializer(type(value), settings, self.client)(record.value, context)
                == value
            )


@pytest.fixture
def stand_in(registry: str) -> Iterator[StandIn]:
    with closing(StandIn(registry)) as server:
        yield server


def connect(url: str, tmp_path: Path) -> Python:
    here, descriptors = Path(__file__).parent, tmp_path / "shop.desc"
    subprocess.run(
        ["protoc", f"-I{here}", "--include_imports", f"-o{descriptors}", "shop.proto"], check=True
    )
    order, refund = message_classes(descriptors, "shop.Order", "shop.Returns.Refund")
    client = confluent.SchemaRegistryClient({"url": url})
    return Python(
        client, order(item="tea", price={"cents": 250}, time={"seconds": 9}), refund(item="cup")
    )


@pytest.fixture
def python(registry: str, kafka: Kafka, tmp_path: Path) -> Python:
    kafka.create("in", "out", "plain", "dead")
    python = connect(registry, tmp_path)
    if "out-value" in python.client.get_subjects():
        python.client.delete_subject("out-value")
    return python


def probe(apps: Apps, url: str, options: str) -> App:
    return apps.app("registry-probe", "--url", url, *options.split())


@pytest.mark.parametrize("kind", ["protobuf", "avro", "json"])
def test_each_client_reads_what_the_other_wrote(
    kafka: Kafka, apps: Apps, registry: str, python: Python, kind: str
) -> None:
    kafka.write("in", [python.record(kind)])
    probe(apps, registry, f"--format {kind}").run()
    (record,) = kafka.read("out")
    python.check(kind, record)
    latest = python.client.get_latest_version("out-value")
    assert (record.value or b"")[:5] == b"\0" + latest.schema_id.to_bytes(4)
    imports = [reference.name for reference in latest.schema.references or []]
    assert imports == (["money.proto"] if kind == "protobuf" else [])


@pytest.mark.parametrize(("subject", "prefix"), [("record", ""), ("topic_record", "out-")])
def test_several_types_share_a_topic(
    kafka: Kafka, apps: Apps, registry: str, python: Python, subject: str, prefix: str
) -> None:
    kinds = ["json", "nested", "avro", "protobuf"]
    stranger = AvroSerializer(
        python.client,
        '"string"',
        conf={"subject.name.strategy": confluent.topic_subject_name_strategy},
    )
    foreign = Record(None, stranger("a", SerializationContext("strings", MessageField.VALUE)))
    unknown = [Record(None, b"\0\0\1\2\3x"), Record(None, b"{}"), foreign]
    kafka.write("in", [*map(python.record, kinds), *unknown])
    assert probe(apps, registry, f"--subject {subject}").run(SKIP).said("dropped 3")
    for kind, record in zip(kinds, kafka.read("out"), strict=True):
        python.check(kind, record)
    names = ("Review", "shop.Returns.Refund", "shop.Visit", "shop.Order")
    assert {prefix + name for name in names} <= set(python.client.get_subjects())


@pytest.mark.parametrize("options", ["--format avro", "--subject record"])
def test_a_frame_that_names_no_schema_is_a_decoding_error(
    kafka: Kafka, apps: Apps, registry: str, python: Python, options: str
) -> None:
    ids = [0, 2**31 - 1, 2**31, 2**32 - 1]
    guid = b"\1" + b"sixteen bytes..."
    frames = [Record(None, b"\0" + number.to_bytes(4) + b"x") for number in ids]
    frames += [Record(None, guid + b"x"), Record(None, b"x", headers=[("__value_schema_id", guid)])]
    kafka.write("in", [*frames, python.record("avro")])
    assert probe(apps, registry, options).run(SKIP).said("dropped 6")
    assert len(kafka.read("out")) == 1


def test_a_guid_is_not_blamed_for_a_wrong_url_an_outage_or_a_refused_login(
    kafka: Kafka, apps: Apps, stand_in: StandIn
) -> None:
    kafka.create("in", "out", "plain")
    kafka.write("in", [Record(None, b"\1" + b"\0" * 16 + b"x")])
    wrong = stand_in.real.replace("ccompat", "wrong")
    assert probe(apps, wrong, "--format avro").run(SKIP, status=1).said("error", 404)
    stand_in.login = "some:one"
    assert probe(apps, stand_in.url, "--format avro").run(SKIP, status=1).said("error", 401)
    stand_in.is_down = True
    app = probe(apps, stand_in.url, "--format avro --patience 100ms")
    assert app.run(SKIP, status=1).said("error", 503)


def test_an_incompatible_schema_fails_with_the_registrys_message(
    kafka: Kafka, apps: Apps, registry: str, python: Python
) -> None:
    python.client.register_schema("out-value", confluent.Schema('"int"', "AVRO"))
    python.client.set_compatibility("out-value", "FULL")
    kafka.write("in", [python.record("avro")])
    app = probe(apps, registry, "--format avro")
    assert app.run(SKIP, status=1).said("409", "out-value", "incompatible")
    assert app.committed("in") == [0]


def test_registration_can_be_switched_off(
    kafka: Kafka, apps: Apps, registry: str, python: Python
) -> None:
    kafka.write("in", [python.record("json")])
    assert (
        probe(apps, registry, "--format json --register no")
        .run(SKIP, status=1)
        .said("404", "out-value")
    )
    probe(apps, registry, "--format json").run()
    probe(apps, registry, "--format json --register no").run()
    assert len(kafka.read("out")) == 2


@pytest.mark.parametrize("kind", ["avro", "nested"])
@pytest.mark.parametrize("header", ["yes", "no"])
def test_a_schemas_header_never_travels_with_another_value(
    kafka: Kafka,
    apps: Apps,
    stand_in: StandIn,
    python: Python,
    tmp_path: Path,
    kind: str,
    header: str,
) -> None:
    python = connect(stand_in.url, tmp_path)
    given = python.record(kind, **{"schema.id.serializer": confluent.header_schema_id_serializer})
    broken = Record(None, b"\xff", headers=given.headers)
    kafka.write("in", [given, broken])
    letters = {**SKIP, "errors.dead.letter.queue.topic.name": "dead"}
    probe(apps, stand_in.url, f"--subject record --header {header}").run(letters)
    (record,) = kafka.read("out")
    python.check(kind, record)
    assert [name for name, _ in record.headers] == ["trace"] + ["__value_schema_id"] * (
        header == "yes"
    )
    assert kafka.read("plain")[0].headers == [("trace", b"1")]
    assert kafka.read("dead")[0].headers[:2] == given.headers


def test_an_outage_is_waited_out_and_schemas_are_fetched_once(
    kafka: Kafka, apps: Apps, stand_in: StandIn, python: Python
) -> None:
    kafka.write("in", [python.record("avro")] * 100)
    stand_in.is_down = True
    assert (
        probe(apps, stand_in.url, "--format avro --patience 200ms")
        .run(SKIP, status=1)
        .said("error", 503)
    )
    process = probe(apps, stand_in.url, "--format avro").launch("--until-end", settings=SKIP)
    process.wait_to_say("told:", 503, "trying again")
    stand_in.requests = 0
    stand_in.is_down = False
    process.wait_for_exit()
    assert len(kafka.read("out")) == 100
    assert stand_in.requests <= 5


def test_a_query_that_waits_for_the_registry_holds_up_no_other_route(
    kafka: Kafka, apps: Apps, stand_in: StandIn
) -> None:
    kafka.create("in", "plain")
    endpoint = Endpoint()
    process = probe(apps, stand_in.url, "--format queried --patience 1h").start(endpoint.settings)
    stand_in.is_down = True
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(endpoint.query, "rows", key='{"stars":4}')
        process.wait_to_say("told:", 503, "trying again")
        # Connections go to the server's threads in turn.
        assert {endpoint.get(path)[0] for path in ["/healthz", "/metrics"] * 8} == {200}
        assert not waiting.done()
        stand_in.is_down = False
        assert waiting.result() == {"rows": []}


def test_rows_that_wait_for_the_registry_hold_up_no_other_answer_of_a_peer(
    kafka: Kafka, apps: Apps, registry: str, stand_in: StandIn, tmp_path: Path
) -> None:
    kafka.create("in", "plain", partitions=2)
    endpoint = Endpoint()
    app = probe(apps, stand_in.url, "--format queried --patience 1h")
    asker = app.start(endpoint.settings)
    owner = replace(app, state_dir=tmp_path / "owner").start(Endpoint().settings)
    shared = {"0_0", "0_1"}, {"1_0", "1_1"}
    wait_until(
        lambda: all(len(assignments(owner)[-1][0] & tasks) == 1 for tasks in shared), "a share"
    )
    partition = int(min(assignments(owner)[-1][0])[-1])
    key, value = (connect(registry, tmp_path).record(kind).value for kind in ("json", "avro"))
    kafka.write("in", [Record(key, value, partition=partition)])
    app.wait_for_commit(owner, "in")
    stand_in.is_down = True
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait_until, lambda: bool(endpoint.query("rows")["rows"]), "the row")
        asker.wait_to_say("told:", 503, "trying again")
        assert endpoint.query("texts") == {"rows": []}
        assert not waiting.done()
        stand_in.is_down = False
        waiting.result()


def test_tls_and_a_login(
    kafka: Kafka, apps: Apps, registry: str, python: Python, tmp_path: Path
) -> None:
    security = Security(tmp_path / "tls")
    security.make_certificate()
    kafka.write("in", [python.record("avro")])
    trust = f"--format avro --ca {security.certificate} --user {security.username}"
    with closing(StandIn(registry, security)) as server:
        assert probe(apps, server.url, "--format avro").run(SKIP, status=1).said("certificate")
        refused = probe(apps, server.url, f"{trust} --password wrong-secret").run(SKIP, status=1)
        assert refused.said(401)
        assert not refused.said("wrong-secret")
        probe(apps, server.url, f"{trust} --password {security.password}").run()
    assert len(kafka.read("out")) == 1


def test_a_client_certificate(
    kafka: Kafka, apps: Apps, registry: str, python: Python, tmp_path: Path
) -> None:
    security = Security(tmp_path / "tls")
    security.make_certificate()
    kafka.write("in", [python.record("avro")])
    login = f"--user {security.username} --password {security.password}"
    options = f"--format avro --ca {security.certificate} {login}"
    identity = f"--certificate {security.certificate} --key {security.directory / 'key.pem'}"
    with closing(StandIn(registry, security, is_mutual=True)) as server:
        refused = probe(apps, server.url, f"{options} --patience 200ms").run(SKIP, status=1)
        assert refused.said("error", "schema registry")
        assert server.requests == 0
        probe(apps, server.url, f"{options} {identity}").run()
    assert len(kafka.read("out")) == 1


def test_other_writers_schemas_references_and_latest_versions(
    registry: str, programs: Programs
) -> None:
    with closing(Contracts()) as contracts:
        process = programs.start_command(
            [executable("framing-tests")],
            environment={"WEIR_REGISTRY": registry, "WEIR_CONTRACTS": contracts.url},
        )
        process.wait_until(lambda: not process.running, "the end")
    assert "Status: SUCCESS" in process.stdout, process.stdout


def test_a_bearer_token_is_asked_for_anew_and_never_shown(
    kafka: Kafka, apps: Apps, python: Python, stand_in: StandIn, tmp_path: Path
) -> None:
    token = tmp_path / "token"
    process = apps.app(
        "registry-probe", "--url", stand_in.url, "--token", str(token), "--subject", "topic_record"
    ).start()
    kafka.write("in", [python.record("avro")])
    process.wait_to_say("told:", "bearer_token failed", "no token yet")
    for count, kind in enumerate(("avro", "json"), start=1):
        stand_in.token = f"secret-{count}"
        token.with_suffix(".new").write_text(stand_in.token + "\n")
        token.with_suffix(".new").rename(token)
        if count > 1:
            kafka.write("in", [python.record(kind)])
        process.wait_until(lambda: len(kafka.read("out")) == count, "the copy")  # noqa: B023
    stand_in.token = "another"
    kafka.write("in", [python.record("protobuf")])
    process.wait_for_exit(1)
    assert process.said("401")
    assert not process.said("secret-")
