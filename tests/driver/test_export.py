"""`quench export` against ONNX's checker and ONNX Runtime."""

import copy
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

from benchmarks.peer import open_session, sqnr_db
from tests.support.onnx_graph import Graph
from tests.support.size_sweep import parse


def export(quench, graph, *flags):
    """The exported model, as a graph like the one given."""
    onnx.save(graph.model, quench.folder / "model.onnx")
    quench("export", "model.onnx", "-o", "out.onnx", *flags)
    onnx.checker.check_model(quench.folder / "out.onnx", full_check=True)
    exported = copy.copy(graph)
    exported.model = onnx.load(quench.folder / "out.onnx")
    return exported


def assert_same_results(graph, exported, samples=None):
    samples = samples or graph.samples(2)
    actual = exported.expected(samples)
    for name, expected in graph.expected(samples).items():
        np.testing.assert_allclose(actual[name], expected, 1e-4, 1e-5, err_msg=name, strict=True)


def kinds(graph):
    return Counter(node.op_type for node in graph.model.graph.node)


def cnn(channels=3):
    graph = Graph()
    x = graph.conv(
        graph.input([1, channels, 12, 12]), 8, (3, 3), auto_pad="SAME_UPPER", name="stem"
    )
    x = graph.op("Relu", graph.batch_norm(x), name="features")
    gate = graph.op("Sigmoid", graph.conv(graph.op("GlobalAveragePool", x), 8))
    y = graph.op("MaxPool", graph.op("Mul", x, gate), kernel_shape=[2, 2], strides=[2, 2])
    y = graph.op("Resize", graph.conv(y, 8, (1, 1), group=8), "", [1.0, 1.0, 2.0, 2.0])
    return graph.output(graph.conv(graph.op("Concat", x, y, axis=1), 4, name="head"))


@pytest.mark.parametrize("channels", [1, 3])
def test_a_cnn_comes_back_in_its_own_layout_with_its_names(quench, channels):
    graph = cnn(channels)
    exported = export(quench, graph)
    assert_same_results(graph, exported)
    assert not kinds(exported).keys() & {"Transpose", "Reshape", "BatchNormalization", "Identity"}
    nodes = {node.name: node for node in exported.model.graph.node}
    assert (nodes["stem"].op_type, nodes["head"].op_type) == ("Conv", "Conv")
    assert nodes["features"].output == ["features"]


def test_a_calibrated_model_becomes_qdq_and_computes_what_its_artifact_does(quench):
    graph = cnn()
    samples = graph.samples(16)
    quench.compile(graph, samples)
    direct = quench.run(samples)["head"]
    exported = export(quench, graph, "--calib", "calibration.npz")
    assert "Transpose" not in kinds(exported)
    types = {tensor.name: tensor.data_type for tensor in exported.model.graph.initializer}
    sources = {node.output[0]: node.input[0] for node in exported.model.graph.node}
    for node in exported.model.graph.node:
        if node.op_type == "Conv":
            stored = [types[sources[name]] for name in node.input[1:]]
            assert stored == [TensorProto.INT8, TensorProto.INT32]
    assert sqnr_db(direct, exported.expected(samples)["head"]) > 50

    summary = quench.compile(exported)
    assert {op["precision"] for op in summary["ops"] if op["kind"] == "conv"} == {"int8"}
    assert sqnr_db(direct, quench.run(samples)["head"]) > 50


@pytest.mark.parametrize(
    ("precision", "calibrated", "stored", "again"),
    [
        ("f16", False, TensorProto.FLOAT16, "f32"),
        ("f16", True, TensorProto.FLOAT16, "f32"),
        ("int16", True, TensorProto.INT8, "int16"),
        ("int4", True, TensorProto.INT8, "int8"),
        ("int8", False, TensorProto.INT8, "f32"),
        ("int4", False, TensorProto.INT8, "f32"),
    ],
)
def test_each_precision_computes_what_its_artifact_does(
    quench, precision, calibrated, stored, again
):
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 32, 6, 6]), 32, (3, 3), pads=[1] * 4))
    x = graph.op("Concat", x, graph.conv(x, 32), axis=1)
    # These rows are so long that int16 must keep to fewer bits.
    x = graph.op("Flatten", graph.op("MaxPool", x, kernel_shape=[2, 2]))
    graph.output(graph.op("MatMul", x, np.sign(graph.weights(1600, 16)), name="y"))
    samples = graph.samples(8)
    quench.compile(graph, samples if calibrated else None, "--precision", precision)
    direct = quench.run(samples)["y"]
    flags = ("--calib", "calibration.npz") if calibrated else ()
    exported = export(quench, graph, "--precision", precision, *flags)
    weights = [each for each in exported.model.graph.initializer if np.prod(each.dims) >= 1024]
    assert [each.data_type for each in weights] == [stored] * 3
    assert sqnr_db(direct, exported.expected(samples)["y"]) > 50

    summary = quench.compile(exported)
    assert {op["precision"] for op in summary["ops"] if op["weights"]} == {again}
    assert sqnr_db(direct, quench.run(samples)["y"]) > 50


