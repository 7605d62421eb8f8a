"""Artifacts that were compiled here give the simulator's results on emulated Arm CPUs.

Golden vectors hold a digest of every op's result, so each replay checks far more than the outputs.
The real CNNs run when QUENCH_TEST_DATA names their folder.
"""

import os
import re

import numpy as np
import onnx
import pytest

from benchmarks import catalog, product
from tests.compatibility import frozen
from tests.driver.random_cnn import RandomCnn
from tests.support.command import BAD_INPUT
from tests.support.onnx_graph import Graph
from tests.support.replay import CHECK_ONLY, DIFFERS, Replay

FASHION = product.REPOSITORY / "examples" / "fashion"
RUNNER = (product.program().parent.parent / "aarch64" / "bin" / "quench-replay").resolve()
GOLDEN = ("golden", "model.qm", "-o", "model.qg")

# QEMU's CPUs, with the instruction set that each must get.
CPUS = {"cortex-a53": "neon", "cortex-a76": "dotprod", "max": "i8mm"}
# The kernels that a set may give to an int8 op with weights.
PRODUCT = "(conv|conv_transpose|linear)"
INT8_KERNELS = {
    "neon": f"neon ({PRODUCT} (words|widened)|winograd .x.|depthwise)",
    "dotprod": f"dotprod ({PRODUCT}|depthwise)",
    "i8mm": f"i8mm ({PRODUCT}( matrices)?|depthwise)",
}


def emulated(quench, cpu, *flags):
    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu, *flags, RUNNER]
    return Replay(quench.folder, command)


def replay_everywhere(quench, *flags):
    """Checks model.qg here and on each CPU. Gives every op's kernel, by instruction set."""
    Replay(quench.folder).assert_agrees("model.qg", *flags)
    kernels = {}
    for cpu, instruction_set in CPUS.items():
        report = emulated(quench, cpu).assert_agrees("model.qg", *flags, QUENCH_ISA="")
        assert report["instruction_set"] == instruction_set
        kernels[instruction_set] = report["kernels"]
    return kernels


def assert_same_integers(quench, *flags):
    """As above, for an int8 model.qm, whose products must all have each set's own kernels."""
    summary = quench.json("inspect", "model.qm")
    assert summary["exact"]
    products = [
        index
        for index, op in enumerate(summary["ops"])
        if re.fullmatch(PRODUCT, op["kind"]) and op["precision"] == "int8"
    ]
    assert products
    chosen = {
        instruction_set: {kernels[index] for index in products}
        for instruction_set, kernels in replay_everywhere(quench, *flags).items()
    }
    for instruction_set, kernels in chosen.items():
        assert all(re.fullmatch(INT8_KERNELS[instruction_set], each) for each in kernels), kernels
    return chosen


def network(fault=0.0):
    """One of each product. `fault` is added to a weight of the depthwise convolution."""
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 3, 14, 14]), 40, (3, 3)))
    weights = graph.weights(40, 1, 3, 3)
    weights[5, 0, 1, 1] += fault
    x = graph.op("Relu", graph.op("Conv", x, weights, group=40, name="depthwise"))
    x = graph.op("HardSwish", graph.conv(x, 64))
    x = graph.op("Relu", graph.conv(x, 64, (3, 3)))
    x = graph.conv_transpose(x, 12, (2, 2), strides=(2, 2))
    x = graph.op("Flatten", graph.op("MaxPool", x, kernel_shape=(4, 4), strides=(4, 4)))
    return graph.output(graph.op("Gemm", x, graph.weights(10, graph.shape(x)[1]), transB=1))


@pytest.mark.parametrize("cpu", [None, "x86-64-v3", "cortex-a53", "neoverse-n2", "cortex-m4"])
def test_the_bundled_model_runs_anywhere_whatever_it_is_packed_for(quench, cpu):
    flags = ("--calib", FASHION / "calibration.npy", *(("--cpu", cpu) if cpu else ()))
    quench("compile", FASHION / "model.onnx", "-o", "model.qm", *flags)
    assert quench.json(*GOLDEN, "--data", FASHION / "test.npy")["samples"] == 10
    assert "i8mm conv matrices" in assert_same_integers(quench)["i8mm"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("QUENCH_TEST_SEEDS", "60")) // 3))
