"""Builds plugins from C sources, and checks them."""

import json
import subprocess

import numpy as np

from benchmarks.product import REPOSITORY
from tests.support.installation import BUILD, cache_of

TOY_NPU = REPOSITORY / "examples" / "toy-npu"


def cc(*arguments):
    compiler = cache_of(BUILD)["CMAKE_C_COMPILER"]
    subprocess.run([compiler, "-O1", "-fPIC", "-ffp-contract=off", *arguments], check=True)


def build_plugin(folder, name, headers=REPOSITORY / "plugin"):
    """From the C files in the folder, into the folder."""
    library = folder / f"quench_{name}.so"
    cc("-shared", f"-I{headers}", *sorted(folder.glob("*.c")), "-o", library, "-lm")
    return folder


def replace(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1, f"{path.name} holds {old!r} {text.count(old)} times"
    path.write_text(text.replace(old, new))


def check(quench, folder, name, *flags, status=0, **environment):
    """The report of `quench plugin check`."""
    command = ("plugin", "check", name, "--json", *flags)
    done = quench(*command, status=status, QUENCH_PLUGIN_PATH=str(folder), **environment)
    report = json.loads(done.stdout)
    assert report["passed"] == (status == 0)
    return report


def cases(report, verdict, subject=None):
    return [
        case
        for case in report["cases"]
        if case["verdict"] == verdict and subject in (None, case["subject"])
    ]


def assert_device_is_simulator(quench, samples):
    """Compares each integer tensor outside the regions of model.qm, and gives the outputs."""
    quench.assert_engines_agree(samples, instruction_sets=["portable"])
    expected = quench.run(samples, "--engine", "simulator")
    actual = quench.run(samples)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], rtol=1e-5, atol=1e-6, err_msg=name)
    return actual
