"""Random graphs are split between two random targets and the CPU, and give the same results.

The test plugin runs the very region that it was given to compile, so a port out of order, a region
that runs before its inputs are there, or memory that is reused too soon changes a result.
QUENCH_TEST_SEEDS=1000 tries more of them.
"""

import os
import random

import numpy as np
import pytest

from tests.driver.random_cnn import RandomCnn
from tests.driver.test_random_cnns import worst_error
from tests.targets.manifests import EVERY_OP, INTEGER_OPS, NPU, STRICTEST

SEEDS = range(int(os.environ.get("QUENCH_TEST_SEEDS", "24")))


def some_constraints(choose):
    return {key: value for key, value in STRICTEST.items() if choose.random() < 0.5}


def random_targets(install, graph, seed, quantization):
    """Gives the flags that compile for them."""
    choose = random.Random(seed)
    nodes = [node.name for node in graph.model.graph.node]
    flags = ["--target", "a,b,cpu"]
    for name in "ab":
        install(
            name,
            ops=[EVERY_OP[0], *(entry for entry in EVERY_OP[1:] if choose.random() < 0.7)],
            limits={"kernel": {"max": choose.choice((1, 3, 5))}},
            layout=choose.choice(("nhwc", "nchw")),
            min_work={"per_region": choose.choice((0, 2000)), "per_byte": choose.choice((0, 0, 1))},
            quantization=quantization(choose),
        )
        flags += ["--target-option", f"{name}.decline={' '.join(choose.sample(nodes, 2))}"]
        flags += ["--target-option", f"{name}.most_ops={choose.choice((4, 8, 1000))}"]
    return flags


def assert_well_formed(summary):
    ops = summary["ops"]
    for number, region in enumerate(summary["regions"]):
        members = [index for index, op in enumerate(ops) if op["region"] == number]
        assert members == list(range(region["first_op"], region["first_op"] + region["op_count"]))
    # An output that is another output or an input as well is copied, after all else.
    unexplained = {op["kind"] for op in ops if op["region"] is None and not op["reason"]}
    assert unexplained <= {"reshape"}


@pytest.mark.parametrize("seed", SEEDS)
def test_f32_matches_onnx_runtime(quench, install, seed):
    graph = RandomCnn(seed).build()
    samples = graph.samples(2)
    flags = random_targets(install, graph, seed, lambda _: {})
    assert_well_formed(quench.compile(graph, None, *flags))
    assert worst_error(graph.expected(samples), quench.run(samples)) < 1e-5


@pytest.mark.parametrize("seed", SEEDS)
def test_partitioning_a_quantized_model_changes_no_bit(quench, install, seed):
    graph = RandomCnn(1000 + seed).build()
    samples = graph.samples(4)
    quench.compile(graph, samples)
    expected = quench.run(samples, "--engine", "simulator")
    save = ("--calib", "calibration.npz", "--save-after", "quantize")
    quench("compile", "model.onnx", "-o", "model.mlirbc", *save)
    flags = random_targets(install, graph, seed, lambda _: {"float_results": True})
    assert_well_formed(quench.json("compile", "model.mlirbc", "-o", "model.qm", *flags))
    np.testing.assert_equal(quench.run(samples, "--engine", "simulator"), expected)
    # One step of an i8 tensor would be a thousand times this.
    assert worst_error(expected, quench.run(samples)) < 1e-5


@pytest.mark.parametrize("seed", SEEDS)
def test_targets_with_unlike_constraints_give_the_simulators_integers(quench, install, seed):
    graph = RandomCnn(2000 + seed).build()
    samples = graph.samples(4)
    summary = quench.compile(
        graph, samples, *random_targets(install, graph, seed, some_constraints)
    )
    assert_well_formed(summary)
    assert summary["exact"]
    quench.assert_engines_agree(samples, ["avx2"])
    assert worst_error(graph.expected(samples), quench.run(samples)) < 0.2


@pytest.mark.parametrize("seed", SEEDS)
def test_no_product_is_lost_to_scales_that_quench_chose_itself(quench, install, seed):
    choose = random.Random(seed)
    constraints = some_constraints(choose)
    constraints["float_results"] = "rescale" not in constraints and choose.random() < 0.5
    install(ops=INTEGER_OPS, quantization=constraints)
    graph = RandomCnn(3000 + seed).build()
    flags = choose.choice(((), ("--effort", "plain"), ("--integer-outputs",)))
    ops = quench.compile(graph, graph.samples(4), *NPU, *flags)["ops"]
    assert {op["reason"] for op in ops if op["macs"]} == {None}
