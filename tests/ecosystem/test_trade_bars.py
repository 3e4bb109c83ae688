"""trade-bars, read with nothing but the descriptor set that the build emits."""

import json
import random
from collections import defaultdict
from pathlib import Path

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from ecosystem.messages import message_classes
from harness.kafka import Kafka, Record
from harness.programs import BUILD, Apps, Programs
from harness.waiting import wait_until

START = 1_700_000_040
SPEC = json.loads((Path(__file__).parents[2] / "apps/trade-bars/druid-spec.json").read_text())[
    "spec"
]
Trade, Bar, Silence = message_classes(
    BUILD / "apps/trade-bars/trade-bars.desc",
    *(f"trade_bars.{name}" for name in ("Trade", "Bar", "Silence")),
)


def test_the_druid_spec_names_what_a_bar_has() -> None:
    columns = [each["name"] for each in SPEC["dataSchema"]["dimensionsSpec"]["dimensions"]]
    columns.append(SPEC["dataSchema"]["timestampSpec"]["column"])
    assert set(columns) <= {field.json_name for field in Bar.DESCRIPTOR.fields}
    assert (
        SPEC["ioConfig"]["inputFormat"]["protoBytesDecoder"]["protoMessageType"]
        == Bar.DESCRIPTOR.name
    )


@pytest.mark.parametrize("framed", [False, True], ids=["bare", "framed"])
def test_bars_equal_an_independent_computation(
    kafka: Kafka, apps: Apps, registry: str, framed: bool
) -> None:
    chance = random.Random(1)
    trades = [
        (
            START + second - chance.randrange(4),
            chance.choice("AB" if second > 100 else "ABC"),
            chance.randrange(90) / 4,
            chance.randrange(3),
        )
        for second in range(3, 600)
    ]
    kafka.create("trades", "bars", "silent-symbols")
    messages = [Trade(time={"seconds": t}, symbol=s, price=p, quantity=q) for t, s, p, q in trades]
    frame = ProtobufSerializer(Trade, SchemaRegistryClient({"url": registry}), {})
    context = SerializationContext("trades", MessageField.VALUE)
    values = [frame(each, context) if framed else each.SerializeToString() for each in messages]
    kafka.write("trades", [Record(None, value) for value in values])
    apps.app("trade-bars", *(["--registry", registry] if framed else [])).run()

    windows = defaultdict(list)
    for time, symbol, price, quantity in sorted(trades, key=lambda trade: trade[0]):
        windows[symbol, time // 60 * 60].append((price, quantity))
    expected = {
        key: (
            each[0][0],
            max(each)[0],
            min(each)[0],
            each[-1][0],
            sum(q for _, q in each),
            len(each),
        )
        for key, each in windows.items()
        if key[1] < START + 540
    }
    bars = [Bar.FromString((value or b"")[6 * framed :]) for _, value in kafka.pairs("bars")]
    assert len(bars) == len(expected)
    assert {
        (b.symbol, b.start.seconds): (b.open, b.high, b.low, b.close, b.volume, b.trades)
        for b in bars
    } == expected
    ((_, alert),) = kafka.pairs("silent-symbols")
    last = max(time for time, symbol, *_ in trades if symbol == "C")
    assert Silence.FromString((alert or b"")[7 * framed :]) == Silence(
        symbol="C", last_trade={"seconds": last}
    )


def test_a_bar_closes_and_an_alert_fires_when_the_input_goes_quiet(
    kafka: Kafka, apps: Apps
) -> None:
    kafka.create("trades", "bars", "silent-symbols")
    kafka.write(
        "trades", [Record(None, Trade(time={"seconds": START}, symbol="A").SerializeToString())]
    )
    apps.app("trade-bars", "--window", "1s", "--grace", "0s", "--silence", "1s").start(
        {"idle.advance.ms": "200"}
    )
    wait_until(lambda: kafka.pairs("bars") and kafka.pairs("silent-symbols"), "a bar and an alert")
    assert Bar.FromString(kafka.pairs("bars")[0][1]).HasField("open")


def test_the_embedded_mode_reads_and_prints_json(programs: Programs) -> None:
    lines = [
        '{"symbol":"A","price":2,"quantity":1,"time":"2024-01-02T09:00:30Z"}',
        '{"symbol":"A","price":5,"quantity":2,"time":"2024-01-02T09:00:10Z"}',
        '{"symbol":"A","price":3,"quantity":4,"time":"2024-01-02T09:20:00Z"}',
    ]
    printed = programs.run("trade-bars", "--input", "-", stdin="\n".join(lines)).stdout.splitlines()
    assert [line.split("\t")[0] for line in printed] == ["bars", "silent-symbols", "bars"]
    first, alert, last = (json.loads(line.split("\t")[2]) for line in printed)
    assert [first[name] for name in ("start", "open", "close", "volume")] == [
        "2024-01-02T09:00:00Z",
        5,
        2,
        3,
    ]
    assert alert == {"symbol": "A", "lastTrade": "2024-01-02T09:00:30Z"}
    assert last["high"] == 3
    assert programs.run("trade-bars", "--input", "-", stdin='{"symbol":"A"}', status=1).said(
        "line 1", "time"
    )
