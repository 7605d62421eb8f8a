"""What is recognised or replaced gives what ONNX Runtime gives for the model as it was written."""

import numpy as np
import onnx
import pytest

from tests.support.onnx_graph import Graph


def kinds_after_matching(quench, graph, y, samples=None):
    samples = samples or graph.samples(1)
    expected = graph.output(y).expected(samples)[y]
    onnx.save(graph.model, quench.folder / "model.onnx")
    quench("compile", "model.onnx", "-o", "model.qm")
    np.testing.assert_allclose(quench.run(samples)[y].reshape(expected.shape), expected, atol=2e-5)
    return [op["kind"] for op in quench.json("inspect", "model.qm")["ops"]]


@pytest.mark.parametrize(
    ("batch", "mask"),
    [((), (5, 7)), ((3,), (3, 1, 7)), ((2, 3), (2, 1, 5, 7)), ((2, 3), (3, 5, 1)), ((2, 1, 3), ())],
)
@pytest.mark.parametrize("keys_are_rows", [False, True])
def test_attention_of_any_rank_and_either_orientation(quench, batch, mask, keys_are_rows):
    graph = Graph()
    axes = range(len(batch))

    def transposed(x):
        return graph.op("Transpose", x, perm=[*axes, len(batch) + 1, len(batch)])

    query, key, value = (
        graph.input([*batch, *shape], name)
        for name, shape in {"query": (5, 4), "key": (7, 4), "value": (7, 6)}.items()
    )
    left, right = (key, query) if keys_are_rows else (query, key)
    scores = graph.op("Mul", graph.op("MatMul", left, transposed(right)), 0.5)
    if mask:
        shape = (*mask[:-2], *mask[:-3:-1]) if keys_are_rows else mask
        scores = graph.op("Add", scores, graph.input(shape, "mask"))
    weights = graph.op("Softmax", scores, axis=-2 if keys_are_rows else -1)
    y = graph.op("MatMul", transposed(weights) if keys_are_rows else weights, value)
    assert "attention" in kinds_after_matching(quench, graph, y)


def test_a_guarded_query_whose_keys_are_all_masked_gives_zeros(quench):
    graph = Graph()
    x = graph.input([1, 2, 3, 4])
    mask = np.array([[0, 0, 0], [-np.inf] * 3, [0, -np.inf, 0]])
    scores = graph.op("MatMul", x, graph.op("Transpose", x, perm=[0, 1, 3, 2]))
    weights = graph.op("Softmax", graph.op("Add", scores, mask))
    y = graph.op("MatMul", graph.op("Where", graph.op("IsNaN", weights), 0.0, weights), x)
    assert "attention" in kinds_after_matching(quench, graph, y)


@pytest.mark.parametrize("axes", [[2], [1], [1, 2]])
def test_a_norm_from_the_two_moments(quench, axes):
    graph = Graph()
    x = graph.input([2, 20, 18])
    count = float(np.prod([graph.shape(x)[axis] for axis in axes]))
    mean, mean_square = (
        graph.op("Div", graph.op("ReduceSum", each, axes, keepdims=0), count)
        for each in (x, graph.op("Mul", x, x))
    )
    variance = graph.op("Max", 0.0, graph.op("Sub", mean_square, graph.op("Mul", mean, mean)))
    root = graph.op("Sqrt", graph.op("Add", graph.op("Unsqueeze", variance, axes), 1e-6))
    factor = graph.op("Mul", graph.op("Reciprocal", root), graph.weights(20, 18))
    y = graph.op("Mul", graph.op("Sub", x, graph.op("Unsqueeze", mean, axes)), factor)
    assert "layer_norm" in kinds_after_matching(quench, graph, y)


def test_statistics_that_broadcast_along_another_axis_are_no_norm(quench):
    graph = Graph()
    x = graph.input([4, 4])
    mean_square = graph.op("ReduceMean", graph.op("Mul", x, x), [1], keepdims=0)
    y = graph.op("Div", x, graph.op("Sqrt", mean_square))
    assert "rms_norm" not in kinds_after_matching(quench, graph, y)


