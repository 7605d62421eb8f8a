"""The speed benchmark's figures for loading, memory and the simulator."""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import product, report, worker
from benchmarks.artifacts import Artifact
from benchmarks.engines import Array
from benchmarks.race import PRECISIONS, Entry, Race
from benchmarks.report import Report

MAX_LOAD_SHARE = 0.2
MAX_MEMORY_SHARE = 0.5
MAX_ARENA_RATIO = 1.1
MAX_MOBILENET_BYTES = 600_000
MAX_SIMULATOR_SECONDS = 1

# By model and precision.
Artifacts = dict[tuple[str, str], Artifact]


def print_table(to: Report, races: list[Race], built: Artifacts) -> None:
    costs = ("Load, ms", "ONNX Runtime's", "Peak memory, MB", "ONNX Runtime's")
    title = f"Loading and memory on {report.threads_text(races[0].threads)}"
    to.table(title, "Model", *costs, "Arena, kB", "Over live tensors", "Scratch, kB")
    for race in races:
        for precision in PRECISIONS:
            if ours := race.entry("quench", precision):
                pair = (ours, race.entry("onnxruntime", precision))
                summary = built[race.model, precision].summary
                report.row(
                    f"{race.model} {precision}",
                    *(f"{each.load_cost_ms:.1f}" if each else "" for each in pair),
                    *(f"{each.peak_bytes / 1e6:.1f}" if each else "" for each in pair),
                    f"{summary['arena_bytes'] / 1e3:.0f}",
                    f"{arena_ratio(built[race.model, precision]):.2f}",
                    f"{summary['scratch_bytes'] / 1e3:.0f}",
                )


def arena_ratio(artifact: Artifact) -> float:
    return float(artifact.summary["arena_bytes"] / max(artifact.summary["live_bytes"], 1))


def cost_goals(to: Report, races: list[Race]) -> None:
    def shares(cost: Callable[[Entry], float]) -> list[float]:
        return [share for race in races for share in race.against_onnx_runtime(cost)]

    def judge(what: str, found: list[float], limit: float, remark: str = "") -> None:
        mean = statistics.geometric_mean(found)
        threads = report.threads_text(races[0].threads)
        goal = f"{what} is at most {limit} of ONNX Runtime's on {threads}"
        to.goal(goal, f"{mean:.2f}, at most {max(found):.2f}{remark}", mean <= limit)

    if loading := shares(lambda entry: entry.load_cost_ms):
        judge("The cost of loading", loading, MAX_LOAD_SHARE)
        bare = statistics.geometric_mean(shares(lambda each: each.peak_bytes - each.import_bytes))
        remark = f"; {bare:.2f} without its library"
        judge("Peak memory", shares(lambda entry: entry.peak_bytes), MAX_MEMORY_SHARE, remark)


def arena_goals(to: Report, built: Artifacts) -> None:
    for (model, precision), artifact in built.items():
        sizes = {key: value for key, value in artifact.summary.items() if key.endswith("_bytes")}
        to.record("artifacts", {"model": model, "precision": precision, **sizes})
    ratio, worst = max((arena_ratio(artifact), key) for key, artifact in built.items())
    goal = f"The arena is at most {MAX_ARENA_RATIO} times the live tensors"
    to.goal(goal, f"at most {ratio:.2f} ({' '.join(worst)})", ratio <= MAX_ARENA_RATIO)
    if mobilenet := built.get(("mobilenetv2", "int8")):
        needed = mobilenet.summary["arena_bytes"] + mobilenet.summary["scratch_bytes"]
        goal = (
            f"int8 mobilenetv2 needs under {MAX_MOBILENET_BYTES / 1e3:.0f} kB of arena and scratch"
        )
        to.goal(goal, f"{needed / 1e3:.0f} kB", needed < MAX_MOBILENET_BYTES)


def simulator_goal(to: Report, resnet: Artifact, photo: Array) -> None:
    """The whole command counts, with its start and its loading."""
    with tempfile.TemporaryDirectory() as name:
        data, result = Path(name) / "photo.npy", Path(name) / "result.npz"
        np.save(data, photo)
        command = ("run", resnet.variant.path, data, "-o", result, "--engine", "simulator")
        times = [worker.milliseconds(lambda: product.quench(*command)) for _ in range(3)]
    seconds = statistics.median(times) / 1000
    goal = f"The simulator runs int8 resnet18 in under {MAX_SIMULATOR_SECONDS} s"
    to.goal(goal, f"{seconds:.2f} s", seconds < MAX_SIMULATOR_SECONDS)
