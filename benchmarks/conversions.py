"""Each model in the forms that the peers run, made once and kept in the work folder."""

import contextlib
import dataclasses
import importlib.metadata
import logging
import os
import subprocess
import sys
from pathlib import Path

import onnx

from benchmarks import peer
from benchmarks.engines import NO_TELEMETRY, Sample, Variant
from benchmarks.suite import Int8, Workload
from benchmarks.work import Work
from benchmarks.worker import EngineError

# The engines for each precision. ncnn's Python package has no quantizer.
PEERS = {"f32": ("onnxruntime", "openvino", "ncnn"), "int8": ("onnxruntime", "openvino")}
PNNX_SECONDS = 600


def version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"


def reference(work: Work, workload: Workload) -> Variant:
    """What the others are compared with. ONNX Runtime's int8 kernels may saturate: none is used."""
    path = fixed(work, workload)
    literal = workload.int8 is Int8.IMPORTED
    return Variant("onnxruntime", workload.precisions[0], path, version("onnxruntime"), literal)


def variant(work: Work, workload: Workload, engine: str, precision: str) -> Variant:
    """Raises EngineError if the model does not convert."""
    if engine == "ncnn":
        path = _for_ncnn(work, workload)
    elif precision == "f32" or workload.int8 is Int8.IMPORTED:
        path = fixed(work, workload)
    elif engine == "onnxruntime":
        path = _quantized_by_onnx_runtime(work, workload)
    else:
        path = _quantized_by_nncf(work, workload)
    return Variant(engine, precision, path, version(engine))


def quantizers(work: Work, workload: Workload) -> dict[str, Variant]:
    """The peers' int8 models, for their accuracy. Without VNNI their int8 kernels saturate."""
    return {
        name: dataclasses.replace(variant(work, workload, engine, "int8"), literal=True)
        for name, engine in (("ONNX Runtime", "onnxruntime"), ("NNCF", "openvino"))
    }


def fixed(work: Work, workload: Workload) -> Path:
    """The ONNX model with the shapes and constants that Quench is given."""

    def write(path: Path) -> None:
        proto = peer.fix_inputs(workload.path, workload.shapes, workload.constants)
        if not workload.constants:
            onnx.save(proto, path)
            return
        # The constants decide nested branches, which ONNX Runtime alone fails to remove.
        import onnxscript.optimizer

        peer.fold_constants(onnxscript.optimizer.optimize(proto), path)

    return work.file("fixed.onnx", [workload.path, workload.shapes, workload.constants], write)


def _quantized_by_onnx_runtime(work: Work, workload: Workload) -> Path:
    source = fixed(work, workload)

    def write(path: Path) -> None:
        if workload.transformer:
            peer.quantize_dynamically(onnx.load(source), path)
        else:
            peer.quantize_statically(onnx.load(source), workload.read(work, "calibration"), path)

    ingredients = [source, workload.samples(work, "calibration"), version("onnxruntime")]
    return work.file("onnxruntime-int8.onnx", ingredients, write)


def _quantized_by_nncf(work: Work, workload: Workload) -> Path:
    source = fixed(work, workload)

    def write(path: Path) -> None:
        # Its progress bars would land in the tables.
        with contextlib.redirect_stdout(sys.stderr):
            _run_nncf(source, workload.read(work, "calibration"), workload.transformer, path)

    tools = [version("nncf"), version("openvino")]
    return work.file("nncf-int8.xml", [source, workload.samples(work, "calibration"), tools], write)


def _run_nncf(source: Path, samples: list[Sample], transformer: bool, path: Path) -> None:
    os.environ.update(NO_TELEMETRY)
    import nncf
    import openvino

    nncf.set_log_level(logging.ERROR)
    model = nncf.quantize(
        # Unlike `read_model` this folds constants, without which NNCF finds no bias to correct.
        openvino.convert_model(source),
        nncf.Dataset(samples),
        subset_size=len(samples),
        preset=nncf.QuantizationPreset.MIXED,
        model_type=nncf.ModelType.TRANSFORMER if transformer else None,
        # By default the first layer gives up a bit, to guard CPUs without VNNI.
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            overflow_fix=nncf.OverflowFix.DISABLE
        ),
    )
    openvino.save_model(model, path, compress_to_fp16=False)


def _for_ncnn(work: Work, workload: Workload) -> Path:
    """A conversion that fails is kept too, so that it is not tried again."""
    source = fixed(work, workload)

    def convert(folder: Path) -> None:
        # The package's own entry point would import PyTorch.
        pnnx = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
        (folder / "model.onnx").symlink_to(source)
        with (folder / "log.txt").open("w") as log:
            command = [str(pnnx), "model.onnx", "fp16=0"]
            subprocess.run(command, cwd=folder, stdout=log, stderr=log, timeout=PNNX_SECONDS)
        for path in list(folder.glob("model*")):
            if not path.name.startswith("model.ncnn."):
                path.unlink()

    path = work.folder("ncnn", [source, version("pnnx")], convert) / "model.ncnn.param"
    if not path.is_file():
        raise EngineError("pnnx does not convert it")
    return path
