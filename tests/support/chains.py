"""Splits models, and runs their parts as a user's own code would: from split.json alone."""

import json

import numpy as np
import onnx

from benchmarks.peer import open_session

CHAIN = "parts/split.json"


def split(quench, *flags, model="model.onnx"):
    return quench.json("split", model, "-o", "parts", *flags)


def cuts(quench, *flags, model="model.onnx"):
    return quench.json("split", model, "--list", *flags)["cuts"]


def names(ports):
    return [port["name"] for port in ports]


def run_by_hand(quench, sample, run_part):
    """Gives every tensor at a port. `run_part` takes a part's entry and its inputs."""
    tensors = dict(sample)
    for part in json.loads((quench.folder / CHAIN).read_text())["parts"]:
        tensors |= run_part(part, {name: tensors[name] for name in names(part["inputs"])})
    return tensors


def as_artifact(quench):
    return lambda part, inputs: quench.run(inputs, artifact=f"parts/{part['file']}")


def as_onnx(quench):
    def run_part(part, inputs):
        path = quench.folder / "parts" / part["onnx"]
        onnx.checker.check_model(path, full_check=True)
        outputs = names(part["outputs"])
        return dict(zip(outputs, open_session(path).run(outputs, inputs), strict=True))

    return run_part


def assert_onnx_parts_match(quench, sample):
    """Each part on ONNX Runtime gives what its artifact gives for the same inputs.

    ONNX Runtime sums in float, so a rounding may flip, and the layers after it pass that on.
    """
    onnx_runtime = as_onnx(quench)

    def run_both(part, inputs):
        ours, theirs = as_artifact(quench)(part, inputs), onnx_runtime(part, inputs)
        for port in part["outputs"]:
            expected, actual = ours[port["name"]], theirs[port["name"]]
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), port
            if expected.size:
                error = np.abs(actual.astype(np.float64) - expected).mean()
                limit = 0.1 if port["scale"] else 1e-3 * np.abs(expected).max()
                assert error <= limit, (part["file"], port)
        return ours

    run_by_hand(quench, sample, run_both)
