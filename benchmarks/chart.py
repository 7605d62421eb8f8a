"""Draws the README's chart from the speed benchmark's figures.

python -m benchmarks.chart WORK/speed.json docs/speed.svg
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from benchmarks import race, report
from benchmarks.engines import ENGINES
from benchmarks.race import Race

COLORS = {"f32": "#3572c6", "int8": "#e8892b"}
TITLES = {"f32": "f32, against the peers' f32", "int8": "int8, against their f32 and int8"}
INK, FAINT_INK = "#1f2328", "#656d76"
WIDTH_INCHES, ROW_INCHES, MARGIN_INCHES = 8.4, 0.235, 1.4
STYLE = {
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,
    # Text stays text, which keeps the file small, and equal figures give equal bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "quench",
}


def draw_panel(axes: Any, precision: str, speedups: list[float | None], longest: float) -> None:
    """One bar for each row. The last is the mean, and a row without a figure stays empty."""
    for row, speedup in enumerate(speedups):
        if speedup:
            is_mean = row == len(speedups) - 1
            axes.barh(row, speedup, 0.68, color=COLORS[precision], alpha=1 if is_mean else 0.72)
            label = f"{speedup:.2f}\N{MULTIPLICATION SIGN}"
            weight = "bold" if is_mean else "normal"
            axes.text(max(speedup, 1) + longest / 50, row, label, va="center", weight=weight)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set_xlim(0, longest * 1.18)
    axes.set_xticks([1], ["fastest peer"], color=FAINT_INK)
    axes.set_title(TITLES[precision], loc="left", color=COLORS[precision], weight="bold", size=9.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def caption(figures: dict[str, Any], races: list[Race]) -> str:
    present = {entry.engine for each in races for entry in each.entries} - {"quench"}
    peers = ", ".join(engine.title for name, engine in ENGINES.items() if name in present)
    cpu = re.sub(r"\((R|TM)\)| Processor| CPU| @.*", "", figures["cpu"])
    limit = ", kept to AVX2" if figures["avx2"] else ""
    return f"Peers: {peers}. Batch 1 on {report.threads_text(races[0].threads)}, {cpu}{limit}."


def draw(figures: dict[str, Any], path: Path) -> None:
    """Shows the first table of the run."""
    everything = [Race.from_json(each) for each in figures["races"]]
    table = (everything[0].threads, everything[0].held_out)
    races = [each for each in everything if (each.threads, each.held_out) == table]
    rows = [*(each.model for each in races), "", "geometric mean"]
    # Both panels have one scale.
    longest = max(1, *(each.speedup(precision) or 0 for each in races for precision in COLORS))
    with matplotlib.rc_context(STYLE):
        height = MARGIN_INCHES + ROW_INCHES * len(rows)
        figure = Figure(
            (WIDTH_INCHES, height), layout=ConstrainedLayoutEngine(h_pad=0.09, w_pad=0.15)
        )
        panels = figure.subplots(1, len(race.PRECISIONS), sharey=True)
        for axes, precision in zip(panels, race.PRECISIONS, strict=True):
            speedups = [each.speedup(precision) for each in races]
            mean = race.mean_speedup(races, precision)
            draw_panel(axes, precision, [*speedups, None, mean], longest)
        panels[0].set_yticks(range(len(rows)), rows, color=INK)
        panels[0].get_yticklabels()[-1].set_weight("bold")
        panels[0].set_ylim(len(rows) - 0.4, -0.6)
        figure.suptitle("Quench's speed-up over the fastest peer", size=12, weight="bold")
        figure.supxlabel(caption(figures, races), size=8, color=FAINT_INK)
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figures", type=Path, help="the JSON file of benchmarks.speed")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    try:
        draw(json.loads(arguments.figures.read_text()), arguments.chart)
    except OSError as error:
        parser.error(str(error))
    except (json.JSONDecodeError, KeyError):
        parser.error(f"{arguments.figures} holds no figures of benchmarks.speed")


if __name__ == "__main__":
    main()
