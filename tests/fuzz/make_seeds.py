"""Writes the seeds that `quench` makes. Run it as `python -m tests.fuzz.make_seeds`."""

import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.product import REPOSITORY
from tests.fuzz import seed_models as models
from tests.support.command import Quench
from tests.support.plugins import TOY_NPU, build_plugin
from tests.targets.conftest import MIRROR
from tests.targets.manifests import NPU, STRICTEST, manifest_of

INPUTS = Path(__file__).parent / "inputs"
SCHEMA = REPOSITORY / "artifact/schema.fbs"
# The magic number, checksum and version, then the sizes of the two sections.
HEADER = struct.Struct("<20sIQ")
NO_BUFFER = 2**32 - 1
MICRO = ("--cpu", "cortex-m4")


class Artifact:
    """A file's metadata as JSON, and its weights."""

    def __init__(self, path):
        self.folder = path.parent
        file = path.read_bytes()
        self.start, metadata_size, weights_size = HEADER.unpack_from(file)
        self.weights = file[len(file) - weights_size :]
        (self.folder / "metadata.bin").write_bytes(file[HEADER.size :][:metadata_size])
        self._flatc(
            "--json",
            "--strict-json",
            "--defaults-json",
            "--raw-binary",
            SCHEMA,
            "--",
            "metadata.bin",
        )
        self.metadata = json.loads(
            re.sub(r"\binf\b", "Infinity", (self.folder / "metadata.json").read_text())
        )

    def blob(self):
        """Of the largest region."""
        region = max(self.metadata["main"]["regions"], key=lambda each: each["count"])
        return self.weights[region["blob_offset"] :][: region["blob_size"]]

    def banded(self):
        """The compiler makes bands only of large tensors. The checksum is left as it was."""
        main = self.metadata["main"]
        ops = main["ops"][:-1]  # The last is a transpose.
        main["bands"] = [{"first": 0, "count": len(ops), "rows": 1}]
        for op in ops[:-1]:
            main["tensors"][op["outputs"][0]]["placement"] |= {"buffer": NO_BUFFER, "offset": 0}
        # The result now lives as long as all that the band reads, so it needs room of its own.
        result = main["tensors"][ops[-1]["outputs"][0]]["placement"]
        buffer = main["buffers"][result["buffer"]]
        buffer["location"] = self.metadata["arena_bytes"]
        self.metadata["arena_bytes"] += buffer["size"]
        (self.folder / "metadata.json").write_text(json.dumps(self.metadata))
        self._flatc("--binary", SCHEMA, "metadata.json")
        metadata = (self.folder / "metadata.bin").read_bytes()
        front = HEADER.pack(self.start, len(metadata), len(self.weights)) + metadata
        return front + bytes(-len(front) % 64) + self.weights

    def _flatc(self, *arguments):
        subprocess.run(["flatc", *arguments], cwd=self.folder, check=True)


class Seeds:
    def __init__(self, folder):
        self.quench = Quench(folder)
        self.compiled = folder / "model.qm"

    def compile(self, graph, *flags, calibrated=False):
        self.quench.compile(graph, graph.samples(8) if calibrated else None, *flags)
        return self.compiled

    def write(self, name, contents):
        (INPUTS / name).parent.mkdir(exist_ok=True)
        (INPUTS / name).write_bytes(contents)

    def artifact(self, name, graph, *flags, calibrated=False):
        self.write(f"{name}.qm", self.compile(graph, *flags, calibrated=calibrated).read_bytes())

    def golden(self, name, graph, *flags, calibrated=False):
        artifact = self.compile(graph, *flags, calibrated=calibrated)
        self.quench("golden", artifact, "--samples", 2, "-o", "model.qg")
        self.write(f"golden/{name}.qg", artifact.with_suffix(".qg").read_bytes())

    def blob(self, name, graph, target, calibrated=False):
        # So small a model would not repay the transfer without a rule.
        rules = json.dumps([{"node": "*", "target": target}])
        artifact = self.compile(
            graph, "--target", target, "--placement", rules, calibrated=calibrated
        )
        self.write(f"{name}.blob", Artifact(artifact).blob())


def write_artifacts(seeds):
    seeds.artifact("artifact/tiny", models.tiny())
    seeds.artifact("artifact/f32", models.cnn())
    seeds.artifact("artifact/int8", models.cnn(), calibrated=True)
    seeds.artifact("artifact/int16", models.decoder(), "--precision", "int16", calibrated=True)
    seeds.artifact("artifact/int4", models.linear(), "--precision", "int4")
    seeds.artifact("artifact/dynamic", models.sequence(), "--dim", "n=1..9")
    seeds.artifact("artifact/recurrent", models.recurrent(), "--dim", "n=1..5")
    frames = ("--frame", "8x6", "--resize", "letterbox", "--calib", "photo.png")
    seeds.artifact("artifact/frame", models.convolution(), *frames)
    seeds.artifact("artifact/region", models.convolution(), *NPU, calibrated=True)
    seeds.artifact("artifact/logic", models.logic())
    seeds.artifact("artifact/attention", models.attention())
    seeds.artifact("artifact/detector", models.detector())
    seeds.artifact("artifact/branches", models.branches(), "--dim", "n=1..5")
    seeds.write("artifact/band.qm", Artifact(seeds.compile(models.layers())).banded())


def write_others(seeds):
    seeds.artifact("micro/int8", models.cnn(), *MICRO, calibrated=True)
    seeds.artifact("micro/decoder", models.decoder(), *MICRO)
    seeds.artifact("micro/recurrent", models.recurrent(), *MICRO, "--dim", "n=3")
    seeds.artifact("micro/sequence", models.sequence(dynamic=False), *MICRO, "--dim", "n=3")
    seeds.artifact("micro/logic", models.logic(), *MICRO)
    seeds.artifact("micro/attention", models.attention(), *MICRO)
    # Its weights are plain, as those of a region are.
    seeds.artifact("region/int8", models.convolution(), *MICRO, calibrated=True)
    seeds.golden("tiny", models.tiny())
    seeds.golden("int8", models.convolution(), calibrated=True)
    seeds.golden("branches", models.branches(), "--dim", "n=1..5")
    seeds.blob("opencl_blob/f32", models.cnn(), "opencl")
    seeds.blob("opencl_blob/int8", models.cnn(), "opencl", calibrated=True)
    seeds.blob("opencl_blob/movement", models.movement(), "opencl")
    seeds.blob("toy_npu_blob/cnn", models.cnn(), "toy-npu", calibrated=True)


def main(folder):
    os.environ["QUENCH_PLUGIN_PATH"] = str(folder)
    build_plugin(shutil.copytree(TOY_NPU, folder, dirs_exist_ok=True), "toy-npu")
    shutil.copy(MIRROR, folder / "quench_npu.so")
    manifest = manifest_of("npu") | {"quantization": STRICTEST}
    (folder / "quench_npu.json").write_text(json.dumps(manifest))
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(pixels).save(folder / "photo.png")
    write_artifacts(Seeds(folder))
    write_others(Seeds(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
