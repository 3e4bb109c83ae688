"""The samples as JSON, a table and a chart."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import geometric_mean, median

from matplotlib.figure import Figure

from bench.arena import BARE, FLINK, JAVA, WEIR
from bench.measures import BROKER_CPU, CPU, RATE, WORKLOADS
from nexmark.queries import QUERIES

Samples = Mapping[str, Mapping[str, list[float]]]
COLOURS = {WEIR: "#0b6fb8", JAVA: "#c46a1a", FLINK: "#7a4fa3", BARE: "#8793a0"}


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def _cell(values: list[float]) -> str:
    spread = f" ({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
    return _number(median(values)) + spread if values else ""


def table(samples: Samples) -> str:
    lines = [
        f"| Median (range) | {WEIR} | {JAVA} or {FLINK} | Weir's lead | {BARE} | Weir's cost |",
        "|---" * 6 + "|",
    ]
    for figure, row in samples.items():
        weir, java, flink, bare = (row.get(who, []) for who in COLOURS)
        java = java or flink
        lead = cost = ""
        if weir and java and median(weir) > 0:
            ratio = median(java) / median(weir)
            lead = f"{1 / ratio if figure.endswith(RATE) else ratio:.1f}x"
        if weir and bare and median(bare) > 0 and figure.endswith(CPU):
            cost = f"{median(weir) / median(bare):.2f}x"
        lines.append(
            f"| {figure} | {_cell(weir)} | {_cell(java)} | {lead} | {_cell(bare)} | {cost} |"
        )
    return "\n".join([*lines, "", *_leads_over_flink(samples)]) + "\n"


def _leads_over_flink(samples: Samples) -> Iterator[str]:
    def lead(name: str, units: list[str]) -> float:
        flink, weir = (
            sum(median(samples[f"{name}: {unit}"][who]) for unit in units) for who in (FLINK, WEIR)
        )
        return flink / weir

    if names := [name for name in QUERIES if FLINK in samples.get(f"{name}: {CPU}", {})]:
        alone, in_all = (
            geometric_mean(lead(name, units) for name in names)
            for units in ([CPU], [CPU, BROKER_CPU])
        )
        yield (
            f"Lead over Flink in CPU, geometric mean of {len(names)} queries: "
            f"{alone:.2f}x, and {in_all:.2f}x with the broker's."
        )


def chart(samples: Samples, names: list[str]) -> Figure:
    colours = {
        who: colour
        for who, colour in COLOURS.items()
        if any(samples[f"{name}: {CPU}"].get(who) for name in names)
    }
    figure = Figure(figsize=(8, 1.2 + 0.2 * len(colours) * len(names)), layout="constrained")
    axes = figure.subplots()
    thickness = 0.84 / len(colours)
    for place, (who, colour) in enumerate(colours.items()):
        rows = {
            row: median(runs)
            for row, name in enumerate(names)
            if (runs := samples[f"{name}: {CPU}"].get(who))
        }
        bars = axes.barh(
            [row + thickness * (place + 0.5) - 0.42 for row in rows],
            list(rows.values()),
            0.93 * thickness,
            color=colour,
            label=who,
        )
        axes.bar_label(bars, [_number(value) for value in rows.values()], padding=3, fontsize=8)
    axes.set(
        xscale="log",
        xlabel=f"{CPU} (less is better; logarithmic)",
        yticks=range(len(names)),
        yticklabels=names,
    )
    axes.set_xlim(left=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    return figure


def write(samples: Samples, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "report.json").write_text(json.dumps(samples, indent=1, ensure_ascii=False))
    (directory / "report.md").write_text(table(samples))
    charts = {"chart": [*WORKLOADS], "nexmark": [*QUERIES]}
    for file, names in charts.items():
        if names := [name for name in names if f"{name}: {CPU}" in samples]:
            chart(samples, names).savefig(directory / f"{file}.png", dpi=110)
