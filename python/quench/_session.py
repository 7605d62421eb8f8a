"""Runs an artifact on arrays, in this process."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._artifact import ArtifactSource, path_or_bytes
from ._chain import Chain
from ._errors import InputError, OptionError
from ._files import StrPath
from ._options import Option, words_for
from ._ports import Arrays, Port, conform, inputs_of, outputs_of
from ._samples import Inputs
from ._scratch import Scratch


class Session:
    """Runs an artifact, without loading the compiler.

    Any number of threads may call `run` at once, and they do run at once: each gets a workspace of
    its own, and all share the weights. A session goes on working in the child of a `fork`, and can
    be pickled for other processes. Only a device cannot be used on both sides of a `fork`.

    Args:
        artifact: What `compile` gave, or its bytes, or the path of a `.qm` file or a `split.json`.
            A file is mapped, so it must not be rewritten in place; `Artifact.save` and the command
            line replace it safely.
        engine: The "runtime", or the "simulator", which is slow and gives the same integers.
        threads: For each run of the runtime, or 0 for one on each core.
        affinity: Where they run: "big", "little", "all", "rotating", or the numbers of some cores.
        wait: How they wait for each other within a run.
        device: The index that `targets` lists, or a dict with one for each target.
        target_option: The targets' device options, by "KEY" or "TARGET.KEY".
        portable: Run regions on the CPU, without their devices.
        exclusive_fast_memory: Share the device's fast memory with no other model.
        max_scratch: Refuse a region that needs more device scratch, such as 4096 or "2MiB".
        cache_dir: Where compiled device programs are kept.
        no_cache: Neither read nor keep them.

    Attributes:
        inputs: The ports, by name and in the model's order.
        outputs: Likewise.
    """

    __module__ = "quench"

    def __init__(
        self,
        artifact: ArtifactSource,
        *,
        engine: Literal["runtime", "simulator"] = "runtime",
        threads: int = 1,
        affinity: str | Iterable[int] | None = None,
        wait: Literal["spin", "sleep"] = "spin",
        device: int | str | Mapping[str, int] | None = None,
        target_option: Mapping[str, object] | None = None,
        portable: bool = False,
        exclusive_fast_memory: bool = False,
        max_scratch: int | str | None = None,
        cache_dir: StrPath | None = None,
        no_cache: bool = False,
    ) -> None:
        simulates = _choose("engine", engine, "runtime", "simulator")
        sleeps = _choose("wait", wait, "spin", "sleep")
        if simulates and (threads != 1 or affinity is not None or sleeps):
            raise OptionError("threads, affinity and wait are for the runtime", "engine")
        options = {
            "simulates": simulates,
            "threads": _count("threads", threads, 2**31),
            "affinity": "".join(_words("affinity", "CORES,...", affinity)),
            "sleeps": sleeps,
            "portable": _switch("portable", portable),
            "device": "".join(_words("device", "INDEX,...", device)),
            "target_options": _words("target_option", "KEY=VALUE", target_option),
            "exclusive_fast_memory": _switch("exclusive_fast_memory", exclusive_fast_memory),
            "max_scratch": None if max_scratch is None else _size("max_scratch", max_scratch),
            "cache_dir": _cache_dir(cache_dir, no_cache),
        }
        self.__setstate__((path_or_bytes(artifact), options))

    def __getstate__(self) -> tuple[str | bytes, dict[str, Any]]:
        return self._state

    def __setstate__(self, state: tuple[str | bytes, dict[str, Any]]) -> None:
        source, options = state
        self._state = source if isinstance(source, bytes) else str(Path(source).absolute()), options
        self._engine, self.inputs, self.outputs = _open(source, _native.Options(**options))
        sources = {name: port.state_from for name, port in self.inputs.items()}
        self._states = {name: output for name, output in sources.items() if output is not None}
        self._stateless_inputs = [name for name in self.inputs if name not in self._states]

    def run(self, inputs: Inputs) -> Arrays:
        """Runs one sample, without holding the GIL, and gives a new array for each output.

        Args:
            inputs: An array for each input name, or just the array if there is one input. A
                contiguous array of the port's type is read in place. Any other is converted, which
                may round a float but must change no other value.

        Raises:
            InputError: An input is missing or unknown, or its shape or values do not fit.
        """
        given = inputs if type(inputs) is dict else self._by_name(inputs)
        outputs = self._engine.run(given)
        if outputs is None:
            outputs = self._engine.run(self._conform(given))
            assert outputs is not None
        return outputs

    def stream(self) -> "Stream":
        """Starts a stream of frames through a model that was compiled with `state`."""
        return Stream(self)

    def __repr__(self) -> str:
        return f"<quench.Session: {', '.join(self.inputs)} -> {', '.join(self.outputs)}>"

    def _by_name(self, inputs: object) -> dict[str, Any]:
        if isinstance(inputs, Mapping):
            return dict(inputs)
        if len(self._stateless_inputs) != 1:
            raise InputError(f"give a dict of arrays by name; the model has {self._input_names()}")
        return {self._stateless_inputs[0]: inputs}

    def _conform(self, given: Mapping[str, object]) -> Arrays:
        for name in given:
            if name not in self.inputs:
                raise InputError(f"there is no input {name!r}; the model has {self._input_names()}")
        for name in self.inputs:
            if name not in given:
                hint = "; it is state, which stream() feeds back" if name in self._states else ""
                raise InputError(f"input {name!r} is missing{hint}")
        return {name: conform(given[name], port) for name, port in self.inputs.items()}

    def _input_names(self) -> str:
        return ", ".join(map(repr, self.inputs)) or "none"


class Stream:
    """Runs frames in order, and feeds each one's state to the next. `Session.stream` makes one.

    A session serves any number of streams, each from one thread at a time.

    Attributes:
        state: What the next frame gets, by input name. It starts at zero and as small as it can be.
            Afterwards it holds the arrays that `run` gave.
    """

    __module__ = "quench"

    def __init__(self, session: Session) -> None:
        if not session._states:
            raise InputError("the artifact has no state; compile it with state={OUTPUT: INPUT}")
        self._session = session
        self.reset()

    def reset(self) -> None:
        """Starts afresh, as for another recording."""
        self.state = {name: _zeros(self._session.inputs[name]) for name in self._session._states}

    def run(self, inputs: Inputs) -> Arrays:
        """As `Session.run`, but without the state inputs. One that is given replaces the state."""
        session = self._session
        outputs = session.run({**self.state, **session._by_name(inputs)})
        self.state = {name: outputs[output] for name, output in session._states.items()}
        return outputs


def _choose(keyword: str, value: str, first: str, second: str) -> bool:
    """Whether it is the second."""
    if value not in (first, second):
        raise OptionError(f"{keyword}: {value!r} is not one of {first}, {second}", keyword)
    return value == second


def _count(keyword: str, value: object, limit: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 0 <= value < limit:
        raise OptionError(f"{keyword}: expected a count, but got {value!r}", keyword)
    return int(value)


def _size(keyword: str, value: object) -> int:
    if not isinstance(value, str):
        return _count(keyword, value, 2**63)
    try:
        return _native.byte_count(value.encode(errors="replace"))
    except InputError as error:
        raise OptionError(f"{keyword}: {error}", keyword) from None


def _switch(keyword: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise OptionError(f"{keyword}: expected True or False, but got {value!r}", keyword)
    return bool(value)


def _cache_dir(folder: object, no_cache: object) -> bytes | None:
    """Empty for no cache, and None for the default."""
    if _switch("no_cache", no_cache):
        if folder is not None:
            raise OptionError("no_cache excludes cache_dir", "no_cache")
        return b""
    if folder is None:
        return None
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise OptionError(f"cache_dir: expected a path, but got {folder!r}", "cache_dir")
    return os.fsencode(Path(folder).absolute())


def _words(keyword: str, form: str, value: object) -> list[str]:
    """Spells a value as the flag of `quench run` would take it."""
    option = Option(f"--{keyword.replace('_', '-')}", keyword, form, "", repeats="=" in form)
    return [] if value is None else words_for(option, value, Scratch())


def _open(
    source: str | bytes, options: _native.Options
) -> tuple[_native.Engine | Chain, dict[str, Port], dict[str, Port]]:
    """With its inputs and outputs."""
    if isinstance(source, str):
        suffix = Path(source).suffix.lower()
        if suffix == ".onnx":
            raise InputError(f"{source}: is not an artifact; make one with quench.compile")
        if suffix == ".json":
            chain = Chain(Path(source), options)
            return chain, dict(chain.inputs), dict(chain.outputs)
    model = _native.Model(os.fsencode(source), isinstance(source, str), options)
    return _native.Engine((model,), options), inputs_of(model), outputs_of(model)


def _zeros(port: Port) -> NDArray[Any]:
    shape = [size[0] if isinstance(size, range) else size for size in port.shape]
    return np.full(shape, port.zero_point, port.dtype)
