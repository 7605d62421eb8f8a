"""Reads a split.json, and runs its parts one after another as if they were one model.

The command reads the same file in driver/split. tests/python/test_chains.py holds the two readers
to the same verdicts.
"""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._errors import InputError
from ._fields import Field, read_json
from ._files import sha256_of
from ._ports import Arrays, Port, inputs_of, outputs_of

_VERSION = 1
_KEYS = ("quench_split", "compiler", "source_sha256", "inputs", "outputs", "states", "parts")
_PORT_KEYS = ("name", "type", "shape", "scale", "zero_point", "channel_factors")
_PART_KEYS = ("file", "sha256", "onnx", "mlir", "inputs", "outputs")
_PART_FIGURES = ("file_bytes", "arena_bytes", "op_count", "macs", "cost")


class Chain:
    """Tensors pass from part to part by name. `run` is like that of `_native.Engine`."""

    def __init__(self, path: Path, options: _native.Options) -> None:
        try:
            split = _checked_root(read_json(path))
            files = [_checked_file(path.parent, part) for part in split.member("parts").items()]
            parts = tuple(
                _native.Model(file, True, own)
                for file, own in zip(files, options.for_parts(files), strict=True)
            )
            self.inputs, self.outputs = _connect(split, parts)
            for pair in _entries(split, "states", ("output", "input")):
                self._add_state(pair)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        self._symbols = [use for part in parts for use in part.symbols() if use[1] in self.inputs]
        self._engine = _native.Engine(parts, options)

    def run(self, inputs: object) -> Arrays | None:
        if type(inputs) is not dict or inputs.keys() != self.inputs.keys():
            return None
        if (results := self._engine.run(inputs)) is None:
            return None
        self._check_sizes(inputs)
        return {name: results[name] for name in self.outputs}

    def _add_state(self, pair: Field) -> None:
        output = self.outputs[pair.member("output").choice(self.outputs)]
        port = self.inputs[pair.member("input").choice(self.inputs)]
        if port.state_from is not None:
            raise pair.refusal("the input is given twice")
        if not _may_feed(output, port):
            raise pair.refusal("the output and the input differ in type or shape")
        self.inputs[port.name] = replace(port, state_from=output.name)

    def _check_sizes(self, inputs: dict[str, Any]) -> None:
        """Inputs that share a symbol may enter different parts, which have checked their ranks."""
        first: dict[str, tuple[int, str]] = {}
        for symbol, name, axis in self._symbols:
            size, place = np.shape(inputs[name])[axis], f"dimension {axis} of input '{name}'"
            known, source = first.setdefault(symbol, (size, place))
            if size != known:
                raise InputError(f"'{symbol}' is {known} in {source}, but {size} in {place}")


def _checked_root(root: Field) -> Field:
    if not isinstance(root.value, dict) or "quench_split" not in root.value:
        raise InputError("is not a split.json from quench split")
    root.member("quench_split").check_version("a split", _VERSION)
    root.members(_KEYS)
    return root


def _entries(split: Field, name: str, keys: Collection[str]) -> list[Field]:
    entries = split.member(name).items(may_be_empty=True)
    for entry in entries:
        entry.members(keys)
    return entries


def _checked_file(folder: Path, part: Field) -> bytes:
    members = part.members(_PART_KEYS + _PART_FIGURES)
    for key in filter(members.__contains__, ("file", "onnx", "mlir")):
        if "/" in members[key].text():
            raise members[key].expected("the name of a file in the same folder")
    path = folder / part.member("file").text()
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a regular file")
        digest = sha256_of(path)
    except OSError as error:
        raise InputError(f"{path}: cannot open the file: {error.strerror}") from None
    if digest != part.member("sha256").text().lower():
        raise InputError(f"{path}: is not the part that is listed; split the model again")
    return os.fsencode(path)


def _connect(
    split: Field, parts: tuple[_native.Model, ...]
) -> tuple[dict[str, Port], dict[str, Port]]:
    """Gives the inputs and outputs of the whole."""
    inputs = [entry.member("name") for entry in _entries(split, "inputs", _PORT_KEYS)]
    outputs = [entry.member("name") for entry in _entries(split, "outputs", _PORT_KEYS)]
    entering = {name.text() for name in inputs}
    taken: dict[str, Port] = {}
    given: dict[str, Port] = {}
    for part in parts:
        for name, port in inputs_of(part).items():
            source = taken.setdefault(name, port) if name in entering else given.get(name)
            _check_connection(source, port)
        for name, port in outputs_of(part).items():
            if given.setdefault(name, port) is not port:
                raise InputError(f"a part gives {name!r}, which an earlier part gives already")
    return _pick(inputs, taken), _pick(outputs, given)


def _check_connection(source: Port | None, port: Port) -> None:
    if source is None or not _may_feed(source, port):
        raise InputError(f"a part takes {port.name!r}, which nothing before it gives")
    meanings = {(each.scale, each.zero_point) for each in (source, port) if each.scale is not None}
    if len(meanings) > 1:
        raise InputError(f"a part takes {port.name!r} with another scale or zero point than it has")


def _may_feed(source: Port, port: Port) -> bool:
    def may_equal(*sizes: int | range) -> bool:
        spans = [size if isinstance(size, range) else range(size, size + 1) for size in sizes]
        return max(span.start for span in spans) < min(span.stop for span in spans)

    is_alike = source.dtype == port.dtype and len(source.shape) == len(port.shape)
    return is_alike and all(map(may_equal, source.shape, port.shape))


def _pick(names: list[Field], ports: dict[str, Port]) -> dict[str, Port]:
    picked: dict[str, Port] = {}
    for name in names:
        if name.text() not in ports or name.value in picked:
            raise name.refusal(f"no part has {name.value!r}, or it is listed twice")
        picked[name.value] = replace(ports[name.value], state_from=None)
    return picked
