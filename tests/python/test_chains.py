"""Split models, from Python."""

import json
from pathlib import Path

import numpy as np
import pytest
import quench
from quench import _executable

from tests.support.onnx_graph import Graph


def test_a_chain_gives_the_bytes_of_the_whole(cnn, samples, int8, tmp_path):
    cuts = quench.split(cnn.model, calib=samples, list=True)["cuts"]
    split = quench.split(cnn.model, tmp_path, calib=iter(samples), all=True)
    assert len(split["parts"]) == len(cuts) + 1 > 2
    whole, chain = quench.Session(int8), quench.Session(split["path"])
    assert (chain.inputs, chain.outputs) == (whole.inputs, whole.outputs)
    for sample in (samples[0], np.asfortranarray(samples[1])):
        np.testing.assert_array_equal(chain.run({"x": sample})["y"], whole.run(sample)["y"])
    outputs = [
        quench.compare(cnn.model, each, samples)["outputs"] for each in (split["path"], int8)
    ]
    assert outputs[0] == outputs[1]


def test_a_chain_streams_and_keeps_early_outputs(tmp_path):
    graph = Graph()
    early = graph.op("Add", graph.input([2]), graph.input([2], "sum"), name="next")
    graph.output(graph.op("MatMul", graph.op("Softmax", early), np.ones((2, 3)), name="y"), early)
    split = quench.split(graph.model, tmp_path, state={"next": "sum"}, parts=2)
    session = quench.Session(split["path"])
    assert [port.state_from for port in session.inputs.values()] == [None, "next"]
    stream = session.stream()
    outputs = [stream.run([1, 2]) for _ in range(3)][-1]
    assert outputs["next"].tolist() == [3, 6]
    np.testing.assert_allclose(outputs["y"], [1, 1, 1], rtol=1e-6)


def test_a_chain_refuses_inputs_that_disagree_though_they_enter_different_parts(tmp_path):
    graph = Graph()
    first = graph.op("ReduceMax", graph.input(["n"], "a"), name="cut")
    graph.output(graph.op("Add", first, graph.input(["n"], "b"), name="y"))
    options = {"dim": {"n": (1, 9)}}
    split = quench.split(graph.model, tmp_path, at="cut", **options)
    for source in (quench.compile(graph.model, **options), split["path"]):
        session = quench.Session(source)
        assert session.run({"a": [1, 5], "b": [1, 2]})["y"].tolist() == [6, 7]
        with pytest.raises(quench.InputError, match="'n' is 2 in dimension 0 of input 'a', but 3"):
            session.run({"a": [1, 5], "b": [1, 2, 3]})


def test_parts_of_two_splits_do_not_join(cnn, samples, tmp_path):
    ours = quench.split(cnn.model, tmp_path, calib=samples, at="relu")
    other = quench.split(cnn.model, tmp_path / "other", calib=samples * 2, at="relu")["parts"][1]
    (tmp_path / "other" / other["file"]).replace(tmp_path / other["file"])
    path = tmp_path / "split.json"
    path.write_text(path.read_text().replace(ours["parts"][1]["sha256"], other["sha256"]))
    with pytest.raises(quench.InputError, match="another scale or zero point"):
        quench.Session(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda split: split.update(quench_split=2), "version 2"),
        (lambda split: split.pop("parts"), "parts: is missing"),
        (lambda split: split.update(state=[]), "state: .*the nearest is 'states'"),
        (lambda split: split["parts"][1].update(sha="0"), r"parts\[1\].sha: .*nearest is 'sha256'"),
        (lambda split: split["parts"].reverse(), "which nothing before it gives"),
        (lambda split: split["parts"][0].update(sha256="0"), "is not the part that is listed"),
        (lambda split: split["parts"][0].update(file="../a.qm"), "in the same folder"),
        (lambda split: split["parts"][0].update(file="a.qm"), "a.qm: cannot open"),
    ],
)
def test_a_damaged_split_is_refused(damage, message, cnn, tmp_path):
    quench.split(cnn.model, tmp_path, parts=2)
    split = json.loads((tmp_path / "split.json").read_text())
    damage(split)
    (tmp_path / "split.json").write_text(json.dumps(split))
    with pytest.raises(quench.InputError, match=message):
        quench.Session(tmp_path / "split.json")


def test_the_parts_share_their_workers(tmp_path):
    graph = Graph()
    x = graph.input([1, 32, 64, 64])
    for _ in range(3):
        x = graph.conv(x, 32, (3, 3))
    path = quench.split(graph.output(x).model, tmp_path, parts=3)["path"]
    before = set(Path("/proc/self/task").iterdir())
    session = quench.Session(path, threads=2)
    assert len(set(Path("/proc/self/task").iterdir()) - before) == 1
    sample = graph.samples(1)["x"][0]
    np.testing.assert_equal(session.run(sample), quench.Session(path).run(sample))


def changes_to(value):
    """Every way to drop, repeat, retype or add one entry. Of a list, only the last is entered."""
    if isinstance(value, dict):
        yield value | {"unknown": 1}
        for key, member in value.items():
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: changed} for changed in changes_to(member))
    elif isinstance(value, list) and value:
        yield from (value[:-1], [*value, value[-1]])
        yield from ([*value[:-1], changed] for changed in changes_to(value[-1]))
    yield from (None, True, "y")


def test_python_and_the_command_take_the_same_files(command):
    """Each has a reader of its own, since a session does not load the compiler."""
    graph = Graph()
    early = graph.op("Add", graph.input(["n", 2]), graph.input([1, 2], "sum"), name="early")
    total = graph.op("ReduceSum", early, np.int64([0]), name="next")
    graph.output(graph.op("MatMul", early, np.ones((2, 3)), name="y"), total)
    options = {"state": {"next": "sum"}, "dim": {"n": (1, 4)}, "at": "early", "onnx": True}
    path = Path(quench.split(graph.model, command.folder, **options)["path"])
    np.savez(command.folder / "sample.npz", x=np.ones((1, 2)), sum=np.ones((1, 2)))
    split = json.loads(path.read_text())
    # Neither reads these, which are most of the file.
    for part in split["parts"]:
        part |= {"inputs": [], "outputs": []}

    def takes(text, reader):
        path.write_text(text)
        try:
            reader()
        except quench.InputError:
            return False
        return True

    arguments = ["run", path, command.folder / "sample.npz", "-o", command.folder / "result.npz"]
    readers = (lambda: quench.Session(path), lambda: _executable.run(arguments))
    texts = [json.dumps(changed) for changed in changes_to(split)]
    texts += [f"{before}{json.dumps(split)}" for before in ("// a\n", "/* a */", "/* a", "# a\n")]
    verdicts = {text: tuple(takes(text, reader) for reader in readers) for text in texts}
    assert [text for text, (ours, theirs) in verdicts.items() if ours != theirs] == []
    assert set(verdicts.values()) == {(True, True), (False, False)}
