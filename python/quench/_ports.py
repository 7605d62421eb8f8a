"""The inputs and outputs of an artifact, and how an array is made fit for one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError
from ._samples import as_numbers

Arrays = dict[str, NDArray[Any]]
_MAX_RANK = 8


@dataclass(frozen=True, kw_only=True)
class Port:
    """An input or output.

    Attributes:
        name: Its key in the dicts that `Session.run` takes and gives.
        dtype: The type of its elements.
        shape: A number for each fixed dimension, and a `range` for each that varies.
        scale: For a quantized port, an integer `q` stands for `(q - zero_point) * scale`. None for
            any other.
        zero_point: The integer that stands for 0.
        state_from: For the state of a streaming model, the name of the output that this input takes
            from the frame before. None for any other port.
    """

    __module__ = "quench"

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | range, ...]
    scale: float | None = None
    zero_point: int = 0
    state_from: str | None = None

    def quantize(self, values: ArrayLike) -> NDArray[Any]:
        """Gives the port's integers for real values, exactly as the artifact would round them."""
        if self.scale is None:
            return conform(values, self)
        limits = np.iinfo(self.dtype)
        with np.errstate(over="ignore"):
            steps = np.rint(np.asarray(values, np.float32) / np.float32(self.scale))
        # Unlike `clip`, `fmax` turns NaN into the lowest value, as docs/arithmetic.md has it.
        steps = np.fmax(steps.astype(np.float64) + self.zero_point, limits.min)
        return np.asarray(np.fmin(steps, limits.max), self.dtype)

    def dequantize(self, values: ArrayLike) -> NDArray[Any]:
        """Gives the real values that the port's integers stand for."""
        if self.scale is None:
            return np.asarray(values)
        return (np.asarray(values, np.float32) - self.zero_point) * np.float32(self.scale)


def inputs_of(model: _native.Model) -> dict[str, Port]:
    return _ports(model.inputs(), model.states())


def outputs_of(model: _native.Model) -> dict[str, Port]:
    return _ports(model.outputs(), {})


def _ports(descriptions: "list[_native._Port]", states: dict[str, str]) -> dict[str, Port]:
    ports = {}
    for name, dtype, smallest, largest, scale, zero_point in descriptions:
        bounds = zip(smallest, largest, strict=True)
        ports[name] = Port(
            name=name,
            dtype=dtype,
            shape=tuple(low if low == high else range(low, high + 1) for low, high in bounds),
            scale=scale,
            zero_point=zero_point,
            state_from=states.get(name),
        )
    return ports


def conform(value: object, port: Port) -> NDArray[Any]:
    """Gives a dense array of the port's type, which is `value` itself if that is one.

    As on the command line, a float may be rounded to a narrower one, and any other change of value
    is refused.
    """
    what = f"input '{port.name}'"
    given = as_numbers(value, what)
    if given.ndim > _MAX_RANK:
        raise InputError(f"{what} has rank {len(port.shape)}, but got the shape {given.shape}")
    with np.errstate(all="ignore"):
        array = np.require(given, port.dtype, ["C_CONTIGUOUS", "ALIGNED"])
    if not np.can_cast(given.dtype, port.dtype) and (changed := _changes(given, array)).any():
        hint = "" if port.scale is None else "; convert real values with the port's quantize()"
        raise InputError(
            f"{what}: the {given.dtype} value {given[changed].flat[0]} does not fit in "
            f"{port.dtype}{hint}"
        )
    return array


def _changes(given: NDArray[Any], array: NDArray[Any]) -> NDArray[np.bool_]:
    if given.dtype.kind == array.dtype.kind == "f":
        return np.asarray(np.isinf(array) != np.isinf(given))
    return np.asarray(array != given)
