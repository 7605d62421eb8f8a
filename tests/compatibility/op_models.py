"""Float models that hold each core op, with each of its kinds and attributes."""

import numpy as np
from onnx import TensorProto

from tests.support.onnx_graph import Graph
from tests.support.size_sweep import parse

PLAIN_FUNCTIONS = (
    *("Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Exp", "Tanh", "Erf", "Sigmoid", "Softplus"),
    *("HardSwish", "Gelu", "Sin", "Cos", "Atan", "Sinh", "Cosh", "Asinh"),
)
NUMBER_TYPES = (
    "FLOAT16",
    "DOUBLE",
    "INT8",
    "UINT8",
    "INT16",
    "UINT16",
    "INT32",
    "UINT32",
    "UINT64",
)


def elementwise():
    graph = Graph(opset=26)
    op = graph.op
    x, y = graph.input([1, 6]), graph.input([1, 6], "y")
    # These lie in (0, 1) and in (1, 2).
    small = op("Sigmoid", y)
    large = op("Add", small, 1.0)
    unary = [
        *(op(kind, x) for kind in PLAIN_FUNCTIONS),
        *(op(kind, small) for kind in ("Sqrt", "Log", "Tan", "Asin", "Acos", "Atanh")),
        *(op(kind, large) for kind in ("Reciprocal", "Acosh")),
        op("Clip", x, -0.5, 0.25),
        op("Mul", x, op("Sigmoid", x)),
        op("Gelu", x, approximate="tanh"),
        op("Elu", x, alpha=0.7),
        op("LeakyRelu", x, alpha=0.2),
        op("HardSigmoid", x, alpha=0.3, beta=0.4),
    ]
    binary = [
        *(op(kind, x, y) for kind in ("Add", "Sub", "Mul", "Min", "Max", "PRelu")),
        op("Div", y, large),
        op("Pow", large, x),
        op("Where", op("Less", x, y), x, small),
    ]
    return graph.output(
        op("Concat", *unary, axis=0, name="unary"), op("Concat", *binary, axis=0, name="binary")
    )


def integers():
    graph = Graph(opset=26)
    op = graph.op
    a, b = (graph.input([1, 6], name, TensorProto.INT64) for name in "ab")
    kinds = ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mod")
    binary = [*(op(kind, a, b) for kind in kinds), op("Mod", a, b, fmod=1)]
    compared = [op(kind, a, b) for kind in ("Equal", "Less", "LessOrEqual")]
    positive = op("Abs", a)
    casts = {
        name: op("Cast", positive, to=getattr(TensorProto, name), name=name.lower())
        for name in NUMBER_TYPES
    }
    bits = op("Cast", op("Abs", b), to=TensorProto.UINT32)
    shifts = [op("BitShift", casts["UINT32"], bits, direction=way) for way in ("LEFT", "RIGHT")]
    floats = op("Cast", a, to=TensorProto.FLOAT)
    graph.output(
        op("Concat", *binary, axis=0, name="binary"),
        op("Concat", *compared, axis=0, name="compared"),
        op("Concat", *shifts, axis=0, name="shifted"),
        op("BitCast", floats, to=TensorProto.INT32, name="bits"),
        op("Cast", floats, to=TensorProto.BOOL, name="bool"),
        op("Cast", casts["DOUBLE"], to=TensorProto.INT64, name="int64"),
        *casts.values(),
    )
    sample = {"a": np.array([[7, -7, 100, -90, 3, 0]]), "b": np.array([[3, 3, -7, -4, 3, 5]])}
    return graph, [sample]


def flat(graph, name, tensors):
    """One output for many results, which keeps the files small."""
    rows = [graph.op("Reshape", each, [-1]) for each in tensors]
    return graph.op("Concat", *rows, axis=0, name=name)


def windows():
    graph = Graph()
    op, x = graph.op, graph.input([1, 4, 6, 6])
    uneven = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 2]}
    convolutions = [
        graph.conv(x, 6, (3, 2), group=2, **uneven),
        graph.conv(x, 4, (3, 3), group=4, strides=[2, 2], auto_pad="SAME_UPPER"),
        graph.conv(x, 2, (3, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
        graph.conv_transpose(x, 2, (2, 2), group=2, **uneven),
    ]
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 0, 0, 1]}
    pools = [
        op("MaxPool", x, kernel_shape=[2, 2], **uneven | {"pads": [1, 0, 0, 1]}),
        op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_LOWER"),
        op("AveragePool", x, **window),
        op("AveragePool", x, count_include_pad=1, **window),
    ]
    return graph.output(flat(graph, "convolutions", convolutions), flat(graph, "pools", pools))


def resizes():
    graph = Graph(opset=19)
    x = graph.input([1, 1, 4, 5])

    def resize(mode, coordinates="half_pixel", scales=(1.6, 0.7), **more):
        more |= {"mode": mode, "coordinate_transformation_mode": coordinates}
        return graph.op("Resize", x, "", [1.0, 1.0, *scales], **more)

    roundings = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    coordinates = ("half_pixel", "half_pixel_symmetric", "asymmetric")
    results = [
        # Every fourth coordinate is a tie.
        *(resize("nearest", "asymmetric", (4, 0.7), nearest_mode=each) for each in roundings),
        *(resize("linear", each) for each in coordinates),
        resize("linear", "align_corners", (1.5, 0.6)),
        resize("linear", "pytorch_half_pixel", (0.25, 1.6)),
        resize("linear", scales=(0.5, 0.6), antialias=1),
        resize("cubic", cubic_coeff_a=-0.5, exclude_outside=1),
    ]
    return graph.output(flat(graph, "y", results))


