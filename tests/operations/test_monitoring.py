"""Metrics, probes, the status page, drawings and the progress bar."""

import os
import pty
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

    fleet.start("b")
    wait_until(lambda: endpoint.metric("weir_tasks", role="standby") == 2, "standbys")

    text = endpoint.get("/metrics")[1]
    assert 'weir_state{state="running"} 1' in text
    assert "weir_restore_done_records" in text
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


@pytest.fixture
def browser(tmp_path: Path) -> Iterator[webdriver.Chrome]:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    flags = "headless no-sandbox disable-gpu disable-quic no-first-run disable-sync"
    flags += " disable-dev-shm-usage"
    flags += " disable-background-networking disable-component-update window-size=1240,1100"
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
