"""What every program gets from `run_main`, with no broker."""

import time
from pathlib import Path

import pytest

from harness.messages import lines_with
from harness.programs import Programs
from kafka_broker import HOST, free_port

every_app = pytest.mark.parametrize("program", ["word-count", "page-stats"])


@pytest.fixture
def closed_address() -> str:
    return f"{HOST}:{free_port()}"


@every_app
def test_help_lists_the_common_options(programs: Programs, program: str) -> None:
    text = programs.run(program, "--help").stdout
    for option in ("--bootstrap-servers", "--application-id", "--state-dir", "--config", "-X"):
        assert option in text
    for option in ("--until-end", "--describe", "--input"):
        assert option in text


def test_help_lists_the_programs_own_options(programs: Programs) -> None:
    text = programs.run("page-stats", "--help").stdout
    for option in ("--size", "--advance", "--grace", "--utc-offset", "--emit"):
        assert option in text


@pytest.mark.parametrize(
    ("program", "names"),
    [
        ("word-count", ["lines", "words", "counts", "word-counts"]),
        ("page-stats", ["pageaccess", "views", "page-windows", "pagestat-output"]),
    ],
)
def test_describe_names_topics_and_stores(
    programs: Programs, program: str, names: list[str]
) -> None:
    text = programs.run(program, "--describe").stdout
    assert [name for name in names if name not in text] == []


@every_app
def test_with_no_arguments_it_asks_for_a_broker(programs: Programs, program: str) -> None:
    assert programs.run(program, status=2).said("bootstrap")


@pytest.mark.parametrize(
    ("arguments", "facts"),
    [
        (["--no-such-option"], ["--no-such-option"]),
        (["--state-dir"], ["--state-dir"]),
        (["-X", "no-equals-sign"], ["key=value"]),
        (["-X", "comit.interval.ms=5"], ["comit.interval.ms", "commit.interval.ms"]),
        (["-X", "commit.interval.ms=soon"], ["commit.interval.ms", "soon"]),
        (["-X", "processing.guarantee=twice"], ["processing.guarantee", "twice"]),
        (["-X", "enable.auto.commit=true"], ["enable.auto.commit"]),
        (["--config", "absent.properties"], ["absent.properties"]),
    ],
)
def test_wrong_usage_is_named_before_any_connection(
    programs: Programs, closed_address: str, arguments: list[str], facts: list[str]
) -> None:
    run = programs.run("word-count", "-b", closed_address, *arguments, status=2)
    assert run.said(*facts)
    assert run.stdout == ""


def test_the_embedded_mode_checks_settings_too(programs: Programs) -> None:
    run = programs.run("word-count", "--input", "-", "-X", "state.dri=x", status=2)
    assert run.said("state.dri", "state.dir")


def test_a_key_for_java_only_is_ignored_with_a_warning(programs: Programs) -> None:
    run = programs.run("word-count", "--input", "-", "-X", "default.key.serde=x", stdin="a\n")
    assert run.said("warning", "default.key.serde")
    assert run.stdout == "a\t1\n"


def test_a_config_file_is_read_and_the_command_line_overrides_it(
    programs: Programs, tmp_path: Path
) -> None:
    config = tmp_path / "app.properties"
    config.write_text("# a comment\n! another\ndeserialization.exception.handler : \\\n   skip\n")
    arguments = ("--input", "-", "--config", str(config))
    programs.run("page-stats", *arguments, stdin="not json\n")
    override = ("-X", "deserialization.exception.handler=fail")
    programs.run("page-stats", *override, *arguments, stdin="not json\n", status=1)


def test_an_unreachable_broker_is_named_within_seconds_and_the_password_is_not(
    programs: Programs, closed_address: str
) -> None:
    login = ["security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=someone"]
    settings = [f for s in (*login, "sasl.password=hunter2", "log.level=debug") for f in ("-X", s)]
    started = time.monotonic()
    run = programs.run(
        "word-count", "-b", closed_address, "--application-id=a", *settings, status=1
    )
    assert time.monotonic() - started < 15
    assert run.said("error", closed_address)
    assert not lines_with(run.stdout + run.stderr, "hunter2")
