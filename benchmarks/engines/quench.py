"""Quench's shared library, through the C API of runtime/quench.h."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np

from benchmarks.engines import Array, Sample, Variant

MAX_RANK = 8
# By quench_element.
ELEMENTS = ("f4", "f2", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?")


class Type(ctypes.Structure):
    _fields_ = (("element", c_int32), ("rank", c_uint32), ("shape", c_int64 * MAX_RANK))


class Port(ctypes.Structure):
    """Its first fields."""

    _fields_ = (
        ("struct_size", c_uint32),
        ("name", c_char_p),
        ("type", Type),
        ("size", c_size_t),
    )


class Input(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("type", Type))


class Output(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("capacity", c_size_t), ("type", Type))


class Options(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("threads", c_int32),
        ("workspace", c_void_p),
        ("workspace_size", c_size_t),
        ("shared_workspace", c_void_p),
        ("wait", c_int32),
        ("affinity", c_char_p),
    )


# The result's type, and then those of the arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "quench_error_message": (c_char_p, c_void_p),
    "quench_model_load_file": (c_void_p, c_char_p, c_void_p, c_void_p),
    "quench_model_input_count": (c_size_t, c_void_p),
    "quench_model_output_count": (c_size_t, c_void_p),
    "quench_model_input": (POINTER(Port), c_void_p, c_size_t),
    "quench_model_output": (POINTER(Port), c_void_p, c_size_t),
    "quench_session_create": (c_void_p, c_void_p, c_void_p, c_void_p),
    "quench_session_run": (c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t),
}


def open_library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class Session:
    """For a model with fixed shapes. It lasts as long as its process."""

    def __init__(self, variant: Variant, threads: int) -> None:
        api = self._api = open_library(str(variant.library))
        model, self._session = c_void_p(), c_void_p()
        self._check(api.quench_model_load_file(bytes(variant.path), None, byref(model)))
        options = Options(ctypes.sizeof(Options), threads)
        self._check(api.quench_session_create(model, byref(options), byref(self._session)))

        inputs, outputs = api.quench_model_input_count(model), api.quench_model_output_count(model)
        self._ports = [api.quench_model_input(model, index)[0] for index in range(inputs)]
        types = [api.quench_model_output(model, index)[0].type for index in range(outputs)]
        self._results = [np.empty(of.shape[: of.rank], ELEMENTS[of.element]) for of in types]
        self._inputs = (Input * inputs)()
        bound = (Output * outputs)(*(Output(to.ctypes.data, to.nbytes) for to in self._results))
        self._arguments = (self._session, self._inputs, inputs, bound, outputs)

    def feed(self, sample: Sample) -> None:
        for index, port in enumerate(self._ports):
            values = sample[port.name.decode()]
            element = [np.dtype(name) for name in ELEMENTS].index(values.dtype)
            given = Type(element, values.ndim, values.shape)
            self._inputs[index] = Input(values.ctypes.data, given)

    def run(self) -> None:
        self._check(self._api.quench_session_run(*self._arguments))

    def outputs(self) -> list[Array]:
        return [values.copy() for values in self._results]

    def _check(self, error: int | None) -> None:
        if error:
            raise RuntimeError(self._api.quench_error_message(error).decode())
