"""`quench.Session`, with ONNX Runtime and NumPy as the oracles."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import quench

from tests.support import onnx_graph
from tests.support.onnx_graph import Graph

ENGINES = ("runtime", "simulator")


def identity(dtype, shape=(3,)):
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return quench.compile(onnx_graph.identity(shape, element).model)


@pytest.fixture(scope="module")
def wide():
    """With enough work for several threads, and its input."""
    graph = Graph()
    graph.output(graph.conv(graph.input([1, 32, 64, 64]), 32, (3, 3), name="y"))
    return quench.compile(graph.model), graph.samples(1)["x"][0]


@pytest.mark.parametrize("engine", ENGINES)
def test_results_are_those_of_onnx_runtime(engine, cnn, samples):
    session = quench.Session(quench.compile(cnn.model), engine=engine)
    actual = [session.run({"x": sample})["y"] for sample in samples]
    np.testing.assert_allclose(actual, cnn.expected({"x": samples})["y"], atol=1e-5, strict=True)


def test_every_source_and_engine_gives_the_command_lines_bytes(command, int8, samples):
    int8.save(command.folder / "model.qm")
    expected = command.run({"x": samples[0]})["y"]
    unaligned = memoryview(b" " + int8.bytes)[1:]
    for source in (int8, int8.bytes, unaligned, command.folder / "model.qm"):
        for engine in ENGINES:
            session = pickle.loads(pickle.dumps(quench.Session(source, engine=engine)))
            np.testing.assert_array_equal(session.run(samples[0])["y"], expected, strict=True)


def misaligned(array):
    view = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[:] = array
    return view


@pytest.mark.parametrize(
    "disguise",
    [
        lambda x: x.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2),
        lambda x: x[..., ::-1].copy()[..., ::-1],
        lambda x: x.repeat(2, axis=2)[:, :, ::2],
        lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
        lambda x: x.astype(">f4"),
        lambda x: x.astype(x.dtype.newbyteorder("<")),
        lambda x: x.astype(np.float64),
        lambda x: x.tolist(),
        np.asfortranarray,
        misaligned,
    ],
)
def test_an_array_in_any_layout_reads_as_its_contiguous_copy(disguise, int8, samples):
    session = quench.Session(int8)
    expected = session.run({"x": samples[0]})["y"]
    np.testing.assert_array_equal(session.run({"x": disguise(samples[0])})["y"], expected)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1", "u1", "i2", "i4", "i8", "?"])
def test_each_type_passes_through(dtype):
    values = np.array([1, 0, 100]).astype(dtype)
    session = quench.Session(identity(dtype))
    np.testing.assert_array_equal(session.run({"x": values})["y"], values, strict=True)


def test_a_scalar_passes_through():
    assert quench.Session(identity("f4", ())).run({"x": 2.5})["y"].shape == ()


def test_a_type_of_the_same_width_is_converted_and_not_reinterpreted():
    assert quench.Session(identity("f4")).run(np.int32([1, 2, 3]))["y"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("dtype", "value"), [("u1", 256), ("u1", -1), ("i4", 0.5), ("i8", np.nan), ("f4", 1e300)]
)
def test_a_value_that_would_change_is_refused(dtype, value):
    with pytest.raises(quench.InputError, match=r"input 'x': the \w+ value \S+ does not fit in"):
        quench.Session(identity(dtype)).run({"x": [0, value, 0]})


def test_only_a_strided_input_is_copied():
    graph = Graph()
    graph.output(graph.op("ReduceMax", graph.input([512, 512])))
    session, x = quench.Session(quench.compile(graph.model)), np.ones((512, 512), np.float32)

    def peak(inputs):
        tracemalloc.start()
        session.run(inputs)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak({"x": x}) < x.nbytes / 10
    assert peak(x) < x.nbytes / 10
    assert peak({"x": x.T}) >= x.nbytes


def test_runs_keep_no_reference(int8, samples):
    session, x = quench.Session(int8), samples[0]
    before = sys.getrefcount(x)
    y = session.run({"x": x})["y"]
    assert sys.getrefcount(x) == before
    assert sys.getrefcount(y) == 2
    assert y.flags.owndata


def test_a_million_runs_leak_nothing():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def run(hundreds):
        for _ in range(hundreds):
            for _ in range(98):
                session.run({"x": x})
            session.run({"x": strided})
            with contextlib.suppress(quench.InputError):
                session.run({"x": x[:2]})

    session, x, strided = quench.Session(identity("f4")), np.ones(3, "f4"), np.ones(6)[::2]
    run(100)
    blocks, resident = sys.getallocatedblocks(), resident_bytes()
    run(10_000)
    assert sys.getallocatedblocks() - blocks < 1000
    assert resident_bytes() - resident < 1_000_000


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "input 'x' is missing"),
        ({"y": np.zeros(3)}, "there is no input 'y'; the model has 'x'"),
        ({"x": np.zeros(3, "f4"), "z": 1}, "there is no input 'z'"),
        ({"x": np.zeros(4, "f4")}, r"input 'x' is f32\[3\], but got f32\[4\]"),
        ({"x": np.zeros((1,) * 9, "f4")}, "has rank 1"),
        ({"x": "text"}, "must be an array of real numbers, but is a str"),
        (None, "but is a NoneType"),
    ],
)
def test_bad_inputs_are_refused_and_the_session_goes_on(inputs, message):
    session = quench.Session(identity("f4"))
    with pytest.raises(quench.InputError, match=message):
        session.run(inputs)
    assert session.run([1, 2, 3])["y"].tolist() == [1, 2, 3]


def test_bad_artifacts_and_options_are_refused(int8, fashion):
    for source, options, message in [
        (int8.bytes[:-5], {}, "truncated"),
        (b"", {}, "empty"),
        ("missing.qm", {}, "missing.qm: cannot open"),
        (fashion / "model.onnx", {}, "quench.compile"),
        (7, {}, "but is a int"),
        (int8, {"engine": "gpu"}, "'gpu' is not one of runtime, simulator"),
        (int8, {"threads": -1}, "expected a count"),
        (int8, {"threads": True}, "expected a count"),
        (int8, {"max_scratch": "1M"}, "max_scratch: '1M' is not a size"),
        (int8, {"max_scratch": "1.5 MiB"}, "a cap on device scratch is asked for"),
        (int8, {"threads": 2000}, "outside 0..1024"),
        (int8, {"wait": "nap"}, "'nap' is not one of spin, sleep"),
        (int8, {"affinity": "middle"}, "middle"),
        (int8, {"affinity": []}, "at least one"),
        (int8, {"device": 1}, "runs on the CPU alone"),
        (int8, {"portable": "false"}, "expected True or False"),
        (int8, {"cache_dir": ""}, "expected a path"),
        (int8, {"no_cache": True, "cache_dir": "."}, "excludes"),
        (int8, {"threads": 2, "engine": "simulator"}, "for the runtime"),
    ]:
        with pytest.raises(quench.InputError, match=message):
            quench.Session(source, **options)


@pytest.mark.parametrize("engine", ENGINES)
def test_outputs_take_the_shape_of_each_run(engine):
    graph = Graph()
    x = graph.input([2, "n"])
    graph.output(graph.op("Relu", x, name="y"), graph.op("NonZero", "y", name="where"))
    session = quench.Session(quench.compile(graph.model, dim={"n": (1, 50)}), engine=engine)
    assert session.inputs == {
        "x": quench.Port(name="x", dtype=np.dtype("f4"), shape=(2, range(1, 51)))
    }
    for x in (
        *(graph.random.normal(size=(2, n)).astype("f4") for n in (7, 50, 1)),
        -np.ones((2, 3)),
    ):
        outputs = session.run(x)
        np.testing.assert_array_equal(outputs["y"], np.maximum(x, 0).astype("f4"), strict=True)
        np.testing.assert_array_equal(outputs["where"], np.array(np.nonzero(x > 0)), strict=True)
    with pytest.raises(quench.InputError, match=r"dimension 1 must be in 1\.\.50"):
        session.run(np.zeros((2, 51)))


def test_streams_feed_their_own_state_back(int8):
    graph = Graph()
    graph.output(graph.op("Add", graph.input([2]), graph.input([2], "sum"), name="next"))
    session = quench.Session(quench.compile(graph.model, state={"next": "sum"}))
    first, second = session.stream(), session.stream()
    assert [first.run([1, 2])["next"].tolist() for _ in range(3)] == [[1, 2], [2, 4], [3, 6]]
    assert second.run({"x": [5, 5]})["next"].tolist() == [5, 5]
    assert first.run({"x": [1, 1], "sum": [10, 20]})["next"].tolist() == [11, 21]
    first.reset()
    assert first.run([1, 2])["next"].tolist() == [1, 2]
    assert [port.state_from for port in session.inputs.values()] == [None, "next"]
    with pytest.raises(quench.InputError, match=r"'sum' is missing; it is state"):
        session.run([1, 2])
    with pytest.raises(quench.InputError, match="has no state"):
        quench.Session(int8).stream()


@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"engine": "simulator"}])
def test_threads_share_a_session(options, int8, samples):
    session = quench.Session(int8, **options)
    expected = [session.run(sample)["y"] for sample in samples]
    with ThreadPoolExecutor(8) as pool:
        actual = list(pool.map(lambda sample: session.run(sample)["y"], list(samples) * 20))
    np.testing.assert_array_equal(actual, expected * 20)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_run_releases_the_gil(engine, wide):
    """Threads are never made to take turns here, so the other runs only if a run lets it."""
    session, inputs = quench.Session(wide[0], engine=engine), {"x": wide[1]}
    go, seen = threading.Event(), []
    other = threading.Thread(target=lambda: seen.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(session.run(inputs) and seen for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_session_survives_fork_while_another_thread_runs_it(wide):
    artifact, x = wide
    session, unused = (quench.Session(artifact, threads=2) for _ in range(2))
    expected, stop = session.run(x)["y"], threading.Event()

    def keep_running():
        while not stop.is_set():
            session.run(x)

    busy = threading.Thread(target=keep_running)
    busy.start()
    statuses = []
    for _ in range(3):
        if (child := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(60)
                del unused
                same = np.array_equal(session.run(x)["y"], expected)
                has_own_worker = len(list(Path("/proc/self/task").iterdir())) == 2
                del session
                status = 0 if same and has_own_worker else 2
            finally:
                os._exit(status)
        statuses.append(os.waitpid(child, 0)[1])
    stop.set()
    busy.join()
    assert statuses == [0, 0, 0]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_interpreter_may_end_while_a_daemon_thread_runs(engine, int8, tmp_path):
    int8.save(tmp_path / "model.qm")
    script = f"""
