"""Parts of manifests, and what tests ask of a compile for them."""

import onnx

from tests.driver.test_random_cnns import worst_error
from tests.support.onnx_graph import Graph

COMPILE = ("compile", "model.onnx", "-o", "model.qm")
NPU = ("--target", "npu,cpu")
SAME = {"pads": [1] * 4}

WEIGHTED = ["conv", "conv_transpose", "linear"]
RESCALED = ["matmul", "add", "mul", "average_pool", "reduce_sum", "reduce_mean"]
SELECTING = ["clamp", "max_pool", "reduce_min", "reduce_max", "min", "max"]
MOVING = ["resize", "reshape", "transpose", "slice", "concat", "pad", "broadcast"]
ONLY_I8 = ["quantize", "dequantize", "lookup"]
ONLY_F32 = ["sub", "div", "prelu", "softmax", "sigmoid", "tanh", "silu", "hard_swish", "abs", "neg"]
BOTH = WEIGHTED + RESCALED + SELECTING + MOVING

CONV = [{"op": "conv", "types": "f32"}]
EVERY_OP = [
    *({"op": op, "types": ["f32", "i8"], "fixed_order": True} for op in BOTH),
    *({"op": op, "types": "i8"} for op in ONLY_I8),
    *({"op": op, "types": "f32", "fixed_order": True} for op in ONLY_F32),
]
INTEGER_OPS = [{"op": [*BOTH, "lookup"], "types": "i8"}]
STRICTEST = {
    "activations": "symmetric",
    "weights": "per_tensor",
    "power_of_two": True,
    "rescale": "fixed_point",
}


def manifest_of(name):
    """For a target that takes nearly every op, however little work that is."""
    return {
        "name": name,
        "version": "1.0",
        "abi": 1,
        "min_work": {"per_region": 0, "per_byte": 0},
        "ops": EVERY_OP,
        "options": {
            "decline": {"type": "text", "default": ""},
            "most_ops": {"type": "integer", "default": 1000, "min": 0, "max": 1000},
            "fault": {
                "type": "choice",
                "default": "none",
                "choices": ["none", "fail", "blame", "greed"],
            },
            "trace": {"type": "boolean", "default": False, "phase": "device"},
        },
    }


def chain(*names, size=8):
    """One 3x3 convolution for each name."""
    graph = Graph()
    x = graph.input([1, 8, size, size])
    for name in names:
        x = graph.conv(x, 8, (3, 3), name=name, **SAME)
    return graph.output(x)


def refusal(quench, graph, *flags):
    onnx.save(graph.model, quench.folder / "model.onnx")
    return quench.refusal(*COMPILE, *flags)


def assert_right(quench, graph):
    samples = graph.samples(2)
    assert worst_error(graph.expected(samples), quench.run(samples)) < 1e-5


def places(summary, kind="conv"):
    return {op["name"]: op["target"] for op in summary["ops"] if op["kind"] == kind}


def reasons(summary, kind="conv"):
    return {op["name"]: op["reason"] for op in summary["ops"] if op["kind"] == kind}
