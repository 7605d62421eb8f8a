"""What ONNX's node tests leave out: old opsets, constant weights, edges and rarer attributes."""

import itertools

import numpy as np
import pytest

from tests.frontend.cases import MICROSOFT, Case, Fixed, normal

node = Case.node


def weights(*shape):
    return Fixed(0.3 * normal(*shape))


def i32(*values):
    return np.array(values, np.int32)


def recurrent(op, gates, *extra, directions=1, lengths=None, **attributes):
    """Five steps of a batch of three, with four features and six units."""
    rows = gates * 6
    parameters = [weights(directions, *shape) for shape in [(rows, 4), (rows, 6), (2 * rows,)]]
    operands = [normal(5, 3, 4), *parameters, lengths, normal(directions, 3, 6), *extra]
    return node(op, *operands, results=3 if op == "LSTM" else 2, hidden_size=6, **attributes)


def fused(op, *operands, **attributes):
    return node(op, *operands, domain=MICROSOFT, **attributes)


IMAGE = normal(2, 4, 9, 10)
TOKENS = normal(2, 5, 8)
STATISTICS = [weights(4), weights(4), weights(4), Fixed(np.abs(normal(4)))]
BOTH_WAYS = {"directions": 2, "direction": "bidirectional"}

CASES = {
    "conv with SAME and strides 3, 4": node(
        "Conv", IMAGE, weights(5, 4, 3, 2), auto_pad="SAME_UPPER", strides=[3, 4]
    ),
    "conv with SAME_LOWER": node("Conv", IMAGE, weights(5, 4, 2, 2), auto_pad="SAME_LOWER"),
    "conv padded at one end": node(
        "Conv", IMAGE, weights(6, 2, 3, 3), weights(6), pads=[0, 0, 1, 1], strides=[2, 2], group=2
    ),
    "conv in 1-D": node("Conv", TOKENS, weights(3, 5, 3), dilations=[2], pads=[2, 1]),
    "conv in 3-D": node("Conv", normal(1, 2, 4, 5, 6), weights(3, 2, 2, 3, 2), strides=[1, 2, 2]),
    "grouped transposed conv": node(
        "ConvTranspose",
        IMAGE,
        weights(4, 3, 3, 2),
        weights(6),
        group=2,
        strides=[2, 3],
        pads=[1, 0, 0, 1],
        output_padding=[1, 2],
    ),
    "transposed conv with SAME_LOWER": node(
        "ConvTranspose", IMAGE, weights(4, 2, 3, 5), strides=[2, 2], auto_pad="SAME_LOWER"
    ),
    "transposed conv cropped to a shape": node(
        "ConvTranspose", TOKENS, weights(5, 2, 4), strides=[2], output_shape=[15]
    ),
    "max pool with indices": node(
        "MaxPool", IMAGE, results=2, kernel_shape=[3, 2], pads=[1, 0, 1, 1], strides=[2, 2]
    ),
    "max pool with indices in 1-D": node(
        "MaxPool", TOKENS, results=2, kernel_shape=[3], dilations=[2]
    ),
    "global Lp pool": node("GlobalLpPool", IMAGE, p=3),
    "clip without a minimum": node("Clip", IMAGE, None, Fixed(0.5), opset=11),
    "clip with limits out of order": node("Clip", IMAGE, Fixed(1.0), Fixed(0.5)),
    "clip beyond a float's precision": node("Clip", np.array([2**24, 2**25]), Fixed(2**24 + 1)),
    "clip by attributes": node("Clip", IMAGE, opset=7, min=-0.5),
    "softmax over trailing axes": node("Softmax", IMAGE, opset=11, axis=1),
    "log-softmax over trailing axes": node("LogSoftmax", IMAGE, opset=11, axis=2),
    "hardmax over trailing axes": node("Hardmax", IMAGE, opset=11),
    "batch norm at opset 7": node("BatchNormalization", IMAGE, *STATISTICS, opset=7),
    "batch norm of a matrix": node("BatchNormalization", normal(3, 4), *STATISTICS),
    "layer norm with a scale that broadcasts": node(
        "LayerNormalization", IMAGE, weights(10), weights(9, 1), axis=2
    ),
    "layer norm before its opset": node(
        "LayerNormalization", TOKENS, weights(8), weights(8), opset=13
    ),
    "simplified layer norm": node("SimplifiedLayerNormalization", TOKENS, weights(8), opset=13),
    "pad by attributes": node("Pad", IMAGE, opset=7, pads=[0, 0, 1, 2, 0, 1, 0, 1], value=1.5),
    "pad that crops": node("Pad", IMAGE, Fixed([0, 0, -2, 1, 0, -1, 3, -4])),
    "slice by attributes": node(
        "Slice", IMAGE, opset=9, starts=[1, -3], ends=[99, -1], axes=[1, 3]
    ),
    "slice to the extremes": node(
        "Slice", IMAGE, Fixed([2**63 - 1]), Fixed([-(2**63)]), Fixed([2]), Fixed([-2])
    ),
    "slice of nothing": node("Slice", IMAGE, Fixed([5]), Fixed([2]), Fixed([2])),
    "split by attributes": node("Split", IMAGE, opset=11, results=2, axis=-1, split=[3, 7]),
    "squeeze every unit axis": node("Squeeze", normal(1, 3, 1, 2), opset=11),
    "tile at rank 8": node("Tile", normal(*[2] * 8), Fixed([1, 2, 1, 1, 3, 1, 1, 2])),
    "top-k by attribute": node("TopK", IMAGE, opset=9, results=2, k=3, axis=2),
    "upsample by attribute": node("Upsample", IMAGE, opset=7, scales=[1.0, 1.0, 2.0, 1.5]),
    "linear upsample": node("Upsample", IMAGE, Fixed([1.0, 1.0, 2.0, 3.0]), opset=9, mode="linear"),
    "shrinking resize at opset 10": node("Resize", IMAGE, Fixed([1.0, 1.0, 0.6, 0.7]), opset=10),
    "resize with empty scales": node(
        "Resize", IMAGE, Fixed(normal(0)), Fixed(normal(0)), Fixed([2, 4, 5, 7]), opset=11
    ),
    "gemm with weights": node(
        "Gemm", normal(4, 3), weights(4, 5), weights(1, 5), transA=1, alpha=0.5, beta=2.0
    ),
    "gemm with a bias for each row": node(
        "Gemm", normal(3, 4), weights(5, 4), weights(3, 1), transB=1
    ),
    "matmul of a vector": node("MatMul", normal(9), IMAGE),
    "matmul by a vector": node("MatMul", IMAGE, weights(10)),
    "einsum of three": node(
        "Einsum", TOKENS, weights(8, 3), normal(2, 3, 4), equation="bsd,de,bek->ksb"
    ),
    "einsum of a trace": node("Einsum", normal(3, 4, 3), equation="iji->j"),
    "determinant with a zero pivot": node(
        "Det", normal(3, 5, 5) * (1 - np.eye(5, dtype=np.float32))
    ),
    "gather elements of a corner": node(
        "GatherElements", normal(4, 5), np.array([[-1, 2], [0, 4]]), axis=1
    ),
    "scatter with 32-bit indices": node(
        "ScatterElements", normal(4, 5), i32([3, -4]), normal(1, 2)
    ),
    "mod of negatives": node("Mod", i32(-7, 7, -(2**31), 0), i32(2, -2, 3, 5)),
    "rnn in reverse": recurrent("RNN", 1, direction="reverse", activations=["Relu"]),
    "gru both ways": recurrent("GRU", 3, **BOTH_WAYS),
    "gru that resets late": recurrent("GRU", 3, linear_before_reset=1, clip=0.7),
    "gru of unequal lengths": recurrent("GRU", 3, lengths=i32(5, 2, 1), **BOTH_WAYS),
    "lstm of unequal lengths": recurrent(
        "LSTM", 4, normal(2, 3, 6), weights(2, 18), lengths=i32(3, 5, 1), **BOTH_WAYS
    ),
    "lstm with coupled gates": recurrent("LSTM", 4, input_forget=1),
    "lstm with other activations": recurrent(
        "LSTM",
        4,
        activations=["HardSigmoid", "LeakyRelu", "Tanh"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    ),
    "fused conv": fused(
        "FusedConv",
        IMAGE,
        weights(4, 4, 1, 1),
        weights(4),
        normal(2, 4, 9, 10),
        activation="Clip",
        activation_params=[0.0, 1.0],
    ),
    "fused gemm": fused(
        "FusedGemm",
        normal(3, 4),
        weights(4, 5),
        weights(5),
        activation="LeakyRelu",
        activation_alpha=0.2,
    ),
    "fused matmul": fused(
        "FusedMatMul", normal(5, 2, 4), normal(2, 3, 4), alpha=0.5, transB=1, transBatchA=1
    ),
    "gelu": fused("Gelu", TOKENS),
    "bias gelu": fused("BiasGelu", TOKENS, weights(8)),
    "fast gelu": fused("FastGelu", TOKENS, weights(8)),
    "quick gelu": fused("QuickGelu", TOKENS),
    "skip layer norm": fused(
        "SkipLayerNormalization", TOKENS, normal(2, 5, 8), weights(8), weights(8), weights(8)
    ),
    "skip RMS norm": fused("SkipSimplifiedLayerNormalization", TOKENS, normal(2, 5, 8), weights(8)),
    "embedding with layer norm": fused(
        "EmbedLayerNormalization",
        i32([3, 0, 6]),
        i32([0, 1, 1]),
        weights(7, 8),
        weights(4, 8),
        weights(2, 8),
        weights(8),
        weights(8),
        i32([1, 1, 0]),
        results=2,
    ),
    "packed attention with lengths": fused(
        "Attention", TOKENS, weights(8, 24), weights(24), i32(3, 5), num_heads=2
    ),
    "packed causal attention": fused(
        "Attention", TOKENS, weights(8, 24), weights(24), num_heads=4, unidirectional=1
    ),
    "multi-head attention with a mask": fused(
        "MultiHeadAttention",
        TOKENS,
        normal(2, 3, 8),
        normal(2, 3, 4),
        weights(20),
        i32([1, 1, 0], [1, 0, 1]),
        num_heads=2,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_onnx_runtime(quench, name):
    CASES[name].check(quench)


def test_broadcasts_along_an_axis_at_opset_6(quench):
    bias = normal(4, 9)
    case = node("Add", IMAGE, bias, opset=6, broadcast=1, axis=1)
    case.check(quench, {"y0": IMAGE + bias[..., None]})


def test_einsum_implies_its_result_and_broadcasts_an_ellipsis(quench):
    case = node("Einsum", IMAGE, normal(1, 10, 3), equation="...ja,...aB")
    case.check(quench, case.onnx_reference())


def test_clips_at_opset_6(quench):
    node("Clip", IMAGE, opset=6, min=0.0, max=0.5).check(quench, {"y0": IMAGE.clip(0, 0.5)})


def test_an_overhanging_window_averages_only_what_it_covers(quench):
    ramp = np.arange(1, 6, dtype=np.float32).reshape(1, 1, 5)
    case = node(
        "AveragePool", ramp, kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad=1
    )
    case.check(quench, {"y0": np.array([[[1.5, 3.5, 5]]], np.float32)})


ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
INTERPOLATIONS = [{"mode": "linear"}, {"mode": "cubic"}, *({"nearest_mode": r} for r in ROUNDINGS)]
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]


@pytest.mark.parametrize(
    ("coordinates", "size"), list(itertools.product(COORDINATES, [(5, 7), (1, 1)]))
)
def test_resizes_a_ramp_in_every_mode(quench, coordinates, size):
    ramp = np.arange(9, dtype=np.float32).reshape(1, 1, 3, 3)
    for mode in INTERPOLATIONS:
        case = node(
            "Resize",
            ramp,
            None,
            None,
            Fixed([1, 1, *size]),
            coordinate_transformation_mode=coordinates,
            **mode,
        )
        # For one pixel the specification says coordinate 0, where ONNX's reference takes -0.5.
        disputed = coordinates == "pytorch_half_pixel" and size == (1, 1)
        case.check(quench, case.onnx_runtime() if disputed else case.onnx_reference())


def test_an_index_out_of_range_fails_the_run(quench):
    """Column 5 of row 0 is a valid offset into the flat data, so each axis needs its own check."""
    case = node("GatherND", normal(4, 5), np.array([[0, 5]]))
    quench.compile(case)
    message = quench.refusal("run", "model.qm", quench.save("data.npz", case.inputs), "-o", "y.npz")
    assert "index 5 is out of range" in message
