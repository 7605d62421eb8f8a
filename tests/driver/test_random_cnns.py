"""Random graphs find the faults in layout, lowering and memory planning that nobody thought of.

QUENCH_TEST_SEEDS=1000 tries more of them.
"""

import os

import numpy as np
import pytest

from tests.driver.random_cnn import RandomCnn
from tests.support.command import INSTRUCTION_SETS

SEEDS = range(int(os.environ.get("QUENCH_TEST_SEEDS", "60")))
SAMPLES = 4


def worst_error(expected, actual):
    """The largest RMS error of any output, relative to the RMS of that output or of the inputs."""
    assert list(actual) == list(expected)
    errors = []
    for name, reference in expected.items():
        assert actual[name].shape == reference.shape, name
        noise = np.mean(np.square(actual[name] - reference))
        errors.append(np.sqrt(noise / max(np.mean(np.square(reference)), 1)))
    return np.max(errors)


@pytest.mark.parametrize("seed", SEEDS)
def test_f32_matches_onnx_runtime(quench, seed):
    graph = RandomCnn(seed).build()
    samples = graph.samples(2)
    expected = graph.expected(samples)
    quench.compile(graph)
    isa = INSTRUCTION_SETS[seed % len(INSTRUCTION_SETS)]
    for flags in (("--engine", "simulator"), ("--threads", 1 + seed % 2)):
        assert worst_error(expected, quench.run(samples, *flags, QUENCH_ISA=isa)) < 1e-5


@pytest.mark.parametrize("seed", SEEDS)
def test_int8_is_near_onnx_runtime_and_the_same_on_both_engines(quench, seed):
    graph = RandomCnn(seed).build()
    samples = graph.samples(SAMPLES)
    assert quench.compile(graph, samples)["exact"]
    quench.assert_engines_agree(samples, [INSTRUCTION_SETS[seed % len(INSTRUCTION_SETS)]])
    actual = quench.run(samples)
    assert worst_error(quench.run(samples, "--engine", "simulator"), actual) < 1e-5
    # Rounding costs about 1% a layer. A wrong scale, zero point or axis costs far more.
    assert worst_error(graph.expected(samples), actual) < 0.1
