"""Each precision from the command line to both engines, against ONNX Runtime's float results."""

import json

import numpy as np
import pytest
from onnx import TensorProto

from benchmarks.peer import sqnr_db
from tests.support.onnx_graph import Graph


def residual_cnn():
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 64, 9, 9]), 64, (3, 3), pads=[1] * 4))
    inner = graph.op("HardSwish", graph.conv(x, 64, (3, 3), pads=[1] * 4, group=64))
    x = graph.op("MaxPool", graph.op("Add", graph.conv(inner, 64), x), kernel_shape=[2, 2])
    graph.output(graph.op("Conv", x, graph.weights(32, 64, 1, 1), name="y"))
    return graph


def layers(summary, key):
    return [op[key] for op in summary["ops"] if op["kind"] in ("conv", "linear")]


@pytest.mark.parametrize(
    ("precision", "calibrated", "inputs", "weights", "least_db", "share_of_f32"),
    [
        ("f16", False, "f32", "f16", 65, 0.52),
        ("f16", True, "f16", "f16", 60, 0.52),
        ("int16", True, "int16", "int8", 38, 0.28),
        ("int8", True, "int8", "int8", 29, 0.28),
        ("int4", True, "int8", "int4", 16, 0.17),
        ("int8", False, "f32", "int8", 38, 0.28),
        ("int4", False, "f32", "int4", 16, 0.17),
        ("int4_weights", True, "f32", "int4", 16, 0.17),
    ],
)
def test_a_precision_gives_its_types_size_and_accuracy(
    quench, precision, calibrated, inputs, weights, least_db, share_of_f32
):
    graph = residual_cnn()
    calibration, evaluation = graph.samples(16), graph.samples(3)
    in_f32 = quench.compile(graph)["weight_bytes"]
    summary = quench.compile(graph, calibration if calibrated else None, "--precision", precision)
    assert set(layers(summary, "precision")) == {inputs}
    # The depthwise layer has too few inputs for groups of four bits.
    depthwise = "int8" if weights == "int4" else weights
    assert layers(summary, "weights") == [weights, depthwise, weights, weights]
    assert summary["weight_bytes"] < share_of_f32 * in_f32
    for engine in ("runtime", "simulator"):
        actual = quench.run(evaluation, "--engine", engine)["y"]
        assert sqnr_db(graph.expected(evaluation)["y"], actual) > least_db
    if inputs.startswith("int"):
        assert summary["exact"]
        quench.assert_engines_agree(evaluation)


def test_a_long_row_uses_only_the_bits_that_its_sum_can_hold(quench):
    graph = Graph()
    y = graph.op("MatMul", graph.input([1, 4096]), np.ones((4096, 16)))
    samples = graph.output(y).samples(4)
    samples["x"][0] = np.abs(samples["x"]).max()
    summary = quench.compile(graph, samples, "--precision", "int16")
    assert layers(summary, "precision") == ["int16"]
    assert sqnr_db(graph.expected(samples)[y], quench.run(samples)[y]) > 70
    huge = {"x": np.full((1, 4096), 1e9, np.float32)}
    assert (quench.run(huge)[y] > graph.expected(samples)[y].max()).all()


def test_rules_mix_every_precision_in_one_model(quench):
    names = ["int8", "int16", "f16", "int4", "f32", "int8_weights", "int8"]
    graph = Graph()
    x = graph.input([1, 32, 6, 6])
    for index in range(len(names)):
        x = graph.op("Relu", graph.op("Conv", x, graph.weights(32, 32, 1, 1), name=f"c{index}"))
    rules = [{"node": f"c{index}", "precision": name} for index, name in enumerate(names)]
    (quench.folder / "rules.json").write_text(json.dumps(rules))
    samples = graph.output(x).samples(16)
    summary = quench.compile(graph, samples, "--precision", "f32", "--rules", "rules.json")
    assert layers(summary, "precision") == ["int8", "int16", "f16", "int8", "f32", "f32", "int8"]
    assert layers(summary, "weights") == ["int8", "int8", "f16", "int4", "f32", "int8", "int8"]
    assert sqnr_db(graph.expected(samples)[x], quench.run(samples)[x]) > 20
    quench.assert_engines_agree(samples)
    message = quench.refusal("compile", "model.onnx", "-o", "a.qm", "--rules", "rules.json")
    assert "node 'c0' needs samples" in message


@pytest.mark.parametrize(("precision", "width", "least_db"), [("f16", 2, 70), ("int8", 1, 40)])
def test_an_embedding_table_is_stored_narrow(quench, precision, width, least_db):
    graph = Graph()
    # Rows of unlike magnitude, and one of zeros as for padding.
    table = graph.weights(1100, 64) * np.arange(1100)[:, None]
    y = graph.op("Gather", table, graph.input([1, 4], element=TensorProto.INT64))
    summary = quench.compile(graph.output(y), None, "--precision", precision)
    assert summary["weight_bytes"] < 1.1 * width * table.size
    rows = quench.run({"x": np.array([[0, 1, 500, -1]])})[y][0]
    assert not rows[0].any()
    for row, index in zip(rows[1:], (1, 500, -1), strict=True):
        assert sqnr_db(table[index], row) > least_db


def test_weights_on_the_left_of_a_matmul_get_the_precision_too(quench):
    graph = Graph()
    y = graph.op("MatMul", graph.weights(32, 64), graph.input([2, 64, 5]))
    samples = graph.output(y).samples(8)
    assert layers(quench.compile(graph, None, "--precision", "int4"), "weights") == ["int4"]
    assert layers(quench.compile(graph, samples, "--precision", "int16"), "precision") == ["int16"]
    assert sqnr_db(graph.expected(samples)[y], quench.run(samples)[y]) > 40


def test_the_smallest_layers_keep_eight_bits_unless_a_rule_names_them(quench):
    graph = Graph()
    x = graph.input([1, 16])
    for inputs, outputs in ((16, 16), (16, 128), (128, 128)):
        x = graph.op("Relu", graph.op("MatMul", x, graph.weights(inputs, outputs)))
    summary = quench.compile(graph.output(x), None, "--precision", "int4")
    assert layers(summary, "weights") == ["int8", "int4", "int4"]
    (quench.folder / "rules.json").write_text('{"op": "linear", "precision": "int4_weights"}')
    assert layers(quench.compile(graph, None, "--rules", "rules.json"), "weights") == ["int4"] * 3
