"""Properties files as Java's users have them. `--describe` checks one, and connects to nothing."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.fleet import EXACTLY_ONCE
from harness.kafka import Kafka, Record
from harness.programs import Apps, Process, Programs
from harness.reference import reference_command

# With Java's default or a plain value. Every other key is honoured or ignored.
REFUSED = {
    "enable.auto.commit", "group.id", "group.instance.id", "partition.assignment.strategy",
    "transactional.id", "ssl.engine.factory.class", "sasl.jaas.config", "sasl.login.class",
    "sasl.login.callback.handler.class", "sasl.client.callback.handler.class",
    "sasl.oauthbearer.token.endpoint.url",
}  # fmt: skip
MUST_BE_HONOURED = {
    "acks", "batch.size", "compression.type", "delivery.timeout.ms", "fetch.max.wait.ms",
    "linger.ms", "max.request.size", "num.standby.replicas", "processing.guarantee",
    "sasl.mechanism",
    "ssl.keystore.type", "ssl.truststore.location", "sasl.oauthbearer.client.credentials.client.id",
}  # fmt: skip
PLAIN_VALUES = {
    "STRING": "text",
    "LIST": "text",
    "PASSWORD": "text",
    "CLASS": "a.Class",
    "INT": "1",
    "LONG": "1",
}


def describe(programs: Programs, text: str, status: int | None = 0) -> Process:
    path = programs.directory / "app.properties"
    path.write_text(text)
    process = programs.start("word-count", "--describe", "--config", path)
    process.wait_until(lambda: not process.running, "the end")
    if status is not None:
        process.wait_for_exit(status)
    return process


def test_every_key_is_honoured_or_ignored_with_a_reason_or_refused_with_a_cure(
    programs: Programs,
) -> None:
    listing = subprocess.check_output(reference_command("SettingKeys"), text=True)
    keys = [line.split("\t") for line in listing.splitlines()]
    assert len(keys) > 350
    taken, refused, ignored = [], set(), set()
    for prefix, name, kind, default in keys:
        line = f"{prefix}{name}={PLAIN_VALUES[kind] if default == 'null' else default}\n"
        if name in REFUSED:
            process = describe(programs, line, status=None)
            if process.said("error"):
                assert re.search(rf"{prefix}{name}.*\b(remove it|write)", process.stderr), line
                refused.add(name)
        elif default != "null" or not name.startswith(("bootstrap.", "ssl.keystore.", "ssl.trust")):
            taken.append(line)
    assert refused >= REFUSED

    said = describe(programs, "".join(taken)).stderr
    for key, reason in re.findall(r"the setting (\S+) is ignored: (.*)", said):
        assert len(reason.split()) > 3
        ignored.add(re.sub(r"^(producer|consumer|admin)\.", "", key))
    assert {"poll.ms", "default.timestamp.extractor"} <= ignored
    assert not ignored & MUST_BE_HONOURED


@pytest.mark.parametrize(
    "text",
    [
        "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nacks=ALL \n"
        "client.dns.lookup=use_all_dns_ips\n"
        "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\n"
        "  password='s3cret' username='password';\n"
        "basic.auth.credentials.source=USER_INFO\nschema.registry.basic.auth.user.info=u:s3cret",
        "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location=elsewhere.pem",
        "security.protocol=ssl\nssl.keystore.type=PKCS12\nssl.keystore.location=elsewhere.p12\n"
        "ssl.keystore.password=s3cret\nssl.key.password=s3cret\n"
        "ssl.cipher.suites=TLS_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
        "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka\nsasl.jaas.config="
        "com.sun.security.auth.module.Krb5LoginModule required "
        'useKeyTab=true keyTab="/k" principal="a@B";',
        "connections.max.idle.ms=-1\nretry.backoff.ms=0\nrequest.timeout.ms=2147483647\nbatch.size=0\n"
        "compression.type=zstd\ncompression.zstd.level=19\nbuffer.memory=4294967296",
    ],
    ids=["cloud", "pem", "pkcs12", "kerberos", "ranges"],
)
def test_a_file_that_works_for_java_passes(programs: Programs, text: str) -> None:
    assert not describe(programs, text).said("s3cret")


def test_what_java_allows_and_librdkafka_does_not_still_runs(kafka: Kafka, apps: Apps) -> None:
    app = apps.word_count(partitions=1)
    kafka.write("lines", [Record(None, b"one")])
    settings = {
        "producer.delivery.timeout.ms": "2147483647",
        "max.request.size": "5000000",
        "fetch.max.bytes": "1000",
        "linger.ms": "4000",
    }
    app.run({**EXACTLY_ONCE, **settings})
    # The app writes its counts each second, so a slow run repeats them.
    assert set(kafka.pairs("word-counts")) == {(b"one", (1).to_bytes(8, "big"))}


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("max.in.flight.requests.per.connection=6", "max.in.flight"),
        ("processing.guarantee=exactly_once_v2\nlinger.ms=20000", "linger.ms"),
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN", "sasl.username"),
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM", "AWS_MSK_IAM"),
        (
            "security.protocol=SSL\nssl.truststore.location=/proc/self/status",
            "neither PEM nor PKCS12",
        ),
    ],
)
def test_describe_finds_the_conflicts_that_a_start_does(apps: Apps, text: str, fact: str) -> None:
    assert describe(apps.programs, text, status=2).said("error", fact)
    process = apps.word_count().launch("--config", apps.programs.directory / "app.properties")
    process.wait_for_exit(2)
    assert process.said("error", fact)


def test_config_providers_fill_in_values(programs: Programs, tmp_path: Path) -> None:
    (tmp_path / "parts").write_text("first=from-file")
    (tmp_path / "second").write_text("from-folder")
    providers = "config.providers=f, d,e,vault\nconfig.providers.vault.class=a.Vault\n" + "".join(
        f"config.providers.{kind[0].lower()}.class=org.apache.kafka.common.config.provider.{kind}ConfigProvider\n"
        for kind in ("File", "Directory", "EnvVar")
    )
    name = f"application.id=${{f:{tmp_path}/parts:first}}.${{d:{tmp_path}:second}}"
    assert "from-file.from-folder-counts" in describe(programs, providers + name).stdout
    for reference, fact in (("${e:WEIR_UNSET}", "no such entry"), ("${vault:a:b}", "no other")):
        process = describe(programs, f"{providers}sasl.password={reference}", status=2)
        assert process.said("sasl.password", reference, fact)
