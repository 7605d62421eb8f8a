"""OpenVINO's CPU plugin, set for the least latency."""

import openvino

from benchmarks.engines import Array, Sample, Variant


class Session:
    def __init__(self, variant: Variant, threads: int) -> None:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "NUM_STREAMS": 1,
            "INFERENCE_NUM_THREADS": threads,
            # Without it, two threads become one on a machine whose two CPUs share a core.
            "ENABLE_HYPER_THREADING": True,
            # The default is bf16 on a CPU that has it.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        if variant.literal:
            settings["LP_TRANSFORMS_MODE"] = "NO"
        self._model = openvino.Core().compile_model(variant.path, "CPU", settings)
        self._request = self._model.create_infer_request()

    def feed(self, sample: Sample) -> None:
        for name, values in sample.items():
            self._request.set_tensor(name, openvino.Tensor(values, shared_memory=True))

    def run(self) -> None:
        # The public wrapper adds 6 microseconds, which the smallest models would show.
        openvino._pyopenvino.InferRequest.infer(self._request, {}, True, False)

    def outputs(self) -> list[Array]:
        return [tensor.data.copy() for tensor in self._request.output_tensors]
