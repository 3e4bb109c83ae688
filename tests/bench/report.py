"""The samples as JSON, a table and a chart."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from bench.arena import BARE, JAVA, WEIR
from bench.measures import CPU, RATE, WORKLOADS

Samples = Mapping[str, Mapping[str, list[float]]]
COLOURS = {WEIR: "#0b6fb8", JAVA: "#c46a1a", BARE: "#8793a0"}


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def _cell(values: list[float]) -> str:
    spread = f" ({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
    return _number(median(values)) + spread if values else ""


def table(samples: Samples) -> str:
    lines = [
        f"| Median (range) | {WEIR} | {JAVA} | Weir's lead | {BARE} | Weir's cost |",
        "|---" * 6 + "|",
    ]
    for figure, row in samples.items():
        weir, java, bare = (row.get(who, []) for who in COLOURS)
        lead = cost = ""
        if weir and java and median(weir) > 0:
            ratio = median(java) / median(weir)
            lead = f"{1 / ratio if figure.endswith(RATE) else ratio:.1f}x"
        if weir and bare and figure.endswith(CPU):
            cost = f"{median(weir) / median(bare):.2f}x"
        lines.append(
            f"| {figure} | {_cell(weir)} | {_cell(java)} | {lead} | {_cell(bare)} | {cost} |"
        )
    return "\n".join(lines) + "\n"


def chart(samples: Samples) -> Figure:
    names = [name for name in WORKLOADS if f"{name}: {CPU}" in samples]
    figure = Figure(figsize=(8, 1.2 + 0.6 * len(names)), layout="constrained")
    axes = figure.subplots()
    for place, (who, colour) in enumerate(COLOURS.items()):
        rows = {
            row: median(runs)
            for row, name in enumerate(names)
            if (runs := samples[f"{name}: {CPU}"].get(who))
        }
        bars = axes.barh(
            [row + 0.28 * (place - 1) for row in rows],
            list(rows.values()),
            0.26,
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
    if any(f"{name}: {CPU}" in samples for name in WORKLOADS):
        chart(samples).savefig(directory / "chart.png", dpi=110)
