"""Models that arrive quantized keep their scales."""

import numpy as np
import pytest

from tests.frontend.cases import MICROSOFT, Case, Fixed, normal, uniform_integers

node = Case.node
IMAGE = uniform_integers(np.uint8, 1, 4, 8, 8)
OTHER = uniform_integers(np.uint8, 1, 4, 8, 8)
ROWS = uniform_integers(np.uint8, 3, 16)
INPUT = (Fixed(0.02), Fixed(np.uint8(110)))
OUTPUT = (Fixed(0.05), Fixed(np.uint8(120)))


def weights(*shape):
    """Small enough that no oracle's 16-bit partial sums saturate."""
    return Fixed(uniform_integers(np.int8, *shape) // 4)


def per_channel(count):
    return Fixed(np.linspace(0.002, 0.01, count, dtype=np.float32)), Fixed(np.zeros(count, np.int8))


def bias(count):
    return Fixed(uniform_integers(np.int8, count).astype(np.int32) * 20)


def fused(op, *operands, **attributes):
    return node(op, *operands, domain=MICROSOFT, **attributes)


ROUNDED = {
    "conv": node(
        "QLinearConv",
        IMAGE,
        *INPUT,
        weights(6, 4, 3, 3),
        *per_channel(6),
        *OUTPUT,
        bias(6),
        pads=[0, 0, 1, 1],
        strides=[2, 2],
    ),
    "linear": node("QLinearMatMul", ROWS, *INPUT, weights(16, 5), *per_channel(5), *OUTPUT),
    "add": fused("QLinearAdd", IMAGE, *INPUT, OTHER, *OUTPUT, *OUTPUT),
    "mul": fused("QLinearMul", IMAGE, *INPUT, OTHER, *INPUT, *OUTPUT),
    "gemm": fused(
        "QGemm",
        ROWS,
        *INPUT,
        weights(5, 16),
        *per_channel(5),
        bias(5),
        *OUTPUT,
        transB=1,
        alpha=0.5,
    ),
    "sigmoid": fused("QLinearSigmoid", IMAGE, *INPUT, Fixed(1 / 256), Fixed(np.uint8(0))),
    "leaky relu": fused("QLinearLeakyRelu", IMAGE, *INPUT, *OUTPUT, alpha=0.2),
    "softmax": fused("QLinearSoftmax", ROWS, *INPUT, Fixed(1 / 256), Fixed(np.uint8(0)), axis=-1),
    "concat": fused("QLinearConcat", *OUTPUT, IMAGE, *INPUT, OTHER, *OUTPUT, axis=1),
    "pool": fused("QLinearAveragePool", IMAGE, *INPUT, *OUTPUT, kernel_shape=[2, 3]),
    "global pool": fused("QLinearGlobalAveragePool", IMAGE, *INPUT, *INPUT, channels_last=1),
}
ROUNDED["softmax"].model.graph.node[0].attribute.add(name="opset", type="INT", i=13)
EXACT = {
    "to float": fused(
        "MatMulIntegerToFloat",
        ROWS,
        weights(16, 5),
        INPUT[0],
        per_channel(5)[0],
        INPUT[1],
        None,
        Fixed(normal(5)),
    ),
    "dynamic matmul": fused(
        "DynamicQuantizeMatMul", normal(3, 16), weights(16, 5), *per_channel(5)
    ),
    "dynamic quantization of zeros": node(
        "DynamicQuantizeLinear", np.zeros(4, np.float32), results=3
    ),
    "matmul with zero points": node(
        "MatMulInteger", ROWS, weights(16, 5), INPUT[1], Fixed(np.int8(-3))
    ),
    "conv with zero points": node(
        "ConvInteger", IMAGE, Fixed(OTHER.reshape(16, 4, 2, 2)), INPUT[1], OUTPUT[1], pads=[1] * 4
    ),
}


@pytest.mark.parametrize("name", ROUNDED)
def test_is_within_a_step_of_onnx_runtime(quench, name):
    ROUNDED[name].check(quench, rtol=0, atol=1)


@pytest.mark.parametrize("name", EXACT)
def test_matches_onnx_runtime(quench, name):
    EXACT[name].check(quench)


@pytest.mark.parametrize("depth", [64, 1001])
def test_integer_sums_are_exact(quench, depth):
    """Neither 16-bit partial sums nor a float's 24 bits hold these."""
    x = np.full((1, depth), 255, np.uint8)
    w = np.full((depth, 2), 127, np.int8)
    total = np.full((1, 2), depth * 255 * 127, np.int32)
    node("MatMulInteger", x, Fixed(w)).check(quench, {"y0": total})
    conv = node("ConvInteger", np.tile(x, 2)[..., None], Fixed(w.T[..., None]), group=2)
    conv.check(quench, {"y0": total[..., None]})


def test_a_large_integer_convolution_is_exact(quench):
    """In float it would be a case for Winograd's algorithm, which rounds."""
    image = uniform_integers(np.uint8, 1, 64, 28, 28)
    case = node("ConvInteger", image, Fixed(uniform_integers(np.uint8, 64, 64, 3, 3)), pads=[1] * 4)
    case.check(quench)


def test_a_default_zero_point_has_the_type_of_the_input(quench):
    case = Case.parse(
        """g (int8[2] x) => (float[1, 2] y) <float scale = {0.5}, int64[2] shape = {1, 2}> {
          real = DequantizeLinear(x, scale)
          y = Reshape(real, shape)
        }""",
        x=np.array([-30, 7], np.int8),
    )
    case.check(quench, {"y": np.array([[-15, 3.5]], np.float32)})
