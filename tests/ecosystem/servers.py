"""A real schema registry, PostgreSQL and Kafka Connect, on loopback."""

import fcntl
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from harness.reference import class_path_of
from harness.waiting import wait_until
from kafka_broker import DIE_WITH_PARENT, HOST, free_port
from kafka_broker.java import QUICK_START

_APICURIO = Path(__file__).resolve().parents[2] / ".deps/apicurio"


def _apicurio_jar() -> Path:
    _APICURIO.mkdir(parents=True, exist_ok=True)
    with (_APICURIO / "lock").open("w") as lock:
        # Tests that run side by side must not fetch it at once.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (_APICURIO / "complete").exists():
            copy = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy"
            artifact = "-Dartifact=io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"
            subprocess.run(
                ["mvn", "-q", "-B", copy, artifact, f"-DoutputDirectory={_APICURIO}"], check=True
            )
            with tarfile.open(next(_APICURIO.glob("*.tar.gz"))) as archive:
                archive.extractall(_APICURIO)
            (_APICURIO / "complete").touch()
    return next(_APICURIO.rglob("*-runner.jar"))


@contextmanager
def apicurio(directory: Path) -> Iterator[str]:
    """Gives the URL of its Confluent-compatible API."""
    port = free_port()
    url = f"http://{HOST}:{port}/apis/ccompat/v6"
    flags = [*QUICK_START, f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={port}"]
    command = [*DIE_WITH_PARENT, "java", *flags, "-jar", str(_apicurio_jar())]

    def answers() -> bool:
        with suppress(OSError), urllib.request.urlopen(f"{url}/subjects"):
            return True
        return False

    with (
        (directory / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(answers, "the schema registry", 120)
            yield url
        finally:
            server.kill()


class Postgres:
    PASSWORD = "weir-test-password"

    def __init__(self) -> None:
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        # It refuses to run as root, and another user cannot enter pytest's folders.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._home = Path(tempfile.mkdtemp(prefix="weir-postgres-"))
        self.port = free_port()
        self.uri = f"postgresql://weir:{self.PASSWORD}@{HOST}:{self.port}/postgres"
        (self._home / "password").write_text(self.PASSWORD)
        if self._user:
            shutil.chown(self._home, self._user)
        options = [
            "-D",
            "data",
            "-U",
            "weir",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-sync",
            "--no-locale",
        ]
        subprocess.run(
            [self._programs / "initdb", *options],
            user=self._user,
            cwd=self._home,
            check=True,
            capture_output=True,
        )
        self.start()

    @property
    def pid(self) -> int:
        return self._server.pid

    def start(self) -> None:
        options = [
            "-D",
            "data",
            "-h",
            HOST,
            "-p",
            str(self.port),
            "-k",
            "",
            "-c",
            "wal_level=logical",
        ]
        command = [*DIE_WITH_PARENT, str(self._programs / "postgres"), *options]
        self._server = subprocess.Popen(
            command, user=self._user, cwd=self._home, stderr=subprocess.DEVNULL
        )

        def answers() -> bool:
            with suppress(psycopg.OperationalError), psycopg.connect(self.uri):
                return True
            return False

        wait_until(answers, "PostgreSQL")

    def crash(self) -> None:
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def close(self) -> None:
        self.crash()
        shutil.rmtree(self._home)


def connect_command(
    directory: Path,
    kafka: str,
    postgres: Postgres,
    tables: str,
    bare_settings: dict[str, str] | None = None,
) -> list[str]:
    """Captures the tables twice: to the topics "bare.*", and with schemas to "full.*"."""
    converter = "org.apache.kafka.connect.json.JsonConverter"
    files = {
        "worker": {
            "bootstrap.servers": kafka,
            "listeners": f"http://{HOST}:{free_port()}",
            "key.converter": converter,
            "value.converter": converter,
            "offset.storage.file.filename": directory / "offsets",
            "plugin.discovery": "service_load",
        }
    }
    for prefix, has_schemas in (("bare", "false"), ("full", "true")):
        files[prefix] = {
            "name": prefix,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": HOST,
            "database.port": postgres.port,
            "database.user": "weir",
            "database.password": postgres.PASSWORD,
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "slot.name": prefix,
            "publication.name": f"{prefix}_tables",
            "publication.autocreate.mode": "filtered",
            "topic.prefix": prefix,
            "table.include.list": tables,
            "poll.interval.ms": 50,
            **{f"{part}.converter": converter for part in ("key", "value")},
            **{f"{part}.converter.schemas.enable": has_schemas for part in ("key", "value")},
        }
    files["bare"].update(bare_settings or {})
    for name, settings in files.items():
        (directory / name).write_text(
            "".join(f"{key}={value}\n" for key, value in settings.items())
        )
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return [
        *("java", *QUICK_START, quiet, "-cp", class_path_of("debezium-reference")),
        "org.apache.kafka.connect.cli.ConnectStandalone",
        *(str(directory / name) for name in files),
    ]
