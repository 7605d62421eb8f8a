"""`--autotune` and the file that keeps its choices."""

import json

import numpy as np
import pytest

from tests.support.onnx_graph import Graph

TUNE = ("--autotune", "--tuning", "tuning.json")
ALGORITHMS = ("direct", "widened", "words", "paired", "winograd_2x2", "winograd_4x4")


def model(channels=24):
    graph = Graph()
    x = graph.op("Relu", graph.conv(graph.input([1, 8, 10, 10]), channels, (3, 3)))
    return graph.output(graph.conv(x, 5, (1, 1)))


def read(quench):
    return json.loads((quench.folder / "tuning.json").read_text())


def choose(quench, algorithm):
    """Rewrites every choice in the file."""
    tuning = read(quench)
    for choices in tuning["processors"].values():
        choices.update({op: {"algorithm": algorithm, "chunks": "smaller"} for op in choices})
    (quench.folder / "tuning.json").write_text(json.dumps(tuning))
    return tuning


def kernels(quench, **environment):
    bench = quench.json("bench", "model.qm", "--profile", "--seconds", 0.001, **environment)
    return " ".join(step["kernel"] for step in bench["profile"])


def test_the_file_grows_by_new_shapes_and_keeps_its_choices(quench):
    quench.compile(model(), None, *TUNE)
    ((processor, before),) = choose(quench, "winograd_2x2")["processors"].items()
    assert len(before) == 2
    quench.compile(model(), None, *TUNE)
    assert "winograd 2x2" in kernels(quench)
    quench.compile(model(16), None, *TUNE)
    after = read(quench)["processors"][processor]
    assert len(after) == 4
    assert after.items() >= before.items()


def test_hints_for_another_processor_are_ignored(quench):
    quench.compile(model(), None, *TUNE)
    if all("portable" in name for name in read(quench)["processors"]):
        pytest.skip("this CPU has one instruction set")
    quench.compile(model())
    untuned = kernels(quench, QUENCH_ISA="portable")
    choose(quench, "direct" if "winograd" in untuned else "winograd_4x4")
    quench.compile(model(), None, "--tuning", "tuning.json")
    assert kernels(quench, QUENCH_ISA="portable") == untuned
    assert ("winograd" in kernels(quench)) != ("winograd" in untuned)


def test_a_key_describes_the_op_whichever_kernel_it_gets(quench):
    graph = model()
    quench.compile(graph, graph.samples(2))
    for flags in ((), ("--precision", "f16"), ("--calib", "calibration.npz")):
        for isa in ("portable", "avx2"):
            quench("compile", "model.onnx", "-o", "model.qm", *flags, *TUNE, QUENCH_ISA=isa)
    keys = {tuple(choices) for choices in read(quench)["processors"].values()}
    assert [len(each) for each in keys] == [6]


def test_no_choice_changes_an_integer(quench):
    graph = model()
    samples = graph.samples(2)
    quench.compile(graph, samples, "--effort", "plain", *TUNE)
    expected = quench.run(samples, "--engine", "simulator")
    for algorithm in ALGORITHMS:
        choose(quench, algorithm)
        quench.compile(graph, samples, "--effort", "plain", "--tuning", "tuning.json")
        np.testing.assert_equal(quench.run(samples), expected)


def test_a_file_that_lacks_the_model_gets_a_warning(quench):
    quench.compile(model())
    (quench.folder / "tuning.json").write_text('{"quench_tuning": 1, "processors": {}}')
    done = quench("compile", "model.onnx", "-o", "model.qm", "--tuning", "tuning.json")
    assert "lacks 2 of this model's shapes" in done.stderr


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("{", "line 1"),
        ("{}", "'quench_tuning' is missing"),
        ('{"quench_tuning": 2}', "version 2, but this Quench reads version 1; upgrade"),
        ('{"quench_tuning": 1, "processors": {"a": {"b": {"algorithm": "fft"}}}}', "'fft'"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(quench, contents, cause):
    quench.compile(model())
    (quench.folder / "tuning.json").write_text(contents)
    message = quench.refusal("compile", "model.onnx", "-o", "model.qm", *TUNE)
    assert "tuning.json" in message
    assert cause in message
    assert (quench.folder / "tuning.json").read_text() == contents


def test_tuning_is_refused_where_it_cannot_act(quench):
    quench.compile(model())
    assert "absent" in quench.refusal("compile", "model.onnx", "-o", "b.qm", "--tuning", "absent")
    assert "--autotune" in quench.refusal("export", "model.onnx", "-o", "b.onnx", "--autotune")
