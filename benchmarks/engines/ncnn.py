"""ncnn, on a model from pnnx, which numbers the ports and drops the batch axis."""

from typing import Any

import ncnn
import numpy as np

from benchmarks.engines import Array, Sample, Variant

HALF_PRECISION_OPTIONS = (
    "use_fp16_packed",
    "use_fp16_storage",
    "use_fp16_arithmetic",
    "use_bf16_packed",
    "use_bf16_storage",
)


class Session:
    def __init__(self, variant: Variant, threads: int) -> None:
        self._net = ncnn.Net()
        self._net.opt.num_threads = threads
        self._net.opt.use_vulkan_compute = False
        for option in HALF_PRECISION_OPTIONS:
            if hasattr(self._net.opt, option):
                setattr(self._net.opt, option, False)
        graph, weights = str(variant.path), str(variant.path.with_suffix(".bin"))
        if self._net.load_param(graph) != 0 or self._net.load_model(weights) != 0:
            raise RuntimeError("the converted model does not load")
        self._output_names = [f"out{index}" for index in range(len(self._net.output_names()))]
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def feed(self, sample: Sample) -> None:
        def matrix(values: Array) -> Any:
            narrow = values.astype(np.int32 if values.dtype.kind == "i" else np.float32)
            return ncnn.Mat(narrow[0] if len(narrow) == 1 else narrow).clone()

        self._inputs = [matrix(values) for values in sample.values()]

    def run(self) -> None:
        with self._net.create_extractor() as extractor:
            for index, matrix in enumerate(self._inputs):
                extractor.input(f"in{index}", matrix)
            self._outputs = [extractor.extract(name) for name in self._output_names]

    def outputs(self) -> list[Array]:
        if any(status != 0 for status, _ in self._outputs):
            raise RuntimeError("the converted model does not run")
        return [np.array(matrix) for _, matrix in self._outputs]
