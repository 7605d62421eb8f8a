"""Runs one artifact on samples of many sizes, on both engines and on ONNX Runtime."""

import numpy as np
import onnx

from benchmarks.peer import open_session

ENGINES = (("--engine", "simulator"), ("--threads", 1), ("--threads", 3))


def parse(source):
    """A model from a graph in ONNX's text form."""
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 19]> {source}')


def save_samples(quench, name, samples):
    (quench.folder / name).mkdir(exist_ok=True)
    for index, sample in enumerate(samples):
        quench.save(f"{name}/{index:03}.npz", sample)
    return name


def compile_model(quench, model, *flags):
    onnx.save(model, quench.folder / "model.onnx")
    return quench("compile", "model.onnx", "-o", "model.qm", *flags)


def run_all(quench, samples, *flags):
    """All samples share one session, so each is bound after one of another size."""
    quench("run", "model.qm", save_samples(quench, "samples", samples), "-o", "results", *flags)
    return [quench.load(f"results/{index:03}.npz") for index in range(len(samples))]


def expected(model, samples):
    session = open_session(model.SerializeToString())
    names = [output.name for output in model.graph.output]
    return [dict(zip(names, session.run(names, sample), strict=True)) for sample in samples]


def assert_matches(quench, model, samples, *flags):
    """Compiles in f32, and gives ONNX Runtime's results."""
    compile_model(quench, model, *flags)
    oracle = expected(model, samples)
    for engine in ENGINES:
        for index, actual in enumerate(run_all(quench, samples, *engine)):
            for name, array in oracle[index].items():
                where = f"'{name}' of sample {index} with {engine}"
                np.testing.assert_allclose(
                    actual[name], array, rtol=1e-4, atol=1e-4, err_msg=where, strict=True
                )
    return oracle


def refusal(quench, sample):
    """The message with which every engine refuses a sample."""
    data = quench.save("refused.npz", sample)
    messages = {quench.refusal("run", "model.qm", data, "-o", "x.npz", *each) for each in ENGINES}
    assert len(messages) == 1, messages
    return messages.pop()
