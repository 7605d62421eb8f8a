"""Times Quench beside ONNX Runtime.

    python -m benchmarks.speed [--data FOLDER] [--models FOLDER] [--threads N]

Each timing has a process of its own, because a spinning thread pool would slow the next engine.
The engines take turns for several rounds, and each one's median round counts. Run it on an idle
machine, and compare only ratios.
"""

import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from benchmarks import catalog, peer, product, report
from benchmarks.catalog import Model

MIN_RUNS = 5


def time_peer(path: Path, input_name: str, sample: Path, threads: int, seconds: float) -> float:
    """Median milliseconds, with all optimizations and with inputs and outputs bound in place."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = peer.LOG_ERRORS_ONLY
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    values = np.load(sample)
    results = session.run(None, {input_name: values})
    binding = session.io_binding()
    binding.bind_cpu_input(input_name, values)
    for output, result in zip(session.get_outputs(), results, strict=True):
        binding.bind_ortvalue_output(output.name, onnxruntime.OrtValue.ortvalue_from_numpy(result))

    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < MIN_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        session.run_with_iobinding(binding)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def in_new_process(work: Callable[[], float]) -> float:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work).result()


def time_quench(artifact: Path, sample: Path, threads: int, seconds: float) -> float:
    flags = ("--data", sample, "--threads", threads, "--seconds", seconds)
    return float(product.quench("bench", artifact, *flags)["p50_ms"])


def measure(
    model: Model, data: Path | None, threads: int, seconds: float, rounds: int
) -> list[float]:
    """The milliseconds of ONNX Runtime's f32, our f32 and our int8."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        calibration = catalog.samples(model, data, "calibration")
        sample = folder / "sample.npy"
        np.save(sample, calibration[0].reshape(model.shape))
        onnx.save(peer.prepare(model), folder / "fixed.onnx")
        settings = (sample, threads, seconds)
        theirs = partial(time_peer, folder / "fixed.onnx", model.input_name, *settings)
        engines = [
            partial(in_new_process, theirs),
            partial(time_quench, product.compile_model(model, folder / "f32.qm", None), *settings),
            partial(
                time_quench,
                product.compile_model(model, folder / "int8.qm", calibration),
                *settings,
            ),
        ]
        times = [[engine() for engine in engines] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = report.argument_parser(__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    models = report.chosen_models(parser, arguments)

    report.heading(
        "Model", "ONNX Runtime f32, ms", "f32, ms", "int8, ms", "f32 speed-up", "int8 speed-up"
    )
    speedups = []
    for model in models:
        times = measure(
            model, arguments.data, arguments.threads, arguments.seconds, arguments.rounds
        )
        speedups.append([times[0] / ours for ours in times[1:]])
        report.row(model.name, *(f"{ms:.2f}" for ms in times), *(f"{x:.2f}" for x in speedups[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*speedups, strict=True))
    report.row("Geometric mean", "", "", "", *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
