"""Seeded random CNNs, in which tensors are shared, viewed, joined and returned in every way."""

import math
import random

import numpy as np

from tests.support.onnx_graph import Graph

# Below, at and above a vector of each width, and the narrowest row that the planner will view.
CHANNELS = (1, 2, 3, 4, 6, 8, 12, 16, 17, 24, 32, 40)
MAX_ELEMENTS = 12_000


class RandomCnn:
    """Each method that takes `x` is a layer. It gives None if the shape of `x` does not suit it."""

    def __init__(self, seed):
        self.graph = Graph(seed)
        self.choose = random.Random(seed)
        shape = [self.choose.choice((1, 1, 1, 2)), self.channels(), *self.pair(3, 12)]
        self.inputs = [self.graph.input(shape, name) for name in "xy"[: self.choose.randint(1, 2)]]
        self.shapes = dict.fromkeys(self.inputs, shape)
        self.keep(self.graph.conv("x", self.channels()))

    def build(self):
        layers = [self.conv] * 5 + [self.activation, self.binary, self.concat] * 3
        layers += [self.conv_transpose, self.pool, self.reduce, self.resize, self.slice, self.split]
        layers += [self.transpose, self.reshape, self.shuffle, self.pad, self.per_channel]
        layers += [self.matmul, self.excite, self.softmax]
        for _ in range(self.choose.randint(4, 18)):
            x = self.recent()
            self.keep(self.choose.choice(layers)(x, *self.shapes[x]))
        read = {name for node in self.graph.model.graph.node for name in node.input}
        ends = [name for name in self.shapes if name not in read]
        outputs = [self.head(name) for name in ends] + self.choose.sample(list(self.shapes), 2)
        outputs = list(dict.fromkeys(outputs[: len(ends) + self.choose.randint(0, 2)] or outputs))
        if self.chance(0.2):
            outputs.append(self.graph.op("Identity", self.choose.choice(outputs + self.inputs)))
        # This one makes sure that something is quantized.
        return self.graph.output(*outputs, self.graph.conv(self.recent(), 2))

    def keep(self, name):
        if name is not None and math.prod(shape := self.graph.shape(name)) <= MAX_ELEMENTS:
            self.shapes[name] = shape

    def recent(self):
        return self.choose.choice(list(self.shapes)[-self.choose.choice((1, 1, 2, 4, 20)) :])

    def chance(self, probability):
        return self.choose.random() < probability

    def channels(self):
        return self.choose.choice(CHANNELS)

    def pair(self, low, high):
        return [self.choose.randint(low, high) for _ in range(2)]

    def groups(self, c):
        """A number of groups, and a number of output channels that suits it."""
        group = self.choose.choice([1, 1, 1, c, c, *(g for g in (2, 3) if c % g == 0)])
        if group == 1:
            return 1, self.choose.choice((c, self.channels()))
        return group, group * self.choose.choice((1, 1, 2) if group == c else (1, 4, 9))

    def window(self, size):
        """A kernel, and attributes with which it fits."""
        kernel = self.choose.choice(([1, 1], [3, 3], [3, 3], [2, 2], [5, 5], self.pair(1, 4)))
        strides = self.choose.choice(([1, 1], [1, 1], [2, 2], self.pair(1, 3)))
        pads = [self.choose.randrange(k) for k in kernel * 2]
        fits = all(size[i] + pads[i] + pads[i + 2] >= kernel[i] for i in range(2))
        if self.chance(0.5) or not fits:
            pads = [k // 2 for k in kernel * 2]
        return kernel, {"strides": strides, "pads": pads}

    def conv(self, x, n, c, *size):
        group, channels = self.groups(c)
        kernel, window = self.window(size)
        if self.chance(0.15):
            window |= {"dilations": [2, 2], "pads": [k - 1 for k in kernel * 2]}
        elif self.chance(0.15):
            del window["pads"]
            window["auto_pad"] = self.choose.choice(("SAME_UPPER", "SAME_LOWER"))
        return self.graph.conv(x, channels, kernel, group=group, **window)

    def conv_transpose(self, x, n, c, *size):
        group, channels = self.groups(c)
        kernel, strides = self.pair(1, 4), self.pair(1, 3)
        window = {
            "pads": [self.choose.randint(0, (k - 1) // 2) for k in kernel * 2],
            "output_padding": [self.choose.randrange(stride) for stride in strides],
        }
        return self.graph.conv_transpose(
            x, channels, kernel, group=group, strides=strides, **window
        )

    def activation(self, x, *shape):
        op = self.graph.op
        kind = self.choose.choice(
            ("Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Abs", "Neg", "Elu")
        )
        return self.choose.choice(
            [lambda: op(kind, x)] * 5
            + [
                lambda: op("Clip", x, self.choose.choice((-1.0, 0.0)), 2.0),
                lambda: op("Mul", x, op("Sigmoid", x)),
                lambda: op("Sub", 0.5, op("Mul", x, 1.5)),
            ]
        )()

    def per_channel(self, x, n, c, *size):
        kind = self.choose.choice(("Add", "Sub", "Mul", "Div", "PRelu", None, None))
        values = self.graph.random.uniform(0.5, 1.5, (c, 1, 1))
        return self.graph.op(kind, x, values) if kind else self.graph.batch_norm(x)

    def binary(self, x, *shape):
        def broadcasts(other):
            return all(b in (a, 1) for a, b in zip(shape, other, strict=True))

        operands = [x, self.choose.choice([k for k, v in self.shapes.items() if broadcasts(v)])]
        if operands[1] == x and self.chance(0.8):
            operands[1] = self.graph.conv(x, shape[1], (3, 3), pads=[1] * 4)
        self.choose.shuffle(operands)
        return self.graph.op(self.choose.choice(("Add", "Add", "Sub", "Mul", "Max")), *operands)

    def excite(self, x, n, c, *size):
        gate = self.graph.conv(self.graph.op("GlobalAveragePool", x), c)
        return self.graph.op("Mul", x, self.graph.op("HardSigmoid", gate))

    def concat(self, x, *shape):
        axis = self.choose.choice((1, 1, 1, 0, 2, 3))

        def joins(other):
            return all(other[i] == shape[i] for i in range(4) if i != axis)

        others = [name for name, other in self.shapes.items() if joins(other)]
        parts = [x, *self.choose.choices(others, k=self.choose.randint(1, 2))]
        if self.chance(0.5):
            parts[-1] = self.graph.conv(x, self.channels() if axis == 1 else shape[1])
            self.keep(parts[-1])
        self.choose.shuffle(parts)
        return self.graph.op("Concat", *parts, axis=axis)

    def pool(self, x, n, c, *size):
        kernel, window = self.window(size)
        # With pads, ONNX's shape inference and ONNX Runtime count the windows of ceil mode apart.
        if self.chance(0.3) and min(size) >= 3:
            kernel, window = [3, 3], {"strides": [2, 2], "ceil_mode": 1}
        if self.chance(0.5):
            return self.graph.op("MaxPool", x, kernel_shape=kernel, **window)
        counts = self.choose.randint(0, 1)
        return self.graph.op(
            "AveragePool", x, kernel_shape=kernel, count_include_pad=counts, **window
        )

    def reduce(self, x, *shape):
        kind = self.choose.choice(("ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin"))
        return self.graph.op(kind, x, self.choose.choice(([2, 3], [2, 3], [1], [2], [1, 3])))

    def softmax(self, x, *shape):
        return self.graph.op("Softmax", x, axis=self.choose.randint(1, 3))

    def resize(self, x, n, c, *size):
        mode = self.choose.choice(("nearest", "linear"))
        if mode == "nearest" or self.chance(0.5):
            scales = [1.0, 1.0, *self.pair(1, 3)]
            coordinates = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return self.graph.op("Resize", x, "", scales, mode=mode, **coordinates)
        coordinates = self.choose.choice(("half_pixel", "align_corners", "pytorch_half_pixel"))
        sizes = [n, c, *self.pair(2, 14)]
        return self.graph.op(
            "Resize", x, "", "", sizes, mode=mode, coordinate_transformation_mode=coordinates
        )

    def slice(self, x, *shape):
        axis = self.choose.choice((1, 1, 0, 2, 3))
        first, last = sorted(self.pair(0, shape[axis] - 1))
        step = self.choose.choice((1, 1, 1, 2, -1))
        start, end = (first, last + 1) if step > 0 else (last, first - 1 - shape[axis])
        return self.graph.op("Slice", x, [start], [end], [axis], [step])

    def split(self, x, n, c, *size):
        if c == 1:
            return None
        left, right = self.graph.op("Split", x, [c // 2, c - c // 2], axis=1, results=2)
        self.keep(left)
        return right

    def transpose(self, x, *shape):
        return self.graph.op("Transpose", x, perm=[0, *self.choose.sample((1, 2, 3), 3)])

    def reshape(self, x, n, c, h, w):
        shapes = ([n, c, h * w, 1], [n, c, w, h], [n, c * h, 1, w], [1, n * c, h, w], [n, h, c, w])
        return self.graph.op("Reshape", x, self.choose.choice(shapes))

    def shuffle(self, x, n, c, h, w):
        op = self.graph.op
        if c % 4 == 0 and self.chance(0.5):
            return op("DepthToSpace", x, blocksize=2, mode=self.choose.choice(("DCR", "CRD")))
        if c % 2:
            return None
        halves = op("Reshape", x, [n, 2, c // 2, h, w])
        return op("Reshape", op("Transpose", halves, perm=[0, 2, 1, 3, 4]), [n, c, h, w])

    def pad(self, x, n, c, *size):
        mode = self.choose.choice(("constant", "constant", "edge", "reflect"))
        most = min(2, min(size) - 1) if mode == "reflect" else 2
        channels = self.choose.choice((0, 0, 3)) if mode == "constant" else 0
        pads = [0, 0, *self.pair(0, most), 0, channels, *self.pair(0, most)]
        return self.graph.op("Pad", x, pads, self.choose.choice((0.0, 0.0, 0.75)), mode=mode)

    def matmul(self, x, n, c, h, w):
        if self.chance(0.5):
            return self.graph.op("MatMul", x, self.graph.weights(self.channels(), w).T)
        product = self.graph.op("MatMul", x, self.graph.op("Transpose", x, perm=[0, 1, 3, 2]))
        return self.graph.op("Div", product, np.float32(w))

    def head(self, x):
        """Ends a branch as a classifier or a detector does, or leaves it."""
        n, c, h, w = self.shapes[x]
        op = self.graph.op
        return self.choose.choice(
            (
                lambda: x,
                lambda: self.graph.conv(x, self.channels()),
                lambda: op("Gemm", op("Flatten", x), self.graph.weights(7, c * h * w), transB=1),
                lambda: op("Reshape", op("Transpose", x, perm=[0, 2, 3, 1]), [n, -1, c]),
            )
        )()
