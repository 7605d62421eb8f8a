"""Every command that writes, on a full disk, in a read-only folder, and killed as it writes."""

import shutil
import subprocess

import onnx
import pytest

from benchmarks.product import program
from tests.support.command import Quench
from tests.support.mishaps import KILLED, bound_by_permissions, contents_of, disk_full_at, killed_at
from tests.support.onnx_graph import Graph

CALIBRATE = "compile model.onnx -o /dev/null --calib data.npz"
# All that a command writes goes below out/.
COMMANDS = {
    "compile": "compile model.onnx -o out/model.qm",
    "save-after": "compile model.onnx --save-after import -o out/model.mlirbc",
    "save-stats": f"{CALIBRATE} --save-stats out/statistics.npz",
    "save-scheme": f"{CALIBRATE} --save-scheme out/scheme.json",
    "run": "run model.qm data.npz -o out/result.npz",
    "run on a folder": "run model.qm samples -o out",
    "compare": "compare model.onnx model.qm --data data.npz --report out/page.html",
    "golden": "golden model.qm -o out/vectors.qg",
    "export": "export model.onnx -o out/model.onnx --external-data",
    "split": "split model.onnx --parts 2 --onnx --mlir -o out",
    "embed": "embed model.qm -o out/net.c",
}
every_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
each_mishap = pytest.mark.parametrize("mishap", [disk_full_at, killed_at])


def prepare(quench, seed):
    """The names outweigh the weights, so that the last file of an export is its largest."""
    graph = Graph(seed)
    x = graph.conv(graph.input([1, 16, 4, 4]), 16, name="first" * 200)
    graph.output(graph.conv(graph.op("Relu", x), 32, name="second" * 200))
    samples = graph.samples(2)
    quench.compile(graph, samples, "--cpu", "cortex-m4")
    quench.save("data.npz", samples)
    (quench.folder / "samples").mkdir(exist_ok=True)
    quench.save("samples/one.npz", samples)


@pytest.fixture
def out(quench):
    prepare(quench, seed=0)
    (quench.folder / "out").mkdir()
    return quench.folder / "out"


def fail(quench, mishap, size, command):
    limited = Quench(quench.folder, mishap(size))
    if mishap is killed_at:
        limited(*command.split(), status=KILLED)
    else:
        assert "cannot be written: file too large" in limited.refusal(*command.split())


def sizes_in(folder):
    return sorted({len(contents) for contents in contents_of(folder).values()})


@every_command
@each_mishap
def test_a_write_that_fails_leaves_all_the_old_files_and_no_other(quench, out, mishap, command):
    prepare(quench, seed=1)
    quench(*command.split())
    sizes, new = sizes_in(out), contents_of(out)
    prepare(quench, seed=0)
    quench(*command.split())
    old = contents_of(out)
    assert old != new
    prepare(quench, seed=1)
    for size in sizes:
        # A report holds times, so its length differs from run to run.
        fail(quench, mishap, size // 2 if "--report" in command else size - 1, command)
        assert contents_of(out) == old, f"at {size} bytes"


@every_command
def test_a_read_only_folder_is_refused(quench, out, command):
    out.chmod(0o555)
    message = Quench(quench.folder, bound_by_permissions()).refusal(*command.split())
    assert "cannot be written: permission denied" in message
    assert contents_of(out) == {}


@each_mishap
def test_a_new_plugin_is_written_whole_or_not_at_all(quench, mishap):
    quench("plugin", "new", "npu")
    sizes = sizes_in(quench.folder)
    shutil.rmtree(quench.folder / "npu")
    for size in sizes:
        fail(quench, mishap, size - 1, "plugin new npu")
        assert contents_of(quench.folder) == {}


@each_mishap
@pytest.mark.parametrize(
    "command",
    [
        "compile model.onnx -o /dev/null --dump-dir out",
        "run model.qm data.npz -o /dev/null --dump-dir out",
    ],
)
def test_a_dump_that_fails_holds_only_whole_files(quench, out, mishap, command):
    quench(*command.split())
    whole = contents_of(out)
    fail(quench, mishap, min(map(len, whole.values())) - 1, command)
    assert contents_of(out).items() <= whole.items()
    assert not (out / "0" / "index.json").exists()


@each_mishap
def test_a_tuning_file_outlasts_a_failure_to_add_to_it(quench, out, mishap):
    old = '{"quench_tuning": 1, "processors": {}}'
    (out / "tuning.json").write_text(old)
    graph = Graph()
    onnx.save(graph.output(graph.op("Relu", graph.input([4]))).model, quench.folder / "relu.onnx")
    fail(quench, mishap, 10, "compile relu.onnx -o /dev/null --autotune --tuning out/tuning.json")
    assert contents_of(out) == {"tuning.json": old.encode()}


def test_a_full_device_is_an_error_as_a_file_and_as_standard_output(quench, out):
    assert "no space left" in quench.refusal("compile", "model.onnx", "-o", "/dev/full")
    redirected = Quench(quench.folder, ("sh", "-c", '"$@" > /dev/full', "sh"))
    assert "cannot write to standard output" in redirected.refusal("inspect", "model.qm")


def test_quench_opt_leaves_the_old_file_if_it_fails(quench, out):
    quench("compile", "model.onnx", "--save-after", "import", "-o", "model.mlirbc")
    (quench.folder / "bad.mlir").write_text("func.func @main(")

    def status_of(source, prefix=()):
        command = [*prefix, program("quench-opt").resolve(), source, "-o", out / "model.mlir"]
        return subprocess.run(command, cwd=quench.folder, capture_output=True).returncode

    assert status_of("model.mlirbc") == 0
    old = contents_of(out)
    assert b"nn.conv" in old["model.mlir"]
    assert status_of("bad.mlir") == 1
    assert status_of("model.mlirbc", disk_full_at(100)) == 1
    assert status_of("model.mlirbc", killed_at(100)) == KILLED
    assert contents_of(out) == old