def recurrent(kind, gates, *rest, **attributes):
    def build(g, x):
        x = g.op("Reshape", x, [12, 2, 6])
        weights = (g.weights(2, gates * 5, 6), g.weights(2, gates * 5, 5), g.weights(2, gates * 10))
        count = 3 if kind == "LSTM" else 2
        attributes.update(hidden_size=5, direction="bidirectional")
        return g.op(kind, x, *weights, *rest, results=count, **attributes)

    return build


def integers(g, x):
    return g.op("Cast", g.op("Mul", x, 9.0), to=TensorProto.INT32)


def magnitudes(g, x):
    return g.op("Cast", g.op("Abs", integers(g, x)), to=TensorProto.UINT32)


def through_padding(kind, fill):
    return lambda g, x: g.op(kind, g.op("Pad", x, [0, 0, 2, 0] * 2, fill), kernel_shape=[2, 2])


UNARY = "Abs Neg Sign Floor Ceil Round Exp Tanh Erf Softplus Elu LeakyRelu HardSigmoid HardSwish"
CASES = {
    "unary": lambda g, x: [g.op(kind, x) for kind in [*UNARY.split(), "Sin", "Atan", "Asinh"]],
    "activations": lambda g, x: [
        g.op("Mul", x, g.op("Sigmoid", x)),
        g.op("Gelu", x, approximate="tanh"),
        g.op("Clip", x, -0.5),
        g.op("PRelu", x, g.weights(4, 1, 1)),
    ],
    "binary": lambda g, x: [
        *(g.op(kind, x, g.weights(6)) for kind in ("Sub", "Div", "Min", "Max")),
        g.op("Pow", g.op("Abs", x), g.weights(6)),
        g.op("Mod", x, 0.7, fmod=1),
    ],
    "integers": lambda g, x: [
        g.op("Mod", integers(g, x), g.op("Cast", [-4], to=TensorProto.INT32)),
        g.op("BitwiseXor", integers(g, x), integers(g, g.op("Sin", x))),
        g.op("BitShift", magnitudes(g, x), magnitudes(g, g.op("Sin", x)), direction="LEFT"),
    ],
    "logic": lambda g, x: g.op(
        "Where", g.op("Or", g.op("Greater", x, 1.0), g.op("LessOrEqual", x, 0.0)), x, 2.0
    ),
    "conv_1d": lambda g, x: g.conv(g.op("Reshape", x, [1, 4, 36]), 3, (3,), dilations=[2]),
    "conv_3d": lambda g, x: g.conv(g.op("Reshape", x, [1, 2, 2, 6, 6]), 3, (2, 2, 2)),
    "conv_transpose": lambda g, x: [
        g.conv_transpose(x, channels, (3, 2), group=groups, strides=[2, 2], output_padding=[1, 0])
        for channels, groups in ((3, 1), (6, 2), (4, 4))
    ],
    "average_pool": lambda g, x: [
        g.op("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], **attributes)
        for attributes in ({"ceil_mode": 1}, {"pads": [1, 0, 1, 0], "count_include_pad": 1})
    ],
    "wide_average_padding": through_padding("AveragePool", 0.0),
    "products": lambda g, x: [
        g.op("MatMul", x, x),
        g.op("Add", g.op("MatMul", x, g.weights(6, 3)), g.weights(3)),
        g.op("Gemm", g.op("Flatten", x), g.weights(144, 3)),
    ],
    "reductions": lambda g, x: [
        *(g.op(f"Reduce{kind}", x, [1, 3]) for kind in ("Sum", "Mean", "Prod", "Min", "Max")),
        g.op("Softmax", x, axis=1),
        g.op("CumSum", x, 1, reverse=1),
        g.op("ArgMax", x, axis=1),
        *g.op("TopK", x, [2], axis=2, largest=0, results=2),
    ],
    "norms": lambda g, x: [
        g.op("LayerNormalization", x, g.weights(6), g.weights(6)),
        g.op("RMSNormalization", x, g.weights(6)),
    ],
    "attention": lambda g, x: g.op("Attention", x, *[g.op("Slice", x, [0], [2], [1])] * 2),
    "resize": lambda g, x: [
        g.op("Resize", x, "", [1.0, 1.0, 1.7, 0.6], mode="linear"),
        g.op("Resize", x, "", "", [1, 4, 9, 4], mode="cubic", exclude_outside=1),
    ],
    "movement": lambda g, x: [
        g.op("Slice", x, [-1, 1], [-99, 5], [1, 3], [-1, 2]),
        g.op("Pad", x, [0, 0, 1, 2, 0, 0, 2, 0], mode="reflect"),
        g.op("Expand", x, [2, 1, 1, 1]),
        g.op("DepthToSpace", x, blocksize=2),
        g.op("Gather", x, [[3, -4]], axis=1),
        g.op("ScatterND", x, [[0, 1], [0, 1]], g.weights(2, 6, 6), reduction="add"),
    ],
    "rnn": recurrent("RNN", 1, clip=0.5),
    "gru": recurrent("GRU", 3),
    "gru_reset_late": recurrent("GRU", 3, linear_before_reset=1),
    "lstm": recurrent("LSTM", 4, "", "", "", np.linspace(-1, 1, 30).reshape(2, 15)),
}


@pytest.mark.parametrize("case", CASES)
def test_ops_give_the_same_results_behind_a_convolution(quench, case):
    graph = Graph(opset=23)
    results = CASES[case](graph, graph.conv(graph.input([1, 3, 6, 6]), 4))
    graph.output(*([results] if isinstance(results, str) else results))
    assert_same_results(graph, export(quench, graph))


def test_an_output_may_be_an_input_a_constant_or_another_output(quench):
    graph = Graph()
    x = graph.input([2, 3])
    graph.output(
        x, graph.op("Identity", x), graph.op("Neg", [1.0]), graph.op("Exp", x), graph.op("Exp", x)
    )
    assert_same_results(graph, export(quench, graph))


def test_ranges_become_named_dimensions(quench):
    graph = Graph()
    x = graph.conv(graph.input(["batch", 3, 8, "width"]), 4, (3, 3), strides=[2, 2])
    x = graph.op("Slice", graph.op("Pad", x, [0, 0, 0, 1] * 2), [-1], [-99], [3], [-2])
    length = graph.op("Gather", graph.op("Shape", x), 3)
    ramp = graph.op("Cast", graph.op("Range", 0, length, 1), to=TensorProto.FLOAT)
    y = graph.op("Reshape", graph.op("Add", x, ramp), [0, 4, -1], name="y")
    graph.model.graph.output.append(helper.make_tensor_value_info(y, TensorProto.FLOAT, [None] * 3))
    exported = export(quench, graph, "--dim", "batch=1..3", "--dim", "width=3..20")
    dims = exported.model.graph.input[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["batch", 3, 8, "width"]
    for batch, width in ((1, 3), (2, 10), (3, 13)):
        x = graph.random.normal(size=(1, batch, 3, 8, width)).astype(np.float32)
        assert_same_results(graph, exported, {"x": x})


def branching(operation):
    return parse(f"""test (float[3] x, bool flag, int64[3] at) => (float[3] y) {{
        y = If <then_branch = yes () => (float[3] a) {{ a = {operation} }},
                else_branch = no () => (float[3] b) {{ b = Neg(x) }}> (flag)
    }}""")


def test_a_branch_is_exported_only_if_computing_it_in_vain_is_safe(quench):
    graph = Graph()
    graph.model = branching("Exp(x)")
    exported = export(quench, graph)
    for flag in (False, True):
        inputs = {"x": np.ones(3, np.float32), "at": np.zeros(3, np.int64), "flag": np.array(flag)}
        (actual,) = open_session(quench.folder / "out.onnx").run(None, inputs)
        np.testing.assert_allclose(actual, np.full(3, np.e if flag else -1), 1e-6)
    assert "If" not in kinds(exported)

    onnx.save(branching("Gather(x, at)"), quench.folder / "model.onnx")
    assert "could fail" in quench.refusal("export", "model.onnx", "-o", "out.onnx")


def test_external_data_lies_beside_the_model(quench):
    graph = Graph()
    graph.output(graph.conv(graph.conv(graph.input([1, 32, 2, 2]), 32), 40))
    exported = export(quench, graph, "--external-data")
    assert (quench.folder / "out.onnx").stat().st_size < 2000
    assert (quench.folder / "out.onnx.data").stat().st_size >= 4 * 32 * 72
    assert_same_results(graph, exported)


def test_what_onnx_cannot_express_is_refused_by_node_name(quench):
    graph = Graph(opset=11)
    mode = {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    scales = ([0.0] * 8, [1.0, 1.0, 2.0, 2.0])
    graph.output(graph.op("Resize", graph.input([1, 1, 2, 2]), *scales, name="up", **mode))
    onnx.save(graph.model, quench.folder / "model.onnx")
    assert "node 'up' cannot be exported" in quench.refusal(
        "export", "model.onnx", "-o", "out.onnx"
    )
    assert not (quench.folder / "out.onnx").exists()


def test_image_options_are_refused_without_calibration(quench):
    onnx.save(cnn().model, quench.folder / "model.onnx")
    assert "no effect" in quench.refusal("export", "model.onnx", "-o", "out.onnx", "--mean", "1")


def test_onnx_runtime_can_optimize_a_quantized_average_pool(quench):
    graph = Graph()
    x = graph.conv(graph.input([1, 4, 8, 8]), 8)
    graph.output(graph.conv(graph.op("AveragePool", x, kernel_shape=[2, 2]), 4, name="y"))
    samples = graph.samples(8)
    export(quench, graph, "--calib", quench.save("calibration.npz", samples))
    session = onnxruntime.InferenceSession(quench.folder / "out.onnx")
    (actual,) = session.run(None, {"x": samples["x"][0]})
    assert sqnr_db(graph.expected(samples)["y"][0], actual) > 15
