"""ONNX Runtime, as the reference for float results and the peer for int8 accuracy."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnx.version_converter
import onnxruntime
from onnxruntime import quantization

from benchmarks.catalog import Model, Samples

# The first with an axis on QuantizeLinear, which per-channel scales need.
PER_CHANNEL_OPSET = 13
# The first that lets an initializer be absent from the graph's inputs.
CONSTANT_INITIALIZERS_IR_VERSION = 4
LOG_ERRORS_ONLY = 3

Array = npt.NDArray[Any]


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """On one thread, with the graph left as it is."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = LOG_ERRORS_ONLY
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run(path: Path, model: Model, samples: Samples) -> dict[str, Array]:
    """Each output for every sample, stacked on a new leading axis."""
    session = open_session(path)
    results = [session.run(None, {model.input_name: one.reshape(model.shape)}) for one in samples]
    return {
        output.name: np.stack([result[index] for result in results])
        for index, output in enumerate(session.get_outputs())
    }


def quantize(model: Model, samples: Samples, out_path: Path) -> None:
    """Writes the QDQ model of the static min/max quantizer, with per-channel int8 weights."""
    onnxruntime.set_default_logger_severity(LOG_ERRORS_ONLY)
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder) / "prepared.onnx"
        simplified = Path(folder) / "simplified.onnx"
        onnx.save(prepare(model), prepared)
        # With a fixed input shape, plain shape inference finds everything.
        quantization.quant_pre_process(prepared, simplified, skip_symbolic_shape=True)
        quantization.quantize_static(
            simplified,
            out_path,
            _Feed(model, samples),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            calibrate_method=quantization.CalibrationMethod.MinMax,
        )


def prepare(model: Model) -> onnx.ModelProto:
    """The model as the quantizer likes it: a fixed input, constant weights, a recent opset."""
    proto = onnx.load(model.path)
    (model_input,) = (value for value in proto.graph.input if value.name == model.input_name)
    for dimension, extent in zip(model_input.type.tensor_type.shape.dim, model.shape, strict=True):
        dimension.dim_value = extent
    # An initializer that is also an input could be overridden, so it would not be folded.
    del proto.graph.input[:]
    proto.graph.input.append(model_input)
    proto.ir_version = max(proto.ir_version, CONSTANT_INITIALIZERS_IR_VERSION)

    opset = max(entry.version for entry in proto.opset_import if entry.domain in ("", "ai.onnx"))
    if opset < PER_CHANNEL_OPSET:
        return onnx.version_converter.convert_version(proto, PER_CHANNEL_OPSET)
    return proto


def sqnr_db(reference: Array, candidate: Array) -> float:
    """Signal over error power in decibels, across the whole array. Infinite if they are equal."""
    if reference.shape != candidate.shape:
        raise ValueError(f"the shapes differ: {reference.shape} and {candidate.shape}")
    signal = float(np.sum(np.square(reference, dtype=np.float64)))
    noise = float(np.sum(np.square(np.subtract(reference, candidate, dtype=np.float64))))
    if noise == 0:
        return math.inf
    return 10 * (math.log10(signal) - math.log10(noise)) if signal else -math.inf


class _Feed(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, model: Model, samples: Samples) -> None:
        self._inputs = ({model.input_name: one.reshape(model.shape)} for one in samples)

    def get_next(self) -> dict[str, Samples] | None:
        return next(self._inputs, None)
