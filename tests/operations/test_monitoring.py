"""Metrics, probes, the status page, drawings and the progress bar."""

import json
import os
import pty
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from harness.endpoint import Endpoint
from harness.fleet import Fleet, events
from harness.formats import MARKER
from harness.kafka import Kafka, Record
from harness.programs import BUILD, Apps, Programs, executable
from harness.relay import Relay
from harness.waiting import wait_until
from kafka_broker import DIE_WITH_PARENT

PROMTOOL = Path(__file__).resolve().parents[2] / ".deps/prometheus/usr/bin/promtool"
MARKUP = '<img src=x onerror="document.title=1">\\</td>'


def test_metrics_tell_what_happened_in_a_form_that_promtool_accepts(
    kafka: Kafka, fleet: Fleet
) -> None:
    keys = [b"abc", b"de", MARKUP.encode() + b"\n\xff"]
    kafka.write("in", [Record(key, MARKER) for key in keys])
    fleet.app.run()
    endpoint = Endpoint()
    process = fleet.start("a", {**endpoint.settings, "metrics.sample.window.ms": "100"})
    kafka.write("in", [Record(key, MARKER) for key in keys] * 4)
    fleet.wait_for_commit()

    wait_until(lambda: endpoint.metric("weir_records_total", node="counter") == 12, "counts")
    wait_until(lambda: endpoint.metric("weir_input_lag_records") == 0, "no lag")
    assert endpoint.metric("weir_dropped_records_total") == 4
    assert endpoint.metric("weir_app_key_bytes_total") == 4 * sum(map(len, keys))
    for name in ("commits_total", "commit_seconds_total", "cache_bytes", "store_bytes"):
        wait_until(lambda n=name: endpoint.metric(f"weir_{n}") > 0, name)  # type: ignore[misc]
    process.wait_until(lambda: events(process, "metric"), "the callback")
    # Each commit logs the keys that have changed, with 8 bytes of value.
    logged = sum(len(key or b"") + 8 for key, _ in kafka.pairs(fleet.changelog))
    logged -= sum(len(key) + 8 for key in keys)
    wait_until(
        lambda: endpoint.metric("weir_changelog_bytes_total", store="counts") == logged, "the bytes"
    )
    waits = "weir_input_to_commit_seconds_count 12\n"
    wait_until(lambda: waits in endpoint.get("/metrics")[1], "each record's wait")

    fleet.start("b")
    wait_until(lambda: endpoint.metric("weir_tasks", role="standby") == 2, "standbys")

    text = endpoint.get("/metrics")[1]
    assert 'weir_state{state="running"} 1' in text
    assert "weir_restore_done_records" in text
    for bound, count in {"1": 0, "2": 4, "5": 8, "50": 12, "+Inf": 12}.items():
        assert f'weir_observed_key_bytes_bucket{{le="{bound}"}} {count}\n' in text
    commits = re.findall(
        r"^weir_commit(?:s_total|_duration_seconds_count) (\d+)", text, re.MULTILINE
    )
    assert len(commits) == 2
    check = subprocess.run(
        [PROMTOOL, "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (check.returncode, check.stderr) == (0, "")


def test_a_process_is_healthy_while_it_waits_but_ready_only_when_it_runs(
    kafka: Kafka, apps: Apps
) -> None:
    endpoint = Endpoint()
    process = apps.app("page-stats").launch(
        settings={**endpoint.settings, "startup.timeout.ms": "60000"}
    )
    process.wait_to_say("state: rebalancing")
    assert (endpoint.get("/healthz")[0], endpoint.get("/readyz")[0]) == (200, 503)
    kafka.create("pageaccess", "pagestat-output")
    wait_until(lambda: endpoint.get("/readyz") == (200, "running\n"), "readiness")
    assert endpoint.query("page-windows", key="home") == {"rows": []}
    process.stop()


def test_a_process_is_not_ready_while_the_broker_is_away(fleet: Fleet, relay: Relay) -> None:
    endpoint = Endpoint()
    fleet.start("a", endpoint.settings | relay.settings)
    with relay.losing():
        wait_until(lambda: endpoint.get("/readyz") == (503, "out of touch with Kafka\n"), "a 503")
        assert endpoint.get("/healthz")[0] == 200
    wait_until(lambda: endpoint.get("/readyz")[0] == 200, "readiness")


def test_the_log_can_be_json_with_the_fields_of_each_line(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("sum")
    kafka.write("in", [Record(b"a", bytes(8)), Record(b"a", b"short")])
    failed = app.run({"log.format": "json"}, status=1)
    assert [json.loads(line) for line in failed.stderr.splitlines()][-1]["level"] == "error"
    process = app.run({"log.format": "json", "deserialization.exception.handler": "skip"})
    lines = [json.loads(line) for line in process.stderr.splitlines()]
    (skipped,) = (line for line in lines if line["message"].startswith("skipped"))
    fields = {"level": "warning", "task": "0_0", "node": "in", "topic": "in", "offset": 1}
    assert fields.items() <= skipped.items()
    assert "dropped 1" in lines[-1]["message"]


def test_the_status_page_names_the_bottleneck_and_the_hottest_key(
    kafka: Kafka, fleet: Fleet, browser: webdriver.Chrome
) -> None:
    endpoint = Endpoint()
    fleet.start("a", endpoint.settings)
    kafka.write("in", [Record(b"slow", MARKER)])
    task = f"0_{kafka.read('in')[0].partition}"

    def text_of(name: str) -> str:
        return browser.find_element(By.ID, name).text

    with kafka.traffic("in", lambda: [Record(k, MARKER) for k in (b"slow", b"slow", b"a", b"b")]):
        browser.get(f"http://{endpoint.address}/")
        verdict = rf"\d+% of the work is in the processor measure. The busiest task is {task},"
        wait_until(lambda: re.match(verdict, text_of("bottleneck")), "the bottleneck")
        assert "measure" in browser.find_element(By.CSS_SELECTOR, "g:has(.busiest)").text
        browser.find_element(By.ID, "count").click()
        wait_until(lambda: f"{task} in slow" in text_of("hot"), "the hottest key")
        assert "weir_input_to_commit_seconds" in text_of("histograms")
        assert "counts" in text_of("changelogs")
        browser.save_screenshot(BUILD / "bottleneck.png")


@pytest.fixture
def browser(tmp_path: Path) -> Iterator[webdriver.Chrome]:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    flags = "headless no-sandbox disable-gpu disable-quic no-first-run disable-sync"
    flags += " disable-dev-shm-usage"
    flags += " disable-background-networking disable-component-update window-size=1240,1600"
    for flag in [*flags.split(), f"user-data-dir={tmp_path / 'profile'}"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_status_page_is_live_and_shows_keys_as_text(
    kafka: Kafka, fleet: Fleet, browser: webdriver.Chrome
) -> None:
    kafka.write("in", [*fleet.round(), Record(MARKUP.encode(), MARKER)])
    fleet.app.run()
    endpoint = Endpoint()
    fleet.start("a", endpoint.settings)
    fleet.start("b", Endpoint().settings)

    def text_of(name: str) -> str:
        return str(browser.execute_script(f"return document.getElementById('{name}').textContent"))

    with kafka.traffic("in", lambda: [*fleet.round(3), Record(MARKUP.encode(), MARKER)]):
        browser.get(f"http://{endpoint.address}/")
        wait_until(
            lambda: "store counts" in text_of("graph") and "counts0/s" not in text_of("graph"),
            "rates",
        )
        wait_until(lambda: text_of("processes").count("127.0.0.1") == 2, "both processes")
        browser.find_element(By.ID, "key").send_keys(MARKUP)

        def finds_key() -> bool:
            browser.find_element(By.CSS_SELECTOR, "form button").click()
            return MARKUP in text_of("rows")

        wait_until(finds_key, "the key's row")
        assert browser.find_elements(By.CSS_SELECTOR, "#throughput .series, #lag .series")
        browser.save_screenshot(BUILD / "status-page.png")
    assert browser.title == fleet.app.id
    assert not browser.find_elements(By.TAG_NAME, "img")
    assert [line for line in browser.get_log("browser") if "503" not in line["message"]] == []  # type: ignore[no-untyped-call]


def test_the_topology_can_be_drawn(programs: Programs) -> None:
    dot = programs.run("word-count", "--describe=dot").stdout
    plain = subprocess.run(
        ["dot", "-Tplain"], input=dot, text=True, capture_output=True, check=True
    )
    assert (plain.stdout.count("\nnode "), plain.stdout.count("\nedge ")) == (7, 6)
    mermaid = programs.run("word-count", "--describe=mermaid").stdout
    assert mermaid.startswith("flowchart")
    assert (mermaid.count("-->"), mermaid.count('[("counts")]')) == (5, 1)
    assert programs.run("word-count", "--describe=png", status=2).said("png")


def test_a_terminal_gets_a_progress_bar(kafka: Kafka, apps: Apps, tmp_path: Path) -> None:
    app = apps.probe("steered")
    kafka.write("in", [Record(b"a", MARKER)] * 20_000)
    # A record that blocks keeps the rest of the backlog waiting.
    kafka.write("in", [Record(b"a", b"block"), *[Record(b"a", MARKER)] * 20_000])
    (tmp_path / "block").touch()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    command = [
        str(executable("probe")),
        *app.command[1:],
        "-b",
        kafka.address,
        f"--state-dir={tmp_path}",
        f"--application-id={app.id}",
    ]
    seen = bytearray()

    def shows_bar() -> bool:
        with suppress(BlockingIOError):
            seen.extend(os.read(screen, 1 << 16))
        return b"catching up [" in seen

    with subprocess.Popen([*DIE_WITH_PARENT, *command], stderr=terminal, cwd=tmp_path) as process:
        try:
            wait_until(shows_bar, "a progress bar")
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)
    assert b"state: running" in seen