import threading, time, numpy, quench
session, started = quench.Session("model.qm", engine="{engine}"), threading.Event()
def work(x=numpy.zeros((1, 3, 10, 8), "f4")):
    while session.run(x):
        started.set()
class Lingers:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
time.lingers = Lingers()
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
started.wait()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=60)


def test_affinity_confines_the_workers(wide):
    core, before = max(os.sched_getaffinity(0)), set(Path("/proc/self/task").iterdir())
    session = quench.Session(wide[0], threads=2, affinity=[core], wait="sleep")
    np.testing.assert_array_equal(
        session.run(wide[1])["y"], quench.Session(wide[0]).run(wide[1])["y"]
    )
    (worker,) = set(Path("/proc/self/task").iterdir()) - before
    assert os.sched_getaffinity(int(worker.name)) == {core}


def test_a_signal_interrupts_the_simulator():
    """The run would fail at its last op, so only a signal seen before that is the cause."""
    graph = Graph()
    x = graph.input([256, 1024])
    for _ in range(200):
        x = graph.op("Softmax", graph.op("Sin", x))
    graph.output(graph.op("Gather", x, graph.input([1], "row", onnx.TensorProto.INT64)))
    session = quench.Session(quench.compile(graph.model), engine="simulator")
    inputs = {"x": np.ones((256, 1024), "f4"), "row": np.int64([999])}
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt) as caught:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        session.run(inputs)
    signal.signal(signal.SIGVTALRM, previous)
    assert caught.value.__context__ is None


def test_a_session_neither_loads_nor_starts_the_compiler(int8, tmp_path):
    int8.save(tmp_path / "model.qm")
    script = """
import sys
sys.addaudithook(lambda event, _: event.startswith("subprocess") and sys.exit(event))
import numpy, quench
quench.Session("model.qm").run(numpy.zeros((1, 3, 10, 8)))
print(open("/proc/self/maps").read())
"""
    maps = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    libraries = {Path(line.split()[-1]) for line in maps.splitlines() if ".so" in line}
    assert not [path for path in libraries if path.name.startswith(("libLLVM", "libprotobuf"))]
    (module,) = (path for path in libraries if path.parent.name == "_native")
    assert b"mlir" not in module.read_bytes()
