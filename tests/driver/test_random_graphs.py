"""Random runs of the ops that the passes move, merge and fold give what ONNX Runtime gives."""

import math
import os

import numpy as np
import pytest

from tests.support.onnx_graph import Graph

SEEDS = int(os.environ.get("QUENCH_TEST_SEEDS", "60")) // 2
RUNS = 6
STEPS = 8
MOST_ELEMENTS = 2000


class RandomRun:
    """Each step is a method that takes a tensor and its shape. It gives None if it cannot apply."""

    def __init__(self, graph, name):
        self.graph = graph
        self.random = graph.random
        rank = self.pick([2, 3, 4, 4, 4])
        self.tensors = [graph.input([self.pick([1, 2, 3, 4, 4, 6]) for _ in range(rank)], name)]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def extend(self):
        x = self.tensors[-1]
        shape = self.graph.shape(x)
        steps = [self.transpose, self.reshape, self.slice, self.arithmetic] * 2
        steps += [self.gather, self.scatter, self.activation, self.reduce, self.norm, self.pool]
        steps += [self.combine, self.shuffle, self.softmax]
        if math.prod(shape) < MOST_ELEMENTS:
            steps += [self.concat, self.pad, self.conv, self.conv, self.matmul, self.expand]
        if y := self.pick(steps)(x, shape, int(self.random.integers(len(shape)))):
            self.tensors.append(y)

    def transpose(self, x, shape, _):
        return self.graph.op("Transpose", x, perm=self.random.permutation(len(shape)).tolist())

    def reshape(self, x, shape, axis):
        before, size, after = shape[:axis], shape[axis], shape[axis + 1 :]
        if len(shape) > 2 and after and self.pick([True, False]):
            return self.graph.op("Reshape", x, [*before, size * after[0], *after[1:]])
        factor = self.pick([each for each in range(1, size + 1) if size % each == 0])
        split = [*before, factor, size // factor, *after]
        return self.graph.op("Reshape", x, split if len(shape) < 5 else [shape[0], -1])

    def shuffle(self, x, shape, axis):
        if shape[axis] % 2 or len(shape) > 4:
            return None
        order = list(range(len(shape) + 1))
        order[axis], order[axis + 1] = axis + 1, axis
        split = self.graph.op("Reshape", x, [*shape[:axis], 2, -1, *shape[axis + 1 :]])
        return self.graph.op("Reshape", self.graph.op("Transpose", split, perm=order), shape)

    def slice(self, x, shape, axis):
        step = self.pick([1, 1, 2, -1, -2])
        end = 99 if step > 0 else -99
        return self.graph.op("Slice", x, [self.random.integers(shape[axis])], [end], [axis], [step])

    def gather(self, x, shape, axis):
        count = self.pick([(), (1,), (2,), (3,)] if len(shape) > 2 else [(2,)])
        indices = self.random.integers(-shape[axis], shape[axis], count)
        return self.graph.op("Gather", x, indices, axis=axis)

    def scatter(self, x, shape, axis):
        start = self.random.integers(shape[axis])
        band = np.s_[start : self.random.integers(start, shape[axis]) + 1]
        indices = np.moveaxis(np.indices(shape[: axis + 1]), 0, -1)[..., band, :]
        updates = self.random.normal(size=(*indices.shape[:-1], *shape[axis + 1 :]))
        return self.graph.op("ScatterND", x, indices, updates)

    def concat(self, x, shape, axis):
        other = self.pick([x, self.graph.op("Neg", x), self.random.normal(size=shape)])
        return self.graph.op("Concat", *self.pick([(x, other), (other, x)]), axis=axis)

    def pad(self, x, shape, _):
        pads = self.random.integers(0, 4, (2, len(shape)))
        pads[:, : self.pick([2, 2, len(shape) - 1])] = 0
        mode = self.pick(["constant", "constant", "edge"])
        return self.graph.op("Pad", x, pads.ravel(), self.pick([0.0, 0.0, 1.5]), mode=mode)

    def expand(self, x, shape, _):
        return self.graph.op("Expand", x, [3 if size == 1 else size for size in shape])

    def arithmetic(self, x, shape, axis):
        along_axis = [size if index == axis else 1 for index, size in enumerate(shape)]
        size = self.pick([(), along_axis, along_axis, shape[axis:]])
        constant = self.random.uniform(0.5, 1.5, size) * self.pick([-1, 1])
        kind = self.pick(["Add", "Sub", "Mul", "Div", "Min", "Max", "PRelu"])
        swaps = kind not in ("Div", "PRelu") and self.pick([True, False])
        return self.graph.op(kind, *((constant, x) if swaps else (x, constant)))

    def combine(self, x, shape, _):
        alike = [each for each in self.tensors if self.graph.shape(each) == shape]
        return self.graph.op(self.pick(["Add", "Sub", "Max"]), self.pick(alike), x)

    def activation(self, x, *_):
        kind = self.pick(["Relu", "Tanh", "Clip", "Clip", "Abs"])
        # A lower limit above the upper one is valid, and gives the upper one.
        limits = self.random.uniform([-2, -0.5], [0.5, 2]) if kind == "Clip" else ()
        return self.graph.op(kind, x, *limits)

    def softmax(self, x, _, axis):
        return self.graph.op("Softmax", x, axis=axis)

    def reduce(self, x, shape, axis):
        keeps = len(shape) < 3 or self.pick([True, False])
        return self.graph.op(self.pick(["ReduceMean", "ReduceMax"]), x, [axis], keepdims=int(keeps))

    def norm(self, x, shape, axis):
        op = self.graph.op
        axes = self.pick([[axis], list(range(axis, len(shape))), list(range(axis + 1))])
        if self.pick([True, False]):
            x = op("Sub", x, op("ReduceMean", x, self.pick([axes, axes, [axis]])))
        return op("Div", x, op("Sqrt", op("Add", op("ReduceMean", op("Mul", x, x), axes), 0.5)))

    def matmul(self, x, shape, _):
        if self.pick([True, False]):
            return self.graph.op("MatMul", x, self.graph.weights(4, shape[-1]).T)
        return self.graph.op("MatMul", self.graph.weights(3, shape[-2]), x)

    def window(self, shape):
        kernel = [int(self.random.integers(min(size, 3))) + 1 for size in shape[2:]]
        pads = [int(self.random.integers(size)) for size in kernel * 2]
        strides = [self.pick([1, 1, 2]) for _ in kernel]
        return kernel, {"pads": self.pick([pads, [0] * len(pads)]), "strides": strides}

    def conv(self, x, shape, _):
        if len(shape) < 3:
            return None
        kernel, attributes = self.window(shape)
        if self.pick([True, True, False]):
            groups = self.pick([1, 1, shape[1]])
            return self.graph.conv(x, groups * 2, kernel, group=groups, **attributes)
        return self.graph.conv_transpose(x, 4, kernel, **attributes)

    def pool(self, x, shape, _):
        if len(shape) < 3:
            return None
        kernel, attributes = self.window(shape)
        kind = self.pick(["MaxPool", "AveragePool"])
        if kind == "AveragePool":
            attributes["count_include_pad"] = self.pick([0, 1])
        return self.graph.op(kind, x, kernel_shape=kernel, **attributes)


def random_graph(seed):
    graph = Graph(seed)
    for index in range(RUNS):
        run = RandomRun(graph, f"x{index}")
        while len(run.tensors) <= STEPS:
            run.extend()
        # A second reader keeps a rewrite from taking the op for itself.
        graph.output(*sorted({run.tensors[-1], run.pick(run.tensors[1:] + run.tensors[-1:] * 8)}))
    return graph


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_graph_keeps_its_meaning(quench, seed):
    graph = random_graph(seed)
    samples = graph.samples(2)
    quench.compile(graph)
    actual = quench.run(samples)
    for name, expected in graph.expected(samples).items():
        np.testing.assert_allclose(
            actual[name].reshape(expected.shape), expected, rtol=1e-4, atol=1e-4, err_msg=name
        )
