"""Input past a limit of docs/limits.md is refused by that limit, within 2 GB of address space."""

import io
import json
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from benchmarks.product import program
from tests.frontend.cases import Case
from tests.support.command import BAD_INPUT
from tests.support.installation import is_sanitized
from tests.support.onnx_graph import Graph

MEMORY_CAP = 2_000_000_000
TRUE = helper.make_tensor("true", TensorProto.BOOL, [], [True])


def capped(folder, *arguments):
    """A sanitizer reserves terabytes of addresses, so with one only the refusals are tested."""
    cap = [] if is_sanitized() else ["prlimit", f"--as={MEMORY_CAP}"]
    command = [*cap, program().resolve(), *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def untyped(names):
    return [onnx.ValueInfoProto(name=name) for name in names]


def finish(graph, *outputs):
    """Leaves the outputs without types, since shape inference has limits of its own."""
    graph.model.graph.output.extend(untyped(outputs))
    return graph.model.SerializeToString()


def high_rank(rank):
    graph = Graph()
    return finish(graph, graph.op("Relu", graph.input([1] * rank)))


def raised_rank(rank):
    graph = Graph()
    return finish(graph, graph.op("Reshape", graph.input([1]), [1] * rank))


def large_input(elements):
    graph = Graph()
    return finish(graph, graph.op("Relu", graph.input([elements])))


def large_constant(elements):
    graph = Graph()
    return finish(graph, graph.op("Add", graph.input([1]), graph.op("ConstantOfShape", [elements])))


def large_arena(tensors):
    """Each tensor takes 256 GiB, and all are alive at once."""
    graph = Graph()
    x = graph.input([2**36])
    alive = [graph.op("Softmax", x)]
    while len(alive) < tensors:
        alive.append(graph.op("Softmax", alive[-1]))
    for earlier in reversed(alive):
        x = graph.op("Softmax", graph.op("Add", x, earlier))
    return finish(graph, x)


def many_nodes(count):
    """Protocol buffers merge when joined, which is far quicker than building each node."""
    node = helper.make_node("Relu", ["x"], [""])
    one = onnx.ModelProto(graph=onnx.GraphProto(node=[node])).SerializeToString()
    return high_rank(1) + one * (count - 1)


def nested_branches(depth):
    graph = Graph()
    graph.input([1])
    graph.model.graph.initializer.append(TRUE)
    inner = graph.model.graph
    other = helper.make_graph([helper.make_node("Neg", ["x"], ["z"])], "else", [], untyped("z"))
    for level in range(depth):
        node = inner.node.add(op_type="If", input=["true"], output=[f"y{level}"])
        node.attribute.append(helper.make_attribute("else_branch", other))
        inner = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        inner.output.add(name=f"y{level + 1}")
    inner.node.add(op_type="Relu", input=["x"], output=[f"y{depth}"])
    return finish(graph, "y0")


def nested_calls(depth, calls=1):
    graph = Graph()
    graph.model.opset_import.append(helper.make_opsetid("local", 1))
    for level in range(depth):
        op, domain = (f"F{level - 1}", "local") if level else ("Sin", "")
        nodes = [
            helper.make_node(op, [f"t{n}"], [f"t{n + 1}"], domain=domain) for n in range(calls)
        ]
        graph.model.functions.append(
            helper.make_function(
                "local", f"F{level}", ["t0"], [f"t{calls}"], nodes, graph.model.opset_import
            )
        )
    return finish(graph, graph.op(f"F{depth - 1}", graph.input([1]), domain="local"))


def sines(count):
    return [helper.make_node("Sin", [f"t{index}"], [f"t{index + 1}"]) for index in range(count)]


def loop_body(nodes):
    """Hands its condition on unchanged, as in the `for` loops that PyTorch exports."""
    outputs = untyped(["again", nodes[-1].output[0]])
    nodes = [helper.make_node("Identity", ["going"], ["again"]), *nodes]
    return helper.make_graph(nodes, "body", untyped(["index", "going", "t0"]), outputs)


def loop(trips, nodes=100, inner_trips=None, condition="true"):
    graph = Graph()
    graph.model.graph.initializer.append(TRUE)
    body = loop_body(sines(nodes))
    if inner_trips:
        inputs = [graph.constant(inner_trips), condition, "t0"]
        body = loop_body([helper.make_node("Loop", inputs, ["inner"], body=body)])
    return finish(graph, graph.op("Loop", trips, condition, graph.input([1]), body=body))


def counted_loop(trips, nodes=1):
    """A `while` loop: its trip count is vast, and its condition ends it."""
    graph = Graph()
    graph.model.graph.initializer.append(TRUE)
    body = loop_body(sines(nodes))
    body.node[0].CopyFrom(helper.make_node("Less", ["index", graph.constant(trips - 1)], ["again"]))
    return finish(graph, graph.op("Loop", 2**62, "true", graph.input([1]), body=body))


def parsed(source, opset=19):
    return Case.parse(source, opset).model.SerializeToString()


def repeated(passes, start, step, constants="", shape="[1]"):
    """A loop whose state `s` starts as `start` and becomes `t` by the nodes in `step`."""
    return parsed(f"""g (float{shape} x) => (y) <int64 passes = {{{passes}}}{constants}> {{
        first = {start}
        y = Loop(passes, "", first) <body = b (i, c, s) => (c, t) {{ {step} }}>
    }}""")


def doubled_constant(times):
    return repeated(times, "Constant<value_floats = [1.0]>()", "t = Concat<axis = 0>(s, s)")


def sparse_constant(elements):
    graph = Graph()
    values = helper.make_tensor("w", TensorProto.FLOAT, [0], [])
    indices = helper.make_tensor("", TensorProto.INT64, [0], [])
    sparse = helper.make_sparse_tensor(values, indices, [elements])
    graph.model.graph.sparse_initializer.append(sparse)
    return finish(graph, graph.op("Add", graph.input([1]), "w"))


def doubled_graph(depth):
    """Each function hands the next a graph with two copies of the one that it was given."""
    branches = "If(x) <then_branch: graph = @g, else_branch: graph = @g>"
    functions = (
        f'<domain: "local", opset_import: ["": 19, "local": 1]> F{level} <g> (x) => (y) '
        f"{{ y = local.F{level + 1} <g = b () => (z) {{ z = {branches} }}> (x) }}"
        for level in range(depth)
    )
    call = "y = local.F0 <g = b () => (z) { z = Not(x) }> (x)"
    return parsed(f"g (bool x) => (y) {{ {call} }}" + "".join(functions))


def skipping_grams(tokens):
    return parsed(f"""g (int64[{tokens}] x) => (y) {{
        y = TfIdfVectorizer <mode = "TF", min_gram_length = 2, max_gram_length = 2,
            max_skip_count = {tokens}, ngram_counts = [0, 0], ngram_indexes = [0],
            pool_int64s = [1, 2]> (x)
    }}""")


def scan(length, nodes=100):
    graph = Graph()
    body = helper.make_graph(sines(nodes), "body", untyped(["t0"]), untyped([f"t{nodes}"]))
    return finish(graph, graph.op("Scan", graph.input([length, 1]), body=body, num_scan_inputs=1))


TOO_MANY_NODES = "more than 500000 nodes"
TOO_MANY_TENSORS = "more than 2000000 tensors"
MODELS = {
    "input rank": (lambda: high_rank(9), "rank 9, above the limit of 8"),
    "result rank": (lambda: raised_rank(9), "limit of 8"),
    "input size": (lambda: large_input(2**36 + 1), "more than 68719476736 elements"),
    "constant size": (lambda: large_constant(2**36 + 1), "more than 68719476736 elements"),
    "arena": (lambda: large_arena(17), "limit is 4398046511104"),
    "one node too many": (lambda: many_nodes(500_001), TOO_MANY_NODES),
    "nodes beyond memory": (lambda: many_nodes(6_000_000), TOO_MANY_NODES),
    "calls that multiply": (lambda: nested_calls(40, calls=2), TOO_MANY_NODES),
    "loops that multiply": (lambda: loop(1000, nodes=1, inner_trips=1000), TOO_MANY_NODES),
    "long loop body": (lambda: loop(4000, nodes=200), TOO_MANY_NODES),
    "long scan body": (lambda: scan(4000, nodes=200), TOO_MANY_NODES),
    "nested branches": (lambda: nested_branches(65), "nest more than 64 deep"),
    "nested calls": (lambda: nested_calls(65), "nest more than 64 deep"),
    "loop trips": (lambda: loop(4097), "more than 4096 times"),
    "loop trips without condition": (lambda: loop(2**62, condition=""), "more than 4096 times"),
    "counted trips": (lambda: counted_loop(4097), "more than 4096 times"),
    "counted trips of a long body": (lambda: counted_loop(4000, nodes=200), TOO_MANY_NODES),
    "graphs that double": (lambda: doubled_graph(40), TOO_MANY_NODES),
    "one op of many parts": (lambda: skipping_grams(2**30), TOO_MANY_TENSORS),
    "a loop over such an op": (
        lambda: repeated(4000, "Identity(x)", "d = Det(s) t = Add(s, d)", shape="[64, 64]"),
        TOO_MANY_TENSORS,
    ),
    "sparse size": (lambda: sparse_constant(2**28 + 1), "limit of 1073741824 bytes"),
    "scan length": (lambda: scan(4097), "more than 4096 times"),
}


def assert_refused(done, cause):
    assert done.returncode == BAD_INPUT, done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(("make", "cause"), MODELS.values(), ids=MODELS)
def test_a_model_past_a_limit_is_refused(tmp_path, make, cause):
    (tmp_path / "model.onnx").write_bytes(make())
    assert_refused(capped(tmp_path, "compile", "model.onnx", "-o", "model.qm"), cause)


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (high_rank, 8),
        (large_input, 2**36),
        (many_nodes, 500_000),
        (nested_branches, 64),
        (nested_calls, 64),
        (counted_loop, 10),
        (doubled_constant, 36),
        (lambda trips: loop(trips, nodes=1), 4096),
    ],
)
def test_a_model_within_the_limits_compiles(tmp_path, make, size):
    (tmp_path / "model.onnx").write_bytes(make(size))
    done = capped(tmp_path, "compile", "model.onnx", "-o", "model.qm")
    assert done.returncode == 0, done.stderr


