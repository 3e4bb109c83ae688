"""From PostgreSQL through Debezium and a foreign-key join, back into PostgreSQL."""

import json
from contextlib import closing
from pathlib import Path

import psycopg

from ecosystem.servers import Postgres, connect_command
from harness.fleet import EXACTLY_ONCE
from harness.kafka import Kafka
from harness.programs import Apps, Programs
from harness.waiting import wait_until

PREFIXES = ("bare", "full")
TABLES = """
CREATE TABLE customers (id bigint PRIMARY KEY, name text NOT NULL, born date NOT NULL, notes jsonb);
CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint, amount numeric(12, 2), rate numeric,
  placed timestamp, paid timestamptz, slot time, wait interval);
INSERT INTO customers
  SELECT n, 'é "' || n, date '1969-12-25' + 100 * n, '{"a": 1e400}' FROM generate_series(0, 11) n;
INSERT INTO orders
  SELECT n, n % 14, (n - 20) * 1234.57, 1.0 / (n + 3), timestamp '1971-06-09 01:02:03.004'
      + n * interval '400 days', timestamptz '2024-01-02 03:04:05.678+09', time '23:59:59.000001',
    interval '3 months' FROM generate_series(1, 60) n;
"""
JOIN = """SELECT o.id, name, born, amount, rate, placed, paid,
  (extract(epoch FROM slot) * 1000000)::bigint AS slot
  FROM orders o JOIN customers c ON c.id = customer"""
CHANGES = (
    "UPDATE customers SET name = 'renamed' WHERE id < 6; UPDATE orders SET amount = -amount",
    "UPDATE orders SET customer = nullif((customer + 1) % 14, 5) WHERE id % 2 = 0",
    "UPDATE customers SET id = id + 10 WHERE id IN (2, 3);"
    " UPDATE orders SET id = id + 100 WHERE id < 20",
    "DELETE FROM customers WHERE id IN (4, 12); DELETE FROM orders WHERE id % 5 = 0",
    "INSERT INTO customers VALUES (4, 'back', '9999-12-31');"
    " UPDATE orders SET placed = '9999-12-31'",
)


def test_a_join_of_captured_tables_ends_equal_to_the_databases_own(
    kafka: Kafka, apps: Apps, tmp_path: Path
) -> None:
    with (
        closing(Postgres()) as postgres,
        psycopg.connect(postgres.uri, autocommit=True) as database,
    ):
        database.execute(TABLES)
        for prefix, (customers, orders) in zip(PREFIXES, [(5, 2), (2, 3)], strict=True):
            kafka.create(f"{prefix}.public.customers", partitions=customers)
            kafka.create(f"{prefix}.public.orders", partitions=orders)
            database.execute(f"CREATE TABLE {prefix}_invoices AS {JOIN} WITH NO DATA")
            database.execute(f"ALTER TABLE {prefix}_invoices ADD PRIMARY KEY (id)")
        connect = apps.programs.start_command(
            connect_command(tmp_path, kafka.address, postgres, "public.customers,public.orders")
        )
        joins = [
            apps.app("invoices", "--prefix", prefix, "--database", postgres.uri)
            for prefix in PREFIXES
        ]
        processes = [join.start(EXACTLY_ONCE) for join in joins]

        def rows(query: str) -> list[tuple[object, ...]]:
            return sorted(database.execute(query).fetchall())

        def are_equal() -> bool:
            assert all(process.running for process in (connect, *processes))
            return all(rows(f"TABLE {prefix}_invoices") == rows(JOIN) for prefix in PREFIXES)

        wait_until(are_equal, "the snapshot", 120)
        for number, change in enumerate(CHANGES):
            before = rows(JOIN)
            database.execute(change)
            assert rows(JOIN) not in ([], before)
            if number == 2:
                for process in processes:
                    process.kill()
                for join in joins:
                    join.lose_state()
                processes = [join.launch(settings=EXACTLY_ONCE) for join in joins]
            wait_until(are_equal, change)


def test_what_the_connector_sends_is_read_right_or_refused(
    kafka: Kafka, programs: Programs, tmp_path: Path
) -> None:
    as_text = {"time.precision.mode": "isostring", "decimal.handling.mode": "string"}
    topics = [f"{prefix}.public.odd" for prefix in PREFIXES]
    kafka.create(*topics, partitions=1)
    with (
        closing(Postgres()) as postgres,
        psycopg.connect(postgres.uri, autocommit=True) as database,
    ):
        database.execute(
            "CREATE TABLE odd (id int PRIMARY KEY, reals float8[], at timestamp,"
            " price numeric(9, 2), slot time);"
            "INSERT INTO odd VALUES (1, '{0.5}', '1960-01-01 00:00:00.000001', 1.25, '10:00')"
        )
        programs.start_command(
            connect_command(tmp_path, kafka.address, postgres, "public.odd", as_text)
        )
        wait_until(lambda: all(map(kafka.read, topics)), "the snapshot", 120)
        database.execute(
            "INSERT INTO odd SELECT 2, array_agg(random()), 'infinity', 1234, '00:00'"
            " FROM generate_series(1, 5000)"
        )
        database.execute("INSERT INTO odd VALUES (3, NULL, '-infinity', 0, '00:00')")
        database.execute("UPDATE odd SET price = 1 WHERE id = 2")
        wait_until(lambda: all(len(kafka.read(topic)) == 4 for topic in topics), "the changes")
    for topic in topics:
        events = "".join(f"{(record.value or b'').decode()}\n" for record in kafka.read(topic))
        done = programs.run("columns", "--input", "-", stdin=events, status=1)
        assert done.said("line 4", "'reals'", "REPLICA IDENTITY FULL")
        first, second, third = (
            json.loads(line.split("\t")[1]) for line in done.stdout.splitlines()
        )
        assert first == {
            "reals": [0.5],
            "at": "1960-01-01T00:00:00.000001Z",
            "price": 1.25,
            "slot": 36_000_000,
        }
        assert (len(second["reals"]), second["price"]) == (5000, 1234)
        assert (second["at"][0], third["at"][0]) == ("+", "-")
