"""Shuffles and changes between depth and space move as little as they can."""

import numpy as np
import pytest

from tests.support.onnx_graph import Graph

SIDE = 6
CHANNELS = 12


def shuffle(graph, x):
    groups = graph.op("Reshape", x, [1, 3, CHANNELS // 3, SIDE, SIDE])
    mixed = graph.op("Transpose", groups, perm=[0, 2, 1, 3, 4])
    return graph.op("Reshape", mixed, [1, CHANNELS, SIDE, SIDE])


def inner_transposes(quench, graph, x):
    """The shapes of all transposes but those of the model's input and output."""
    graph = graph.output(graph.conv(x, 5))
    samples = graph.samples(1)
    summary = quench.compile(graph)
    (expected,) = graph.expected(samples).values()
    (actual,) = quench.run(samples).values()
    np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())
    return [op["shape"] for op in summary["ops"] if op["kind"] == "transpose"][1:-1]


def stem(graph):
    return graph.op("Relu", graph.conv(graph.input([1, 3, SIDE, SIDE], "x"), CHANNELS))


def test_a_shuffle_goes_into_the_weights_before_it(quench):
    graph = Graph(1)
    pooled = graph.op("MaxPool", shuffle(graph, stem(graph)), kernel_shape=[2, 2])
    assert inner_transposes(quench, graph, pooled) == []


def test_a_shuffle_goes_into_the_weights_after_it(quench):
    graph = Graph(2)
    pooled = graph.op("MaxPool", stem(graph), kernel_shape=[3, 3], pads=[1] * 4)
    assert inner_transposes(quench, graph, shuffle(graph, pooled)) == []


def test_a_shuffle_between_a_concat_and_a_split_stays_channels_last(quench):
    graph = Graph(3)
    x = stem(graph)
    for _ in range(3):
        left, right = graph.op("Split", x, [CHANNELS // 2] * 2, axis=1, results=2)
        x = shuffle(graph, graph.op("Concat", left, graph.conv(right, CHANNELS // 2), axis=1))
    assert inner_transposes(quench, graph, x) == [[1, SIDE, SIDE, CHANNELS // 3, 3]] * 2


@pytest.mark.parametrize("mode", ["CRD", "DCR"])
def test_depth_to_space_moves_whole_pixels(quench, mode):
    graph = Graph(4)
    x = graph.op("DepthToSpace", stem(graph), blocksize=2, mode=mode)
    assert inner_transposes(quench, graph, x) == [[1, SIDE, 2, SIDE, 2, CHANNELS // 4]]
