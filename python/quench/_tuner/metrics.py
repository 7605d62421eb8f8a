"""What a recipe measures, and the goals that it sets."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .._fields import Field
from .._text import nearest
from .settings import Reader
from .sources import Source

Figures = dict[str, float]

# The unit, and whether more is better. `top` stands for top1, top5 and so on.
_KINDS = {
    "top": ("", True),
    "top1_agreement": ("", True),
    "sqnr_db": ("dB", True),
    "p50_ms": ("ms", False),
    "file_bytes": ("bytes", False),
    "arena_bytes": ("bytes", False),
}
_GOALS = ("at_least", "at_most", "max_loss", "min_gain")


@dataclass(frozen=True)
class Goal:
    key: str
    amount: float
    is_relative: bool = False


@dataclass(frozen=True)
class Metric:
    name: str
    kind: str
    """One of `_KINDS`, or `function`."""
    is_maximized: bool
    priority: int | None = None
    goals: tuple[Goal, ...] = ()
    k: int = 1
    output: str | None = None
    function: Callable[[Path], float] | tuple[Source, str] | None = None

    def needs_data(self) -> bool:
        return self.kind in ("top", "top1_agreement", "sqnr_db")

    def show(self, figure: float) -> str:
        unit = _KINDS.get(self.kind, ("",))[0]
        return f"{figure:,.0f} {unit}" if unit == "bytes" else f"{figure:.4g} {unit}".rstrip()

    def bounds(self, baseline: Figures) -> list[tuple[float, bool]]:
        """For each goal, its limit and whether that is the least that the figure may be."""
        bounds = []
        for goal in self.goals:
            if goal.key in ("at_least", "at_most"):
                bounds.append((goal.amount, goal.key == "at_least"))
                continue
            reference = baseline[self.name]
            change = goal.amount * abs(reference) if goal.is_relative else goal.amount
            rises = (goal.key == "min_gain") == self.is_maximized
            bounds.append((reference + change if rises else reference - change, self.is_maximized))
        return bounds

    def misses(self, figure: float, baseline: Figures) -> list[tuple[str, float]]:
        """Each goal that is not met: in words, and by what share of its limit."""
        misses = []
        for limit, is_least in self.bounds(baseline):
            shortfall = limit - figure if is_least else figure - limit
            # A share such as 0.85 - 0.05 is not exact in binary.
            if shortfall > 1e-12 * abs(limit):
                goal = f"{'at least' if is_least else 'at most'} {self.show(limit)}"
                words = f"{self.name} is {self.show(figure)}, and the goal is {goal}"
                misses.append((words, shortfall / (abs(limit) or 1)))
        return misses


def read_metrics(section: Field, reader: Reader) -> list[Metric]:
    """In the order in which they rank trials: by priority, and then as they are written."""
    entries = section.members()
    if not entries:
        raise section.expected("at least one metric")
    metrics = [_read_metric(name, entry, reader) for name, entry in entries.items()]
    taken: dict[int, str] = {}
    for metric in metrics:
        if metric.priority and taken.setdefault(metric.priority, metric.name) != metric.name:
            priority = entries[metric.name].child("priority")
            raise priority.refusal(f"is that of {taken[metric.priority]} too")
    return sorted(metrics, key=lambda metric: (metric.priority is None, metric.priority))


def _read_metric(name: str, entry: Field, reader: Reader) -> Metric:
    common = ("priority", *_GOALS)
    function = output = None
    k = 1
    if "function" in entry.members():
        members = entry.members(("function", "better", *common))
        kind, function = "function", _read_function(members["function"], reader)
        better = members.get("better", entry.child("better")).choice(("higher", "lower"))
        is_maximized = better == "higher"
    else:
        named = entry.members().get("kind", Field(name, entry.key))
        kind = named.text()
        if top := re.fullmatch(r"top([1-9]\d{0,5})", kind):
            kind, k = "top", int(top[1])
        elif kind == "top" or kind not in _KINDS:
            hint = nearest(kind, ["top1", "top5", *list(_KINDS)[1:]])
            raise named.refusal(f"is no kind of metric, and has no `function`{hint}")
        members = entry.members(("kind", *common, *(["output"] if kind == "sqnr_db" else [])))
        output = members["output"].text() if "output" in members else None
        is_maximized = _KINDS[kind][1]
    priority = members["priority"].integer(1) if "priority" in members else None
    goals = _read_goals(members, kind)
    return Metric(name, kind, is_maximized, priority, goals, k, output, function)


def _read_goals(members: Mapping[str, Field], kind: str) -> tuple[Goal, ...]:
    goals = []
    for key in filter(members.__contains__, _GOALS):
        field = members[key]
        is_change = key in ("max_loss", "min_gain")
        if is_change and kind == "sqnr_db":
            raise field.refusal("the float model's own SQNR has no limit; use at_least")
        percent = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(field.value))
        if percent and is_change:
            goals.append(Goal(key, float(percent[1]) / 100, is_relative=True))
            continue
        if is_change and field.number() < 0:
            raise field.expected('a number that is not negative, or a share such as "5%"')
        if kind in ("top", "top1_agreement") and not 0 <= field.number() <= 1:
            raise field.expected("a share of the samples, in 0..1")
        goals.append(Goal(key, field.number()))
    return tuple(goals)


def _read_function(field: Field, reader: Reader) -> Callable[[Path], float] | tuple[Source, str]:
    if callable(field.value):
        function: Callable[[Path], float] = field.value
        return function
    file, _, name = field.text().rpartition(":")
    if not file or not name.isidentifier():
        raise field.expected("a file and a function in it, as in score.py:mean_precision")
    return reader.source(Field(os.fspath(file), field.key)), name