def test_max_passes_counts_before_the_passes_are_unrolled(tmp_path):
    """Unrolling would stop at the third pass, whose index is out of range, and give a warning."""
    graph = Graph()
    pick = helper.make_node("Gather", ["x", "index"], ["entry"])
    body = loop_body([pick, helper.make_node("Add", ["t0", "entry"], ["t1"]), *sines(200)[1:]])
    loop = graph.op(
        "Loop", graph.input([], "n", TensorProto.INT64), "", graph.input([2]), body=body
    )
    (tmp_path / "model.onnx").write_bytes(finish(graph, loop))
    done = capped(tmp_path, "compile", "model.onnx", "-o", "model.qm", "--max-passes", "4000")
    assert_refused(done, TOO_MANY_NODES)


def test_a_size_cannot_grow_without_end(tmp_path):
    """Each pass multiplies the length of its expression."""
    step = "half = Slice(s, zero, end, zero, two) t = Concat<axis = 0>(s, half)"
    constants = ", int64[1] zero = {0}, int64[1] two = {2}, int64[1] end = {9999999999}"
    (tmp_path / "model.onnx").write_bytes(repeated(40, "Identity(x)", step, constants, "[n]"))
    done = capped(tmp_path, "compile", "model.onnx", "-o", "model.qm", "--dim", "n=1..1000")
    assert_refused(done, "more than 4096 characters")


