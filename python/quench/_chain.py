"""Runs the parts of a split model one after another, as if they were one engine."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError
from ._fields import Field, read_json
from ._files import sha256_of

_VERSION = 1
_PORT_KEYS = ("name", "type", "shape", "scale", "zero_point", "channel_factors")
_PART_KEYS = ("file", "sha256", "onnx", "mlir", "inputs", "outputs")
_PART_FIGURES = ("file_bytes", "arena_bytes", "op_count", "macs", "cost")
# Each list of a split.json, and the keys of its entries.
_LISTS = {
    "inputs": _PORT_KEYS,
    "outputs": _PORT_KEYS,
    "states": ("output", "input"),
    "parts": _PART_KEYS + _PART_FIGURES,
}


class Chain:
    """Has the methods of `_native.Engine`. Tensors pass from part to part by name."""

    def __init__(self, path: Path, options: _native.Options) -> None:
        try:
            self._read(path, options)
        except OSError as error:
            raise InputError(f"{error.filename}: cannot open the file: {error.strerror}") from None
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: is not a split.json from quench split") from error

    def _read(self, path: Path, options: _native.Options) -> None:
        try:
            split = _checked_split(read_json(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        files = [_checked_file(path, part) for part in split["parts"]]
        engines = [
            _native.Engine(file, True, own)
            for file, own in zip(files, options.for_parts(files), strict=True)
        ]
        taken = {port[0]: port for engine in reversed(engines) for port in engine.inputs()}
        given = {port[0]: port for engine in engines for port in engine.outputs()}
        self._inputs = [taken[port["name"]] for port in split["inputs"]]
        self._outputs = [given[port["name"]] for port in split["outputs"]]
        self._states = [(pair["output"], pair["input"]) for pair in split["states"]]
        self._parts = [(engine, [port[0] for port in engine.inputs()]) for engine in engines]
        # A symbol is written with its range, as in `n{1..9}`.
        self._varying = [
            (re.sub(r"\{\d+\.\.\d+\}", "", size), port["name"], axis)
            for port in split["inputs"]
            for axis, size in enumerate(port["shape"])
            if isinstance(size, str)
        ]
        _check_connections(path, self._inputs, engines)

    def inputs(self) -> "list[_native._Port]":
        return self._inputs

    def outputs(self) -> "list[_native._Port]":
        return self._outputs

    def states(self) -> list[tuple[str, str]]:
        return self._states

    def run(self, inputs: object) -> dict[str, NDArray[Any]] | None:
        if type(inputs) is not dict or inputs.keys() != {port[0] for port in self._inputs}:
            return None
        tensors = dict(inputs)
        for engine, names in self._parts:
            results = engine.run({name: tensors[name] for name in names})
            if results is None:
                return None
            tensors |= results
        self._check_sizes(inputs)
        return {port[0]: tensors[port[0]] for port in self._outputs}

    def _check_sizes(self, inputs: dict[str, Any]) -> None:
        """Inputs that share a symbol may enter different parts, which have checked their ranks."""
        first: dict[str, tuple[int, str]] = {}
        for symbol, name, axis in self._varying:
            size, place = np.shape(inputs[name])[axis], f"dimension {axis} of input '{name}'"
            known, source = first.setdefault(symbol, (size, place))
            if size != known:
                raise InputError(f"'{symbol}' is {known} in {source}, but {size} in {place}")


def _checked_split(root: Field) -> Any:
    version = root.value["quench_split"]
    if version != _VERSION:
        raise InputError(
            f"is a split of version {version}, but this Quench reads version {_VERSION}"
        )
    members = root.members(["quench_split", "compiler", "source_sha256", *_LISTS])
    for name, keys in _LISTS.items():
        if members[name].value:
            for entry in members[name].items():
                entry.members(keys)
    return root.value


def _check_connections(
    path: Path, inputs: "list[_native._Port]", engines: list[_native.Engine]
) -> None:
    known = {port[0]: port for port in inputs}
    for engine in engines:
        for name, dtype, _, _, scale, zero_point in engine.inputs():
            if name not in known or known[name][1] != dtype:
                raise InputError(f"{path}: a part takes {name!r}, which nothing before it gives")
            if None not in (scale, known[name][4]) and known[name][4:] != (scale, zero_point):
                raise InputError(
                    f"{path}: a part takes {name!r} with another scale or zero point than it has"
                )
        known |= {port[0]: port for port in engine.outputs()}


def _checked_file(split: Path, part: dict[str, Any]) -> bytes:
    if Path(part["file"]).name != part["file"]:
        raise InputError(f"{split}: {part['file']!r} is not the name of a file in the same folder")
    path = split.with_name(part["file"])
    if sha256_of(path) != str(part["sha256"]).lower():
        raise InputError(f"{path}: is not the part that {split.name} lists; split the model again")
    return os.fsencode(path)
