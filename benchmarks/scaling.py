"""How the cost of an f32 compile grows with the model.

    python -m benchmarks.scaling [--kinds KIND...] [--memory MODEL.onnx...]

A graph of 10,000 nodes may take 15 times the CPU time of one with 1,000. A compile's peak memory
may be 3 times the model's size plus 200 MB. The status is 1 if either limit is passed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.product import usage_of

NODE_COUNTS = (1_000, 10_000)
MAX_TIME_RATIO = 15
MEMORY_FACTOR = 3
MEMORY_ALLOWANCE = 200e6
WIDTH = 16
SHAPE = (1, WIDTH, WIDTH, WIDTH)


class Graph:
    """Every activation has the same shape, so that blocks chain freely."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def weights(self, *shape: int) -> str:
        name = f"weights{len(self.constants)}"
        values = self._random.uniform(0.01, 0.1, shape).astype(np.float32)
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def conv(self, x: str) -> str:
        return self.op("Conv", x, self.weights(WIDTH, WIDTH, 1, 1), self.weights(WIDTH))

    def linear(self, x: str) -> str:
        return self.op("Add", self.op("MatMul", x, self.weights(WIDTH, WIDTH)), self.weights(WIDTH))

    def repeat(self, block: Callable[[str], str], count: int) -> str:
        x = "x"
        while len(self.nodes) < count:
            x = block(x)
        return x


def residual(graph: Graph, count: int) -> str:
    def block(x: str) -> str:
        statistics = (graph.weights(WIDTH) for _ in range(4))
        y = graph.op("Relu", graph.op("BatchNormalization", graph.conv(x), *statistics))
        return graph.op("Add", x, graph.conv(y))

    return graph.repeat(block, count)


def transformer(graph: Graph, count: int) -> str:
    def block(x: str) -> str:
        centred = graph.op("Sub", x, graph.op("ReduceMean", x, axes=[-1]))
        variance = graph.op("ReduceMean", graph.op("Mul", centred, centred), axes=[-1])
        y = graph.op("Div", centred, graph.op("Sqrt", graph.op("Add", variance, graph.weights())))
        key = graph.op("Transpose", graph.linear(y), perm=[0, 1, 3, 2])
        scores = graph.op("Softmax", graph.op("MatMul", graph.linear(y), key))
        return graph.op("Add", x, graph.op("MatMul", scores, graph.linear(y)))

    return graph.repeat(block, count)


def elementwise(graph: Graph, count: int) -> str:
    return graph.repeat(lambda x: graph.op("Tanh", graph.op("Mul", x, graph.weights())), count)


def wide(graph: Graph, count: int) -> str:
    """All branches read the input, and all are alive at once."""
    branches = [graph.op("Sigmoid", graph.conv("x")) for _ in range(count // 3)]
    return graph.op("Sum", *(graph.op("Softmax", branch) for branch in branches))


KINDS = {kind.__name__: kind for kind in (residual, transformer, elementwise, wide)}


def write_model(kind: str, count: int, path: Path) -> None:
    graph = Graph()
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, SHAPE)]
        for name in ("x", KINDS[kind](graph, count))
    ]
    proto = helper.make_graph(graph.nodes, kind, ports[0], ports[1], graph.constants)
    onnx.save(helper.make_model(proto, opset_imports=[helper.make_opsetid("", 17)]), path)


def check_time(kind: str, folder: Path) -> bool:
    seconds = []
    for count in NODE_COUNTS:
        write_model(kind, count, folder / "model.onnx")
        usage = usage_of("compile", folder / "model.onnx", "-o", folder / "model.qm")
        seconds.append(usage.ru_utime + usage.ru_stime)
    ratio = seconds[1] / seconds[0]
    print(f"{kind:30} {seconds[0]:6.2f} s {seconds[1]:6.2f} s {ratio:5.1f} times", flush=True)
    return ratio <= MAX_TIME_RATIO


def check_memory(model: Path, folder: Path) -> bool:
    size = model.stat().st_size
    peak = usage_of("compile", model, "-o", folder / "model.qm").ru_maxrss * 1024
    limit = MEMORY_FACTOR * size + MEMORY_ALLOWANCE
    print(f"{model.stem:30} {size / 1e6:5.0f} MB: {peak / 1e6:5.0f} MB of {limit / 1e6:5.0f} MB")
    return peak <= limit


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=KINDS, help="graphs to time")
    parser.add_argument("--memory", nargs="+", type=Path, default=[], help="models in one file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [check_memory(model, Path(folder)) for model in arguments.memory]
        met += [check_time(kind, Path(folder)) for kind in arguments.kinds]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