def test_a_convolution_reads_through_space_to_depth(quench):
    graph = Graph()
    x = graph.input([2, 3, 8, 12])
    places = [(0, 0), (1, 0), (0, 2), (1, 1), (0, 1), (1, 2)]
    parts = [graph.op("Slice", x, place, [99, 99], [2, 3], [2, 3]) for place in places]
    y = graph.conv(graph.op("Concat", *parts, axis=1), 5, (3, 2), pads=[1, 0, 2, 1], strides=(1, 2))
    assert "concat" not in kinds_after_matching(quench, graph, y)


def test_a_transposed_convolution_without_stride_is_a_convolution(quench):
    graph = Graph()
    x = graph.input([1, 4, 6, 7])
    y = graph.conv_transpose(x, 6, (3, 2), group=2, dilations=(2, 1), pads=[1, 0, 3, 1])
    assert "conv_transpose" not in kinds_after_matching(quench, graph, y)


def test_one_hot_rows_are_looked_up_even_outside_the_classes(quench):
    graph = Graph()
    indices = graph.input([8, 1], element=onnx.TensorProto.INT64)
    rows = graph.op("Cast", graph.op("Equal", indices, np.arange(3)), to=onnx.TensorProto.FLOAT)
    y = graph.op("Add", graph.op("MatMul", rows, graph.weights(3, 5)), graph.weights(5))
    samples = {indices: np.array([-(2**40), -2, -1, 0, 1, 2, 3, 2**40]).reshape(1, 8, 1)}
    assert "linear" not in kinds_after_matching(quench, graph, graph.op("Tanh", y), samples)


@pytest.mark.parametrize("band", [np.s_[1:2], np.s_[:, 1:3], np.s_[:, :, 3:], np.s_[:, 2:3, 1:4]])
def test_an_assignment_to_a_band_needs_no_scatter(quench, band):
    graph = Graph()
    indices = np.moveaxis(np.indices((3, 4, 5)), 0, -1)[band]
    y = graph.op("ScatterND", graph.input([3, 4, 5]), indices, graph.input(indices.shape[:-1], "u"))
    y = graph.op("Slice", y, [1], [4], [1])
    assert "scatter" not in kinds_after_matching(quench, graph, y)


@pytest.mark.parametrize("token", [0, -2])
def test_a_block_computes_only_the_token_that_is_read(quench, token):
    graph = Graph()
    x = graph.input([2, 6, 8])
    query, key, value = (
        graph.op(
            "Transpose",
            graph.op("Reshape", graph.op("MatMul", x, graph.weights(8, 8)), [2, 6, 2, 4]),
            perm=perm,
        )
        for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = graph.op("Add", graph.op("MatMul", query, key), graph.input([2, 1, 6, 6], "mask"))
    heads = graph.op("MatMul", graph.op("Softmax", scores), value)
    joined = graph.op("Reshape", graph.op("Transpose", heads, perm=[0, 2, 1, 3]), [2, 6, 8])
    stream = graph.op("LayerNormalization", graph.op("Add", x, joined), graph.weights(8))
    block = graph.op("Add", stream, graph.op("MatMul", stream, graph.weights(8, 8)))
    kinds_after_matching(quench, graph, graph.op("Gather", block, token, axis=1))
    shapes = {op["kind"]: op["shape"] for op in quench.json("inspect", "model.qm")["ops"]}
    assert shapes["attention"] == [2, 1, 2, 4]


@pytest.mark.parametrize("index", [3, -4, 2**40])
def test_a_lookup_beyond_its_table_fails_the_run(quench, index):
    graph = Graph()
    indices = graph.input([300], element=onnx.TensorProto.INT64)
    quench.compile(graph.output(graph.op("Gather", graph.weights(3, 2), indices)))
    data = quench.save("data.npz", {indices: np.array([0] * 299 + [index])})
    message = quench.refusal("run", "model.qm", data, "-o", "result.npz")
    assert f"index {index} is out of range for an axis of size 3" in message
