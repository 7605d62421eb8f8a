"""The times of all engines on one model, and the ratios that follow from them."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

PRECISIONS = ("f32", "int8")


@dataclass(frozen=True)
class Entry:
    engine: str
    precision: str
    sqnr_db: float
    # As in timing.Timing.
    ms: float
    load_cost_ms: float
    peak_bytes: float
    import_bytes: float


@dataclass(frozen=True)
class Race:
    model: str
    threads: int
    held_out: bool
    # Multiply-accumulates in one run, counted as if every product were computed directly.
    macs: int
    entries: list[Entry]

    @classmethod
    def from_json(cls, figures: dict[str, Any]) -> Self:
        entries = [Entry(**entry) for entry in figures["entries"]]
        return replace(cls(**figures), entries=entries)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def entry(self, engine: str, precision: str) -> Entry | None:
        found = (
            each for each in self.entries if (each.engine, each.precision) == (engine, precision)
        )
        return next(found, None)

    def speedup(self, precision: str) -> float | None:
        """Our f32 races the peers' f32, and our int8 races both their f32 and their int8."""
        ours = self.entry("quench", precision)
        rivals = [
            each.ms
            for each in self.entries
            if each.engine != "quench" and each.precision in ("f32", precision)
        ]
        return min(rivals) / ours.ms if ours and rivals else None

    def share_of_peak(self, precision: str, gmacs_per_core: float) -> float | None:
        ours = self.entry("quench", precision)
        return self.macs / (ours.ms * 1e6 * gmacs_per_core * self.threads) if ours else None

    def against_onnx_runtime(self, cost: Callable[[Entry], float]) -> list[float]:
        """Our cost as a share of its, for each precision that both have."""
        pairs = (
            (self.entry("quench", each), self.entry("onnxruntime", each)) for each in PRECISIONS
        )
        return [cost(ours) / cost(theirs) for ours, theirs in pairs if ours and theirs]


def mean_speedup(races: Iterable[Race], precision: str) -> float | None:
    """Geometric. A model that came quantized is not in it, since its scales are not ours."""
    speedups = [each.speedup(precision) for each in races if each.entry("quench", "f32")]
    known = [speedup for speedup in speedups if speedup]
    return statistics.geometric_mean(known) if known else None


def losses(races: Iterable[Race]) -> list[str]:
    return [
        f"{race.model} {precision} ({speedup:.2f})"
        for race in races
        for precision in PRECISIONS
        if (speedup := race.speedup(precision)) and speedup < 1
    ]
