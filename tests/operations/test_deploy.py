"""The files in deploy/ and the runbook, against a real process's settings, routes and metrics."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest
import yaml

from harness.endpoint import Endpoint
from harness.kafka import Kafka, Record, Settings
from harness.page_views import View
from harness.programs import Apps, Programs
from harness.waiting import wait_until
from kafka_broker import HOST

ROOT = Path(__file__).resolve().parents[2]
PROMTOOL = ROOT / ".deps/prometheus/usr/bin/promtool"
RUNBOOK = (ROOT / "docs/runbook.md").read_text()

ALERTS = ROOT / "deploy/alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]}

MANIFEST = {
    each["kind"]: each for each in yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
}
POD = MANIFEST["StatefulSet"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]
(PORT,) = CONTAINER["ports"]

# For each alert, how real series would run to cause it. They are named by a pattern, and have a
# value each minute, in promtool's notation.
STEADY = "{}+0x60"
CAUSES = {
    "WeirDown": {".": "1+0x30"},
    "WeirNotRunning": {'weir_state{state="running"}': STEADY.format(0)},
    "WeirTasksFail": {"weir_task_failures_total": "0+0x55 1+0x4"},
    "WeirLagGrows": {"weir_input_lag_records": "0+10000x60", "weir_commits_total": "0+60x60"},
    "WeirCommitsNothing": {"weir_input_lag_records": STEADY.format(5)},
    "WeirWatermarkStands": {"weir_stream_time_seconds": "0+60x60"},
    "WeirLateRecords": {'weir_dropped_records_total{reason="late"}': "_x55 1+0x5"},
    "WeirRecordsSkipped": {'weir_dropped_records_total{reason="decoding error"}': "0+1x60"},
    "WeirCannotPurge": {"weir_purge_failures_total": "0+2x60"},
    "WeirStateIsLarge": {"weir_store_bytes": STEADY.format(9 << 30)},
    "WeirRestoreStalls": {"weir_restore_remaining_records": STEADY.format(7)},
    "WeirStandbyBehind": {"weir_standby_lag_records": STEADY.format(20_000)},
}
BUSY_AND_WELL = {
    "weir_(commits_total|stream_time_seconds|watermark_seconds)": "0+60x60",
    "weir_input_lag_records": "900000-10000x60",
    "weir_restore_remaining_records": "900000-10000x60",
}


@pytest.fixture(autouse=True)
def secrets(monkeypatch: pytest.MonkeyPatch) -> None:
    for each in CONTAINER["env"]:
        if "secretKeyRef" in each["valueFrom"]:
            monkeypatch.setenv(each["name"], "a-secret")


def pod_command(root: Path, endpoint: Endpoint) -> list[str]:
    """The container's command, with its volumes under `root` and the endpoint for its address."""
    fields = {"metadata.name": root.name, "status.podIP": HOST}
    replacements = {
        f"$({each['name']})": fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
        for each in CONTAINER["env"]
        if "fieldRef" in each["valueFrom"]
    }
    replacements[f":{PORT['containerPort']}"] = f":{endpoint.port}"
    for mount in CONTAINER["volumeMounts"]:
        (root / mount["name"]).mkdir(parents=True)
        replacements[mount["mountPath"]] = str(root / mount["name"])
    (volume,) = POD["spec"]["volumes"]
    assert volume["configMap"]["name"] == MANIFEST["ConfigMap"]["metadata"]["name"]
    for name, text in MANIFEST["ConfigMap"]["data"].items():
        (root / volume["name"] / name).write_text(text)

    pattern = "|".join(map(re.escape, replacements))
    command = [
        re.sub(pattern, lambda found: replacements[found[0]], word)
        for word in CONTAINER["command"] + CONTAINER["args"]
    ]
    # Whatever the manifest says, the process keeps to the test's own folder and port.
    assert f"application.server={endpoint.address}" in command
    assert all(str(root) in word for word in command if "/" in word)
    return command


