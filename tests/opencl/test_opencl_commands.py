"""The opencl target as a user meets it."""

import numpy as np
import pytest

from tests.driver.random_cnn import RandomCnn
from tests.driver.test_random_cnns import worst_error
from tests.support.command import assert_same
from tests.support.onnx_graph import Graph
from tests.support.opencl import CONVOLUTIONS, targets_of, use_pocl
from tests.support.plugins import cases

# The rule puts even the smallest region on the device.
ON_DEVICE = ("--target", "opencl,cpu", "--placement", '{"target": "opencl"}')
# With this, PoCL can build no kernel from source.
NO_COMPILER = {"POCL_EXTRA_BUILD_FLAGS": "-Dget_global_id=@"}


@pytest.fixture(autouse=True)
def pocl(monkeypatch, tmp_path):
    use_pocl(monkeypatch, tmp_path)


def small_cnn(seed=0):
    graph = Graph(seed)
    x = graph.op("Relu", graph.conv(graph.input([1, 3, 12, 12]), 8, (3, 3)))
    return graph.output(graph.conv(x, 8, (3, 3), group=8))


def listing(quench, **environment):
    targets = quench.json("targets", **environment)["targets"]
    return next(each for each in targets if each["name"] == "opencl")


@pytest.mark.parametrize("seed", range(12))
def test_a_random_cnn_in_f32_matches_onnx_runtime(quench, seed):
    graph = RandomCnn(seed).build()
    samples = graph.samples(2)
    assert targets_of(quench.compile(graph, None, *ON_DEVICE), CONVOLUTIONS) == {"opencl"}
    assert worst_error(graph.expected(samples), quench.run(samples)) < 1e-5


@pytest.mark.parametrize("seed", range(12, 24))
def test_a_random_cnn_in_int8_gives_the_simulators_integers(quench, seed):
    graph = RandomCnn(seed).build()
    samples = graph.samples(4)
    assert targets_of(quench.compile(graph, samples, *ON_DEVICE), CONVOLUTIONS) == {"opencl"}
    # One step of an i8 tensor would be a thousand times this.
    assert worst_error(quench.run(samples, "--engine", "simulator"), quench.run(samples)) < 1e-6


def test_a_second_load_builds_no_program_and_changed_weights_miss_the_cache(quench):
    graph = small_cnn()
    samples = graph.samples(4)
    quench.compile(graph, samples, *ON_DEVICE)
    run = ("run", "model.qm", quench.save("data.npz", samples), "-o", "result.npz")
    refused = quench.refusal(*run, **NO_COMPILER)
    assert "could not build a kernel" in refused
    assert "compile the model again" not in refused
    first = quench.run(samples)
    assert_same(quench.run(samples, POCL_KERNEL_CACHE="0", **NO_COMPILER), first)
    assert "could not build a kernel" in quench.refusal(*run, "--no-cache", **NO_COMPILER)

    quench.compile(small_cnn(seed=1), samples, *ON_DEVICE)
    assert "could not build a kernel" in quench.refusal(*run, **NO_COMPILER)
    retrained = quench.run(samples)
    assert_same(retrained, quench.run(samples, "--engine", "simulator"))
    assert not any(np.array_equal(retrained[name], first[name]) for name in first)


def test_options_and_tuning_change_no_result(quench):
    graph = small_cnn()
    samples = graph.samples(4)
    quench.compile(graph, samples, *ON_DEVICE)
    expected = quench.run(samples, "--engine", "simulator")
    for flags in (("pixels=1",), ("work_group_size=5",), ("pixels=1", "--autotune")):
        quench.compile(graph, samples, *ON_DEVICE, "--target-option", *flags)
        assert_same(quench.run(samples), expected)


def test_it_passes_plugin_check(quench):
    report = quench.json("plugin", "check", "opencl")
    assert report["passed"]
    assert {case["reason"] for case in cases(report, "untested")} == {"it is too large to simulate"}


def test_targets_lists_the_devices(quench):
    target = listing(quench)
    assert target["available"]
    assert target["devices"][0]["name"]


@pytest.mark.parametrize(
    ("variable", "reason"),
    [("QUENCH_OPENCL_LIBRARY", "names no library"), ("OCL_ICD_VENDORS", "OpenCL has no driver")],
)
def test_without_opencl_a_model_compiles_and_runs_its_portable_copy(quench, variable, reason):
    (quench.folder / "empty").mkdir()
    missing = {variable: str(quench.folder / "empty")}
    target = listing(quench, **missing)
    assert not target["available"]
    assert reason in target["reason"]

    graph = small_cnn()
    samples = graph.samples(4)
    quench.compile(graph, samples, *ON_DEVICE)
    flags = ("--calib", "calibration.npz", *ON_DEVICE)
    quench("compile", "model.onnx", "-o", "other.qm", *flags, **missing)
    assert (quench.folder / "other.qm").read_bytes() == (quench.folder / "model.qm").read_bytes()
    assert_same(quench.run(samples, "--portable", **missing), quench.run(samples))
    assert reason in quench.refusal("run", "model.qm", "data.npz", "-o", "result.npz", **missing)
