"""KRaft clusters in which every node is a broker, and usually a controller too."""

import base64
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from kafka_broker.errors import BrokerError, run_tool
from kafka_broker.java import QUICK_START, java_command
from kafka_broker.ports import HOST, free_port
from kafka_broker.security import Security

START_SECONDS = 120
STOP_SECONDS = 30

# A prefix for a command that must not outlive the thread that starts it, even after a crash.
DIE_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")

_READY_LINE = b"Kafka Server started"
_LOG_READY_LINE = "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"


class Broker:
    """One node. It keeps its ports and its data across restarts."""

    def __init__(
        self, node_id: int, directory: Path, port: int, flags: Sequence[str], detached: bool
    ) -> None:
        self.node_id = node_id
        self.directory = directory
        self.settings_file = directory / "server.properties"
        self.log_file = directory / "broker.log"
        self.port = port
        self.controller_port = free_port()
        self.secure_port = free_port()
        self.mutual_port = free_port()
        # The listener on `behind_proxy_port` tells its clients to come to `proxy_port`.
        self.behind_proxy_port = free_port()
        self.proxy_port = free_port()
        self._flags = [*flags, "-Xms256m", "-Xmx1g", _LOG_READY_LINE]
        self._detached = detached
        self._process: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    @property
    def pid(self) -> int:
        if self._process is None:
            raise BrokerError(f"broker {self.node_id} has not been started")
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def launch(self) -> None:
        """Starts the process unless it runs, and does not wait."""
        if self.running:
            return
        command = java_command("kafka.Kafka", str(self.settings_file), flags=self._flags)
        with self.log_file.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                command if self._detached else [*DIE_WITH_PARENT, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=self._detached,
            )

    def start(self) -> None:
        """Returns once the broker serves clients, which takes a majority of the nodes."""
        self.launch()
        deadline = time.monotonic() + START_SECONDS
        while _READY_LINE not in (log := self.log_file.read_bytes()[self._log_start :]):
            if not self.running or time.monotonic() > deadline:
                self.kill()
                tail = log[-4000:].decode(errors="replace")
                raise BrokerError(f"broker {self.node_id} did not start; {self.log_file}:\n{tail}")
            time.sleep(0.05)

    def stop(self) -> None:
        """Shuts down cleanly, or by force if that takes too long."""
        if self._process is not None:
            self._process.terminate()
            try:
                self._process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self.kill()

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()


