"""Makes the events as DuckDB tables, and writes them to Kafka as JSON.

The distributions are those of github.com/nexmark/nexmark.
"""

import random
import subprocess
from datetime import datetime
from pathlib import Path
from string import ascii_lowercase

from duckdb import DuckDBPyConnection

from harness.kafka import Kafka

TOPIC = "events"
PARTITIONS = 4
FIELDS = {
    "person": "id name emailAddress creditCard city state dateTime extra",
    "auction": "id itemName description initialBid reserve dateTime expires seller category extra",
    "bid": "auction bidder price channel url dateTime extra",
}
_TEXTS = (
    "name emailAddress creditCard city state extra itemName description channel url label kind "
    "channelId dir1 dir2 dir3 bidDay bidMinute bidExtra auctionExtra"
)

_TABLES = """
CREATE OR REPLACE MACRO draw(n, salt, low, high) AS
  (low + (hash(n * 64 + salt) >> 1)::BIGINT % (high - low + 1))::BIGINT;
CREATE OR REPLACE MACRO pick(n, salt, items) AS items[draw(n, salt, 1, len(items))];
CREATE OR REPLACE MACRO letters(n, salt, size) AS substr('{letters}', draw(n, salt, 1, 600), size);
CREATE OR REPLACE MACRO words(n, salt, low, high) AS
  trim(substr('{words}', draw(n, salt, 1, 600), draw(n, salt + 1, low, high)));
CREATE OR REPLACE MACRO any_price(n, salt) AS
  round(100 * pow(10, 6 * draw(n, salt, 0, 999999999) / 1e9))::BIGINT;
CREATE OR REPLACE MACRO hot_or_any_person(n, hot) AS CASE WHEN draw(n, 0, 0, 3) > 0
  THEN n // 5000 * 100 + hot ELSE draw(n, 1, greatest(n // 50 - 999, 0), n // 50 + 10) END;
CREATE OR REPLACE MACRO url_of(c) AS 'https://www.nexmark.com/' || letters(c, 20, draw(c, 21, 3, 4))
  || '/' || letters(c, 22, draw(c, 23, 3, 4)) || '/' || letters(c, 24, draw(c, 25, 3, 4))
  || '/item.htm?query=1';

CREATE OR REPLACE VIEW numbers AS SELECT range AS n,
  TIMESTAMP '{start}' + to_milliseconds(floor(range * 1000 / {rate})::BIGINT) AS ts
  FROM range({count});

CREATE OR REPLACE TABLE person AS SELECT n, n // 50 + 1000 AS id,
  pick(n, 2, split('Ada Ben Cora Dev Eli Fay Gus Hana Ivo Jun Kit', ' ')) || ' '
    || pick(n, 3, split('Abbot Brook Clay Dunn Eads Frost Gray Holt Irons', ' ')) AS name,
  letters(n, 4, 7) || '@' || letters(n, 5, 5) || '.com' AS emailAddress,
  printf('%04d %04d %04d %04d', draw(n, 6, 0, 9999), draw(n, 7, 0, 9999), draw(n, 8, 0, 9999),
    draw(n, 9, 0, 9999)) AS creditCard,
  pick(n, 10, split('Bend Boise Casper Fresno Kent Mesa Portland Salem Seattle Tucson', ' '))
    AS city,
  pick(n, 11, split('AZ CA ID OR WA WY', ' ')) AS state, ts,
  letters(n, 12, draw(n, 13, 110, 165)) AS extra
  FROM numbers WHERE n % 50 = 0;

CREATE OR REPLACE TABLE auction AS SELECT n, n // 50 * 3 + n % 50 - 1 + 1000 AS id,
  words(n, 2, 3, 19) AS itemName, words(n, 4, 3, 99) AS description, any_price(n, 6) AS initialBid,
  any_price(n, 6) + any_price(n, 7) AS reserve, ts,
  ts + to_milliseconds(draw(n, 8, 1, greatest(floor(2 * 1666000 / {rate})::BIGINT, 1))) AS expires,
  hot_or_any_person(n, 0) + 1000 AS seller, draw(n, 9, 10, 14) AS category,
  letters(n, 10, draw(n, 11, 312, 468)) AS extra
  FROM numbers WHERE n % 50 BETWEEN 1 AND 3;

CREATE OR REPLACE TABLE channels AS SELECT range AS c,
  CASE WHEN c < 0 THEN ['Google', 'Facebook', 'Baidu', 'Apple'][-c]
    ELSE 'channel-' || c END AS channel,
  url_of(c + 4) || CASE WHEN c < 0 OR draw(c, 26, 0, 9) = 0 THEN '' ELSE '&channel_id='
    || abs(reverse(greatest(c, 0)::INTEGER::BIT::VARCHAR)::BIT::INTEGER::BIGINT) END AS url
  FROM range(-4, 10000);

CREATE OR REPLACE TABLE bid AS SELECT n,
  1000 + CASE WHEN draw(n, 2, 0, 1) = 0 THEN newest // 100 * 100
    ELSE draw(n, 3, greatest(newest - 100, 0), newest + 10) END AS auction,
  hot_or_any_person(n, 1) + 2000 AS bidder, any_price(n, 4) AS price, channel, url, ts,
  letters(n, 5, draw(n, 6, 54, 81)) AS extra
  FROM (SELECT *, n // 50 * 3 + 2 AS newest, CASE WHEN draw(n, 7, 0, 1) = 0 THEN -draw(n, 8, 1, 4)
    ELSE draw(n, 8, 0, 9999) END AS c FROM numbers WHERE n % 50 > 3) JOIN channels USING (c);

CREATE OR REPLACE TABLE side AS SELECT range AS key, range::VARCHAR AS label FROM range(10000);
"""