def test_a_loop_shares_the_constants_of_its_body(tmp_path):
    """A copy for each pass would take 4 GB."""
    graph = Graph()
    table = numpy_helper.from_array(np.ones(2**20, np.float32))
    constant = helper.make_node("Constant", [], ["table"], value=table)
    body = loop_body([constant, helper.make_node("Add", ["t0", "table"], ["t1"])])
    loop = graph.op("Loop", 1000, "", graph.input([2**20]), body=body)
    (tmp_path / "model.onnx").write_bytes(finish(graph, loop))
    done = capped(tmp_path, "compile", "model.onnx", "-o", "saved.mlirbc", "--save-after", "import")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "saved.mlirbc").stat().st_size < 2 * table.ByteSize()


def test_the_values_under_a_long_json_key_share_it(tmp_path):
    """Each value knows its path, for messages. A copy for each would take 10 GB."""
    (tmp_path / "model.onnx").write_bytes(high_rank(1))
    (tmp_path / "rules.json").write_text(json.dumps({"k" * 10**5: [0] * 10**5}))
    done = capped(tmp_path, "compile", "model.onnx", "-o", "model.qm", "--tuning", "rules.json")
    assert_refused(done, "rules.json")


def test_a_model_file_of_2_gib_is_refused_unread(tmp_path):
    with (tmp_path / "model.onnx").open("wb") as file:
        file.write(high_rank(1))
        file.truncate(2**31)
    assert_refused(capped(tmp_path, "compile", "model.onnx", "-o", "model.qm"), "external data")


