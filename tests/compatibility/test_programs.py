"""Programs written against the manual, which every release must compile and run unchanged."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from harness.programs import executable


def run(name: str, records: list[str], *arguments: str) -> list[str]:
    result = subprocess.run(
        [executable(name), *arguments],
        input="\n".join(records) + "\n",
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def at(time: str) -> str:
    return f"2024-05-01T09:{time}Z"


def payment(cents: int, time: str) -> str:
    return f'{{"cents":{cents},"at":"{at(time)}"}}'


def test_fraud_alerts() -> None:
    payments = [
        ("ann", 50, "00:00"),
        ("bob", 9000, "00:05"),  # No small payment came first.
        ("ann", 4999, "00:10"),  # Not large.
        ("ann", 5000, "00:20"),  # Alerts.
        ("bob", 1, "01:00"),
        ("bob", 9000, "02:00"),  # A whole minute later.
        ("cat", 1, "03:00"),
        ("cat", 2, "03:50"),  # Replaces the timer.
        ("dan", 700, "04:10"),
        ("cat", 9000, "04:20"),  # Alerts.
        ("eve", 1, "05:00"),
        ("dan", 700, "07:00"),  # Fires eve's timer.
        ("eve", 9000, "05:30"),  # In time, but the suspicion is gone.
    ]
    records = [f"{account}\t{payment(cents, time)}" for account, cents, time in payments]
    assert run("fraud-alerts", records, "--large", "5000", "--input", "-") == [
        f'ann\t{{"small":{payment(50, "00:00")},"large":{payment(5000, "00:20")}}}',
        f'cat\t{{"small":{payment(2, "03:50")},"large":{payment(9000, "04:20")}}}',
    ]


def test_enrich_orders(tmp_path: Path) -> None:
    products = tmp_path / "products"
    products.write_text(
        'p1\t{"name":"Tea","cents":300}\n'
        'p2\t{"name":"Jam","cents":450}\n'
        'p1\t{"name":"Tea","cents":350}\n'
    )
    orders = [
        'o1\t{"product":"p1","quantity":2}',
        'o2\t{"product":"p9","quantity":1}',
        'o3\t{"product":"p2","quantity":3}',
    ]
    inputs = ["--input", f"products={products}", "--input", "orders=-"]
    assert run("enrich-orders", orders, *inputs) == [
        'priced-orders\to1\t{"name":"Tea","total":700}',
        'unknown-orders\to2\t{"product":"p9","quantity":1}',
        'priced-orders\to3\t{"name":"Jam","total":1350}',
    ]


def test_sessions_to_sql(tmp_path: Path) -> None:
    clicks = [
        ("ann", "00:00"),
        ("bob", "01:00"),
        ("ann", "08:00"),
        ("ann", "04:00"),  # Merges ann's two sessions.
        ("ann", "40:00"),  # Closes the others, and is itself closed by the end of the input.
        ("bob", "02:00"),  # Too late.
    ]
    records = [f'{user}\t{{"at":"{at(time)}"}}' for user, time in clicks]
    database = tmp_path / "clicks.db"
    assert run("sessions-to-sql", records, "--database", str(database), "--input", "-") == []
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute("SELECT * FROM sessions ORDER BY visitor, started").fetchall()
    sessions = [
        ("ann", "00:00", "08:00", 3),
        ("ann", "40:00", "40:00", 1),
        ("bob", "01:00", "01:00", 1),
    ]
    assert rows == [
        (user, at(f"{start}.000"), at(f"{end}.000"), count) for user, start, end, count in sessions
    ]


def test_a_table_that_1_1_0_wrote_keeps_one_row_for_each_key_with_a_time(tmp_path: Path) -> None:
    database = tmp_path / "clicks.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(Path(__file__).with_name("sessions-1.1.0.sql").read_text())
    start, later, bobs = (
        f"2026-01-01T10:0{time}Z" for time in ("0:00.000", "1:00.000", "0:00.500")
    )
    records = [f'ann\t{{"at":"{time}"}}' for time in (start, later)]
    run("sessions-to-sql", records, "--database", str(database), "--input", "-")
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute("SELECT * FROM sessions ORDER BY started").fetchall()
    assert rows == [("ann", start, later, 2), ("bob", bobs, bobs, 1)]
