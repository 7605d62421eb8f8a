"""Models that another tool has quantized keep their scales and run as integer ops."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from benchmarks.peer import CalibrationReader, sqnr_db
from tests.support.command import INSTRUCTION_SETS
from tests.support.onnx_graph import Graph

PRODUCTS = ("conv", "conv_transpose", "linear", "matmul")
# A tie that rounds the other way moves one element by a step, and little else.
SAME_UP_TO_TIES_DB = 45


def typed(graph, values, dtype):
    name = f"typed{len(graph.model.graph.initializer)}"
    graph.model.graph.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
    return name


def rounded(graph, x, scale, zero_point):
    parameters = (graph.constant(scale), typed(graph, zero_point, zero_point.dtype))
    return graph.op("DequantizeLinear", graph.op("QuantizeLinear", x, *parameters), *parameters)


def network(depthwise=True, opset=19):
    graph = Graph(opset=opset)
    x = graph.op("Relu", graph.conv(graph.input([1, 3, 12, 12]), 8, (3, 3), pads=[1, 1, 1, 1]))
    y = graph.op("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1])
    y = graph.op("Clip", graph.conv(y, 8, (3, 3), group=8 if depthwise else 1), 0.0, 6.0)
    x = graph.op("MaxPool", graph.op("Add", x, graph.conv(y, 8)), kernel_shape=[2, 2])
    x = graph.op("Concat", x, graph.op("Sigmoid", graph.conv(x, 4)), axis=1)
    x = graph.op("Flatten", graph.op("GlobalAveragePool", x))
    x = graph.op("Add", graph.op("MatMul", x, graph.weights(12, 16)), graph.weights(16))
    return graph.output(graph.op("Gemm", x, graph.weights(10, 16), graph.weights(10), transB=1))


def quantize_static(graph, folder, **options):
    onnx.save(graph.model, folder / "float.onnx")
    reader = CalibrationReader([{"x": sample} for sample in graph.samples(8)["x"]])
    quantization.quantize_static(folder / "float.onnx", folder / "q.onnx", reader, **options)
    graph.model = onnx.load(folder / "q.onnx")
    return graph


def precisions(summary, kinds=PRODUCTS):
    return {op["precision"] for op in summary["ops"] if op["kind"] in kinds}


def assert_matches(quench, graph, samples, goal_db=SAME_UP_TO_TIES_DB):
    actual = quench.run(samples)
    for name, expected in graph.expected(samples).items():
        assert actual[name].dtype == expected.dtype
        assert sqnr_db(expected, actual[name].reshape(expected.shape)) >= goal_db


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations", "weights"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8),
        (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QInt8),
        (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8),
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QInt8),
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8),
    ],
)
def test_static_quantization_leaves_no_float_arithmetic(
    quench, form, activations, weights, per_channel
):
    graph = quantize_static(
        network(depthwise=weights == QuantType.QInt8),
        quench.folder,
        quant_format=form,
        activation_type=activations,
        weight_type=weights,
        per_channel=per_channel,
        # Without VNNI, ONNX Runtime's own sums of full-range weights saturate.
        reduce_range=form == QuantFormat.QOperator,
    )
    summary = quench.compile(graph)
    assert {op["kind"] for op in summary["ops"] if op["precision"] != "int8"} <= {
        "quantize",
        "transpose",
    }
    assert summary["options"] == {"precision": "int8", "already_quantized": True}
    samples = graph.samples(4)
    assert_matches(quench, graph, samples)
    quench.assert_engines_agree(samples)


@pytest.mark.parametrize("activations", [QuantType.QInt16, QuantType.QUInt16])
def test_sixteen_bit_activations_go_into_integer_products(quench, activations):
    graph = quantize_static(
        network(opset=21), quench.folder, activation_type=activations, per_channel=True
    )
    assert precisions(quench.compile(graph), (*PRODUCTS, "max_pool")) == {"int16"}
    samples = graph.samples(4)
    assert_matches(quench, graph, samples, 80)
    quench.assert_engines_agree(samples)


@pytest.mark.parametrize(("depth", "precision"), [(256, "int16"), (300, "f32")])
def test_sixteen_bit_sums_that_could_overflow_stay_in_float(quench, depth, precision):
    graph = Graph(opset=21)
    x = graph.input([1, depth], element=TensorProto.UINT16)
    weights = graph.op("DequantizeLinear", typed(graph, np.full((depth, 2), 127), np.int8), 1.0)
    graph.output(graph.op("MatMul", graph.op("DequantizeLinear", x, 1.0), weights, name="y"))
    assert precisions(quench.compile(graph)) == {precision}
    result = quench.run({"x": np.full((1, depth), 65535, np.uint16)})["y"]
    np.testing.assert_allclose(result, depth * 65535 * 127, 1e-5)


def test_float_weights_with_a_quantize_and_kept_activations_become_integer_ops(quench):
    options = {"AddQDQPairToWeight": True, "QDQKeepRemovableActivations": True}
    graph = quantize_static(network(), quench.folder, per_channel=True, extra_options=options)
    assert precisions(quench.compile(graph), (*PRODUCTS, "clamp", "pad", "add")) == {"int8"}
    assert_matches(quench, graph, graph.samples(4))


@pytest.mark.parametrize("weights", [QuantType.QInt8, QuantType.QUInt8])
def test_dynamic_quantization_runs_its_products_on_integers(quench, weights):
    graph = Graph()
    x = graph.conv(graph.input([1, 3, 9, 9]), 8, (3, 3), pads=[1, 0, 2, 1], strides=[2, 1])
    x = graph.op("Reshape", graph.op("Tanh", x), [1, 8, 40])
    # The second product is too long for a float to hold its sums.
    x = graph.op("Relu", graph.op("MatMul", x, graph.weights(40, 3000)))
    graph.output(graph.op("Add", graph.op("MatMul", x, graph.weights(3000, 5)), graph.weights(5)))
    onnx.save(graph.model, quench.folder / "float.onnx")
    quantization.quantize_dynamic(
        quench.folder / "float.onnx",
        quench.folder / "q.onnx",
        weight_type=weights,
        reduce_range=weights == QuantType.QInt8,
    )
    graph.model = onnx.load(quench.folder / "q.onnx")
    assert precisions(quench.compile(graph)) == {"int8"}
    assert_matches(quench, graph, graph.samples(4))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
def test_integer_inputs_and_outputs_keep_their_type(quench, dtype):
    graph = Graph(opset=21)
    middle = np.iinfo(dtype).min + 100
    x = graph.input([1, 2, 6, 6], element=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    weights = typed(graph, graph.random.integers(-127, 128, (2, 3, 2, 2)), np.int8)
    y = graph.op(
        "ConvTranspose",
        graph.op("DequantizeLinear", x, 0.5, typed(graph, middle, dtype)),
        graph.op("DequantizeLinear", weights, [0.25, 0.125, 0.5], axis=1),
        group=2,
        strides=[2, 2],
    )
    graph.output(graph.op("QuantizeLinear", y, 32.0, typed(graph, middle, dtype), name="y"))
    assert precisions(quench.compile(graph)) == {f"int{np.iinfo(dtype).bits}"}
    samples = {"x": graph.random.integers(0, 1 << 16, (3, 1, 2, 6, 6)).astype(dtype)}
    np.testing.assert_array_equal(
        quench.run(samples)["y"], graph.expected(samples)["y"], strict=True
    )


def test_depthwise_weights_of_nine_bits_stay_in_float_and_stay_right(quench):
    graph = Graph()
    x = rounded(graph, graph.input([1, 2, 4, 4]), 0.02, np.uint8(120))
    weights = typed(graph, [[[[0, 255]]], [[[7, 90]]]], np.uint8)
    weights = graph.op("DequantizeLinear", weights, 0.01, typed(graph, 20, np.uint8))
    graph.output(graph.op("Conv", x, weights, group=2))
    assert precisions(quench.compile(graph)) == {"f32"}
    assert_matches(quench, graph, graph.samples(2), 100)


def test_a_default_zero_point_has_the_type_of_its_input(quench):
    graph = Graph()
    x = graph.op("DequantizeLinear", graph.input([1, 1], element=TensorProto.INT8), 0.5)
    quench.compile(graph.output(graph.op("Reshape", x, [1], name="y")))
    assert quench.run({"x": np.full((1, 1), -30, np.int8)})["y"].tolist() == [-15]


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize(("depth", "total"), [(64, 2_072_640), (1001, 32_417_385)])
def test_integer_products_neither_saturate_nor_round(quench, instruction_set, depth, total):
    graph = Graph()
    x = graph.input([1, depth], element=TensorProto.UINT8)
    weights = typed(graph, np.full((depth, 2), 127), np.int8)
    summary = quench.compile(graph.output(graph.op("MatMulInteger", x, weights, name="y")))
    assert "f32" not in precisions(summary)
    result = quench.run({"x": np.full((1, depth), 255, np.uint8)}, QUENCH_ISA=instruction_set)
    assert result["y"].tolist() == [[total, total]]


def test_a_fraction_added_to_an_integer_product_is_not_rounded(quench):
    graph = Graph()
    x = graph.input([1, 2], element=TensorProto.UINT8)
    product = graph.op("MatMulInteger", x, typed(graph, [[1, 2], [3, 4]], np.int8))
    y = graph.op("Add", graph.op("Cast", product, to=TensorProto.FLOAT), [0.25, 0.5], name="y")
    quench.compile(graph.output(y))
    assert quench.run({"x": np.ones((1, 2), np.uint8)})["y"].tolist() == [[4.25, 6.5]]


def test_options_take_effect_or_are_refused(quench):
    graph = quantize_static(network(), quench.folder)
    samples = graph.samples(4)
    quench.compile(graph)
    plain = (quench.folder / "model.qm").read_bytes()

    quench.compile(graph, None, "--precision", "int8")
    assert (quench.folder / "model.qm").read_bytes() == plain
    summary = quench.compile(graph, samples)
    assert (quench.folder / "model.qm").read_bytes() == plain
    assert summary["accuracy"]["outputs"][0]["sqnr_db"] >= SAME_UP_TO_TIES_DB

    summary = quench.compile(graph, None, "--precision", "f32")
    assert precisions(summary) == {"f32"}
    assert summary["options"] == {"precision": "f32", "already_quantized": True}
    assert_matches(quench, graph, samples)

    flags = ("--calib", "calibration.npz", "--method", "minmax")
    message = quench.refusal("compile", "model.onnx", "-o", "model.qm", *flags)
    assert "--method has no effect on a model that is quantized already" in message


def test_quantized_weights_alone_make_a_float_model(quench):
    graph = Graph()
    weights = typed(graph, graph.random.integers(-127, 128, (8, 4)), np.int8)
    graph.output(
        graph.op("MatMul", graph.input([2, 8]), graph.op("DequantizeLinear", weights, 0.01))
    )
    samples = graph.samples(16)
    summary = quench.compile(graph)
    assert (precisions(summary), summary["options"]["precision"]) == ({"f32"}, "f32")
    assert [op["weights"] for op in summary["ops"]] == ["int8"]
    assert_matches(quench, graph, samples, 120)
    assert precisions(quench.compile(graph, samples)) == {"int8"}
    assert_matches(quench, graph, samples, 30)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_quantized_embedding_table_stays_small(quench, axis):
    graph = Graph()
    table = graph.random.integers(0, 256, (200, 64))
    count = () if axis is None else table.shape[axis]
    real = graph.op(
        "DequantizeLinear",
        typed(graph, table, np.uint8),
        graph.random.uniform(0.01, 0.1, count),
        typed(graph, graph.random.integers(0, 256, count), np.uint8),
        axis=axis or 0,
    )
    rows = graph.op("Gather", real, graph.input([2, 3], element=TensorProto.INT64))
    graph.output(graph.op("MatMul", rows, graph.weights(64, 2)))
    assert quench.compile(graph)["weight_bytes"] < 2 * table.size
    assert_matches(quench, graph, {"x": graph.random.integers(-200, 200, (2, 2, 3))}, 120)