def old_resize():
    graph = Graph(opset=11)
    mode = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    x = graph.input([1, 1, 4, 5])
    return graph.output(graph.op("Resize", x, np.zeros(0), [1, 1, 1.5, 0.6], name="y", **mode))


def lines():
    graph = Graph(opset=26)
    op, x = graph.op, graph.input([2, 3, 4])
    kinds = ("Sum", "Mean", "Prod", "Min", "Max")
    results = [
        *(op(f"Reduce{kind}", x, [0, 2]) for kind in kinds),
        *(op(kind, x, 1) for kind in ("CumSum", "CumProd")),
        op("Softmax", x, axis=1),
        op("LayerNormalization", x, graph.weights(4), graph.weights(4), epsilon=0.1),
        op("RMSNormalization", x, graph.weights(4), epsilon=0.2),
        op("MatMul", x, graph.weights(4, 3)),
        op("MatMul", x, graph.input([1, 4, 2], "right")),
    ]
    worst = op("TopK", x, [2], largest=0, results=2, name="worst")
    return graph.output(flat(graph, "y", results), *worst, op("ArgMax", x, axis=2, name="best"))


def sequences():
    graph = Graph(opset=23)
    op, x = graph.op, graph.input([3, 1, 2])

    def recurrent(kind, gates, *more, **attributes):
        weights = graph.weights(1, gates * 2, 2), graph.weights(1, gates * 2, 2)
        return op(
            kind, x, *weights, graph.weights(1, gates * 4), *more, hidden_size=2, **attributes
        )

    functions = {
        "activations": ["HardSigmoid", "LeakyRelu", "Elu"],
        "activation_alpha": [0.3, 0.2, 0.7],
        "activation_beta": [0.4],
    }
    query, key = graph.input([1, 2, 3, 4], "query"), graph.input([1, 1, 5, 4], "key")
    results = [
        recurrent("RNN", 1),
        recurrent("GRU", 3),
        recurrent("GRU", 3, linear_before_reset=1),
        recurrent("LSTM", 4, "", "", "", graph.weights(1, 6), input_forget=1),
        recurrent("LSTM", 4, clip=0.5, **functions),
        op("Attention", query, key, op("Abs", key), graph.weights(3, 5), scale=0.3),
    ]
    return graph.output(flat(graph, "y", results))


def movement():
    graph = Graph()
    op, x = graph.op, graph.input([3, 4])
    updates = graph.input([2, 4], "updates")
    scales = [0.01, 0.02, 0.03, 0.04]
    results = [
        op("Transpose", x),
        op("Slice", x, [2, 1], [-9, 4], [0, 1], [-1, 2]),
        op("Concat", x, op("Neg", x), axis=1),
        op("Pad", x, [1, 0, 0, 2], 0.5),
        *(op("Pad", x, [1, 2, 0, 1], mode=mode) for mode in ("reflect", "edge", "wrap")),
        op("Expand", x, [2, 3, 4]),
        op("Gather", x, [3, 0, -2], axis=1),
        *(
            op("ScatterND", x, [[2], [0]], updates, reduction=kind)
            for kind in ("none", "add", "mul", "min", "max")
        ),
    ]
    codes = op("QuantizeLinear", x, scales, axis=1, name="codes")
    results.append(op("DequantizeLinear", codes, scales[::-1], axis=1))
    return graph.output(flat(graph, "y", results), codes)


SIZES = """g (float[1, 1, n] x)
    => (float[?] halved, float[?] head, float[?] tail, int64[?] steps, int64[1, ?] found)
    <int64[1] flat = {-1}, int64[1] zero = {0}, int64[1] four = {4}, int64[1] back = {-3},
     int64[1] end = {99}, int64 one = {1}, int64 first = {0}, float nought = {0}> {
    pooled = MaxPool<kernel_shape = [2], strides = [2]>(x)
    halved = Reshape(pooled, flat)
    row = Reshape(x, flat)
    head = Slice(row, zero, four)
    tail = Slice(row, back, end)
    size = Size(row)
    steps = Range(first, size, one)
    positive = Greater(row, nought)
    found = NonZero(positive)
}"""

CHOICES = """g (float[4] x, float goal, bool triples, float[1, 4, 4] boxes, float[1, 1, 4] scores)
    => (float[4] doubled, float[?, ?] table, int64[?, 3] kept)
    <bool yes = {1}, int64[2] square = {2, 2}, int64[2] row = {1, 3}, int64 most = {3},
     float overlap = {0.5}, float least = {0.2}> {
    doubled = Loop("", yes, x) <body = b (int64 i, bool c, float[4] v)
                                       => (bool more, float[4] next) {
        next = Add(v, v)
        sum = ReduceL1<keepdims = 0>(next)
        more = Less(sum, goal)
    }>
    table = If(triples) <then_branch = t () => (float[?, ?] a) { a = Reshape(x, row) },
                         else_branch = e () => (float[?, ?] b) { b = Reshape(x, square) }>
    kept = NonMaxSuppression(boxes, scores, most, overlap, least)
}"""


def sizes():
    random = np.random.default_rng(0)
    return parse(SIZES), [{"x": random.normal(size=(1, 1, n)).astype("f4")} for n in (9, 2, 5)]


def choices():
    boxes = np.float32([[[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6], [8, 8, 9, 9]]])
    common = {"x": np.float32([1, -2, 3, -4]), "triples": np.array(False), "boxes": boxes}
    return parse(CHOICES), [
        common | {"goal": np.array(goal, "f4"), "scores": np.float32([[scores]])}
        for goal, scores in ((70, [0.5, 0.9, 0.3, 0.1]), (0, [0.9, 0.5, 0.3, 0.6]))
    ]