def test_a_random_cnn_gives_the_same_integers(quench, seed):
    graph = RandomCnn(seed).build()
    quench.compile(graph, graph.samples(4), "--cpu", ("cortex-a53", "neoverse-n2")[seed // 2 % 2])
    quench(*GOLDEN, "--data", "calibration.npz")
    assert_same_integers(quench, "--threads", 1 + seed % 2)


@pytest.mark.skipif(
    not os.environ.get(catalog.DATA_VARIABLE), reason=f"{catalog.DATA_VARIABLE} is not set"
)
@pytest.mark.parametrize("name", catalog.SIX_CNNS)
def test_a_real_cnn_gives_the_same_integers(quench, name):
    model = next(each for each in catalog.six_cnns() if each.name == name)
    calibration = catalog.samples(model, None, "calibration")[:4]
    product.compile_model(model, quench.folder / "model.qm", calibration)
    np.save(quench.folder / "photo.npy", catalog.samples(model, None, "evaluation")[:1])
    quench(*GOLDEN, "--data", "photo.npy")
    assert "i8mm conv matrices" in assert_same_integers(quench)["i8mm"]


@pytest.mark.parametrize("precision", ["f32", "f16", "int16", "int4"])
def test_the_other_precisions_agree(quench, precision):
    graph = network()
    samples = None if precision == "f32" else graph.samples(4)
    summary = quench.compile(graph, samples, "--precision", precision)
    quench(*GOLDEN, "--samples", 1)
    for instruction_set, kernels in replay_everywhere(quench).items():
        for op, kernel in zip(summary["ops"], kernels, strict=True):
            assert not re.fullmatch(PRODUCT, op["kind"]) or kernel.startswith(instruction_set)


@pytest.mark.parametrize(
    "artifact", sorted(frozen.ARTIFACTS.glob("*.qm")), ids=lambda path: path.stem
)
def test_a_frozen_artifact_agrees(quench, artifact):
    """tests/compatibility holds the simulator to the results that each first gave."""
    summary = frozen.read_json(artifact.with_suffix(".json"))["inspect"]
    samples = frozen.read_samples(artifact.with_suffix(".npz"), "input")
    if summary["stripped"]:
        pytest.skip("only its device can run it")
    # Noise could be an index that is out of range.
    data = () if frozen.PHOTO in samples[0] else ("--data", quench.save("data.npz", samples[0]))
    quench("golden", artifact, "-o", "model.qg", *data)
    replay_everywhere(quench, "--portable")


@pytest.fixture
def int8_network(quench):
    graph = network()
    quench.compile(graph, graph.samples(4), "--effort=plain", "--save-scheme=scheme.json")
    quench(*GOLDEN, "--samples", 1)


@pytest.mark.usefixtures("int8_network")
def test_quench_isa_caps_the_choice(quench):
    for cpu, cap, expected in [
        ("max", "portable", "portable"),
        ("max", "neon", "neon"),
        ("max", "dotprod", "dotprod"),
        ("cortex-a53", "i8mm", "neon"),
    ]:
        report = emulated(quench, cpu).assert_agrees("model.qg", QUENCH_ISA=cap)
        assert report["instruction_set"] == expected
    message = emulated(quench, "max")("model.qg", status=BAD_INPUT, QUENCH_ISA="avx2")
    assert all(word in message for word in ("QUENCH_ISA", "avx2", "dotprod"))


@pytest.mark.usefixtures("int8_network")
@pytest.mark.parametrize("cpu", CPUS)
def test_one_wrong_weight_is_traced_to_its_op(quench, cpu):
    onnx.save(network(fault=0.1).model, quench.folder / "other.onnx")
    quench("compile", "other.onnx", "-o", "other.qm", "--scheme", "scheme.json")
    arguments = ("model.qg", "--artifact", "other.qm", *CHECK_ONLY)
    difference = emulated(quench, cpu).json(*arguments, status=DIFFERS)["difference"]
    assert (difference["name"], difference["kernel"]) == ("depthwise", f"{CPUS[cpu]} depthwise")
