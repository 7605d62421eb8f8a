"""`quench embed`, whose source is compiled here for the host."""

import pytest

from benchmarks.product import REPOSITORY
from tests.micro.board import tool
from tests.support.onnx_graph import Graph

HOSTILE = 'a*/ "b" \\\n#error ??/ é%s\\'

PRINTER = """
#include <stdio.h>
#include "net.h"
int main(void) {
  fwrite(NET_INPUT_0_NAME, 1, sizeof(NET_INPUT_0_NAME) - 1, fopen("name.bin", "wb"));
  fwrite(net_artifact.data, 1, net_artifact.size, fopen("bytes.bin", "wb"));
  printf("%d %d %d", NET_INPUT_COUNT, NET_INPUT_0_SIZE, NET_OUTPUT_0_SIZE);
}
"""


@pytest.fixture
def relu(quench):
    graph = Graph()
    y = graph.op("Relu", graph.input([1, 5], HOSTILE), name="*/ y")
    quench.compile(graph.output(y), None, "--cpu", "cortex-m4")


def test_the_source_holds_the_bytes_and_names_stay_text(quench, relu):
    written = quench.json("embed", "model.qm", "-o", "net.c")
    assert (written["symbol"], written["kernels"]) == ("net_artifact", ["unary"])
    (quench.folder / "main.c").write_text(PRINTER)
    (quench.folder / "kernel.c").write_text("const char quench_micro_kernel_unary = 0;\n")
    flags = ("-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{REPOSITORY}/micro")
    tool("clang-22", *flags, "main.c", "net.c", "kernel.c", "-o", "main", cwd=quench.folder)
    assert tool(quench.folder / "main", cwd=quench.folder) == "1 20 20"
    assert (quench.folder / "name.bin").read_bytes() == HOSTILE.encode()
    assert (quench.folder / "bytes.bin").read_bytes() == (quench.folder / "model.qm").read_bytes()


@pytest.mark.parametrize(
    ("file", "symbol"),
    [("wake word-2.c", "wake_word_2"), ("1st.c", "model_1st"), ('"\n#x.c', "model____x")],
)
def test_the_symbol_comes_from_the_files_name(quench, relu, file, symbol):
    assert quench.json("embed", "model.qm", "-o", file)["symbol"] == f"{symbol}_artifact"
    assert f" {symbol}_artifact = " in (quench.folder / file).read_text()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("-o", "net.c", "--name", "a;b"), "must be a letter"),
        (("-o", "net.c", "--name", ""), "--name"),
        (("-o", "net.c", "--name", "quench_micro"), "taken by the runtime"),
        (("-o", "quench_micro.c"), "the runtime's own header"),
        (("-o", "net.h"), "must end in .c"),
        (("-o", "missing/net.c"), "missing"),
    ],
)
def test_bad_usage_writes_nothing(quench, relu, flags, reason):
    before = set(quench.folder.iterdir())
    assert reason in quench.refusal("embed", "model.qm", *flags)
    assert set(quench.folder.iterdir()) == before


def test_it_replaces_its_own_header_but_not_the_users(quench, relu):
    quench("embed", "model.qm", "-o", "net.c")
    quench("embed", "model.qm", "-o", "net.c", "--name", "second")
    assert "second_artifact" in (quench.folder / "net.h").read_text()
    (quench.folder / "app.h").write_text("int mine;\n")
    assert "app.h is there already" in quench.refusal("embed", "model.qm", "-o", "app.c")
    assert (quench.folder / "app.h").read_text() == "int mine;\n"
    assert not (quench.folder / "app.c").exists()
