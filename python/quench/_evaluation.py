"""Evaluates a model at any point of the compiler's pipeline, and keeps every tensor."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _options
from ._artifact import Artifact
from ._errors import InputError, OptionError
from ._samples import Data
from ._scratch import ModelSource, Scratch

_ARTIFACT_MAGIC = b"\x89QNCH"
_BYTECODE_MAGIC = b"ML\xefR"


@dataclass(frozen=True, eq=False, kw_only=True)
class Tensor:
    """A tensor as the engine computed it. A spatial one is channels-last.

    Attributes:
        array: The stored values.
        scale: The real step between two integers, or None if it is not quantized.
        zero_point: The integer that stands for 0.
        channel_factors: What the compiler has multiplied each channel by, if anything.
    """

    __module__ = "quench"

    array: NDArray[Any]
    scale: float | None = None
    zero_point: int = 0
    channel_factors: NDArray[np.float32] | None = None

    def dequantize(self) -> NDArray[Any]:
        """The values of the ONNX tensor that this stands for."""
        values = self.array
        if self.scale is not None and values.dtype.kind in "iu":
            values = (values.astype(np.float32) - self.zero_point) * np.float32(self.scale)
        return values if self.channel_factors is None else values / self.channel_factors


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """One run of a model.

    Attributes:
        outputs: By name, as `Session.run` gives them.
        tensors: Every input and result, in the order of their computation, by ONNX name. A tensor
            without a name, or with that of an earlier one, has `#` and its number added.
    """

    __module__ = "quench"

    outputs: dict[str, NDArray[Any]]
    tensors: dict[str, Tensor]


def evaluate(
    model: ModelSource | Artifact, inputs: Data, *, after: str | None = None, **options: Any
) -> Evaluation:
    """Runs a model on the simulator, as it is after a stage or pass, and keeps every tensor.

    Args:
        model: An ONNX model, in any form that `compile` takes. Or what is run as it is: an
            artifact, a `.mlir` file from `dump_dir`, or a file from `save_after`.
        inputs: One sample: a dict of arrays, an array or a path.
        after: A stage ("import", "optimize" or "quantize"), or a pass as `dump_dir` names it, such
            as "nn-cancel-transposes". The default is the finished artifact.
        **options: Those of `compile`, such as `calib`.
    """
    with Scratch() as scratch:
        source = scratch.artifact(model) if isinstance(model, Artifact) else scratch.model(model)
        sample = scratch.data("inputs", inputs)
        if Path(sample).is_dir():
            raise InputError("evaluate takes one sample, not a folder or an iterable")
        options = {keyword: value for keyword, value in options.items() if value is not None}
        runnable = _prepare(source, after, options, scratch)
        result, dump = scratch.path("result.npz"), scratch.path("tensors")
        flags = ["-o", str(result), "--engine=simulator", f"--dump-dir={dump}"]
        outcome = scratch.run(["run", runnable, sample, *flags])
        if outcome.report["samples"] != 1:
            raise InputError(f"evaluate takes one sample, but got {outcome.report['samples']}")
        with np.load(result) as outputs:
            return outcome.deliver(Evaluation(outputs=dict(outputs), tensors=_read_tensors(dump)))


def _prepare(source: str, after: str | None, options: dict[str, Any], scratch: Scratch) -> str:
    """Gives a file for `quench run`, which knows IR by the suffix `.mlir`."""
    start = _start_of(source)
    asked = [*options, *(["after"] if after is not None else [])]
    if start.startswith(_ARTIFACT_MAGIC) or source.endswith(".mlir"):
        if asked:
            raise OptionError(
                f"{asked[0]} has no effect, since this model is run as it is", asked[0]
            )
        return source
    if start.startswith(_BYTECODE_MAGIC) and not asked:
        link = scratch.path("model.mlir")
        link.symlink_to(Path(source).absolute())
        return str(link)
    if "save_after" in options:
        raise OptionError("evaluate takes the stage as after", "save_after")
    stages = _options.find("compile", "save_after").value.split("|")
    if after in stages:
        return _compile(source, "model.mlir", options | {"save_after": after}, scratch)
    if after is None:
        return _compile(source, "artifact", options, scratch)
    folder = Path(options.get("dump_dir") or scratch.path("dumps"))
    _compile(source, "artifact", options | {"dump_dir": folder}, scratch)
    passes = {path.stem.partition("-")[2]: path for path in sorted(folder.glob("[0-9]*-*.mlir"))}
    if after not in passes:
        names = ", ".join(dict.fromkeys([*stages, *passes]))
        raise OptionError(f"after: {after!r} is not one of {names}", "after")
    return str(passes[after].absolute())


def _start_of(path: str) -> bytes:
    """Nothing for what is no readable file, which the compiler then explains."""
    try:
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(len(_ARTIFACT_MAGIC))
    except OSError:
        pass
    return b""


def _compile(source: str, name: str, options: dict[str, Any], scratch: Scratch) -> str:
    output = str(scratch.path(name))
    flags = _options.to_arguments("compile", options, scratch)
    scratch.run(["compile", source, "-o", output, *flags]).deliver(None)
    return output


def _read_tensors(folder: Path) -> dict[str, Tensor]:
    tensors = {}
    for entry in json.loads((folder / "index.json").read_bytes())["tensors"]:
        name = entry["name"]
        if not name or name in tensors:
            name += f"#{int(Path(entry['file']).stem.partition('-')[0])}"
        factors = entry["channel_factors"]
        tensors[name] = Tensor(
            array=np.load(folder / entry["file"]),
            scale=entry["scale"],
            zero_point=entry["zero_point"] or 0,
            channel_factors=None if factors is None else np.array(factors, np.float32),
        )
    return tensors
