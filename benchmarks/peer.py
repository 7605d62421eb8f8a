"""ONNX Runtime, as the reference for float results and the peer for int8 accuracy."""

import contextlib
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
import onnxruntime
from onnxruntime import quantization

from benchmarks.catalog import Model, Samples
from benchmarks.engines import Array, Sample
from benchmarks.engines.onnxruntime import LOG_ERRORS_ONLY

# The first with an axis on QuantizeLinear, which per-channel scales need.
PER_CHANNEL_OPSET = 13
# The first that lets an initializer be absent from the graph's inputs.
CONSTANT_INITIALIZERS_IR_VERSION = 4


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """On one thread, with the graph left as it is."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = LOG_ERRORS_ONLY
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(path: Path, model: Model, samples: Samples) -> dict[str, Array]:
    """Each output for every sample, stacked on a new leading axis."""
    session = open_session(path)
    results = [session.run(None, {model.input_name: one.reshape(model.shape)}) for one in samples]
    return {
        output.name: np.stack([result[index] for result in results])
        for index, output in enumerate(session.get_outputs())
    }


def quantize(model: Model, samples: Samples, out_path: Path) -> None:
    """`quantize_statically`, for a model of the catalog."""
    proto = fix_inputs(model.path, {model.input_name: model.shape}, {})
    inputs = [{model.input_name: one.reshape(model.shape)} for one in samples]
    quantize_statically(proto, inputs, out_path)


def quantize_statically(proto: onnx.ModelProto, samples: list[Sample], out_path: Path) -> None:
    """Writes the QDQ model of the static min/max quantizer, with per-channel int8 weights."""
    with _preprocessed(proto) as path:
        quantization.quantize_static(
            path,
            out_path,
            CalibrationReader(samples),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            calibrate_method=quantization.CalibrationMethod.MinMax,
        )


def quantize_dynamically(proto: onnx.ModelProto, out_path: Path) -> None:
    """What ONNX Runtime advises for transformers: products whose inputs are scaled in each run."""
    with _preprocessed(proto) as path:
        quantization.quantize_dynamic(path, out_path, ["MatMul"], per_channel=True)


@contextlib.contextmanager
def _preprocessed(proto: onnx.ModelProto) -> Iterator[Path]:
    onnxruntime.set_default_logger_severity(LOG_ERRORS_ONLY)
    opset = max(entry.version for entry in proto.opset_import if entry.domain in ("", "ai.onnx"))
    if opset < PER_CHANNEL_OPSET:
        proto = onnx.version_converter.convert_version(proto, PER_CHANNEL_OPSET)
    with tempfile.TemporaryDirectory() as folder:
        original, simplified = Path(folder) / "original.onnx", Path(folder) / "simplified.onnx"
        onnx.save(proto, original)
        # With fixed input shapes, plain shape inference finds everything.
        quantization.quant_pre_process(original, simplified, skip_symbolic_shape=True)
        yield simplified


def fix_inputs(
    path: Path, shapes: dict[str, tuple[int, ...]], constants: dict[str, int]
) -> onnx.ModelProto:
    """The model with just these inputs, at these shapes."""
    proto = onnx.load(path)
    inputs = {value.name: value for value in proto.graph.input}
    # An initializer that is also an input could be overridden, so it would not be folded.
    del proto.graph.input[:]
    for name, shape in shapes.items():
        for dimension, extent in zip(inputs[name].type.tensor_type.shape.dim, shape, strict=True):
            dimension.dim_value = extent
        proto.graph.input.append(inputs[name])
    for name, value in constants.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.array(value), name))
    proto.ir_version = max(proto.ir_version, CONSTANT_INITIALIZERS_IR_VERSION)
    return proto


def fold_constants(proto: onnx.ModelProto, path: Path) -> None:
    """Writes the model after the optimizations that keep to standard ops."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = LOG_ERRORS_ONLY
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(
        proto.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def sqnr_db(reference: Array, candidate: Array) -> float:
    """Signal over error power in decibels, across the whole array. Infinite if they are equal."""
    if reference.shape != candidate.shape:
        raise ValueError(f"the shapes differ: {reference.shape} and {candidate.shape}")
    signal = float(np.sum(np.square(reference, dtype=np.float64)))
    noise = float(np.sum(np.square(np.subtract(reference, candidate, dtype=np.float64))))
    if noise == 0:
        return math.inf
    return 10 * (math.log10(signal) - math.log10(noise)) if signal else -math.inf


class CalibrationReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: list[Sample]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Sample | None:
        return next(self._samples, None)
