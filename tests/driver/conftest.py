import pytest

from tests.support.onnx_graph import Graph


@pytest.fixture
def classifier(quench):
    """Leaves model.onnx, calibration.npz and an int8 model.qm in the folder. Gives the graph."""
    graph = Graph()
    x = graph.conv(graph.input([1, 3, 8, 8]), 8, (3, 3), name="first")
    x = graph.op("Flatten", graph.op("Relu", x, name="relu"))
    logits = graph.op("Gemm", x, graph.weights(7, 288), transB=1, name="logits")
    quench.compile(graph.output(graph.op("Softmax", logits, name="scores")), graph.samples(16))
    return graph