def type_of(column: str) -> str:
    """A column's name gives its type, in events and results alike."""
    if column.endswith("Time") or column == "expires":
        return "TIMESTAMP(3)"
    if column == "euros":
        return "DECIMAL(23, 3)"
    return "STRING" if column in _TEXTS.split() else "BIGINT"


def generate(database: DuckDBPyConnection, count: int, rate: float, start: datetime) -> None:
    """`rate` is in events a second of event time. In the tables, `dateTime` is `ts`."""
    chance = random.Random(1)
    letters = "".join(chance.choices(ascii_lowercase, k=1100))
    words = "".join(" " if chance.randrange(13) == 0 else letter for letter in letters)
    given = {"letters": letters, "words": words, "count": count, "rate": rate}
    database.execute(_TABLES.format(**given, start=f"{start:%F %T}"))


def _as_json(kind: str) -> str:
    def value_of(field: str) -> str:
        if not type_of(field).startswith("TIMESTAMP"):
            return field
        return f"strftime({'ts' if field == 'dateTime' else field}, '%Y-%m-%d %H:%M:%S.%g')"

    own = "json_object({})".format(", ".join(f"'{f}', {value_of(f)}" for f in FIELDS[kind].split()))
    parts = ", ".join(f"'{each}', {own if each == kind else 'NULL'}" for each in FIELDS)
    number = list(FIELDS).index(kind)
    return f"SELECT n, json_object('event_type', {number}, {parts}) AS line FROM {kind}"


def publish(database: DuckDBPyConnection, kafka: Kafka, directory: Path) -> None:
    """Fills the topic, and writes side.csv for q13."""
    kafka.create(TOPIC, partitions=PARTITIONS, settings={"retention.ms": "-1"})
    lines = directory / "events.jsonl"
    events = " UNION ALL ".join(map(_as_json, FIELDS))
    for partition in range(PARTITIONS):
        own = f"SELECT line FROM ({events}) WHERE n % {PARTITIONS} = {partition} ORDER BY n"
        database.sql(own).write_csv(str(lines), header=False, quotechar="", sep="\t")
        command = ["kcat", "-P", "-b", kafka.address, "-t", TOPIC, "-p", str(partition)]
        settings = ["-X", "batch.size=262144", "-X", "enable.idempotence=true"]
        subprocess.run([*command, *settings, "-l", str(lines)], check=True)
    lines.unlink()
    database.table("side").write_csv(str(directory / "side.csv"), header=False)