def options(settings: Settings) -> list[str]:
    return [word for key, value in settings.items() for word in ("-X", f"{key}={value}")]


def on_one_broker(kafka: Kafka) -> list[str]:
    copies = {"replication.factor": "1", "topic.min.insync.replicas": "1"}
    return options({"bootstrap.servers": kafka.address, **copies})


def probe(endpoint: Endpoint, kind: str) -> int:
    request = CONTAINER[kind]["httpGet"]
    assert request["port"] == PORT["name"]
    return endpoint.get(request["path"])[0]


def scrape(endpoint: Endpoint) -> dict[str, str]:
    annotations = POD["metadata"]["annotations"]
    assert int(annotations["prometheus.io/port"]) == PORT["containerPort"]
    status, text = endpoint.get(annotations["prometheus.io/path"])
    assert status == 200
    return dict(re.findall(r"^(weir_.*) (\S+)$", text, re.MULTILINE))


def scenario(
    real: Mapping[str, str], changes: Mapping[str, str], alert: str = ""
) -> dict[str, Any]:
    """For promtool: after an hour of the real values, but for the changes, only `alert` fires."""
    series = []
    for name, value in real.items():
        runs = [run for pattern, run in changes.items() if re.match(pattern, name)]
        metric, _, labels = name.removesuffix("}").partition("{")
        series.append(
            {
                "series": f'{metric}{{job="j",instance="i",{labels}}}',
                "values": runs[0] if runs else STEADY.format(value),
            }
        )
    # Another application of the same job goes on running.
    for metric in ("weir_application", "weir_state"):
        other = f'{metric}{{job="j",instance="other",application_id="other"}}'
        series.append({"series": other, "values": STEADY.format(1)})
    checks = [{"expr": f'ALERTS{{alertname!="{alert}",alertstate="firing"}}', "exp_samples": []}]
    if alert:
        shown = re.findall(r"\$labels\.(\w+)", RULES[alert]["annotations"]["summary"])
        has_labels = "".join(f',{label}!=""' for label in shown)
        firing = f'group(ALERTS{{alertname="{alert}",alertstate="firing"{has_labels}}})'
        checks.append({"expr": firing, "exp_samples": [{"labels": "{}", "value": 1}]})
    return {
        "name": alert or "no alert",
        "interval": "1m",
        "input_series": series,
        "promql_expr_test": [{**check, "eval_time": "60m"} for check in checks],
    }


