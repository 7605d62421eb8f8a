"""Small models with their inputs, to run on both engines and compare with an outside oracle."""

from dataclasses import dataclass, field

import numpy as np
import onnx
import onnx.reference
import onnxruntime
from onnx import helper, numpy_helper

from benchmarks.peer import LOG_ERRORS_ONLY

ENGINES = ("runtime", "simulator")
IR_VERSION = 10
MICROSOFT = "com.microsoft"

_random = np.random.default_rng(0)


def normal(*shape):
    return _random.normal(size=shape).astype(np.float32)


def uniform_integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return _random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


@dataclass
class Fixed:
    """An operand that is an initializer. Python's floats become f32, and its integers i64."""

    values: object

    def tensor(self, name):
        array = np.asarray(self.values)
        narrow = array.dtype == np.float64 and not isinstance(self.values, np.ndarray)
        return numpy_helper.from_array(array.astype(np.float32) if narrow else array, name)


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = LOG_ERRORS_ONLY
    return onnxruntime.InferenceSession(model, options)


def assert_close(actual, expected, rtol=1e-3, atol=1e-5):
    """The same names, types and shapes. Integers must be equal unless `atol` is at least one."""
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (array.dtype, array.shape), name
        if array.dtype.kind == "f" or atol >= 1:
            wide = actual[name].astype(np.float64)
            np.testing.assert_allclose(wide, array.astype(np.float64), rtol, atol, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], array, name)


@dataclass
class Case:
    model: onnx.ModelProto
    inputs: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def parse(cls, source, opset=19, **inputs):
        """From ONNX's text format. The domain `local` is for the model's own functions."""
        header = f'<ir_version: {IR_VERSION}, opset_import: ["": {opset}, "local": 1]>'
        return cls(onnx.parser.parse_model(header + source), inputs)

    @classmethod
    def node(cls, op, *operands, opset=19, results=1, domain="", **attributes):
        """One node named `n`. An array is an input of the model, and None is left out."""
        names = ["" if each is None else f"x{index}" for index, each in enumerate(operands)]
        named = list(zip(names, operands, strict=True))
        inputs = {
            name: np.asarray(x) for name, x in named if isinstance(x, np.ndarray | np.generic)
        }
        outputs = [f"y{index}" for index in range(results)]
        graph = helper.make_graph(
            [helper.make_node(op, names, outputs, "n", domain=domain, **attributes)],
            op,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                )
                for name, x in inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [each.tensor(name) for name, each in named if isinstance(each, Fixed)],
        )
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
        return cls(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION), inputs)

    def _by_name(self, arrays):
        return {v.name: np.asarray(x) for v, x in zip(self.model.graph.output, arrays, strict=True)}

    def onnx_runtime(self):
        return self._by_name(session(self.model.SerializeToString()).run(None, self.inputs))

    def onnx_reference(self):
        return self._by_name(onnx.reference.ReferenceEvaluator(self.model).run(None, self.inputs))

    def check(self, quench, expected=None, *flags, **tolerance):
        """The oracle is ONNX Runtime unless the results are given. Gives the summary."""
        expected = self.onnx_runtime() if expected is None else expected
        summary = quench.compile(self, None, *flags)
        for engine in ENGINES:
            assert_close(quench.run(self.inputs, "--engine", engine), expected, **tolerance)
        return summary

    def refusal(self, quench, *flags):
        (quench.folder / "model.onnx").write_bytes(self.model.SerializeToString())
        return quench.refusal("compile", "model.onnx", "-o", "model.qm", *flags)
