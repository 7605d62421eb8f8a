"""`quench split --target`: a cut may divide a region, and changes no result."""

import os

import pytest

from tests.driver.random_cnn import RandomCnn
from tests.support.chains import CHAIN, cuts, split
from tests.support.command import assert_same
from tests.targets.manifests import NPU, STRICTEST, chain, places
from tests.targets.test_random_partitions import random_targets

SEEDS = range(int(os.environ.get("QUENCH_TEST_SEEDS", "24")) // 2)
INT8 = ("--calib", "calibration.npz")


def inspect_parts(quench, report):
    return [quench.json("inspect", f"parts/{part['file']}") for part in report["parts"]]


@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
def test_each_piece_of_a_region_stays_on_its_target(quench, install, layout):
    install(layout=layout, quantization=STRICTEST)
    graph = chain("a", "b", "c")
    samples = graph.samples(4)
    assert len(quench.compile(graph, samples, *NPU)["regions"]) == 1
    parts = inspect_parts(quench, split(quench, *INT8, *NPU, "--at", "a,b"))
    assert [list(places(part).values()) for part in parts] == [["npu"]] * 3
    assert [len(part["regions"]) for part in parts] == [1] * 3
    # A channels-first target gets one transpose at each end, and the CPU its inverse.
    assert len(parts[1]["ops"]) == {"nhwc": 1, "nchw": 5}[layout]
    expected = quench.run(samples)
    for flags in [(), ("--one-at-a-time",), ("--portable",), ("--engine", "simulator")]:
        assert_same(quench.run(samples, *flags, artifact=CHAIN), expected, flags)

    def compare(model, *flags):
        report = quench.json("compare", "model.onnx", model, "--data", "data.npz", *flags)
        return report["outputs"], {layer["tensor"]: layer["sqnr_db"] for layer in report["layers"]}

    outputs, layers = compare("model.qm")
    assert compare(CHAIN) == (outputs, layers)
    assert compare(CHAIN, "--one-at-a-time")[0] == outputs


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_partition_is_exact_at_every_cut(quench, install, seed):
    graph = RandomCnn(4000 + seed).build()
    samples = graph.samples(3)
    flags = random_targets(install, graph, seed, lambda _: {"rescale": "fixed_point"})
    quench.compile(graph, samples, *flags)
    expected = quench.run(samples, "--engine", "simulator")
    most = len(cuts(quench, *INT8, *flags)) + 1
    for count in (min(3, most), most):
        split(quench, *INT8, *flags, "--parts", count)
        assert_same(quench.run(samples, "--engine", "simulator", artifact=CHAIN), expected)


def test_device_options_reach_the_parts_that_have_the_target(quench, install):
    install()
    graph = chain("a", "b")
    samples = graph.samples(4)
    flags = (*NPU, "--placement", '{"node": "a", "target": "cpu"}', "--strip-portable")
    quench.compile(graph, samples, *flags)
    parts = inspect_parts(quench, split(quench, *INT8, *flags, "--at", "a"))
    assert [part["stripped"] for part in parts] == [False, True]
    options = ("--device", 0, "--target-option", "trace=true")
    assert_same(quench.run(samples, *options, artifact=CHAIN), quench.run(samples))
    assert quench.json("bench", CHAIN, "--seconds", 0.01, *options)["whole"]["p50_ms"] > 0
    assert quench.json("compare", "model.onnx", CHAIN, "--data", "data.npz")["samples"] == 4
    run = ("run", CHAIN, "data.npz", "-o", "result.npz")
    assert "no option 'trac'" in quench.refusal(*run, "--target-option", "trac=true")
    assert "device 7" in quench.refusal(*run, "--device", 7, "--one-at-a-time")
    assert "stripped" in quench.refusal(*run, "--engine", "simulator")
