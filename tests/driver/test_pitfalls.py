"""Models on which other quantizers are known to go silently wrong."""

import numpy as np
import pytest

from benchmarks.peer import sqnr_db
from tests.support.command import INSTRUCTION_SETS
from tests.support.onnx_graph import Graph


def in_int8(quench, graph, y, samples=None):
    """What ONNX Runtime and the artifact give for `y`, once every op with weights is in int8."""
    graph.output(y)
    samples = samples or graph.samples(8)
    ops = quench.compile(graph, samples)["ops"]
    assert {op["precision"] for op in ops if op["kind"] in ("conv", "linear")} == {"int8"}
    return graph.expected(samples)[y], quench.run(samples)[y]


def test_sums_of_extreme_products_do_not_saturate(quench):
    graph = Graph()
    y = graph.op("Conv", graph.input([1, 64, 2, 2]), np.full((3, 64, 1, 1), 127.0))
    samples = {"x": np.full((1, 1, 64, 2, 2), 255, np.float32)}
    quench.compile(graph.output(y), samples, "--method", "minmax")
    for isa in INSTRUCTION_SETS:
        np.testing.assert_allclose(quench.run(samples, QUENCH_ISA=isa)[y], 2_072_640, rtol=1e-6)


def test_a_bias_survives_tiny_weights(quench):
    graph = Graph()
    y = graph.op("Conv", graph.input([1, 4, 3, 3]), 1e-7 * graph.weights(2, 4, 1, 1), [5, -4.5])
    expected, actual = in_int8(quench, graph, y)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_filter_of_zeros_keeps_its_bias(quench):
    graph = Graph()
    weights = graph.weights(2, 4, 1, 1)
    weights[1] = 0
    y = graph.op("Conv", graph.input([1, 4, 3, 3]), weights, [0, 0.75])
    expected, actual = in_int8(quench, graph, y)
    np.testing.assert_allclose(actual[:, :, 1], 0.75, rtol=1e-6)
    assert sqnr_db(expected, actual) > 35


def test_an_activation_that_is_always_zero_passes_the_next_bias_on(quench):
    graph = Graph()
    x = graph.op("Conv", graph.input([1, 4, 3, 3]), graph.weights(2, 4, 1, 1), [-100.0, -100])
    expected, actual = in_int8(quench, graph, graph.conv(graph.op("Relu", x), 4))
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_unlike_values_in_a_concatenated_output_both_stay_accurate(quench):
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 8, 6, 6]), 8))
    boxes = graph.op("Mul", graph.op("Sigmoid", graph.conv(x, 4)), 640.0)
    scores = graph.op("Sigmoid", graph.conv(x, 4))
    expected, actual = in_int8(quench, graph, graph.op("Concat", boxes, scores, axis=1))
    for channel in range(8):
        assert sqnr_db(expected[:, :, channel], actual[:, :, channel]) > 35


@pytest.mark.parametrize("quantized", [False, True])
def test_an_overhanging_window_averages_only_what_it_covers(quench, quantized):
    graph = Graph()
    one = np.ones((1, 1, 1))
    window = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    x = graph.op("AveragePool", graph.op("Conv", graph.input([1, 1, 5]), one), **window)
    graph.output(graph.op("Conv", x, one, name="y"))
    samples = {"x": np.float32([[[1, 2, 3, 4, 5]]])}
    quench.compile(graph, samples if quantized else None)
    tolerance = 0.05 if quantized else 0
    np.testing.assert_allclose(quench.run(samples)["y"], [[[1.5, 3.5, 5]]], 0, tolerance)


@pytest.mark.parametrize(
    "window",
    [{"pads": [0, 0, 1, 1], "strides": [2, 2]}, {"auto_pad": "SAME_UPPER", "strides": [3, 4]}],
)
def test_padding_holds_the_zero_point(quench, window):
    graph = Graph()
    y = graph.conv(graph.input([1, 4, 10, 10]), 4, (3, 3), **window)
    samples = {"x": graph.random.uniform(-1, 7, (8, 1, 4, 10, 10)).astype(np.float32)}
    expected, actual = in_int8(quench, graph, y, samples)
    assert sqnr_db(expected[..., -1, -1], actual[..., -1, -1]) > 35


@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("fill", [-np.inf, np.finfo(np.float32).min, -1e4])
def test_the_fill_before_a_max_pool_does_not_set_the_range(quench, fill, ceil_mode):
    graph = Graph()
    x = graph.op("Pad", graph.conv(graph.input([1, 4, 8, 8]), 8), [0] * 6 + [1, 1], fill)
    x = graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=ceil_mode)
    assert sqnr_db(*in_int8(quench, graph, graph.conv(x, 4))) > 30


def test_a_small_branch_that_is_also_concatenated_keeps_its_own_scale(quench):
    graph = Graph()
    x = graph.input([1, 4, 6, 6])
    small = graph.conv(x, 4)
    large = graph.op("Conv", x, 300 * graph.weights(4, 4, 1, 1))
    graph.output(graph.conv(graph.op("Concat", small, large, axis=1), 4))
    assert sqnr_db(*in_int8(quench, graph, graph.conv(small, 4))) > 30


