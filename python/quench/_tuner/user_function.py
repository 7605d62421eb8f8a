"""Runs a recipe's own metric in a process of its own, so that a crash costs only that trial."""

import subprocess
import sys
import tempfile
from pathlib import Path

from .. import _processes
from .._errors import Error

_HOST = Path(__file__).with_name("function_host.py")


def call(file: Path, name: str, artifact: Path, timeout: float | None) -> float:
    # A pipe would stay open for as long as anything that the function leaves running.
    with (
        tempfile.NamedTemporaryFile("r", prefix="quench-") as result,
        tempfile.TemporaryFile() as log,
    ):
        done = _processes.run(
            [sys.executable, "-P", _HOST, file, name, artifact, result.name],
            f"{file.name}:{name}",
            timeout,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd=file.parent,
        )
        if done.returncode == 0 and (figure := result.read()):
            return float(figure)
        log.seek(0)
        said = log.read().decode(errors="backslashreplace")
    last_line = "".join(said.strip().splitlines()[-1:])
    raise Error(f"{file.name}:{name} ended with status {done.returncode}: {last_line}")
