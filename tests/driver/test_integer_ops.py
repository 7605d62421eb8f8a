"""Each op computes in int8 between two convolutions, accurately and the same everywhere."""

import numpy as np
import pytest

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph

CHANNELS = 16
SAME = {"pads": [1] * 4}
POOL = {"kernel_shape": [3, 3], "strides": [2, 2], **SAME}


def resize(mode):
    return lambda g, x: g.op("Resize", x, "", [1.0, 1, 2, 2], mode=mode)


def with_branch(kind, **attributes):
    return lambda g, x: g.op(kind, x, g.conv(x, CHANNELS), **attributes)


def activation(kind):
    return "lookup", lambda g, x: g.op(kind, x)


# The kind that `inspect` must show, and how to add the op to a graph.
CASES = {
    "conv": ("conv", lambda g, x: g.conv(x, 24, (3, 3), **SAME)),
    "dilated": ("conv", lambda g, x: g.conv(x, 24, (3, 3), dilations=[2, 2])),
    "grouped": ("conv", lambda g, x: g.conv(x, 24, (3, 3), group=2)),
    "depthwise": ("conv", lambda g, x: g.conv(x, CHANNELS, (3, 3), group=CHANNELS, **SAME)),
    "transposed": ("conv_transpose", lambda g, x: g.conv_transpose(x, 8, (4, 4), strides=[2, 2])),
    "batch_norm": ("conv", lambda g, x: g.batch_norm(g.op("Relu", x))),
    "linear": ("linear", lambda g, x: g.op("MatMul", x, g.weights(9, 9))),
    "matmul": ("matmul", with_branch("MatMul")),
    "add": ("add", with_branch("Add")),
    "sub": ("add", with_branch("Sub")),
    "mul": ("mul", with_branch("Mul")),
    "gate": ("mul", lambda g, x: g.op("Mul", x, g.op("GlobalMaxPool", x))),
    "concat": ("concat", with_branch("Concat", axis=1)),
    "max_pool": ("max_pool", lambda g, x: g.op("MaxPool", x, **POOL)),
    "average_pool": ("average_pool", lambda g, x: g.op("AveragePool", x, **POOL)),
    "global_average": ("reduce_mean", lambda g, x: g.op("GlobalAveragePool", x)),
    "nearest": ("resize", resize("nearest")),
    "bilinear": ("resize", resize("linear")),
    "cubic": ("resize", resize("cubic")),
    "pad": ("pad", lambda g, x: g.op("Pad", x, [0, 0, 1, 2] * 2, mode="reflect")),
    "relu": ("conv", lambda g, x: g.op("Relu", x)),
    "silu": ("lookup", lambda g, x: g.op("Mul", x, g.op("Sigmoid", x))),
    **{kind: activation(kind) for kind in ("Sigmoid", "Tanh", "HardSwish", "LeakyRelu", "Elu")},
}


@pytest.mark.parametrize("case", CASES)
def test_an_op_between_convolutions_runs_in_int8(quench, case):
    kind, add = CASES[case]
    graph = Graph()
    x = graph.conv(graph.input([1, 8, 9, 9]), CHANNELS)
    graph.output(graph.conv(add(graph, x), 8, name="y"))
    samples = graph.samples(8)

    ops = quench.compile(graph, samples)["ops"]
    computing = [op for op in ops if op["kind"] not in ("transpose", "reshape")]
    assert [op["kind"] for op in computing if op["precision"] != "int8"] == ["quantize"]
    assert [op["name"] for op in computing if op["type"] != "i8"] == ["y"]
    assert kind in [op["kind"] for op in computing]
    assert sqnr_db(graph.expected(samples)["y"], quench.run(samples)["y"]) > 28
    quench.assert_engines_agree(samples)


def test_a_float_output_comes_from_the_accumulator_and_not_through_8_bits(quench):
    graph = Graph()
    graph.output(graph.conv(graph.input([1, 8, 32, 32]), 1, name="y"))
    samples = graph.samples(1)
    quench.compile(graph, samples)
    assert len(np.unique(quench.run(samples)["y"])) > 900