def test_the_manifests_parts_fit_together() -> None:
    stateful_set, service = MANIFEST["StatefulSet"]["spec"], MANIFEST["Service"]
    labels = POD["metadata"]["labels"]
    assert stateful_set["selector"]["matchLabels"] == service["spec"]["selector"] == labels
    assert MANIFEST["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert stateful_set["serviceName"] == service["metadata"]["name"]
    assert [port["targetPort"] for port in service["spec"]["ports"]] == [PORT["name"]]
    (properties,) = MANIFEST["ConfigMap"]["data"].values()
    (handover,) = re.findall(r"^handover\.timeout\.ms=(\d+)$", properties, re.MULTILINE)
    assert POD["spec"]["terminationGracePeriodSeconds"] * 1000 > int(handover)


def test_the_manifests_settings_are_accepted(programs: Programs, tmp_path: Path) -> None:
    command = [*pod_command(tmp_path / "pod", Endpoint()), "--describe"]
    assert programs.run(*command).stderr == ""
    assert programs.run(*command, "-X", "num.standby.replica=1", status=2).said("unknown setting")


def test_the_pod_is_alive_while_it_waits_and_ready_once_it_runs(
    kafka: Kafka, programs: Programs, tmp_path: Path
) -> None:
    endpoint = Endpoint()
    process = programs.start(*pod_command(tmp_path / "pod", endpoint), *on_one_broker(kafka))
    process.wait_to_say("state: rebalancing")
    assert (probe(endpoint, "livenessProbe"), probe(endpoint, "readinessProbe")) == (200, 503)
    kafka.create("pageaccess", "pagestat-output")
    process.wait_until(lambda: probe(endpoint, "readinessProbe") == 200, "readiness")
    assert scrape(endpoint)['weir_state{state="running"}'] == "1"
    process.stop()
    (claim,) = MANIFEST["StatefulSet"]["spec"]["volumeClaimTemplates"]
    assert list((tmp_path / "pod" / claim["metadata"]["name"]).glob("*/lock"))


def test_each_alert_fires_on_the_real_series_for_its_cause_alone(
    apps: Apps, login: Settings, tmp_path: Path
) -> None:
    app, kafka = apps.page_stats(partitions=1), apps.kafka
    settings = {
        **login,
        "application.id": app.id,
        "deserialization.exception.handler": "skip",
        "repartition.purge.interval.ms": "100",
    }
    views = [View("/", "u", date).json() for date in ("2021-03-09T09:00:00", "2021-03-01T09:00:00")]
    endpoints = [Endpoint(), Endpoint()]
    real: dict[str, str] = {}

    def start(number: int) -> None:
        command = pod_command(tmp_path / f"pod-{number}", endpoints[number])
        process = apps.programs.start(*command, *on_one_broker(kafka), *options(settings))
        process.wait_to_say("state: running")

    def wait_for_series(patterns: list[str], sources: list[Endpoint]) -> None:
        def has(pattern: str) -> bool:
            real.update(each for endpoint in sources for each in scrape(endpoint).items())
            return any(re.match(pattern, name) for name in real)

        for pattern in patterns:
            wait_until(lambda p=pattern: has(p), pattern)

    # Some series appear only with their cause: a late and a bad record, a missing right, a standby.
    with kafka.denying("Delete", app.id):
        start(0)
        kafka.write("pageaccess", [Record(None, views[0].encode())])
        wait_for_series(["weir_watermark_seconds", "weir_purge_failures_total"], endpoints[:1])
    wait_until(lambda: endpoints[0].metric("weir_watermark_seconds", task="1_0"), "a watermark")
    kafka.write("pageaccess", [Record(None, views[1].encode()), Record(None, b"not JSON")])
    wait_for_series([*CAUSES["WeirLateRecords"], *CAUSES["WeirRecordsSkipped"]], endpoints[:1])
    start(1)
    wait_for_series([pattern for cause in CAUSES.values() for pattern in cause], endpoints)

    # The scrapes may have caught a rebalance, or records on their way.
    for name in real:
        if re.match(r"weir_\w+_(lag|remaining)_records", name):
            real[name] = "0"
    real['weir_state{state="running"}'] = "1"

    assert CAUSES.keys() == RULES.keys()
    tests = [scenario(real, {}), scenario(real, BUSY_AND_WELL)]
    tests += [scenario(real, cause, alert) for alert, cause in CAUSES.items()]
    path = tmp_path / "scenarios.yaml"
    path.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": tests}))
    done = subprocess.run([PROMTOOL, "test", "rules", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_points_to_a_section_of_the_runbook() -> None:
    headings = re.findall(r"^## (.*)", RUNBOOK, re.MULTILINE)
    sections = {"docs/runbook.md#" + heading.lower().replace(" ", "-") for heading in headings}
    assert {rule["annotations"]["runbook"] for rule in RULES.values()} <= sections


def test_the_runbook_quotes_the_librarys_own_messages_and_metrics() -> None:
    code = "".join(path.read_text() for path in (ROOT / "lib").rglob("*.[ch]pp"))
    code = re.sub(r'"\s*\n\s*"', "", code)
    refusals = RUNBOOK.split("## It refuses to start")[1]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", refusals, re.MULTILINE))
    quoted = re.findall(r"`(.*?)`", first_cells) + re.findall(r"`(weir_\w+)", RUNBOOK)
    assert len(quoted) > 30
    assert [text for text in quoted if text not in code] == []
