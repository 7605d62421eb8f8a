"""The ways in which exporters arrange a graph."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.frontend.cases import Case, normal

CHAIN = """g (float[2, 3] x) => (float[2, 3] y) <float[3] w = {1, 2, 3}> {
  a = Mul(x, w)
  b = Relu(a)
  y = Sub(b, x)
}"""
X = normal(2, 3)
W = np.array([1, 2, 3], np.float32)
Y = {"y": np.maximum(X * W, 0) - X}


@pytest.fixture
def chain():
    return Case.parse(CHAIN, x=X)


def test_nodes_may_come_in_any_order(quench, chain):
    chain.model.graph.node.reverse()
    chain.check(quench, Y)


def test_stale_shapes_and_unused_domains_are_ignored(quench, chain):
    chain.model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 7
    chain.model.graph.value_info.append(
        helper.make_tensor_value_info("a", onnx.TensorProto.INT8, [1])
    )
    chain.model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 99))
    chain.check(quench, Y)


@pytest.mark.parametrize("dim", [{"dim_param": "n"}, {"dim_param": "?"}, {"dim_value": -1}, {}])
def test_an_open_dimension_has_many_spellings(quench, chain, dim):
    chain.model.graph.input[0].type.tensor_type.shape.dim[0].CopyFrom(
        onnx.TensorShapeProto.Dimension(**dim)
    )
    chain.check(quench, Y, "--shape", "x=2x3")


def test_weights_may_be_listed_as_inputs(quench, chain):
    chain.model.graph.input.append(helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, [3]))
    chain.check(quench, Y)


def test_weights_may_be_in_a_constant_node(quench, chain):
    del chain.model.graph.initializer[:]
    chain.model.graph.node.append(
        helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(W))
    )
    chain.check(quench, Y)


@pytest.mark.parametrize("indices", [[0, 5], [[0, 0], [1, 2]]])
def test_weights_may_be_sparse(quench, chain, indices):
    del chain.model.graph.initializer[:]
    parts = numpy_helper.from_array(W[1:], "w"), numpy_helper.from_array(np.array(indices))
    chain.model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    dense = np.array([[2, 0, 0], [0, 0, 3]], np.float32)
    chain.check(quench, {"y": np.maximum(X * dense, 0) - X})


def test_outputs_cuts_off_what_is_not_supported(quench, chain):
    chain.model.graph.node[2].op_type = "Unheard"
    chain.check(quench, {"b": np.maximum(X * W, 0), "a": X * W}, "--outputs", "b,a")


def test_an_output_may_be_an_input_or_a_weight(quench, chain):
    chain.check(quench, {"x": X, "w": W}, "--outputs", "x,w")


def test_an_f16_graph_computes_in_f32(quench):
    """The squares overflow f16, and only the casts at the two ends are left."""
    x = np.array([[300, 302, 298, 310]], np.float16)
    case = Case.parse(
        """g (float16[1, 4] x) => (float16[1, 4] y) {
          squares = Mul(x, x)
          mean = ReduceMean(squares)
          root = Sqrt(mean)
          y = Div(x, root)
        }""",
        x=x,
    )
    wide = x.astype(np.float32)
    summary = case.check(quench, {"y": (wide / np.sqrt(np.mean(wide**2))).astype(np.float16)})
    assert [op["kind"] for op in summary["ops"]].count("cast") == 2


def test_a_cast_to_f16_still_rounds(quench):
    x = np.array([1 + 2**-12, 1e6], np.float32)
    case = Case.parse(
        """g (float[2] x) => (float[2] y) {
          half = Cast<to = 10>(x)
          y = Cast<to = 1>(half)
        }""",
        x=x,
    )
    case.check(quench, {"y": np.array([1, np.inf], np.float32)})


def test_functions_nest_and_pass_attributes_on(quench):
    case = Case.parse(
        """g (float[2, 3] x) => (float[2, 3] y) {
          [first] a = local.Twice<slope = 0.5>(x)
          [second] y = local.Leak(a)
        }
        <domain: "local", opset_import: ["": 19, "local": 1]>
        Twice<slope>(x) => (y) {
          a = local.Leak<rate: float = @slope>(x)
          y = Add(a, x)
        }
        <domain: "local", opset_import: ["": 19]>
        Leak<rate: float = 0.25>(x) => (y) {
          [leak] y = LeakyRelu<alpha: float = @rate>(x)
        }""",
        x=X,
    )
    summary = case.check(quench)
    assert {"first/Leak_0/leak", "second/leak"} <= {op["name"] for op in summary["ops"]}


def test_only_the_branch_that_is_taken_is_imported(quench):
    case = Case.parse(
        """g (float[2, 3] x, bool negate) => (float[2, 3] y) {
          y = If(negate) <
            then_branch = a () => (float[2, 3] r) { r = Neg(x) },
            else_branch = b () => (float[2, 3] r) { r = Unheard(x) }
          >
        }""",
        x=X,
    )
    np.save(quench.folder / "yes.npy", np.array(True))
    case.check(quench, {"y": -X}, "--const", "negate=yes.npy")


@pytest.mark.parametrize(("count", "limit"), [(5, 100), (100, 2), (0, 100)])
def test_a_loop_ends_by_count_or_by_condition(quench, count, limit):
    Case.parse(
        f"""g (float[2, 3] x) => (float[2, 3] last, float[?, 2, 3] all)
            <int64 count = {{{count}}}, int64 limit = {{{limit}}}, bool go = {{1}}> {{
          last, all = Loop(count, go, x) <body = b (int64 i, bool c, float[2, 3] state)
              => (bool more, float[2, 3] next, float[2, 3] seen) {{
            more = Less(i, limit)
            next = Add(state, x)
            seen = Neg(state)
          }}>
        }}""",
        x=X,
    ).check(quench)


def test_a_scan_follows_its_axes_and_directions(quench):
    Case.parse(
        """g (float[2] start, float[2, 3] x) => (float[2] last, float[2, 3] all) {
          last, all = Scan(start, x) <
            num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = b (float[2] state, float[2] item) => (float[2] next, float[2] seen) {
              next = Sub(item, state)
              seen = Identity(next)
            }>
        }""",
        start=normal(2),
        x=X,
    ).check(quench)
