"""Drives the `quench` command, for benchmarks and tests."""

import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.catalog import Model, Samples
from benchmarks.engines import Array

BUILD_VARIABLE = "QUENCH_BUILD"
REPOSITORY = Path(__file__).resolve().parent.parent


def program(name: str = "quench") -> Path:
    """In the build folder that QUENCH_BUILD names, or else in `build`."""
    return Path(os.environ.get(BUILD_VARIABLE, REPOSITORY / "build")) / "bin" / name


def package_folder() -> Path:
    """The folder of that build from which the Python package `quench` can be imported."""
    return (program().parent.parent / "python").resolve()


def has_package() -> bool:
    """A build with sanitizers has none."""
    return (package_folder() / "quench").is_dir()


def quench(*arguments: object) -> dict[str, Any]:
    """Runs a command with --json, and gives what it printed."""
    command = [str(program()), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} gave status {done.returncode}:\n{done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def usage_of(*arguments: object) -> resource.struct_rusage:
    """Runs a command, and gives the CPU time and memory that it took."""
    command = [str(program()), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{' '.join(command)} failed")
    return usage


def compile_model(model: Model, artifact: Path, calibration: Samples | None, *flags: str) -> Path:
    """To int8 with calibration samples, and to f32 without."""
    with tempfile.TemporaryDirectory() as folder:
        if calibration is not None:
            np.save(Path(folder) / "calibration.npy", calibration)
            flags = (*flags, "--calib", f"{folder}/calibration.npy")
        quench("compile", model.path, "-o", artifact, *model.compile_flags(), *flags)
    return artifact


def run(artifact: Path, model: Model, samples: Samples, *flags: str) -> dict[str, Array]:
    """Each output for every sample, stacked on a new leading axis as `peer.run` stacks them."""
    with tempfile.TemporaryDirectory() as folder:
        data, result = Path(folder) / "data.npy", Path(folder) / "result.npz"
        np.save(data, samples.reshape(-1, *model.shape))
        quench("run", artifact, data, "-o", result, *flags)
        with np.load(result) as arrays:
            return dict(arrays)
