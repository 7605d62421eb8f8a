"""Measures Quench's accuracy beside that of ONNX Runtime's per-channel min/max quantizer.

    python -m benchmarks.accuracy [--data FOLDER] [--models FOLDER]

Every figure is the SQNR of one output against ONNX Runtime's float result, on samples apart from
those for calibration. The last column compares the runtime's integer tensors, on 1 and 2 threads,
with the simulator's.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import catalog, peer, product, report
from benchmarks.catalog import Model, Samples


def integers_agree(artifact: Path, sample: Samples) -> bool:
    folder = artifact.parent
    np.save(folder / "sample.npy", sample)

    def integer_tensors(name: str, *flags: str) -> dict[str, bytes]:
        outputs = ("-o", folder / "result.npz", "--dump-dir", folder / name)
        product.quench("run", artifact, folder / "sample.npy", *outputs, *flags)
        arrays = {path.name: np.load(path) for path in (folder / name).glob("*.npy")}
        return {key: array.tobytes() for key, array in arrays.items() if array.dtype.kind != "f"}

    expected = integer_tensors("simulator", "--engine", "simulator")
    runs = [integer_tensors(f"runtime{count}", "--threads", str(count)) for count in (1, 2)]
    return all(run and run.items() <= expected.items() for run in runs)


def measure(model: Model, data: Path | None, folder: Path) -> None:
    calibration = catalog.samples(model, data, "calibration")
    evaluation = catalog.samples(model, data, "evaluation")
    peer.quantize(model, calibration, folder / "peer.onnx")
    artifacts = [
        product.compile_model(model, folder / "f32.qm", None),
        product.compile_model(model, folder / "plain.qm", calibration, "--effort", "plain"),
        product.compile_model(model, folder / "int8.qm", calibration),
    ]
    results = [peer.run(folder / "peer.onnx", model, evaluation)]
    results += [product.run(artifact, model, evaluation) for artifact in artifacts]
    agreement = "equal" if integers_agree(artifacts[-1], evaluation[0]) else "DIFFERENT"
    for name, expected in peer.run(model.path, model, evaluation).items():
        figures = (f"{peer.sqnr_db(expected, result[name]):.1f}" for result in results)
        report.row(model.name, name, *figures, agreement)


def main() -> None:
    parser = report.argument_parser(__doc__)
    arguments = parser.parse_args()
    models = report.chosen_models(parser, arguments)
    report.heading("Model", "Output", "ONNX Runtime int8", "f32", "int8, plain", "int8", "Integers")
    for model in models:
        with tempfile.TemporaryDirectory() as folder:
            measure(model, arguments.data, Path(folder))


if __name__ == "__main__":
    main()
