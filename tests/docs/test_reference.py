"""The options and JSON keys in the reference are exactly those that the commands have."""

import json
import re
from collections import defaultdict

import numpy as np
import onnx
import pytest

from benchmarks.product import REPOSITORY, has_package
from tests.support.command import NOT_MET, Quench
from tests.support.onnx_graph import Graph
from tests.support.plugins import build_plugin, replace
from tests.support.replay import CHECK_ONLY, DIFFERS, Replay

DOCS = REPOSITORY / "docs"
EVERYWHERE = {"--help", "--json"}
# Users and plugins choose the keys of these.
OPEN_OBJECTS = ("options", "rule", "baseline", "parameters", "metrics")
TUNING = ("tune", "tune.best", "trials.jsonl")


def flags_in(text):
    return {{"-o": "--output"}.get(flag, flag) for flag in re.findall(r"-o\b|--[a-z-]+", text)}


def table_flags(page, heading):
    """Those in the first column of the tables under the heading."""
    section = re.search(rf"(?ims)^#+ {heading}$(.*?)(?=^#|\Z)", (DOCS / page).read_text())[1]
    return flags_in(" ".join(re.findall(r"(?m)^\| (.*?) \|", section)))


def documented_options():
    """By command, from its synopses."""
    options = defaultdict(lambda: set(EVERYWHERE))
    page = (DOCS / "command-line.md").read_text()
    for command, rest in re.findall(r"(?m)^quench ((?:plugin )?[a-z]+)(.*(?:\n .*)*)", page):
        options[command] |= flags_in(rest)
        for group in re.findall(r"\[(\w+ options)\]", rest):
            options[command] |= table_flags("command-line.md", group)
    return options


def commands_of(quench, *parent):
    listing = quench(*parent, "--help").stdout.partition("Subcommands:")[2].partition("\n\n")[0]
    names = re.findall(r"(?m)^  (\S+)", listing)
    below = [each for name in names for each in commands_of(quench, *parent, name)]
    return below or [parent]


def test_each_command_has_the_options_of_its_synopsis(quench):
    actual = {}
    for command in commands_of(quench):
        names = (option["name"] for option in quench.json(*command, "--help")["options"])
        actual[" ".join(command)] = {name for name in names if name.startswith("-")}
    assert actual == documented_options()


def test_quench_replay_has_the_options_of_its_table(tmp_path):
    actual = set(re.findall(r"(?m)^  (--[a-z-]+)", Replay(tmp_path)("--help")))
    assert actual == table_flags("golden-vectors.md", "quench-replay")


class Reference:
    """The tables of json.md. A row names objects, and gives their keys."""

    def __init__(self):
        self.rows = {}
        for names, keys in re.findall(
            r"(?m)^\| (`.*?) \| (.*) \|$", (DOCS / "json.md").read_text()
        ):
            while (shorter := re.sub(r"\([^()]*\)", "", keys)) != keys:
                keys = shorter
            words = re.findall(r"`(.*?)`", keys)
            base = words.pop(0) if keys.startswith("Those of") else None
            row = (tuple(re.findall(r"`(.*?)`", names)), base, words)
            self.rows |= dict.fromkeys(row[0], row)
        self.seen = set()

    def keys_of(self, name):
        """Each with the row that describes its own object, if it holds one."""
        names, base, words = self.rows[name]
        self.seen.add(names)
        keys = self.keys_of(base) if base else {}
        for word in words:
            keys[word.removesuffix("[]")] = None
        for key in keys:
            paths = (f"{each}.{key}{mark}" for each in (name, *names) for mark in ("", "[]"))
            keys[key] = next(filter(self.rows.__contains__, paths), keys[key])
        return keys

    def check(self, name, value):
        keys = self.keys_of(name)
        assert set(value) == set(keys), name
        for key, member in value.items():
            if keys[key] and keys[key].endswith("[]"):
                assert isinstance(member, list), f"{name}.{key}"
            for each in member if isinstance(member, list) else [member]:
                if isinstance(each, dict) and keys[key]:
                    self.check(keys[key], each)
                elif isinstance(each, dict):
                    assert key in OPEN_OBJECTS, f"{name}.{key} has no row"

    def unseen(self):
        return {names[0] for names, _, _ in self.rows.values() if names not in self.seen}


