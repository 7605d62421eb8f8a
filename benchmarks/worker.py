"""Runs one variant of a model in a process of its own.

The process is stopped between requests, so a thread pool that spins cannot slow another engine.
"""

import importlib
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Self

from benchmarks.engines import ENGINES, NO_TELEMETRY, Array, Sample, Session, Variant

MIN_RUNS = 2


class EngineError(RuntimeError):
    """The engine refused the model, or crashed on it."""


def memory_bytes(field: str) -> int:
    """VmRSS is this process's resident memory, and VmHWM its peak."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


class Server:
    """The side that holds the engine. Each method is a request."""

    session: Session

    def load(self, variant: Variant, threads: int, sample: Sample) -> dict[str, float]:
        """Loads the model and runs it once. Importing the engine counts as memory, not as time."""
        self.sample = sample
        self.interpreter_bytes = memory_bytes("VmRSS")
        engine = importlib.import_module(f"benchmarks.engines.{variant.engine}")
        imported_bytes = memory_bytes("VmRSS") - self.interpreter_bytes
        start = time.perf_counter()
        self.session = engine.Session(variant, threads)
        self.session.feed(sample)
        load_ms = (time.perf_counter() - start) * 1000
        first_ms = milliseconds(self.session.run)
        return {"load_ms": load_ms, "first_ms": first_ms, "import_bytes": imported_bytes}

    def time(self, seconds: float) -> list[float]:
        """The milliseconds of each run."""
        times: list[float] = []
        end = time.perf_counter() + seconds
        while len(times) < MIN_RUNS or time.perf_counter() < end:
            times.append(milliseconds(self.session.run))
        return times

    def peak_bytes(self) -> int:
        return memory_bytes("VmHWM") - self.interpreter_bytes

    def evaluate(self, samples: list[Sample]) -> list[list[Array]]:
        results = []
        for sample in samples:
            self.session.feed(sample)
            self.session.run()
            results.append(self.session.outputs())
        self.session.feed(self.sample)
        return results


class Worker:
    """The side that asks. Use it in a `with` statement, which ends the process."""

    def __init__(self, variant: Variant, threads: int, sample: Sample) -> None:
        self._title = variant.title
        # NumPy's own threads would spin as the engine starts.
        environment = {**os.environ, **NO_TELEMETRY, "OPENBLAS_NUM_THREADS": "1"}
        if variant.avx2:
            environment |= ENGINES[variant.engine].avx2
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                cwd=Path(__file__).resolve().parents[1],
                env=environment,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        try:
            self.start: dict[str, float] = self._ask("load", variant, threads, sample)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()

    def median_ms(self, seconds: float) -> float:
        """Of runs on the sample that it started with. A lone slow first run never counts."""
        return float(statistics.median_low(self._ask("time", seconds)))

    def peak_bytes(self) -> int:
        """Of resident memory so far, beyond what the interpreter held before the engine came."""
        return int(self._ask("peak_bytes"))

    def evaluate(self, samples: list[Sample]) -> list[list[Array]]:
        return list(self._ask("evaluate", samples))

    def _ask(self, request: str, *arguments: object) -> Any:
        self._process.send_signal(signal.SIGCONT)
        try:
            self._connection.send((request, arguments))
            failure, reply = self._connection.recv()
        except (EOFError, ConnectionError):
            raise EngineError(f"{self._title} ended with status {self._process.wait()}") from None
        self._process.send_signal(signal.SIGSTOP)
        if failure:
            raise EngineError(f"{self._title}: {failure}")
        return reply


def serve(connection: Connection) -> None:
    server = Server()
    while True:
        try:
            request, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((None, getattr(server, request)(*arguments)))
        except Exception as error:
            connection.send((str(error).strip() or repr(error), None))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
