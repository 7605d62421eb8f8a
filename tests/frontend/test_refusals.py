"""A model that cannot be imported is refused with what is wrong, where, and what to do."""

import random
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper

from benchmarks.product import program
from tests.frontend.cases import Case, Fixed, normal
from tests.frontend.node_tests import NodeTest, names_in_scope
from tests.support.command import BAD_INPUT

node = Case.node
X = normal(1, 2, 4, 4)
W = Fixed(normal(3, 2, 3, 3))


def graph(body, opset=19, after=""):
    return Case.parse(f"g (float[2] x) => (float[2] y) {{ {body} }} {after}", opset)


def test_every_unsupported_node_is_listed_at_once(quench):
    message = graph("""
        [a] p = Unheard(x)
        [b] q = Relu(p)
        [c] r = Unheard(q)
        [d] s = SequenceConstruct(r)
        [e] t = StringNormalizer(s)
        [f] u = ai.onnx.preview.training.Adam(t)
        [g] y = If(u) <then_branch = b () => (float[2] v) { [h] v = RandomNormalLike(x) }>
        [unused] z = Unneeded(x)
    """).refusal(quench)
    assert "2 nodes 'a', 'c' (Unheard, opset 19): the op is not supported" in message
    assert "node 'd' (SequenceConstruct, opset 19): sequences" in message
    assert "node 'e' (StringNormalizer, opset 19): strings" in message
    assert "node 'f' (ai.onnx.preview.training.Adam, opset 0): training" in message
    assert "node 'g/h' (RandomNormalLike, opset 19): random" in message
    assert "'b'" not in message
    assert "unused" not in message


RECURSIVE = '<domain: "local", opset_import: ["local": 1]> F(x) => (y) { y = local.F(x) }'
ENDLESS = """y = Loop("", "", x) <body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t) {
  d = Identity(c)
  t = Neg(s)
}>"""

REFUSALS = {
    "'sizes' depends on input 'x3'; fix it with --const x3=FILE.npy": node(
        "Resize", X, None, None, np.array([1, 2, 8, 8])
    ),
    "'strides' has 1 entries, expected 2": node("Conv", X, W, strides=[2]),
    "'strides' is [0, 1]": node("Conv", X, W, strides=[0, 1]),
    "the weights expect 6": node("Conv", X, W, group=3),
    "'kernel_shape' is [2, 2]": node("Conv", X, W, kernel_shape=[2, 2]),
    "Unrecognized attribute: stride": node("Conv", X, W, stride=2),
    "Mismatched attribute type": node("Conv", X, W, group=1.0),
    "has input size 1": node("Conv", X),
    "does not allow 'X' to be i64": node("Sigmoid", np.arange(3)),
    "do not broadcast": node("Add", X, normal(3)),
    "axis 4 is out of range for rank 4": node("Softmax", X, axis=4),
    "rank 9 is above the limit of 8": node("Reshape", X, Fixed([1] * 8 + [32])),
    "input 'x0' has rank 9": node("Relu", normal(*[1] * 9)),
    "cannot reshape [1, 2, 4, 4] to [5, -1]": node("Reshape", X, Fixed([5, -1])),
    "more than 68719476736 elements": node("Expand", X, Fixed([2**40, 1, 1, 1])),
    "bfloat16 is not supported": node("Cast", X, to=onnx.TensorProto.BFLOAT16),
    "training mode": node("Dropout", X, Fixed(0.5), Fixed(True)),
    "the newest supported opset is 27": node("Relu", X, opset=99),
    "the oldest supported opset is 6": node("Relu", X, opset=5),
    "no such op in this opset": node("HardSwish", X, opset=13),
    "node 'Relu_0' (Relu, opset 19): the model has no tensor named 'z'": graph("y = Relu(z)"),
    "depends on its own output": graph("y = Add(x, z) z = Relu(y)"),
    "tensor 'y' is defined more than once": graph("y = Relu(x) y = Neg(x)"),
    "the model has no tensor named 'y'": graph("z = Relu(x)"),
    "nest more than 64 deep": graph("y = local.F(x)", after=RECURSIVE),
    "too many to unroll": graph(ENDLESS),
    "input 'x' is not a tensor of": Case.parse(
        "g (string[2] x) => (string[2] y) { y = Identity(x) }"
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_says_what_is_wrong(quench, message):
    assert message in REFUSALS[message].refusal(quench)


WHOLE = node("Conv", X, W).model.SerializeToString()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "is empty"),
        (WHOLE[: len(WHOLE) // 2], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=["empty", "truncated", "pointer"],
)
def test_a_file_that_is_no_model_is_named_with_the_cause(quench, contents, cause):
    (quench.folder / "bad.onnx").write_bytes(contents)
    message = quench.refusal("compile", "bad.onnx", "-o", "model.qm")
    assert "bad.onnx" in message
    assert cause in message


EXTREMES = [0, 1, -1, 2, 3, -5, 9, 2**31, 2**63 - 1, -(2**63)]


def damage(model, constants, generator):
    """Makes one change, of the kinds that a faulty exporter might."""
    target = generator.choice(model.graph.node)
    choice = generator.randrange(6)
    if choice == 0 and target.input:
        index = generator.randrange(len(target.input))
        target.input[index] = generator.choice(["", *(value.name for value in model.graph.input)])
    elif choice == 1 and constants:
        name = generator.choice(sorted(constants))
        values = generator.choices(EXTREMES, k=generator.choice([0, 1, 9, constants[name].size]))
        constants[name] = np.array(values, np.int64).astype(constants[name].dtype)
    elif choice <= 3 and model.graph.input:
        shape = generator.choice(model.graph.input).type.tensor_type.shape
        rank = generator.choice([0, 1, 2, 8, len(shape.dim), len(shape.dim)])
        del shape.dim[:]
        for _ in range(rank):
            shape.dim.add(dim_value=generator.choice([0, 1, 1, 2, 3]))
    else:
        attributes = onnx.defs.get_schema(target.op_type, model.opset_import[0].version).attributes
        integral = sorted(name for name, a in attributes.items() if a.type.name in ("INT", "INTS"))
        if integral:
            name = generator.choice(integral)
            values = generator.choices(EXTREMES, k=generator.choice([1, 2, 4, 9]))
            kept = [attribute for attribute in target.attribute if attribute.name != name]
            del target.attribute[:]
            value = values if attributes[name].type.name == "INTS" else values[0]
            target.attribute.extend([*kept, helper.make_attribute(name, value)])


def one_test_of_each_op():
    plain = [name for name in names_in_scope() if "expanded" not in name]
    by_op = {onnx.load(NodeTest.path(name)).graph.node[0].op_type: name for name in plain}
    return list(by_op.values())


@pytest.mark.parametrize("name", one_test_of_each_op())
def test_a_damaged_model_is_compiled_or_refused(quench, name):
    generator = random.Random(name)
    for _ in range(4):
        case = NodeTest.load(name)
        model = onnx.load(case.model)
        for _ in range(generator.randint(1, 2)):
            damage(model, case.constants, generator)
        model.graph.initializer.extend(Fixed(x).tensor(key) for key, x in case.constants.items())
        onnx.save(model, quench.folder / "model.onnx")
        command = [program().resolve(), "compile", "model.onnx", "-o", "model.qm"]
        done = subprocess.run(
            command, cwd=quench.folder, capture_output=True, timeout=60, check=False
        )
        assert done.returncode in (0, BAD_INPUT), onnx.printer.to_text(model)