def classifier(seed):
    graph = Graph(seed)
    x = graph.op("Relu", graph.conv(graph.input([1, 8, 12, 12]), 16, (3, 3)))
    x = graph.op("GlobalAveragePool", graph.conv(x, 6, (3, 3)))
    return graph.output(graph.op("Flatten", x))


@pytest.fixture
def project(quench):
    graph = classifier(0)
    onnx.save(graph.model, quench.folder / "model.onnx")
    quench.save("data.npz", graph.samples(8))
    np.save(quench.folder / "labels.npy", np.arange(8) % 6)
    return quench


def reports_of(quench: Quench):
    """Each object with its name. Between them they have every optional part, and lack each."""

    def run(name, arguments, **options):
        return name, json.loads(quench(*arguments.split(), "--json", **options).stdout)

    def read(path):
        return path.rpartition("/")[2], json.loads((quench.folder / path).read_text())

    yield run("--help", "compile --help")
    yield run("plugin new", "plugin new npu")
    option = '"options": {"tile": {"type": "integer", "default": 4}}, "ops"'
    replace(quench.folder / "npu/quench_npu.json", '"ops"', option)
    build_plugin(quench.folder / "npu", "npu")
    yield run("plugin check", "plugin check npu --case 1")
    yield run("targets", "targets")

    budget = "--calib data.npz --min-sqnr 5"
    yield run("compile", "compile model.onnx -o model.qm")
    yield run("compile", f"compile model.onnx -o npu.qm {budget} --target npu")
    yield run("compile", "compile model.onnx -o small.qm --cpu cortex-m4")
    yield run("compile --save-after", "compile model.onnx -o saved --save-after import")
    yield run("export", "export model.onnx -o out.onnx")
    yield run("embed", "embed small.qm -o small.c")
    yield run("run", "run npu.qm data.npz -o out.npz --dump-dir dump")
    yield read("dump/0/index.json")
    compare = "compare model.onnx {} --data data.npz"
    yield run("compare", compare.format("model.qm"))
    yield run("compare", compare.format("npu.qm") + " --labels labels.npy --report page.html")
    yield run("bench", "bench model.qm --seconds 0.001")
    yield run("bench", "bench npu.qm --seconds 0.001 --profile")

    yield run("split --list", "split model.onnx --list")
    for flags in ("", f"{budget} --onnx --mlir"):
        yield run("split", f"split model.onnx --parts 2 -o parts {flags}")
        yield read("parts/split.json")
    yield run("bench split.json", "bench parts/split.json --seconds 0.001")

    replay = Replay(quench.folder)
    yield run("golden", "golden model.qm -o model.qg --samples 1")
    onnx.save(classifier(1).model, quench.folder / "other.onnx")
    quench("compile", "other.onnx", "-o", "other.qm")
    other = ("model.qg", "--artifact", "other.qm", *CHECK_ONLY)
    yield "quench-replay", replay.json(*other, status=DIFFERS)
    yield "quench-replay", replay.json("npu.qm", "--seconds", 0.001)

    graph = Graph()
    graph.output(graph.op("Neg", graph.input([2]), name="y"))
    quench.compile(graph, None, "--state", "y=x")
    yield run("inspect", "inspect model.qm")


def test_each_command_prints_the_keys_of_its_rows(project, monkeypatch):
    monkeypatch.setenv("QUENCH_PLUGIN_PATH", str(project.folder / "npu"))
    monkeypatch.setenv("QUENCH_CACHE_DIR", "")
    reference = Reference()
    for name, report in reports_of(project):
        reference.check(name, report)
    assert reference.unseen() == set(TUNING)


@pytest.mark.skipif(not has_package(), reason="needs the Python package")
@pytest.mark.parametrize(("limit", "status"), [(10**9, 0), (1, NOT_MET)])
def test_the_tuner_prints_the_keys_of_its_rows(project, limit, status):
    metrics = {"file_bytes": {"at_most": limit}}
    recipe = {"model": "model.onnx", "search": {}, "metrics": metrics, "cache_dir": "cache"}
    (project.folder / "recipe.json").write_text(json.dumps(recipe))
    done = project("tune", "recipe.json", "-o", "tuned", "--json", status=status)
    reference = Reference()
    reference.check("tune", json.loads(done.stdout))
    reference.check("trials.jsonl", json.loads((project.folder / "tuned/trials.jsonl").read_text()))
