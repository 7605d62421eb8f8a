"""Where the frozen files lie, and how a stored result is checked. Never write one of them again.

An artifact NAME.qm has two files beside it. NAME.npz holds each sample's arrays, as
`NUMBER.input.PORT` and `NUMBER.output.PORT`. NAME.json holds the `tolerance` of the outputs, which
is 0 for exact ones, and what `inspect` told of the artifact.
"""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.installation import BUILD

FORMAT1 = Path(__file__).parent / "format1"
ARTIFACTS = FORMAT1 / "artifacts"
# What users write or save, around one model.
PROJECT = FORMAT1 / "project"
# A scheme and statistics for nodes that become several ops, whose names Quench makes up.
RECURRENT = FORMAT1 / "recurrent"
# For each release, its schemas and its command line.
RELEASES = Path(__file__).parent / "releases"

# The options of the compiles that the project's tuning file has choices for.
TUNED_BUILDS = ((), ("--precision", "f16"), ("--scheme", "scheme.json"))
# In place of an input's name, for pixels that are given as an image file.
PHOTO = "photo"


def read_json(path):
    return json.loads(path.read_text())


def read_samples(path, side):
    samples = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            number, its_side, port = key.split(".", 2)
            if its_side == side:
                samples.setdefault(number, {})[port] = array
    return list(samples.values())


def run_samples(quench, artifact, samples, *flags, **environment):
    """They share one session, as the frames of one stream."""
    for folder in ("samples", "results"):
        shutil.rmtree(quench.folder / folder, ignore_errors=True)
    (quench.folder / "samples").mkdir()
    for number, sample in enumerate(samples):
        if PHOTO in sample:
            Image.fromarray(sample[PHOTO]).save(quench.folder / f"samples/{number}.png")
        else:
            quench.save(f"samples/{number}.npz", sample)
    quench("run", artifact, "samples", "-o", "results", *flags, **environment)
    return [quench.load(f"results/{number}.npz") for number in range(len(samples))]


def assert_results(actual, expected, tolerance):
    """Integers and booleans are always exact."""
    assert expected
    for number, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert list(ours) == list(theirs)
        for port, array in theirs.items():
            where = f"'{port}' of sample {number}"
            if tolerance and array.dtype.kind == "f":
                np.testing.assert_allclose(
                    ours[port], array, tolerance, tolerance, err_msg=where, strict=True
                )
            else:
                np.testing.assert_array_equal(ours[port], array, where, strict=True)


def assert_gives(quench, artifact, results, *flags, tolerance=0, **environment):
    """`results` is a frozen .npz."""
    actual = run_samples(quench, artifact, read_samples(results, "input"), *flags, **environment)
    assert_results(actual, read_samples(results, "output"), tolerance)


def install_npu(folder):
    """Gives the environment in which the CPU stands in for the device of the frozen manifest."""
    plugins = folder / "plugins"
    plugins.mkdir(exist_ok=True)
    shutil.copy(BUILD / "tests/targets/mirror/quench_mirror.so", plugins / "quench_npu.so")
    shutil.copy(PROJECT / "quench_npu.json", plugins)
    return {"QUENCH_PLUGIN_PATH": str(plugins), "QUENCH_CACHE_DIR": str(folder / "cache")}
