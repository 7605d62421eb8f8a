"""The most multiply-accumulates that one core can do, as the microbenchmarks measure it."""

import json
import subprocess
from typing import Any

from benchmarks import product

PROGRAM = "quench-microbenchmarks"
# Any disturbance only slows a loop, so the best of several short runs counts.
FLAGS = ("--benchmark_repetitions=5", "--benchmark_min_time=0.05", "--benchmark_format=json")


def best(runs: list[dict[str, Any]], avx2: bool) -> dict[str, float]:
    """GMAC/s for each precision, from runs that are named peak/PRECISION/INSTRUCTION_SET."""
    peaks: dict[str, float] = {}
    for run in runs:
        _, precision, instruction_set = run["run_name"].split("/")
        if run["run_type"] == "iteration" and (not avx2 or instruction_set == "avx2"):
            peaks[precision] = max(peaks.get(precision, 0), run["GMAC"])
    return peaks


def measure(avx2: bool) -> dict[str, float]:
    """Empty on a CPU for which there are no peak loops."""
    command = [str(product.program(PROGRAM)), "--benchmark_filter=^peak/", *FLAGS]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return best(json.loads(output)["benchmarks"] if output else [], avx2)