class Cluster:
    """Brokers with their files under `directory`. A `with` block starts them, then kills them.

    `settings` override the launcher's own. `secure` adds listeners for SASL_SSL and for mutual TLS,
    and `proxied` one that advertises another port than it listens on. The plain one stays. `port`
    is the first broker's. A single node's SASL_SSL listener advertises any `secure_proxy_port`.
    Unless it is `detached`, a broker dies with the thread that started it. With `own_controller`,
    one more process is the only controller, and so outlasts the brokers' restarts.
    """

    def __init__(
        self,
        directory: Path,
        *,
        nodes: int = 1,
        settings: Mapping[str, str] | None = None,
        secure: bool = False,
        proxied: bool = False,
        secure_proxy_port: int | None = None,
        port: int | None = None,
        jvm_flags: Sequence[str] = QUICK_START,
        detached: bool = False,
        own_controller: bool = False,
    ) -> None:
        directory = directory.resolve()
        ports = [port or free_port(), *(free_port() for _ in range(nodes - 1))]
        self.brokers = [
            Broker(node_id, directory / f"broker-{node_id}", own_port, jvm_flags, detached)
            for node_id, own_port in enumerate(ports, start=1)
        ]
        self._controllers = self.brokers
        if own_controller:
            self._controllers = [Broker(0, directory / "controller", 0, jvm_flags, detached)]
        self._nodes = list(dict.fromkeys([*self._controllers, *self.brokers]))
        self.security = Security(directory / "tls")
        self._settings = dict(settings or {})
        self._secure = secure
        self._proxied = proxied
        self._secure_proxy_port = secure_proxy_port

    @property
    def address(self) -> str:
        """For `bootstrap.servers`."""
        return ",".join(f"{HOST}:{broker.port}" for broker in self.brokers)

    @property
    def secure_address(self) -> str:
        return ",".join(f"{HOST}:{broker.secure_port}" for broker in self.brokers)

    @property
    def proxy_address(self) -> str:
        """Nothing answers here until the caller relays it to each `behind_proxy_port`."""
        return ",".join(f"{HOST}:{broker.proxy_port}" for broker in self.brokers)

    def start(self) -> None:
        """Starts the brokers that do not run, on the data that they have, and waits for all."""
        try:
            self._prepare()
            for node in self._nodes:
                node.launch()
            for node in self._nodes:
                node.start()
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        # All at once: the last node to stop alone would wait for a quorum that is gone.
        with ThreadPoolExecutor() as pool:
            list(pool.map(Broker.stop, self._nodes))

    def kill(self) -> None:
        for node in self._nodes:
            node.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _prepare(self) -> None:
        if self._secure and not self.security.certificate.exists():
            self.security.make_certificate()
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        formats = []
        for broker in self._nodes:
            broker.directory.mkdir(parents=True, exist_ok=True)
            lines = (f"{key}={value}\n" for key, value in self._settings_of(broker).items())
            broker.settings_file.write_text("".join(lines))
            if not (broker.directory / "data" / "meta.properties").exists():
                arguments = [f"--cluster-id={cluster_id}", f"--config={broker.settings_file}"]
                if self._secure:
                    arguments += self.security.format_arguments()
                formats.append(java_command("kafka.tools.StorageTool", "format", *arguments))
        with ThreadPoolExecutor() as pool:
            list(pool.map(run_tool, formats))

    def _settings_of(self, broker: Broker) -> dict[str, str]:
        listening = {"PLAINTEXT": broker.port}
        if self._secure:
            listening |= {"SECURE": broker.secure_port, "MUTUAL": broker.mutual_port}
        advertised = dict(listening)
        if self._secure_proxy_port:
            advertised["SECURE"] = self._secure_proxy_port
        if self._proxied:
            listening["PROXIED"] = broker.behind_proxy_port
            advertised["PROXIED"] = broker.proxy_port
        roles = ["broker"]
        if broker not in self.brokers:
            roles, listening, advertised = [], {}, {"CONTROLLER": broker.controller_port}
        if broker in self._controllers:
            roles.append("controller")
            listening["CONTROLLER"] = broker.controller_port
        replicas = min(len(self.brokers), 3)
        majority = str(replicas // 2 + 1)
        return {
            "process.roles": ",".join(roles),
            "node.id": str(broker.node_id),
            "broker.rack": f"rack-{broker.node_id}",
            "log.dirs": str(broker.directory / "data"),
            "controller.quorum.voters": ",".join(
                f"{node.node_id}@{HOST}:{node.controller_port}" for node in self._controllers
            ),
            "controller.listener.names": "CONTROLLER",
            "listeners": _listeners(listening),
            "advertised.listeners": _listeners(advertised),
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT,SECURE:SASL_SSL,"
                "MUTUAL:SSL"
            ),
            "default.replication.factor": str(replicas),
            "min.insync.replicas": majority,
            "offsets.topic.replication.factor": str(replicas),
            "offsets.topic.num.partitions": "4",
            "transaction.state.log.replication.factor": str(replicas),
            "transaction.state.log.min.isr": majority,
            "transaction.state.log.num.partitions": "4",
            "group.initial.rebalance.delay.ms": "0",
            "group.min.session.timeout.ms": "1000",
            **(self.security.broker_settings("SECURE") if self._secure else {}),
            **(self.security.mutual_settings("MUTUAL") if self._secure else {}),
            **self._settings,
        }


def _listeners(ports: Mapping[str, int]) -> str:
    return ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items())
