"""TLS, key stores and SASL."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from harness.fleet import EXACTLY_ONCE, Fleet
from harness.identity import IdentityProvider, make_stores
from harness.kafka import Kafka, Record
from harness.programs import Apps, Programs
from kafka_broker import HOST, Cluster, Security


def secure_fleet(cluster: Cluster, apps: Apps, mechanism: str) -> Fleet:
    login = cluster.security.client_settings(mechanism)
    return Fleet(apps, {**EXACTLY_ONCE, **login, "bootstrap.servers": cluster.secure_address})


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_every_client_of_a_failover_logs_in(cluster: Cluster, apps: Apps, mechanism: str) -> None:
    fleet = secure_fleet(cluster, apps, mechanism)
    fleet.feed()
    first = fleet.start("a", {"log.level": "debug"})
    fleet.wait_for_commit()
    first.kill()

    second = fleet.start("a", {"log.level": "debug"})
    fleet.feed()
    fleet.check_exact()
    assert second.said("fenced")
    assert cluster.security.password not in first.stderr + second.stderr


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_a_wrong_password_is_named_but_not_shown(
    cluster: Cluster, apps: Apps, mechanism: str
) -> None:
    fleet = secure_fleet(cluster, apps, mechanism)
    process = fleet.launch("a", {"sasl.password": "not-this-one", "startup.timeout.ms": "2000"})
    process.wait_for_exit(1)
    assert process.said("error", "authentication")
    assert not process.said("not-this-one")


PASSWORD = "store-password"


@pytest.fixture(scope="module")
def stores(cluster: Cluster, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("stores")
    make_stores(cluster.security, folder, PASSWORD)
    return folder


def java_tls(cluster: Cluster, stores: Path, form: str) -> dict[str, str]:
    def inline(name: str) -> str:
        """As the continued lines of a properties file give it."""
        return (stores / name).read_text().replace("\n", " ")

    forms = {
        "pem-files": {
            "truststore.type": "PEM",
            "truststore.location": f"{stores}/trusted.pem",
            "keystore.type": "PEM",
            "keystore.location": f"{stores}/client.pem",
            "key.password": PASSWORD,
        },
        "pem-inline": {
            "truststore.type": "PEM",
            "truststore.certificates": inline("trusted.pem"),
            "keystore.type": "PEM",
            "keystore.key": inline("own.key"),
            "keystore.certificate.chain": inline("chain.pem"),
        },
        "pkcs12": {
            "truststore.location": f"{stores}/trusted.jks",
            "truststore.password": PASSWORD,
            "keystore.type": "PKCS12",
            "keystore.location": f"{stores}/client.p12",
            "keystore.password": PASSWORD,
            "key.password": PASSWORD,
        },
        "no-mac": {
            "truststore.location": f"{stores}/trusted-no-mac.p12",
            "truststore.password": PASSWORD,
            "keystore.location": f"{stores}/no-mac.p12",
            "keystore.password": PASSWORD,
        },
    }
    return {
        "bootstrap.servers": f"{HOST}:{cluster.brokers[0].mutual_port}",
        "security.protocol": "SSL",
        **{f"ssl.{key}": value for key, value in forms[form].items()},
    }


@pytest.mark.parametrize("form", ["pem-files", "pem-inline", "pkcs12", "no-mac"])
def test_stores_under_javas_keys_give_mutual_tls(
    cluster: Cluster, kafka: Kafka, apps: Apps, stores: Path, form: str
) -> None:
    app = apps.word_count(partitions=1)
    kafka.write("lines", [Record(None, b"one")])
    process = app.run({**java_tls(cluster, stores, form), **EXACTLY_ONCE, "log.level": "debug"})
    # The app writes its counts each second, so a slow run repeats them.
    assert set(kafka.pairs("word-counts")) == {(b"one", (1).to_bytes(8, "big"))}
    assert not process.said(PASSWORD)
    assert not process.said("PRIVATE KEY")


@pytest.mark.parametrize(
    ("key", "value", "status", "fact"),
    [
        ("keystore.password", "not-this-one", 2, "mac verify failure"),
        ("truststore.password", "not-this-one", 2, "its password is wrong"),
        ("keystore.location", "{}/old.jks", 2, "keytool -importkeystore -srckeystore"),
        ("truststore.location", "{}/old.jks", 2, "keytool -importkeystore -srckeystore"),
        ("keystore.location", "{}/chain.pem", 2, "no private key"),
        ("keystore.location", "{}/missing", 2, "No such file"),
        ("truststore.location", "{}/stranger.crt", 1, "certificate verify failed"),
        ("keystore.location", "", 1, "cannot reach"),
    ],
)
def test_a_store_that_cannot_serve_is_named(
    cluster: Cluster, apps: Apps, stores: Path, key: str, value: str, status: int, fact: str
) -> None:
    settings = {**java_tls(cluster, stores, "pkcs12"), f"ssl.{key}": value.format(stores)}
    process = apps.word_count().run({**settings, "startup.timeout.ms": "1500"}, status=status)
    assert process.said("error", fact)
    assert not process.said("not-this-one")


@pytest.fixture
def provider() -> Iterator[IdentityProvider]:
    with closing(IdentityProvider(seconds=5)) as server:
        yield server


def test_any_authority_of_the_brokers_chain_is_trusted_alone(
    programs: Programs, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def issue(name: str, issuer: str | None) -> None:
        command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} "
        command += f"-keyout {name}.key -out {name}.crt -addext subjectAltName=IP:{HOST}"
        command += f" -CA {issuer}.crt -CAkey {issuer}.key" if issuer else ""
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    def use_chain(security: Security) -> None:
        security.directory.mkdir(parents=True, exist_ok=True)
        security.certificate.write_text((tmp_path / "root.crt").read_text())
        parts = ((tmp_path / name).read_text() for name in ("own.key", "own.crt", "issuer.crt"))
        (security.directory / "key-store.pem").write_text("".join(parts))

    issuers = {"root": None, "issuer": "root", "own": "issuer", "sibling": "root"}
    for name, issuer in issuers.items():
        issue(name, issuer)
    monkeypatch.setattr(Security, "make_certificate", use_chain)
    with (
        Cluster(tmp_path / "kafka", secure=True) as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        app = Apps(programs, kafka).word_count(partitions=1)
        login = {**cluster.security.client_settings(), "bootstrap.servers": cluster.secure_address}
        del login["ssl.ca.location"]
        for name in ("root", "issuer"):
            app.run({**login, "ssl.truststore.location": f"{tmp_path}/{name}.crt"})
        wrong = {"ssl.truststore.location": f"{tmp_path}/sibling.crt", "startup.timeout.ms": "1500"}
        assert app.run({**login, **wrong}, status=1).said("certificate verify failed")


@pytest.mark.parametrize("way", ["oidc", "callback"])
def test_oauth_tokens_are_renewed_as_they_expire(
    cluster: Cluster, kafka: Kafka, apps: Apps, provider: IdentityProvider, way: str
) -> None:
    token = apps.programs.directory / "token"
    settings = {
        **EXACTLY_ONCE,
        "bootstrap.servers": cluster.secure_address,
        "security.protocol": "SASL_SSL",
        "ssl.truststore.location": str(cluster.security.certificate),
        "sasl.mechanism": "OAUTHBEARER",
        "log.level": "debug",
    }
    if way == "oidc":
        package = "org.apache.kafka.common.security.oauthbearer"
        settings |= {
            "sasl.oauthbearer.token.endpoint.url": provider.url,
            "sasl.login.callback.handler.class": f"{package}.OAuthBearerLoginCallbackHandler",
            "sasl.jaas.config": f"{package}.OAuthBearerLoginModule required "
            + 'clientId="{}" clientSecret="{}";'.format(*provider.LOGIN),
        }
    else:
        # Left from a Java client's file. The handler stands in its place.
        settings["sasl.oauthbearer.token.endpoint.url"] = "file:///unused"

    def renew() -> None:
        if way == "callback":
            token.with_suffix(".new").write_text("{} {}".format(*provider.grant()))
            token.with_suffix(".new").rename(token)

    renew()
    app = apps.source_probe("copy-matches", "in-a")
    process = app.launch(*(["--token", token] if way == "callback" else []), settings=settings)
    written: list[bytes] = []

    def has_copied_after_two_lifetimes() -> bool:
        renew()
        if len(kafka.read("out")) < len(written):
            return False
        if written and time.time() > min(provider.tokens.values()) + 6:
            return True
        written.append(b"%d" % len(written))
        kafka.write("in-a", [Record(b"k", written[-1])])
        return False

    process.wait_until(has_copied_after_two_lifetimes, "copies under later tokens")
    assert [value for _, value in kafka.pairs("out")] == written
    assert not [secret for secret in (*provider.tokens, provider.LOGIN[1]) if process.said(secret)]


def test_a_token_handler_that_fails_is_named(apps: Apps, login: dict[str, str]) -> None:
    settings = {**login, "sasl.mechanism": "OAUTHBEARER", "startup.timeout.ms": "1500"}
    process = apps.source_probe("copy-matches", "in-a").launch(
        "--token", "missing", settings=settings
    )
    process.wait_for_exit(1)
    assert process.said("no token to log in with: no token")


@pytest.mark.parametrize(
    ("is_trusted", "secret", "cause"),
    [
        (True, IdentityProvider.LOGIN[1], None),
        (True, "wrong", "401|invalid_client"),
        (False, IdentityProvider.LOGIN[1], "certificate"),
    ],
)
def test_a_token_endpoint_is_verified_and_its_refusal_is_named(
    cluster: Cluster,
    apps: Apps,
    login: dict[str, str],
    monkeypatch: pytest.MonkeyPatch,
    is_trusted: bool,
    secret: str,
    cause: str | None,
) -> None:
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(cluster.security.certificate))
    with closing(IdentityProvider(60, cluster.security)) as provider:
        settings = {
            **login,
            **provider.settings,
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.client.credentials.client.secret": secret,
            "sasl.oauthbearer.scope": "read write",
        }
        process = apps.source_probe("copy-matches", "in-a").launch(settings=settings)
        if cause:
            process.wait_for_exit(1)
            assert re.search(rf"error: .*\b({cause})\b", process.stderr)
        else:
            process.wait_until(lambda: process.said("state: running"), "a login")
        assert not process.said(secret)
        assert bool(provider.tokens) != bool(cause)


def test_a_token_endpoint_may_have_a_private_authority(
    cluster: Cluster, apps: Apps, login: dict[str, str]
) -> None:
    with closing(IdentityProvider(60, cluster.security)) as provider:
        settings = {**login, **provider.settings, "sasl.mechanism": "OAUTHBEARER"}
        settings["https.ca.location"] = str(cluster.security.certificate)
        apps.source_probe("copy-matches", "in-a").start(settings)
        assert provider.tokens
