"""Builds small ONNX models with seeded weights, and runs them on ONNX Runtime as the oracle."""

import math

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.peer import open_session

IR_VERSION = 9


class Graph:
    """Tensors are known by their names. `graph.op("Relu", x)` adds a node and gives its result."""

    def __init__(self, seed=0, opset=19):
        self.random = np.random.default_rng(seed)
        self.model = helper.make_model(
            helper.make_graph([], "test", [], []),
            opset_imports=[helper.make_opsetid("", opset)],
            ir_version=IR_VERSION,
        )
        self._graph = self.model.graph

    def input(self, shape, name="x", element=onnx.TensorProto.FLOAT):
        self._graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, values):
        """Floats become f32, and integers i64."""
        array = np.asarray(values)
        name = f"constant{len(self._graph.initializer)}"
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def op(self, kind, *inputs, name=None, results=1, **attributes):
        """An input that is not a name becomes a constant. A lone result takes the node's name."""
        name = name or f"{kind.lower()}{len(self._graph.node)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [name] if results == 1 else [f"{name}_{index}" for index in range(results)]
        self._graph.node.append(helper.make_node(kind, names, outputs, name, **attributes))
        return name if results == 1 else outputs

    def weights(self, *shape):
        """Scaled so that a product keeps the magnitude of its input."""
        return self.random.normal(size=shape) / math.sqrt(math.prod(shape[1:]))

    def conv(self, x, channels, kernel=(1, 1), **attributes):
        weights = self.weights(channels, self.shape(x)[1] // attributes.get("group", 1), *kernel)
        return self.op("Conv", x, weights, 0.3 * self.weights(channels), **attributes)

    def conv_transpose(self, x, channels, kernel, **attributes):
        weights = self.weights(self.shape(x)[1], channels // attributes.get("group", 1), *kernel)
        return self.op("ConvTranspose", x, weights, 0.3 * self.weights(channels), **attributes)

    def batch_norm(self, x):
        scale, variance = self.random.uniform(0.5, 1.5, (2, self.shape(x)[1]))
        bias, mean = self.random.uniform(-0.5, 0.5, (2, self.shape(x)[1]))
        return self.op("BatchNormalization", x, scale, bias, mean, variance)

    def shape(self, name):
        return [dim.dim_value for dim in self._info(name).type.tensor_type.shape.dim]

    def output(self, *names):
        for name in names:
            self._graph.output.append(self._info(name))
        return self

    def samples(self, count):
        """For each input, that many samples of normal noise, stacked on a new leading axis."""
        return {
            value.name: self.random.normal(size=(count, *self.shape(value.name))).astype(np.float32)
            for value in self._graph.input
        }

    def expected(self, samples):
        """Each output for every sample, stacked in the same way."""
        session = open_session(self.model.SerializeToString())
        names = [value.name for value in self._graph.output]
        runs = [
            session.run(names, dict(zip(samples, sample, strict=True)))
            for sample in zip(*samples.values(), strict=True)
        ]
        return dict(zip(names, map(np.stack, zip(*runs, strict=True)), strict=True))

    def _info(self, name):
        graph = onnx.shape_inference.infer_shapes(self.model, strict_mode=True).graph
        values = (*graph.input, *graph.output, *graph.value_info)
        return next(value for value in values if value.name == name)


def identity(shape, element=onnx.TensorProto.FLOAT):
    """Its output `y` shows what its input `x` was given."""
    graph = Graph()
    return graph.output(graph.op("Identity", graph.input(shape, element=element), name="y"))
