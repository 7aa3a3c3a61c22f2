"""Redraw the tables and the chart of docs/performance.md from results.json, which `compare.py --publish` fills."""

import importlib.metadata
import json
import math
import platform
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from layers import LAYERS
from race import Result

RESULTS = Path(__file__).with_name("results.json")
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")
COLOURS = {"eager": "#2b6cb0", "graph": "#dd8a1f"}
RIVALS = {"eager": "eager", "graph": "best"}

Rows = dict[str, dict[str, Result]]


def describe_machine(threads: int) -> str:
    """Name the CPU and the rival."""
    import oneflow

    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    cpu = f"{model[1] if model else platform.machine()} ({oneflow.backends.cpu.get_cpu_capability()})"
    return f"{cpu}, {threads} threads, float32, against PyTorch {importlib.metadata.version('torch').split('+')[0]}"


def figure(ms: float) -> str:
    """Round to three digits, without an exponent."""
    return f"{ms:.{max(0, 2 - math.floor(math.log10(ms)))}f}"


def table(header: list[str], lines: Iterable[list[str]]) -> str:
    """Return a Markdown table with a column of names and then columns of figures."""
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *lines])


def steps_table(rows: Rows, mode: str) -> str:
    """Return the table of one of oneflow's modes."""

    def line(name: str, result: Result) -> list[str]:
        rival = figure(result.rival_ms) + (f" ({result.rival})" if mode == "graph" else "")
        return [f"`{name}`", figure(result.ms), rival, f"{result.speed_up:.2f}x", f"{result.memory:.2f}x"]

    lines = [line(name, modes[mode]) for name, modes in rows.items() if mode in modes and name not in LAYERS]
    return table(["Row", "oneflow ms", "PyTorch ms", "Speed-up", "Memory"], lines)


def layers_table(rows: Rows, peak: float) -> str:
    """Return each layer's rate as a share of the FMA peak."""

    def line(name: str, result: Result) -> list[str]:
        rates = [1e3 * LAYERS[name].gflop / ms for ms in (result.ms, result.rival_ms)]
        shares = [f"{rate / peak:.0%}" for rate in rates]
        return [LAYERS[name].description, f"{rates[0]:.0f}", *shares, f"{result.speed_up:.2f}x"]

    header = ["Layer", "oneflow GFLOP/s", f"Share of the peak, {peak:.0f}", "PyTorch's share", "Speed-up"]
    return table(header, [line(name, modes["eager"]) for name, modes in rows.items() if name in LAYERS])


def chart(rows: Rows) -> str:
    """Return an SVG with a bar for each speed-up, on a logarithmic axis. A loss points left."""
    speed_ups = [result.speed_up for modes in rows.values() for result in modes.values()]
    low, high = math.floor(math.log2(min(*speed_ups, 1))), math.ceil(math.log2(max(*speed_ups, 2)))
    left, span, top, bar, gap = 160, 480, 50, 13, 6
    bottom = top + bar * len(speed_ups) + gap * len(rows)

    def x_of(speed_up: float) -> float:
        return round(left + span * (math.log2(speed_up) - low) / (high - low), 1)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{words}</text>'

    def box(x: float, y: float, width: float, height: float, colour: str) -> str:
        return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}"/>'

    width, height = left + span + 50, bottom + 10
    parts = [box(0, 0, width, height, "white"), text(left, 18, "Times as fast (log scale)")]
    for index, (mode, colour) in enumerate(COLOURS.items()):
        x = left + span - 330 + 200 * index
        parts += [box(x, 9, 10, 10, colour), text(x + 14, 18, f"{mode}, against PyTorch's {RIVALS[mode]}")]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(box(x_of(tick), top - 6, 1, bottom - top + 6, "#444" if tick == 1 else "#ddd"))
        parts.append(text(x_of(tick), top - 10, f"{tick:g}", "middle"))
    y = top
    for name, modes in rows.items():
        parts.append(text(left - 8, y + bar * len(modes) / 2 + 3, name, "end"))
        for mode, result in modes.items():
            start, end = sorted((x_of(1), x_of(result.speed_up)))
            parts += [
                box(start, y, end - start, bar - 1, COLOURS[mode]),
                text(end + 4, y + 10, f"{result.speed_up:.2f}"),
            ]
            y += bar
        y += gap
    attributes = (
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11"'
    )
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>', *parts, "</svg>\n"])


def draw(saved: dict[str, Any]) -> None:
    """Write the chart, and each part of the page that lies between `<!-- NAME -->` and `<!-- end -->`."""
    rows = {name: {mode: Result(**each) for mode, each in modes.items()} for name, modes in saved["rows"].items()}
    parts = {
        "machine": f"Measured on: {saved['machine']}.",
        "eager": steps_table(rows, "eager"),
        "graph": steps_table(rows, "graph"),
        "layers": layers_table(rows, saved["peak_gflops"]),
    }
    marked = re.compile(r"<!-- (\w+) -->.*?<!-- end -->", re.DOTALL)
    PAGE.write_text(marked.sub(lambda m: f"<!-- {m[1]} -->\n\n{parts[m[1]]}\n\n<!-- end -->", PAGE.read_text()))
    CHART.write_text(chart(rows))


def publish(name: str, results: dict[str, Result], threads: int, peak: float | None, order: list[str]) -> None:
    """Save one row and redraw. The other rows stay, unless they came from another machine."""
    machine = describe_machine(threads)
    saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    if saved.get("machine") != machine:
        saved = {"machine": machine, "peak_gflops": 0, "rows": {}}
    saved["peak_gflops"] = round(peak or saved["peak_gflops"])
    saved["rows"][name] = {
        mode: {key: float(f"{v:.4g}") if isinstance(v, float) else v for key, v in result._asdict().items()}
        for mode, result in results.items()
    }
    saved["rows"] = {each: saved["rows"][each] for each in order if each in saved["rows"]}
    RESULTS.write_text(json.dumps(saved, indent=1) + "\n")
    draw(saved)


if __name__ == "__main__":
    draw(json.loads(RESULTS.read_text()))
