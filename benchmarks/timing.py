"""Times the variants of one model against each other."""

import contextlib
import dataclasses
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks import conversions, report, results, scores
from benchmarks.engines import ENGINES, Sample, Variant
from benchmarks.suite import Workload
from benchmarks.work import Work
from benchmarks.worker import EngineError, Worker

ROUNDS = 5
SECONDS = 0.2
# How many samples a variant's results are checked on.
CHECKED_SAMPLES = {"f32": 2, "int8": results.BLOCK}
# Correct f32 engines score 80 dB or more, and arithmetic in 16 bits 60 dB or less.
MIN_F32_SQNR_DB = 65


@dataclass(frozen=True)
class Timing:
    ms: float
    # Loading and the first run, less the time of a later run.
    load_cost_ms: float
    # Beyond the interpreter's. It includes `import_bytes`, which the engine's library takes.
    peak_bytes: float
    import_bytes: float


def alternate(
    variants: list[Variant],
    sample: Sample,
    threads: int,
    rounds: int = ROUNDS,
    seconds: float = SECONDS,
) -> list[Timing]:
    """The variants take turns, so a slow spell of the machine costs each a round and no more."""
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(Worker(each, threads, sample)) for each in variants]
        times = [[worker.median_ms(seconds) for worker in workers] for _ in range(rounds)]
        timings = []
        for worker, column in zip(workers, zip(*times, strict=True), strict=True):
            hot, start = statistics.median(column), worker.start
            load_cost = start["load_ms"] + max(start["first_ms"] - hot, 0)
            timings.append(Timing(hot, load_cost, worker.peak_bytes(), start["import_bytes"]))
    return timings


def checked(work: Work, workload: Workload, variant: Variant, avx2: bool) -> tuple[Variant, float]:
    """The variant to time, and its worst output's SQNR. Raises EngineError if f32 is wrong."""
    variant = dataclasses.replace(variant, avx2=avx2)
    count = CHECKED_SAMPLES[variant.precision]
    expected = results.outputs(work, workload, conversions.reference(work, workload), results.BLOCK)
    actual = results.outputs(work, workload, variant, count)
    sqnr = scores.worst_sqnr_db([each[:count] for each in expected], actual)
    if variant.precision == "f32" and sqnr < MIN_F32_SQNR_DB:
        raise EngineError(f"{variant.title} gives other results ({sqnr:.0f} dB)")
    return variant, sqnr


def checked_peers(work: Work, workload: Workload, avx2: bool) -> Iterator[tuple[Variant, float]]:
    """Each peer that runs the model. With `avx2`, only those that can be kept to it."""
    for precision in workload.precisions:
        for engine in conversions.PEERS[precision]:
            if avx2 and not ENGINES[engine].avx2:
                continue
            try:
                variant = conversions.variant(work, workload, engine, precision)
                yield checked(work, workload, variant, avx2)
            except EngineError as error:
                report.note(f"{workload.name}: left out: {str(error).splitlines()[0]}")