def vast_image(kind, side=30000, **options):
    """A small image whose header claims that many pixels on each side."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind, **options)
    image = bytearray(file.getvalue())
    if kind == "PNG":
        struct.pack_into(">II", image, 16, side, side)
        struct.pack_into(">I", image, 29, zlib.crc32(image[12:29]))
    else:
        frame = image.index(b"\xff\xc2" if options else b"\xff\xc0")
        struct.pack_into(">HH", image, frame + 5, side, side)
    return image


def vast_bitmap():
    file = io.BytesIO()
    Image.new("1", (2**14, 2**13 + 1)).save(file, "BMP")
    return file.getvalue()


def array(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def archive(entries, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as zipped:
        for name, contents in entries.items():
            zipped.writestr(f"{name}.npy", contents)
    return file.getvalue()


TOO_MANY_PIXELS = "limit of 134217728 pixels"
DATA = {
    "vast.png": (lambda: vast_image("PNG"), TOO_MANY_PIXELS),
    "vast.bmp": (vast_bitmap, TOO_MANY_PIXELS),
    "vast.jpg": (lambda: vast_image("JPEG"), TOO_MANY_PIXELS),
    "progressive.jpg": (lambda: vast_image("JPEG", progressive=True), TOO_MANY_PIXELS),
    "rank.npy": (lambda: array(np.zeros([1] * 9)), "limit of 8"),
    "entries.npz": (lambda: archive(dict.fromkeys(range(65536), b"")), "limit is 65535"),
    "expanding.npz": (
        lambda: archive({"x": array(np.zeros((4096, 3, 8, 8)))}, zipfile.ZIP_BZIP2),
        "limit of 1100 times",
    ),
}


@pytest.mark.usefixtures("classifier")
@pytest.mark.parametrize("name", DATA)
def test_data_past_a_limit_is_refused(tmp_path, name):
    make, cause = DATA[name]
    (tmp_path / name).write_bytes(make())
    assert_refused(capped(tmp_path, "run", "model.qm", name, "-o", "result.npz"), cause)


def test_an_array_above_1_gib_is_refused_unread(tmp_path):
    elements = 2**28 + 1
    (tmp_path / "model.onnx").write_bytes(large_input(elements))
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (elements,))
    done = capped(tmp_path, "compile", "model.onnx", "-o", "model.qm", "--const", "x=x.npy")
    assert_refused(done, "limit of 1073741824 bytes")
