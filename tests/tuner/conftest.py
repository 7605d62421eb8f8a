import json

import numpy as np
import onnx
import pytest

from tests.support.command import Quench
from tests.support.onnx_graph import Graph


class Project(Quench):
    """A folder with a small classifier, its data and its labels."""

    def recipe(self, **keys):
        """A grid of four trials, unless `keys` say otherwise. A key that is None is left out."""
        recipe = {
            "model": "model.onnx",
            "calib": "calib.npy",
            "search": {"precision": ["int8", "int16"], "effort": ["full", "plain"]},
            "sampler": "grid",
            "metrics": {"sqnr_db": {}, "file_bytes": {}},
            "cache_dir": "cache",
        }
        return {key: value for key, value in (recipe | keys).items() if value is not None}

    def write(self, **keys):
        (self.folder / "recipe.json").write_text(json.dumps(self.recipe(**keys)))
        return "recipe.json"

    def trials(self, output="tuned"):
        lines = (self.folder / output / "trials.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def project(tmp_path, monkeypatch):
    graph = Graph()
    x = graph.conv(graph.input([1, 3, 10, 8]), 32, (3, 3), name="first")
    x = graph.conv(graph.op("Relu", x), 8, (3, 3), name="second")
    graph.output(graph.op("Flatten", graph.op("GlobalAveragePool", x), name="y"))
    onnx.save(graph.model, tmp_path / "model.onnx")
    random = np.random.default_rng(0)
    for name in ("calib", "data"):
        np.save(tmp_path / f"{name}.npy", random.normal(size=(16, 3, 10, 8)).astype(np.float32))
    np.save(tmp_path / "labels.npy", random.integers(8, size=16))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUENCH_CACHE_DIR", str(tmp_path / "default-cache"))
    return Project(tmp_path)
