"""The page of a search: Pareto plots and a table, in one file that loads nothing."""

import html
import itertools
import math
from collections.abc import Callable, Iterable

from .metrics import Figures, Metric
from .results import Trial, ranked

_WIDTH, _HEIGHT = 480, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 72, 24, 14, 46
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 68em; margin: 2em auto; padding: 0 1em }
svg { width: min(100%, 32em); font-size: 11px } svg text { fill: currentColor }
.grid { stroke: #8883 } .goal { stroke: #d9480f; stroke-dasharray: 4 3 }
.float { stroke: #888; stroke-dasharray: 1 3; stroke-width: 1.5 }
circle { fill: #888 } circle.missed { fill: none; stroke: #888 } circle.front { fill: #1c7ed6 }
circle.best { fill: #1c7ed6; stroke: currentColor; stroke-width: 2.5 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25em .6em; border-bottom: 1px solid #8884; text-align: left }
tr.front, tr.best { background: #1c7ed622 } tr.best { font-weight: 600 }
"""


def render(
    title: str, trials: list[Trial], best: Trial | None, metrics: list[Metric], baseline: Figures
) -> str:
    def role(trial: Trial) -> str:
        if trial is best:
            return "best"
        return "front" if trial.pareto else "met" if trial.meets_goals else "missed"

    done = ranked(trials, metrics)
    pairs: list[tuple[Metric, Metric | None]] = list(itertools.combinations(metrics, 2))
    pairs = pairs or [(metrics[0], None)]
    plots = (_plot(x, y, done, role, baseline) for y, x in pairs if done)
    rows = [
        _row("th", "", ["Trial", "Parameters", *(metric.name for metric in metrics), "Remarks"]),
        _row("td", "", ["", "the float model", *_cells(baseline, metrics), ""]),
    ]
    for trial in [*done, *(trial for trial in trials if trial.error is not None)]:
        remarks = trial.error or "; ".join(trial.misses)
        cells = [str(trial.number), trial.label, *_cells(trial.metrics, metrics), remarks]
        rows.append(_row("td", role(trial), cells))
    verdict = f"The best is trial {best.number}: {best.label}" if best else "None meets the goals"
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Tuning {html.escape(title)}</title><style>{_STYLE}</style></head><body>
<h1>Tuning {html.escape(title)}</h1>
<p>{len(trials)} trials. {html.escape(verdict)}.</p>
<p>Blue trials are on the Pareto front of all the metrics, and the winner has a ring. Hollow ones
miss a goal. Dashed lines are goals, and dotted ones the float model.</p>
{"".join(plots)}
<table>{"".join(rows)}</table>
</body></html>
"""


def _cells(figures: Figures, metrics: list[Metric]) -> list[str]:
    return [
        metric.show(figures[metric.name]) if metric.name in figures else "" for metric in metrics
    ]


def _row(tag: str, role: str, cells: Iterable[str]) -> str:
    inner = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
    return f'<tr class="{role}">{inner}</tr>\n'


class _Axis:
    """For a metric, or without one for the trials' numbers."""

    def __init__(
        self, metric: Metric | None, trials: list[Trial], baseline: Figures, ends: tuple[int, int]
    ) -> None:
        self.metric, self._ends = metric, ends
        self.lines = [(limit, "goal") for limit, _ in metric.bounds(baseline)] if metric else []
        if metric and metric.name in baseline:
            self.lines.append((baseline[metric.name], "float"))
        figures = [*map(self.figure, trials), *(figure for figure, _ in self.lines)]
        low, high = min(figures), max(figures)
        margin = 0.05 * ((high - low) or abs(low) or 1)
        self._low, self._high = low - margin, high + margin

    def figure(self, trial: Trial) -> float:
        return trial.metrics[self.metric.name] if self.metric else trial.number

    def at(self, figure: float) -> str:
        share = (figure - self._low) / (self._high - self._low)
        return f"{self._ends[0] + share * (self._ends[1] - self._ends[0]):.1f}"

    def ticks(self) -> list[tuple[float, str]]:
        rough = (self._high - self._low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        indices = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        return [(index * step, f"{index * step:,.10g}") for index in indices]

    def title(self) -> str:
        if self.metric is None:
            return "trial"
        unit = self.metric.show(0).removeprefix("0").strip()
        better = "higher" if self.metric.is_maximized else "lower"
        return html.escape(f"{self.metric.name} ({unit + ', ' if unit else ''}{better} is better)")


def _plot(
    across: Metric | None,
    up: Metric,
    trials: list[Trial],
    role: Callable[[Trial], str],
    baseline: Figures,
) -> str:
    right, bottom = _WIDTH - _RIGHT, _HEIGHT - _BOTTOM
    x = _Axis(across, trials, baseline, (_LEFT, right))
    y = _Axis(up, trials, baseline, (bottom, _TOP))
    marks = []
    for figure, kind in [*((figure, "grid") for figure, _ in x.ticks()), *x.lines]:
        marks.append(f'<path class="{kind}" d="M{x.at(figure)} {_TOP}V{bottom}"/>')
    for figure, kind in [*((figure, "grid") for figure, _ in y.ticks()), *y.lines]:
        marks.append(f'<path class="{kind}" d="M{_LEFT} {y.at(figure)}H{right}"/>')
    for figure, label in x.ticks():
        marks.append(
            f'<text x="{x.at(figure)}" y="{bottom + 15}" text-anchor="middle">{label}</text>'
        )
    for figure, label in y.ticks():
        marks.append(
            f'<text x="{_LEFT - 5}" y="{y.at(figure)}" dy="4" text-anchor="end">{label}</text>'
        )
    # The better trials are drawn over the worse.
    for trial in sorted(trials, key=lambda trial: not trial.pareto)[::-1]:
        centre = f'cx="{x.at(x.figure(trial))}" cy="{y.at(y.figure(trial))}"'
        tip = html.escape(f"Trial {trial.number}: {trial.label}")
        marks.append(
            f'<circle class="{role(trial)}" {centre} r="4.5"><title>{tip}</title></circle>'
        )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{y.title()} against {x.title()}">{"".join(marks)}'
        f'<text x="{(_LEFT + right) / 2}" y="{_HEIGHT - 8}" text-anchor="middle">{x.title()}</text>'
        f'<text transform="translate(11 {(_TOP + bottom) / 2}) rotate(-90)" text-anchor="middle">'
        f"{y.title()}</text></svg>\n"
    )
