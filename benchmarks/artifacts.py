"""Quench's artifacts, kept in the work folder so that those which were checked are those timed."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import product
from benchmarks.engines import Variant
from benchmarks.suite import Int8, Workload
from benchmarks.work import Work
from benchmarks.worker import EngineError

CONVOLUTIONS = ("conv", "conv_transpose")
PRODUCTS = (*CONVOLUTIONS, "linear")


@dataclass(frozen=True)
class Artifact:
    variant: Variant
    # Of the compile that made it. The status is 1 if that missed its budget.
    seconds: float
    status: int
    # What `quench inspect` gives.
    summary: dict[str, Any]

    def int8_share(self, kinds: tuple[str, ...]) -> float:
        """Of the ops of these kinds, those that read int8 activations."""
        ops = [op for op in self.summary["ops"] if op["kind"] in kinds]
        return sum(op["precision"] == "int8" for op in ops) / max(len(ops), 1)


def runtime_library() -> Path:
    return product.program().resolve().parents[1] / "lib" / "libquench_runtime.so"


def build(work: Work, workload: Workload, precision: str, *flags: str) -> Artifact:
    """With default options, but for `flags`. Raises EngineError if the compile fails."""
    options: list[object] = [*flags]
    for name, shape in workload.shapes.items():
        options += ["--shape", f"{name}={'x'.join(map(str, shape))}"]
    if precision == "int8" and workload.int8 is Int8.CALIBRATED:
        options += ["--calib", workload.samples(work, "calibration")]

    def write(path: Path) -> None:
        command = [product.program(), "compile", workload.path, "-o", path, *options]
        for index, (name, value) in enumerate(workload.constants.items()):
            np.save(file := path.with_name(f"constant{index}.npy"), value)
            command += ["--const", f"{name}={file}"]
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if not path.is_file():
            raise EngineError(f"the compile gave status {done.returncode}: {done.stderr.strip()}")
        facts = [seconds, done.returncode, product.quench("inspect", path)]
        path.with_name("facts.json").write_text(json.dumps(facts))
        path.with_name("log.txt").write_text(done.stderr + done.stdout)

    ingredients = [product.program(), workload.path, workload.constants, options]
    path = work.file("quench.qm", ingredients, write)
    work.link(f"artifacts/{''.join([workload.name, '-', precision, *flags])}.qm", path)
    variant = Variant("quench", precision, path, runtime_library())
    return Artifact(variant, *json.loads(path.with_name("facts.json").read_text()))
