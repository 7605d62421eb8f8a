"""Runs the `quench` command in a test's own folder."""

import json
import os
import subprocess

import numpy as np
import onnx

from benchmarks.product import program

NOT_MET = 1
BAD_INPUT = 2
# A CPU that lacks one runs the widest that it has instead.
INSTRUCTION_SETS = ("portable", "avx2", "avxvnni", "avx512")


def assert_same(actual, expected, where=""):
    """Bit for bit, and in the same order."""
    assert list(actual) == list(expected), where
    for name, array in expected.items():
        np.testing.assert_array_equal(actual[name], array, f"{name} {where}", strict=True)


class Quench:
    """Relative paths lie in `folder`. By default the files are model.onnx and model.qm."""

    def __init__(self, folder, prefix=()):
        """`prefix` is a command that starts the rest of its arguments."""
        self.folder = folder
        self.prefix = prefix
        self._dumps = 0

    def __call__(self, *arguments, status=0, **environment):
        done = subprocess.run(
            [*map(str, self.prefix), program().resolve(), *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, f"{arguments}: {done.returncode}\n{done.stderr}"
        return done

    def json(self, *arguments, **environment):
        return json.loads(self(*arguments, "--json", **environment).stdout)

    def refusal(self, *arguments, **environment):
        """The message of a command that must refuse its input."""
        done = self(*arguments, status=BAD_INPUT, **environment)
        assert done.stdout == "", done.stdout
        assert "error: " in done.stderr, done.stderr
        return done.stderr

    def save(self, name, arrays):
        np.savez(self.folder / name, **arrays)
        return name

    def load(self, name):
        with np.load(self.folder / name) as arrays:
            return dict(arrays)

    def compile(self, graph, calibration=None, *flags):
        """Gives the summary, which holds all that `inspect` tells."""
        onnx.save(graph.model, self.folder / "model.onnx")
        if calibration is not None:
            flags = (*flags, "--calib", self.save("calibration.npz", calibration))
        return self.json("compile", "model.onnx", "-o", "model.qm", *flags)

    def run(self, samples, *flags, artifact="model.qm", **environment):
        data = self.save("data.npz", samples)
        self("run", artifact, data, "-o", "result.npz", *flags, **environment)
        return self.load("result.npz")

    def dump(self, sample, *flags, **environment):
        """Every tensor that an engine shows for one sample: its index entry, with `values`."""
        self._dumps += 1
        folder = self.folder / f"dump{self._dumps}"
        self.run(sample, "--dump-dir", folder, *flags, **environment)
        tensors = json.loads((folder / "index.json").read_text())["tensors"]
        return [each | {"values": np.load(folder / each["file"])} for each in tensors]

    def integers(self, sample, *flags, **environment):
        """The i8 and i16 tensors of `dump`, by the names of their files."""
        tensors = self.dump(sample, *flags, **environment)
        return {each["file"]: each["values"] for each in tensors if each["type"] in ("i8", "i16")}

    def assert_engines_agree(self, samples, instruction_sets=INSTRUCTION_SETS):
        """On the first sample's integers. The runtime shows only the last of a fused group."""
        sample = {name: stack[0] for name, stack in samples.items()}
        expected = self.integers(sample, "--engine", "simulator")
        for instruction_set in instruction_sets:
            for threads in (1, 2):
                actual = self.integers(sample, "--threads", threads, QUENCH_ISA=instruction_set)
                assert actual, "nothing is quantized"
                for file, tensor in actual.items():
                    where = f"{file} on {threads} threads of '{instruction_set}'"
                    np.testing.assert_array_equal(tensor, expected[file], where, strict=True)
