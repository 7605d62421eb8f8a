"""A variant's outputs on the evaluation samples, computed once and kept in the work folder."""

import contextlib
import functools
from pathlib import Path

import numpy as np

from benchmarks import scores
from benchmarks.engines import Array, Sample, Variant
from benchmarks.suite import Workload
from benchmarks.work import Work
from benchmarks.worker import Worker

# Outputs are kept in blocks of this many samples, so a longer run builds on a shorter one.
BLOCK = 16


def outputs(
    work: Work, workload: Workload, variant: Variant, count: int | None, threads: int = 1
) -> list[Array]:
    """Each output for the first `count` samples, or for all, stacked on a new leading axis."""
    samples = workload.read(work, "evaluation")[:count]
    # The weights of OpenVINO and ncnn are in a second file.
    files = sorted(variant.path.parent.glob(f"{variant.path.stem}.*"))
    model = [files, variant.library, variant.literal, variant.avx2, workload.embedding]
    data = workload.samples(work, "evaluation")

    with contextlib.ExitStack() as stack:

        @functools.cache
        def worker() -> Worker:
            return stack.enter_context(Worker(variant, threads, _in_memory(samples[0])))

        def write(block: list[Sample], path: Path) -> None:
            results = worker().evaluate([_in_memory(sample) for sample in block])
            arrays = [np.stack(column) for column in zip(*results, strict=True)]
            if workload.embedding:
                mask = np.stack([sample["attention_mask"] for sample in block])
                arrays = [scores.mean_pooled(arrays[0].reshape(*mask.shape, -1), mask)]
            np.savez(path, *arrays)

        blocks = []
        for start in range(0, len(samples), BLOCK):
            block = samples[start : start + BLOCK]
            ingredients = [model, data, start, len(block)]
            path = work.file("outputs.npz", ingredients, functools.partial(write, block))
            with np.load(path) as arrays:
                blocks.append(list(arrays.values()))
    return [np.concatenate(column) for column in zip(*blocks, strict=True)]


def first_sample(work: Work, workload: Workload) -> Sample:
    return _in_memory(workload.read(work, "evaluation")[0])


def _in_memory(sample: Sample) -> Sample:
    return {name: np.array(values) for name, values in sample.items()}
