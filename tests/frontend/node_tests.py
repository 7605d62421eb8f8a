"""ONNX's own node tests: which are in scope, and how to give one to the command line."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

ROOT = Path(onnx.__file__).parent / "backend/test/data/node"
ELEMENT_TYPES = {
    getattr(TensorProto, name)
    for name in ["BOOL", "FLOAT16", "FLOAT", "DOUBLE"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}
RANDOM_OPS = {"Bernoulli", "RandomNormalLike", "RandomUniformLike"}

# For each op, the inputs whose values decide a shape or an axis. Every Reduce* has its axes at 1.
SHAPE_INPUTS = {
    "AffineGrid": [1],
    "BlackmanWindow": [0],
    "CenterCropPad": [1],
    "Col2Im": [1, 2],
    "ConstantOfShape": [0],
    "CumProd": [1],
    "CumSum": [1],
    "DFT": [1, 2],
    "Expand": [1],
    "HammingWindow": [0],
    "HannWindow": [0],
    "Loop": [0, 1],
    "MaxUnpool": [2],
    "MelWeightMatrix": [0, 1],
    "OneHot": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [2, 3],
    "STFT": [1, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
}


def is_in_scope(folder):
    graph = onnx.load(folder / "model.onnx").graph
    return (
        "training" not in folder.name
        and all(
            v.type.tensor_type.elem_type in ELEMENT_TYPES for v in (*graph.input, *graph.output)
        )
        and all(n.domain in ("", "ai.onnx") and n.op_type not in RANDOM_OPS for n in graph.node)
    )


def names_in_scope():
    return sorted(folder.name for folder in ROOT.iterdir() if is_in_scope(folder))


def pytorch_exports():
    """Small models at opset 6 that ONNX keeps beside its node tests, by paths from there."""
    return sorted(f"../{path.parent.name}/{path.name}" for path in ROOT.parent.glob("pytorch-*/*"))


def shape_deciding_tensors(graph, outputs_decide=False):
    """Follows each such input back to the graph's own, through subgraphs too."""
    found = {value.name for value in graph.output if outputs_decide}
    for node in reversed(graph.node):
        positions = [1] if node.op_type.startswith("Reduce") else SHAPE_INPUTS.get(node.op_type, [])
        decides = not found.isdisjoint(node.output)
        if decides and node.op_type not in ("Shape", "Size"):
            positions = range(len(node.input))
        found.update(name for index, name in enumerate(node.input) if index in positions)
        for attribute in node.attribute:
            found |= shape_deciding_tensors(attribute.g, decides)
    return found - {""}


@dataclass
class NodeTest:
    model: Path
    constants: dict[str, np.ndarray]
    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]

    @staticmethod
    def path(name):
        return ROOT / name / "model.onnx"

    @classmethod
    def load(cls, name):
        model = cls.path(name)
        graph = onnx.load(model).graph

        def read(role, values):
            files = (ROOT / name / f"test_data_set_0/{role}_{i}.pb" for i in range(len(values)))
            arrays = (numpy_helper.to_array(onnx.load_tensor(file)) for file in files)
            return {value.name: array for value, array in zip(values, arrays, strict=True)}

        weights = {tensor.name for tensor in graph.initializer}
        inputs = read("input", [value for value in graph.input if value.name not in weights])
        constants = {key: inputs.pop(key) for key in shape_deciding_tensors(graph) & inputs.keys()}
        return cls(model, constants, inputs, read("output", graph.output))

    def compile_flags(self, folder):
        """Writes the constants into the folder."""
        flags = []
        for index, (name, array) in enumerate(sorted(self.constants.items())):
            np.save(folder / f"constant{index}.npy", array)
            flags += ["--const", f"{name}=constant{index}.npy"]
        for name, array in self.inputs.items():
            if array.ndim and array.size:
                flags += ["--shape", f"{name}={'x'.join(map(str, array.shape))}"]
        return flags
