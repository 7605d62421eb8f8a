"""One module for each engine that runs models, named as in ENGINES, with a class `Session`.

Importing such a module loads that engine's library and no other, so a process can be charged for
its time and memory.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy.typing as npt

Array = npt.NDArray[Any]
# One value for each input, in the model's order.
Sample = dict[str, Array]


@dataclass(frozen=True)
class Engine:
    title: str
    # The environment that keeps it to AVX2. Empty if it has no such setting.
    avx2: dict[str, str]


ENGINES = {
    "quench": Engine("Quench", {"QUENCH_ISA": "avx2"}),
    "onnxruntime": Engine("ONNX Runtime", {}),
    "openvino": Engine("OpenVINO", {"ONEDNN_MAX_CPU_ISA": "AVX2"}),
    "ncnn": Engine("ncnn", {}),
}
# Keeps OpenVINO and NNCF from reporting their use. They read it when they are imported.
NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1", "NNCF_CI": "1"}


@dataclass(frozen=True)
class Variant:
    """A model in the form that one engine runs."""

    engine: str
    precision: str
    path: Path
    # The engine's own code: a version, or the file of the library.
    library: str | Path
    # Whether a peer computes a quantized graph as it is written, without its int8 kernels.
    literal: bool = False
    avx2: bool = False

    @property
    def title(self) -> str:
        return f"{ENGINES[self.engine].title} {self.precision}"


class Session(Protocol):
    """Made from a variant and a number of threads."""

    def feed(self, sample: Sample) -> None:
        """Binds the inputs in place where the engine allows it, so the caller keeps them alive."""

    def run(self) -> None:
        """All that is timed."""

    def outputs(self) -> list[Array]:
        """Copies of the last run's, in the model's order."""
