"""Equalization, weight rounding and bias correction: what `--effort full` adds."""

import numpy as np
import pytest

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph

CHANNELS = 16
# The loudest channel is 100 times the quietest.
LOUDNESS = np.geomspace(0.01, 1, CHANNELS)


def uneven(graph, x):
    weights = graph.weights(CHANNELS, graph.shape(x)[1], 1, 1)
    return graph.op("Conv", x, weights * LOUDNESS[:, None, None, None])


def evening_out(graph, x):
    """A depthwise convolution that makes every channel matter equally again."""
    loudness = np.resize(LOUDNESS, graph.shape(x)[1])
    weights = graph.weights(len(loudness), 1, 3, 3) / loudness[:, None, None, None]
    return graph.op("Conv", x, weights, group=len(loudness))


def gain_db(quench, graph, y, prepare=lambda samples: samples):
    """Of full effort over plain, on samples apart from those for calibration."""
    graph.output(y)
    calibration, evaluation = prepare(graph.samples(16)), prepare(graph.samples(4))
    figures = []
    for effort in ("plain", "full"):
        quench.compile(graph, calibration, "--effort", effort)
        figures.append(sqnr_db(graph.expected(evaluation)[y], quench.run(evaluation)[y]))
    quench.assert_engines_agree(evaluation)
    return figures[1] - figures[0]


BETWEEN = {
    "nothing": lambda graph, x: uneven(graph, x),
    "relu": lambda graph, x: graph.op("Relu", uneven(graph, x)),
    "relu6": lambda graph, x: graph.op("Clip", uneven(graph, x), 0.0, 6.0),
    "hard_swish": lambda graph, x: graph.op("HardSwish", uneven(graph, x)),
    "max_pool": lambda graph, x: graph.op("MaxPool", uneven(graph, x), kernel_shape=[2, 2]),
    "add": lambda graph, x: graph.op("Add", uneven(graph, x), uneven(graph, x)),
    "concat": lambda graph, x: graph.op("Concat", uneven(graph, x), uneven(graph, x), axis=1),
}


@pytest.mark.parametrize("between", BETWEEN)
def test_quiet_channels_get_their_own_scale(quench, between):
    graph = Graph()
    y = evening_out(graph, BETWEEN[between](graph, graph.input([1, 8, 16, 16])))
    assert gain_db(quench, graph, y) > 10


def test_compare_undoes_the_channels_factors(quench):
    graph = Graph()
    inner = graph.op("Relu", uneven(graph, graph.input([1, 8, 16, 16])))
    quench.compile(graph.output(evening_out(graph, inner)), graph.samples(16))
    layers = quench.json("compare", "model.onnx", "model.qm", "--data", "calibration.npz")["layers"]
    assert next(layer["sqnr_db"] for layer in layers if layer["tensor"] == inner) > 30


@pytest.mark.parametrize("reader", ["Identity", "Sigmoid"])
def test_channels_that_others_read_as_they_are_stay_unscaled(quench, reader):
    graph = Graph()
    inner = uneven(graph, graph.input([1, 8, 16, 16]))
    other = graph.op(reader, inner)
    samples = graph.output(evening_out(graph, inner), other).samples(8)
    quench.compile(graph, samples)
    assert sqnr_db(graph.expected(samples)[other], quench.run(samples)[other]) > 30


def exact_pixels(values):
    """Whole numbers that span 0..255, so that only the weights' rounding adds error."""
    pixels = np.clip(np.rint(values), 0, 255).astype(np.float32)
    pixels.reshape(len(pixels), -1)[:, :2] = 0, 255
    return pixels


def test_the_bias_takes_up_the_mean_error_of_the_weights(quench):
    graph = Graph()
    y = graph.conv(graph.input([1, 32, 32, 32]), 8)

    def bright(samples):
        return {"x": exact_pixels(200 + 10 * samples["x"])}

    assert gain_db(quench, graph, y, bright) > 15


def test_rounding_errors_cancel_between_correlated_inputs(quench):
    graph = Graph()
    y = graph.conv(graph.input([1, 32, 32, 32]), 8)

    def correlated(samples):
        values = 60 * samples["x"][:, :, :1] + 2 * samples["x"]
        return {"x": exact_pixels(128 + values) - 128}

    assert gain_db(quench, graph, y, correlated) > 6


def test_a_neuron_that_the_samples_left_silent_keeps_room_to_fire(quench):
    graph = Graph()
    thresholds = np.where(np.arange(64) % 2, -4.0, 1.0)
    inner = graph.op("Add", graph.op("MatMul", graph.input([1, 16, 64]), np.eye(64)), thresholds)
    y = graph.op("MatMul", graph.op("HardSwish", inner), graph.weights(64, 64))
    calibration, evaluation = graph.output(y).samples(16), graph.samples(4)
    calibration["x"] = np.minimum(calibration["x"], 2.5)
    calibration["x"][0, 0, 0, 0] = 8
    evaluation["x"][..., 1] = 8
    quench.compile(graph, calibration)
    assert sqnr_db(graph.expected(evaluation)[y], quench.run(evaluation)[y]) > 25


def test_one_layer_that_eight_bits_cannot_serve_gets_sixteen_unless_a_rule_forbids(quench):
    graph = Graph()
    x = graph.input([1, 16, 8, 8])
    for _ in range(8):
        x = graph.op("Conv", x, np.linalg.qr(graph.weights(16, 16))[0][..., None, None])
    # It takes differences of channels that share a large common part.
    mixing = np.eye(16) + 40 * np.eye(16)[0]
    differences = np.eye(16) - np.roll(np.eye(16), 1, axis=1)
    y = graph.op("Conv", graph.op("Conv", x, mixing[..., None, None]), differences[..., None, None])
    samples = graph.output(y).samples(16)
    (quench.folder / "rules.json").write_text('{"op": "conv", "precision": "int8"}')
    figures = []
    for flags, last in ((("--rules", "rules.json"), "int8"), ((), "int16")):
        ops = quench.compile(graph, samples, *flags)["ops"]
        assert [op["precision"] for op in ops if op["kind"] == "conv"] == ["int8"] * 9 + [last]
        figures.append(sqnr_db(graph.expected(samples)[y], quench.run(samples)[y]))
    assert figures[1] > figures[0] + 5
