"""Compares what a run has written with DuckDB's batch result."""

import subprocess
from pathlib import Path

from duckdb import DuckDBPyConnection

from nexmark.events import type_of
from nexmark.queries import QUERIES

_FLINKS_FUNCTIONS = """
CREATE OR REPLACE MACRO DATE_FORMAT(time, form) AS
  CASE form WHEN 'HH:mm' THEN strftime(time, '%H:%M') ELSE strftime(time, '%Y-%m-%d') END;
CREATE OR REPLACE MACRO SPLIT_INDEX(text, separator, index) AS
  split_part(text, separator, index + 1);
CREATE OR REPLACE MACRO count_c(text) AS length(text) - length(replace(text, 'c', ''));
"""


def _paths_of(column: str) -> list[str]:
    """Flink writes a column for each band of price, and Weir an array."""
    name, _, band = column.partition("_")
    return [f"$.{column}", *([f"$.{name}[{band}]"] if band else [])]


class Judge:
    """For one query on the events that the database holds."""

    def __init__(
        self, database: DuckDBPyConnection, name: str, address: str, scratch: Path
    ) -> None:
        self._database, self._name, self._address = database, name, address
        self._dump = scratch / "output.tsv"
        self._query = QUERIES[name]
        self._columns = self._query.columns.split()
        database.execute(_FLINKS_FUNCTIONS)
        self._fill("expected", self._query.sql)
        self.rows = self._count("expected")

    def problem_with(self, output: str | Path) -> str | None:
        """`output` is a topic, or the folder of q10."""
        if isinstance(output, Path):
            self._fill("given", self._rows_in_files(output))
            if unmarked := [f for f in output.glob("*/hm=*") if not (f / "_SUCCESS").exists()]:
                return f"{unmarked[0]} has no success file"
        else:
            self._fill("given", self._rows_in_topic(output))
        settled = ", ".join(self._query.settled.split() or self._columns)
        given, expected = f"SELECT {settled} FROM given", f"SELECT {settled} FROM expected"
        if self._name == "q12":
            given, expected = (
                f"SELECT bidder, SUM(bids) FROM {table} GROUP BY bidder"
                for table in ("given", "expected")
            )
        # Far quicker than the differences, which are needed only to name one.
        are_equal = self._digest(given) == self._digest(expected)
        faults = {"missing": (expected, given), "wrong": (given, expected)}
        if self._query.choices:
            own = ", ".join(column for column in self._columns if column != "place")
            faults["made up"] = (f"SELECT {own} FROM given", self._query.choices)
        for fault, (rows, others) in faults.items():
            if fault != "made up" and are_equal:
                continue
            rest = f"(({rows}) EXCEPT ALL ({others}))"
            if count := self._count(rest):
                example = self._database.sql(f"FROM {rest} LIMIT 1").fetchall()[0]
                return f"{count} rows are {fault}, where {self.rows} are due; one is {example}"
        return None

    def _digest(self, rows: str) -> object:
        return self._database.sql(f"SELECT COUNT(*), SUM(hash(row)) FROM ({rows}) row").fetchall()

    def _count(self, rows: str) -> int:
        return int(self._database.sql(f"SELECT COUNT(*) FROM {rows}").fetchall()[0][0])

    def _fill(self, table: str, sql: str) -> None:
        columns = ", ".join(f"{column} {type_of(column)}" for column in self._columns)
        self._database.execute(f"CREATE OR REPLACE TABLE {table} ({columns})")
        self._database.execute(f"INSERT INTO {table} {sql}")

    def _rows_in_topic(self, topic: str) -> str:
        command = ["kcat", "-C", "-e", "-q", "-b", self._address, "-t", topic]
        command += ["-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10"]
        command += [
            "-X",
            "queued.min.messages=10000000",
            "-X",
            "queued.max.messages.kbytes=2000000",
        ]
        with self._dump.open("wb") as dump:
            subprocess.run([*command, "-f", "%o\t%s\t%k\n"], stdout=dump, check=True)
        records = f"""read_csv('{self._dump}', sep='\t', quote='', escape='', auto_detect=false,
            columns={{'offset': 'BIGINT', 'value': 'VARCHAR', 'key': 'VARCHAR'}})"""
        if self._query.key:
            records = (
                f"""(SELECT arg_max_null(value, "offset") AS value FROM {records} GROUP BY key)"""
            )
        paths = [path for column in self._columns for path in _paths_of(column)]
        parts = ", ".join(
            "COALESCE({})".format(
                ", ".join(f"part[{paths.index(p) + 1}]" for p in _paths_of(column))
            )
            for column in self._columns
        )
        return f"""SELECT {parts} FROM (SELECT json_extract_string(value, {paths}) AS part
            FROM {records} WHERE value IS NOT NULL)"""

    def _rows_in_files(self, folder: Path) -> str:
        return f"""FROM read_csv('{folder}/*/*/part-*', header=false, sep=',', quote='"',
            all_varchar=true, hive_partitioning=true, hive_types_autocast=false)"""
