"""A throw-away certificate and user for a SASL_SSL listener, and for one with mutual TLS."""

from dataclasses import dataclass
from pathlib import Path

from kafka_broker.errors import run_tool
from kafka_broker.ports import HOST

_SCRAM_MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_LOGIN_MODULES = "org.apache.kafka.common.security"


@dataclass(frozen=True)
class Security:
    """One user, who can log in with PLAIN, SCRAM or an unsigned OAUTHBEARER token."""

    directory: Path
    username: str = "weir"
    password: str = "weir-test-password"

    @property
    def certificate(self) -> Path:
        """Self-signed, so it is also the authority that clients must trust."""
        return self.directory / "certificate.pem"

    @property
    def _key_store(self) -> Path:
        return self.directory / "key-store.pem"

    def make_certificate(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        key = self.directory / "key.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "365"]
        names = ["-subj", "/CN=localhost", "-addext", f"subjectAltName=DNS:localhost,IP:{HOST}"]
        run_tool([*request, *names, "-keyout", key, "-out", self.certificate])
        self._key_store.write_text(key.read_text() + self.certificate.read_text())

    def client_settings(self, mechanism: str = "PLAIN") -> dict[str, str]:
        """In librdkafka's keys."""
        return {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(self.certificate),
            "sasl.mechanism": mechanism,
            "sasl.username": self.username,
            "sasl.password": self.password,
        }

    def broker_settings(self, listener: str) -> dict[str, str]:
        prefix = f"listener.name.{listener.lower()}"
        settings = {
            f"{prefix}.ssl.keystore.type": "PEM",
            f"{prefix}.ssl.keystore.location": str(self._key_store),
            f"{prefix}.sasl.enabled.mechanisms": ",".join(
                ("PLAIN", "OAUTHBEARER", *_SCRAM_MECHANISMS)
            ),
            f"{prefix}.oauthbearer.sasl.jaas.config": (
                f"{_LOGIN_MODULES}.oauthbearer.OAuthBearerLoginModule required"
                ' unsecuredLoginStringClaim_sub="broker";'
            ),
            # With this, a connection ends when its token does.
            f"{prefix}.oauthbearer.connections.max.reauth.ms": "3600000",
            f"{prefix}.plain.sasl.jaas.config": (
                f"{_LOGIN_MODULES}.plain.PlainLoginModule required"
                f' user_{self.username}="{self.password}";'
            ),
        }
        for mechanism in _SCRAM_MECHANISMS:
            settings[f"{prefix}.{mechanism.lower()}.sasl.jaas.config"] = (
                f"{_LOGIN_MODULES}.scram.ScramLoginModule required;"
            )
        return settings

    def mutual_settings(self, listener: str) -> dict[str, str]:
        """A client needs a certificate that `certificate` has signed."""
        prefix = f"listener.name.{listener.lower()}.ssl"
        return {
            f"{prefix}.keystore.type": "PEM",
            f"{prefix}.keystore.location": str(self._key_store),
            f"{prefix}.truststore.type": "PEM",
            f"{prefix}.truststore.location": str(self.certificate),
            f"{prefix}.client.auth": "required",
        }

    def format_arguments(self) -> list[str]:
        """SCRAM users live in the cluster's metadata, so the storage tool has to add them."""
        return [
            f"--add-scram={mechanism}=[name={self.username},password={self.password}]"
            for mechanism in _SCRAM_MECHANISMS
        ]