def test_silu_between_small_convolutions_hides_no_round_trip_through_float(quench):
    graph = Graph()
    x = graph.input([1, 16, 8, 8])
    for _ in range(3):
        x = graph.conv(x, 16)
        x = graph.op("Mul", x, graph.op("Sigmoid", x))
    ops = quench.compile(graph.output(graph.conv(x, 16)), graph.samples(8))["ops"]
    first, *_, last = (index for index, op in enumerate(ops) if op["kind"] == "conv")
    # What is fused with a convolution never reaches memory.
    steps = [(op["kind"], op["precision"]) for op in ops[first : last + 1] if not op["fused"]]
    assert steps == [("conv", "int8")] * 4


@pytest.mark.parametrize("magnitude", [1e-12, 1e12])
def test_accuracy_does_not_depend_on_the_unit(quench, magnitude):
    graph = Graph()
    x = graph.op("Conv", graph.input([1, 4, 6, 6]), graph.weights(8, 4, 1, 1))
    y = graph.op("Conv", graph.op("Relu", x), graph.weights(4, 8, 1, 1))
    samples = {"x": graph.samples(8)["x"] * np.float32(magnitude)}
    assert sqnr_db(*in_int8(quench, graph, y, samples)) > 30


@pytest.mark.parametrize("function", ["Sqrt", "Log", "Reciprocal"])
def test_a_product_before_a_pole_stays_finite(quench, function):
    graph = Graph()
    x = graph.input([1, 16, 8])
    power = graph.op("Pow", graph.op("MatMul", x, graph.weights(8, 8)), 2.0)
    bands = graph.op("Add", graph.op("MatMul", power, np.eye(8) + 1e-3), 1e-6)
    y = graph.op(function, graph.op("Transpose", bands, perm=[0, 2, 1]))
    samples = graph.output(y).samples(8)
    ops = quench.compile(graph, samples)["ops"]
    assert [op["precision"] for op in ops if op["kind"] == "linear"] == ["int8", "f32"]
    samples["x"][0] = 0
    assert np.isfinite(quench.run(samples)[y]).all()


@pytest.mark.parametrize("sentinel", [-np.inf, -3.4e38, -1e4])
def test_a_masks_sentinel_does_not_set_a_range(quench, sentinel):
    graph = Graph()
    scores = graph.op("MatMul", graph.input([1, 8, 8]), graph.weights(8, 8))
    weights = graph.op("Softmax", graph.op("Add", scores, graph.input([1, 1, 8], name="mask")))
    y = graph.op("MatMul", weights, graph.weights(8, 8))
    samples = graph.samples(16)
    samples["mask"][...] = 0
    samples["mask"][..., 5:] = sentinel
    expected, actual = in_int8(quench, graph, y, samples)
    assert sqnr_db(expected, actual) > 33


@pytest.mark.parametrize("norm", [None, "before", "after"])
def test_a_few_outlier_channels_in_a_residual_stream_do_no_harm(quench, norm):
    graph = Graph()
    loudness = np.ones(64)
    loudness[[5, 40]] = 100, -100
    quiet = loudness == 1

    def normalized(x):
        return graph.op("LayerNormalization", x, np.full(64, 90.0), np.zeros(64))

    x = graph.input([1, 32, 64])
    for _ in range(3):
        inner = normalized(x) if norm == "before" else x
        inner = graph.op(
            "Relu", graph.op("MatMul", inner, graph.weights(64, 64) / loudness[:, None])
        )
        x = graph.op("Add", x, graph.op("MatMul", inner, graph.weights(64, 64) * loudness))
        x = normalized(x) if norm == "after" else x
    # As in trained models, the loud channels stay far from zero, so a norm has a steady divisor.
    samples = {"x": np.float32((graph.samples(64)["x"] + 5 * ~quiet) * loudness)}
    expected, actual = in_int8(quench, graph, x, samples)
    assert sqnr_db(expected[..., quiet], actual[..., quiet]) > 30


def test_what_would_overflow_f16_stays_f32(quench):
    graph = Graph()
    x = graph.op("Add", graph.op("MatMul", graph.input([4, 16]), graph.weights(16, 16)), 300.0)
    x = graph.op("LayerNormalization", x, np.ones(16), np.zeros(16))
    x = graph.op("MatMul", x, 1e6 * graph.weights(16, 16))
    y = graph.op("MatMul", graph.op("Abs", x), graph.weights(16, 16))
    samples = graph.output(y).samples(8)
    ops = quench.compile(graph, samples, "--precision", "f16")["ops"]
    layers = [(op["precision"], op["weights"]) for op in ops if op["kind"] == "linear"]
    assert layers == [("f16", "f16"), ("f16", "f32"), ("f32", "f16")]
    assert sqnr_db(graph.expected(samples)[y], quench.run(samples)[y]) > 60
