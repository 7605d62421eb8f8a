"""Small models that between them have most ops of the artifact format."""

import numpy as np
from onnx import TensorProto, helper

from tests.support.onnx_graph import Graph
from tests.targets.manifests import SAME


def tiny():
    graph = Graph()
    x = graph.input([1, 4])
    return graph.output(graph.op("Relu", graph.op("Add", x, x)))


def cnn():
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 3, 6, 6]), 4, (3, 3), **SAME))
    x = graph.op("Add", x, graph.conv(x, 4, (3, 3), group=4, **SAME))
    x = graph.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = graph.op("Flatten", graph.op("GlobalAveragePool", x))
    return graph.output(graph.op("Softmax", graph.op("Gemm", x, graph.weights(4, 3))))


def decoder():
    graph = Graph()
    x = graph.input([1, 2, 3, 3])
    larger = graph.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0], mode="linear")
    x = graph.op("Concat", larger, graph.conv_transpose(x, 2, (2, 2), strides=[2, 2]), axis=1)
    x = graph.op("Pad", graph.op("Sigmoid", x), [0, 0, 1, 0, 0, 0, 0, 1], mode="reflect")
    return graph.output(graph.op("Slice", x, [1], [6], [3], [2]))


def linear():
    graph = Graph()
    return graph.output(graph.op("MatMul", graph.input([2, 64]), graph.weights(64, 16)))


def sequence(dynamic=True):
    graph = Graph()
    x = graph.op("LayerNormalization", graph.input([1, "n", 4]), graph.weights(4))
    scores = graph.op("MatMul", x, graph.op("Transpose", x, perm=[0, 2, 1]))
    x = graph.op("MatMul", graph.op("Softmax", scores), x)
    x = graph.op("Gather", graph.op("CumSum", x, 1), [3, 0, 1], axis=2)
    graph.output(*graph.op("TopK", x, [2], results=2))
    return graph.output(graph.op("NonZero", x)) if dynamic else graph


def recurrent():
    graph = Graph()
    weights = graph.weights(1, 8, 3), graph.weights(1, 8, 2)
    return graph.output(graph.op("LSTM", graph.input(["n", 1, 3]), *weights, hidden_size=2))


def convolution():
    graph = Graph()
    x = graph.conv(graph.input([1, 3, 4, 4]), 4, (3, 3), **SAME)
    return graph.output(graph.op("AveragePool", x, kernel_shape=[2, 2]))


def layers():
    """A chain that can run as a band."""
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 2, 7, 4]), 4, (3, 3), **SAME))
    x = graph.conv(x, 4, (3, 3), group=4, strides=[2, 1], **SAME)
    return graph.output(graph.op("MaxPool", x, kernel_shape=[2, 2]))


def logic():
    graph = Graph()
    x = graph.input([3, 4])
    mean = graph.op("ReduceMean", x, [1])
    x = graph.op("Where", graph.op("Less", x, mean), x, graph.op("Expand", mean, [3, 4]))
    x = graph.op("ScatterND", x, [[2], [0]], graph.weights(2, 4))
    return graph.output(graph.op("Cast", x, to=TensorProto.INT32))


def movement():
    graph = Graph()
    x = graph.input([1, 2, 3, 3])
    larger = [
        graph.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0], mode=mode) for mode in ("linear", "nearest")
    ]
    x = graph.op("Pad", graph.op("Concat", *larger, axis=1), [0, 0, 1, 0, 0, 0, 0, 1])
    x = graph.op("Slice", graph.op("Sigmoid", x), [1], [6], [3], [2])
    return graph.output(graph.op("MatMul", graph.op("Transpose", x, perm=[0, 1, 3, 2]), x))


def attention():
    graph = Graph(opset=23)
    query, key = graph.input([1, 2, 3, 4]), graph.input([1, 1, 5, 4], "key")
    return graph.output(graph.op("Attention", query, key, key, graph.weights(3, 5)))


def detector():
    graph = Graph()
    boxes, scores = graph.input([1, 5, 4]), graph.input([1, 2, 5], "scores")
    return graph.output(graph.op("NonMaxSuppression", boxes, scores, [3], [0.5], [0.0]))


def branches():
    graph = Graph()
    x = graph.input(["n"])

    def branch(kind):
        result = helper.make_tensor_value_info(kind, TensorProto.FLOAT, ["n"])
        return helper.make_graph([helper.make_node(kind, [x], [kind])], kind, [], [result])

    condition = graph.input([], "condition", TensorProto.BOOL)
    chosen = graph.op("If", condition, then_branch=branch("Exp"), else_branch=branch("Neg"))
    size = graph.op("Squeeze", graph.op("Shape", x))
    return graph.output(chosen, graph.op("Range", np.int64(0), size, np.int64(1)))
