"""Each layer's own error, the layers to blame, and the rules that cure them."""

import json

import numpy as np
import pytest
from onnx import helper

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph

COMPARE = ("compare", "model.onnx", "model.qm", "--data", "calibration.npz")
PLAIN = ("--effort", "plain")
IDENTITY = np.eye(4).reshape(4, 4, 1, 1)


def by_name(report):
    """The first layer of a name does the work, and later ones only convert its result."""
    return {layer["name"]: layer for layer in reversed(report["layers"])}


def test_own_error_is_that_of_rounding_the_float_models_input(quench):
    graph = Graph()
    x = graph.op("Conv", graph.input([1, 4, 8, 8]), IDENTITY, np.full(4, 300.0), name="offset")
    restored = graph.op("Conv", x, IDENTITY, np.full(4, -300.0), name="restore")
    curved = graph.op("Tanh", restored, name="tanh")
    samples = graph.output(graph.op("Conv", curved, IDENTITY, name="last")).samples(4)
    quench.compile(graph, samples, *PLAIN)
    layers = by_name(quench.json(*COMPARE))

    tensors = quench.dump({"x": samples["x"][0]}, "--engine", "simulator")
    tensors = {each["name"]: each for each in tensors if each["scale"]}

    def rounded(values, name):
        scale, zero = tensors[name]["scale"], tensors[name]["zero_point"]
        return (np.clip(np.rint(values / scale) + zero, -128, 127) - zero) * scale

    x = samples["x"]
    expected = {
        "restore": sqnr_db(x, rounded(x + 300, "offset") - 300),
        "tanh": sqnr_db(np.tanh(x), np.tanh(rounded(x, "restore"))),
        "last": sqnr_db(np.tanh(x), rounded(np.tanh(x), "tanh")),
    }
    own = {name: layers[name]["own_sqnr_db"] for name in expected}
    assert own == pytest.approx(expected, abs=0.3)
    assert layers["last"]["sqnr_db"] < own["last"] - 20
    # The coarse rounding of its result is not its own.
    assert layers["offset"]["own_sqnr_db"] > layers["offset"]["sqnr_db"] + 20


@pytest.mark.parametrize(
    "precision", ["f16", "int16", "int8", "int4", "int8_weights", "int4_weights"]
)
def test_own_error_is_all_the_error_of_the_only_rounded_layer(quench, precision):
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 4, 8, 8]), 64))
    samples = graph.output(graph.conv(x, 8, name="y")).samples(4)
    rules = [{"precision": "f32"}, {"node": "y", "precision": precision}]
    (quench.folder / "rules.json").write_text(json.dumps(rules))
    quench.compile(graph, samples, "--rules", "rules.json")
    expected = sqnr_db(graph.expected(samples)["y"], quench.run(samples)["y"])
    assert 10 < expected < 90
    assert by_name(quench.json(*COMPARE))["y"]["own_sqnr_db"] == pytest.approx(expected, abs=0.2)


def planted():
    """A long chain, with a large error that dies out and a smaller one that reaches the output."""
    graph = Graph()

    def coarse(x, offset, name):
        x = graph.op("Conv", x, IDENTITY, np.full(4, offset))
        return graph.op("Conv", x, IDENTITY, np.full(4, -offset), name=name)

    x = graph.input([1, 4, 8, 8])
    for index in range(12):
        x = graph.op("Conv", x, np.linalg.qr(graph.weights(4, 4))[0].reshape(4, 4, 1, 1))
        if index == 3:
            faint = graph.op("Conv", coarse(x, 2000.0, "harmless"), 1e-3 * IDENTITY)
            x = graph.op("Add", x, faint)
        if index == 7:
            x = coarse(x, 150.0, "harmful")
    return graph.output(x)


def test_the_layer_to_blame_is_the_one_whose_rule_helps(quench):
    graph = planted()
    samples = graph.samples(4)
    quench.compile(graph, samples, *PLAIN)
    report = quench.json(*COMPARE)
    layers, blamed = by_name(report), report["blamed"]
    assert layers["harmless"]["own_sqnr_db"] < layers["harmful"]["own_sqnr_db"]
    assert [each["name"] for each in blamed] == ["harmful"]
    assert blamed[0]["share"] > 0.8
    before = report["outputs"][0]["sqnr_db"]
    assert blamed[0]["output_sqnr_db"] == pytest.approx(before, abs=1)
    assert json.dumps(blamed[0]["rule"]) in quench(*COMPARE).stdout

    (quench.folder / "rules.json").write_text(json.dumps(blamed[0]["rule"]))
    cured = quench.compile(graph, samples, *PLAIN, "--rules", "rules.json")
    assert cured["accuracy"]["outputs"][0]["sqnr_db"] > before + 8


@pytest.mark.parametrize("order", [None, [0, 2, 1]])
def test_the_worst_channels_show_what_the_whole_tensor_hides(quench, order):
    graph = Graph()
    y = graph.op("Conv", graph.input([1, 4, 64]), np.eye(4).reshape(4, 4, 1))
    y = graph.op("Transpose", y, perm=order) if order else y
    samples = graph.output(y).samples(4)
    samples["x"] *= np.float32([640, 640, 3, 640])[:, None]
    quench.compile(graph, samples, *PLAIN)
    output = quench.json(*COMPARE)["outputs"][0]
    axis = 2 if order else 1
    expected, actual = graph.expected(samples)[y], quench.run(samples)[y]
    quiet = sqnr_db(expected.take(2, axis + 1), actual.take(2, axis + 1))
    assert output["channel_axis"] == axis
    assert output["worst_channels"][0] == {"channel": 2, "sqnr_db": pytest.approx(quiet, abs=0.01)}
    assert quiet < 10 < 30 < output["sqnr_db"]


def test_the_layers_of_a_function_are_measured_apart(quench):
    graph = Graph()
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["inner"], "first"),
        helper.make_node("Conv", ["inner", "w"], ["y"], "second"),
    ]
    opsets = list(graph.model.opset_import)
    twice = helper.make_function("local", "Twice", ["x", "w"], ["y"], nodes, opsets)
    graph.model.functions.append(twice)
    graph.model.opset_import.append(helper.make_opsetid("local", 1))
    x = graph.input([1, 4, 4, 4])
    graph.output(graph.op("Twice", x, graph.weights(4, 4, 1, 1), name="call", domain="local"))
    quench.compile(graph, graph.samples(4), *PLAIN)
    layers = [each for each in quench.json(*COMPARE)["layers"] if each["own_sqnr_db"]]
    names = [(each["name"], each["tensor"]) for each in layers]
    assert names == [("call/first", "call/inner"), ("call/second", "call")]


def test_layers_whose_tensors_were_reshaped_away_are_measured_apart(quench):
    graph = Graph()
    x = graph.input([1, 8, 16])
    for name in "abc":
        x = graph.op("Relu", graph.conv(x, 8, (3,), name=name))
    quench.compile(graph.output(x), graph.samples(8))
    layers = [each for each in quench.json(*COMPARE)["layers"] if each["kind"] == "conv"]
    assert [each["name"] for each in layers] == ["a", "b", "c"]
    assert all(25 < each["sqnr_db"] < 60 and 25 < each["own_sqnr_db"] < 60 for each in layers)
