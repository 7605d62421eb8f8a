"""What a search found."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import optuna

from .._artifact import Artifact
from .._comparison import in_frame
from .metrics import Figures, Metric

_NEAREST_MISSES = 3


@dataclass(kw_only=True)
class Trial:
    """One line of trials.jsonl.

    Attributes:
        number: From 0, in the order of the search.
        parameters: The values that were searched over.
        metrics: The figures by name. A trial that failed lacks some.
        error: Why it failed, or None.
        misses: The goals that it does not meet, in words.
        shortfall: The sum over those of how far off it is, as a share of the goal.
        pareto: Whether it is on the Pareto front.
        compiled: Whether this run compiled it, rather than finding it in the cache.
        sha256: Of its artifact.
        seconds: How long it took.
        warnings: The compiler's.
    """

    __module__ = "quench"

    number: int
    parameters: dict[str, Any]
    metrics: Figures
    error: str | None = None
    misses: list[str] = field(default_factory=list)
    shortfall: float = 0
    pareto: bool = False
    compiled: bool = False
    sha256: str | None = None
    seconds: float = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def meets_goals(self) -> bool:
        """Whether it neither failed nor missed a goal."""
        return self.error is None and not self.misses

    @property
    def label(self) -> str:
        """Its parameters in a line."""
        words = (
            f"{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in self.parameters.items()
        )
        return " ".join(words) or "the fixed options"


@dataclass(frozen=True, repr=False, kw_only=True)
class Tuning:
    """The result of `quench.tune`. A notebook shows it as the page with the Pareto plots.

    Attributes:
        trials: All of them, in order.
        baseline: The float model's figures.
        front: The trials that no other beats on every metric, best first. If any trial meets the
            goals, only those that do are considered.
        best: The winner, or None if no trial meets the goals.
        nearest: Without a winner, the trials that come closest.
        artifact: The winner's.
        output: The folder with the files.
    """

    __module__ = "quench"

    trials: list[Trial]
    baseline: Figures
    front: list[Trial]
    best: Trial | None
    nearest: list[Trial]
    artifact: Artifact | None
    output: Path
    _page: str = ""

    @property
    def summary(self) -> dict[str, Any]:
        """What `quench tune --json` prints."""
        return {
            "trials": len(self.trials),
            "compiled": sum(trial.compiled for trial in self.trials),
            "failed": sum(trial.error is not None for trial in self.trials),
            "baseline": self.baseline,
            "best": asdict(self.best) if self.best else None,
            "front": [asdict(trial) for trial in self.front],
            "nearest": [asdict(trial) for trial in self.nearest],
        }

    def __repr__(self) -> str:
        outcome = f"the best is {self.best.label}" if self.best else "none meets the goals"
        return f"<quench.Tuning: {len(self.trials)} trials, {outcome}>"

    def _repr_html_(self) -> str:
        return in_frame(self._page, "Tuning results")


def directions_of(metrics: list[Metric]) -> list[Any]:
    return ["maximize" if metric.is_maximized else "minimize" for metric in metrics]


def ranked(trials: list[Trial], metrics: list[Metric]) -> list[Trial]:
    """Those that did not fail: nearest to the goals first, and then by each metric in turn."""

    def rank(trial: Trial) -> list[float]:
        signs = ((-1 if metric.is_maximized else 1, metric.name) for metric in metrics)
        return [trial.shortfall, *(sign * trial.metrics[name] for sign, name in signs)]

    return sorted((trial for trial in trials if trial.error is None), key=rank)


def nearest_misses(trials: list[Trial], metrics: list[Metric]) -> list[Trial]:
    return ranked(trials, metrics)[:_NEAREST_MISSES]


def pareto_front(trials: list[Trial], metrics: list[Metric]) -> list[Trial]:
    """Of trials with the same figures, the first stands for them all."""
    candidates = ranked(trials, metrics)
    candidates = [trial for trial in candidates if trial.meets_goals] or candidates
    distinct: dict[tuple[float, ...], Trial] = {}
    for trial in candidates:
        distinct.setdefault(tuple(trial.metrics[metric.name] for metric in metrics), trial)
    study = optuna.create_study(directions=directions_of(metrics))
    study.add_trials([optuna.trial.create_trial(values=values) for values in distinct])
    on_front = {each.number for each in study.best_trials}
    return [trial for index, trial in enumerate(distinct.values()) if index in on_front]
