"""Layers on large images run together, a few rows at a time."""

import numpy as np
import pytest

from tests.support.onnx_graph import Graph

SIDE = 96
WIDE = 64


def inverted_residuals(batch=1, rows=SIDE):
    """The start of a MobileNet, with a dense 3x3 layer and a pool behind it."""
    graph = Graph(3)

    def layer(x, outputs, inputs, size, **attributes):
        weights = graph.weights(outputs, inputs, size, size)
        return graph.op("Conv", x, weights, pads=[size // 2] * 4, **attributes)

    x = layer(graph.input([batch, 3, rows, SIDE], "x"), 8, 3, 3)
    for stride in (1, 2):
        y = graph.op("Relu", layer(x, WIDE, 8, 1))
        y = graph.op("Relu", layer(y, WIDE, 1, 3, group=WIDE, strides=[stride] * 2))
        y = layer(y, 8, WIDE, 1)
        x = graph.op("Add", x, y) if stride == 1 else y
    x = graph.op("MaxPool", layer(x, WIDE, 8, 3), kernel_shape=[3, 3], strides=[2, 2])
    return graph.output(x)


@pytest.mark.parametrize("batch, rows", [(1, SIDE), (2, SIDE - 3)])
def test_f32_needs_less_memory_than_one_wide_tensor(quench, batch, rows):
    graph = inverted_residuals(batch, rows)
    samples = graph.samples(1)
    summary = quench.compile(graph)
    assert summary["arena_bytes"] + summary["scratch_bytes"] < batch * rows * SIDE * WIDE * 4 / 2
    assert summary["live_bytes"] <= summary["arena_bytes"] <= 1.1 * summary["live_bytes"]
    (expected,) = graph.expected(samples).values()
    (alone,) = quench.run(samples).values()
    np.testing.assert_allclose(alone, expected, atol=1e-4 * np.abs(expected).max())
    (shared,) = quench.run(samples, "--threads", 3).values()
    np.testing.assert_array_equal(shared, alone)


def test_int8_needs_less_memory_than_one_wide_tensor_and_stays_exact(quench):
    graph = inverted_residuals()
    samples = graph.samples(2)
    summary = quench.compile(graph, samples, "--effort", "plain")
    assert summary["arena_bytes"] + summary["scratch_bytes"] < SIDE * SIDE * WIDE
    quench.assert_engines_agree(samples)


def test_a_concat_is_a_copy_where_its_views_would_leave_the_arena_idle(quench):
    graph = Graph(5)
    x = graph.conv(graph.input([1, 4, 16, 16], "x"), 4)
    early = graph.conv(x, 8)
    late = graph.conv(graph.conv(graph.conv(x, 128), 128), 96)
    summary = quench.compile(graph.output(graph.conv(graph.op("Concat", early, late, axis=1), 4)))
    assert summary["arena_bytes"] <= 1.1 * summary["live_bytes"]
