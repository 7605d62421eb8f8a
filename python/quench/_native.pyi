"""Runs artifacts in this process. The source is python/native/module.cpp."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The name, type, smallest and largest shape, scale and zero point.
_Port: TypeAlias = tuple[str, np.dtype[Any], tuple[int, ...], tuple[int, ...], float | None, int]

def byte_count(word: bytes) -> int:
    """Reads a size as the command line does, such as `1.5MB`."""

class Options:
    def __init__(
        self,
        simulates: bool,
        threads: int,
        affinity: str,
        sleeps: bool,
        portable: bool,
        device: str,
        target_options: list[str],
        exclusive_fast_memory: bool,
        max_scratch: int | None,
        cache_dir: bytes | None,
    ) -> None: ...
    def for_parts(self, paths: list[bytes]) -> list[Options]:
        """For each part of a chain, with only the devices and target options that concern it."""

class Model:
    def __init__(self, source: bytes, is_path: bool, options: Options) -> None: ...
    def inputs(self) -> list[_Port]: ...
    def outputs(self) -> list[_Port]: ...
    def states(self) -> dict[str, str]:
        """The output that feeds each state input, by that input's name."""

    def symbols(self) -> list[tuple[str, str, int]]:
        """For each dimension of an input that varies: its symbol, the input's name and the axis."""

class Engine:
    def __init__(self, models: tuple[Model, ...], options: Options) -> None: ...
    def run(self, inputs: object, /) -> dict[str, NDArray[Any]] | None:
        """Gives the outputs of all the models, each of which may take those of the ones before.

        Gives None unless it gets a dict of just the inputs, as dense arrays of their types.
        """
