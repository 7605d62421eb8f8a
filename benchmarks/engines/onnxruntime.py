"""ONNX Runtime's CPU provider, with inputs and outputs bound in place."""

import onnxruntime

from benchmarks.engines import Array, Sample, Variant

LOG_ERRORS_ONLY = 3


class Session:
    def __init__(self, variant: Variant, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = LOG_ERRORS_ONLY
        if variant.literal:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(
            variant.path, options, providers=["CPUExecutionProvider"]
        )
        # The first run allocates the outputs, and later ones reuse them.
        self._binding = self._session.io_binding()
        for output in self._session.get_outputs():
            self._binding.bind_output(output.name)

    def feed(self, sample: Sample) -> None:
        for name, values in sample.items():
            self._binding.bind_cpu_input(name, values)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def outputs(self) -> list[Array]:
        return [values.copy() for values in self._binding.copy_outputs_to_cpu()]
