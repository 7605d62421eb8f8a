"""--save-after, and compiles that go on from its file."""

import subprocess

import numpy as np
import onnx
import pytest

from benchmarks.product import program
from tests.support.onnx_graph import Graph

IMPORTING = ("--dim", "height=8", "--const", "gain=gain.npy")
IMAGES = ("--mean", "1,2,3", "--std", "64")
CALIBRATING = ("--calib", "calibration.npy", "--method", "minmax")


@pytest.fixture(autouse=True)
def model(quench):
    graph = Graph()
    x = graph.conv(graph.input([1, 3, "height", 8]), 32, (3, 3))
    x = graph.op("Mul", graph.op("Relu", graph.batch_norm(x)), graph.input([1], "gain"))
    graph.output(graph.conv(x, 64, (3, 3)))
    onnx.save(graph.model, quench.folder / "model.onnx")
    np.save(quench.folder / "gain.npy", np.float32([2]))
    np.save(quench.folder / "calibration.npy", np.float32(graph.random.normal(size=(4, 3, 8, 8))))


def save(quench, stage, *flags, source="model.onnx", output="saved.mlirbc"):
    return quench.json("compile", source, "--save-after", stage, "-o", output, *flags)


def written(quench, command, source, *flags):
    quench(command, source, "-o", "written", *flags)
    return (quench.folder / "written").read_bytes()


@pytest.mark.parametrize("command", ["compile", "export"])
@pytest.mark.parametrize(
    ("stage", "before", "after"),
    [
        ("import", IMPORTING, ()),
        ("import", IMPORTING + IMAGES, CALIBRATING),
        ("optimize", IMPORTING, ()),
        ("optimize", IMPORTING, IMAGES + CALIBRATING),
        ("quantize", IMPORTING, ()),
        ("quantize", IMPORTING + IMAGES + CALIBRATING, ()),
    ],
)
def test_going_on_gives_the_bytes_of_a_direct_build(quench, command, stage, before, after):
    assert save(quench, stage, *before)["stage"] == stage
    direct = written(quench, command, "model.onnx", *before, *after)
    assert written(quench, command, "saved.mlirbc", *after) == direct


def test_a_saved_model_can_be_saved_again(quench):
    save(quench, "import", *IMPORTING, output="first.mlirbc")
    save(quench, "quantize", *CALIBRATING, source="first.mlirbc")
    direct = written(quench, "compile", "model.onnx", *IMPORTING, *CALIBRATING)
    assert written(quench, "compile", "saved.mlirbc") == direct


def test_replaced_weights_are_not_saved(quench):
    size = (quench.folder / "model.onnx").stat().st_size
    assert save(quench, "optimize", *IMPORTING)["files"][0]["file_bytes"] < 1.1 * size
    assert (
        save(quench, "quantize", *IMPORTING, *CALIBRATING)["files"][0]["file_bytes"] < 0.35 * size
    )


@pytest.mark.parametrize(
    ("stage", "flags"),
    [
        ("import", ("--dim", "height=9")),
        ("optimize", ("--outputs", "x")),
        ("quantize", ("--calib", "calibration.npy")),
        ("quantize", ("--precision", "f32")),
        ("quantize", ("--mean", "5")),
    ],
)
def test_an_option_of_an_earlier_stage_is_refused(quench, stage, flags):
    save(quench, stage, *IMPORTING)
    message = quench.refusal("compile", "saved.mlirbc", "-o", "model.qm", *flags)
    assert f"saved after the {stage} stage, so {flags[0]} can no longer take effect" in message


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("optimize", "-o", "a.mlirbc", "--precision", "f32"), "--precision has no effect up to"),
        (("optimize", "-o", "a.qm"), "writes MLIR bytecode"),
        (("schedule", "-o", "a.mlirbc"), "leave --save-after out"),
    ],
)
def test_a_save_that_would_mislead_is_refused(quench, arguments, reason):
    assert reason in quench.refusal("compile", "model.onnx", *IMPORTING, "--save-after", *arguments)


def test_a_damaged_file_and_that_of_another_version_are_refused(quench):
    save(quench, "optimize", *IMPORTING)
    path = quench.folder / "saved.mlirbc"
    whole = path.read_bytes()

    def refusal(contents):
        path.write_bytes(contents)
        return quench.refusal("compile", path.name, "-o", "model.qm")

    for place in (4, 30, len(whole) // 2, len(whole) - 1):
        flipped = whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :]
        assert "saved.mlirbc: is truncated or damaged" in refusal(flipped)
    for size in (20, 1000):
        assert "saved.mlirbc: is truncated or damaged" in refusal(whole[:size])
    # What follows the header may be anything that a later dialect has.
    newer = whole[:5] + b"quench 9.0.0 0123456789abcdef\0 and more"
    assert "was saved by quench 9.0.0, but this is quench" in refusal(newer)


def test_a_record_of_options_that_nests_without_end_keeps_its_shallow_part(quench):
    """Copying or printing all of it would overflow the stack."""
    save(quench, "import", *IMPORTING)
    command = [program("quench-opt").resolve(), "saved.mlirbc"]
    text = subprocess.check_output(command, cwd=quench.folder, text=True)
    deep = 'options = "{\\22deep\\22:' + "[" * 10**6 + "]" * 10**6 + ","
    (quench.folder / "deep.mlir").write_text(text.replace('options = "{', deep))
    subprocess.run(
        [command[0], "deep.mlir", "--emit-bytecode", "-o", "deep.mlirbc"],
        cwd=quench.folder,
        check=True,
    )
    options = quench.json("compile", "deep.mlirbc", "-o", "model.qm")["options"]
    assert str(options["deep"]) == "[" * 16 + "]" * 16
    assert "gain" in options["const"]
