"""What was built or written against the released headers goes on working, and only that is public.

abi0/ and tests/plugin/abi1/ hold those headers and a program. They must never change.
"""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from benchmarks.product import REPOSITORY
from tests.support.command import Quench
from tests.support.installation import BUILD, Installation, cache_of
from tests.support.onnx_graph import Graph

FROZEN = Path(__file__).with_name("abi0")
FROZEN_PLUGIN = REPOSITORY / "tests" / "plugin" / "abi1"
STRICT = ("-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
SONAME = "libquench_runtime.so.0"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    components = ("runtime", "development", "plugin_development", "targets")
    return Installation(tmp_path_factory.mktemp("installation"), *components)


def build_and_run(installed, folder, source, headers, *arguments):
    lib = installed.prefix / "lib"
    linking = (f"-L{lib}", "-lquench_runtime", f"-Wl,-rpath,{lib}")
    installed.run("cc", *STRICT, f"-I{headers}", source, "-o", folder / "program", *linking)
    return installed.run(folder / "program", *arguments).splitlines()


def code_of(header):
    return re.sub(r"//.*", "", header.read_text())


def prototypes_of(header):
    """By the function's name."""
    pattern = r"^(?!typedef|extern|static)\w[\w *]*?\b(quench_\w+)\([^;{]*\);"
    return {match[1]: match[0] for match in re.finditer(pattern, code_of(header), re.M)}


def exports_of(installed, library):
    """Without the names of symbol versions."""
    lines = map(str.split, installed.run("nm", "--dynamic", "--defined-only", library).splitlines())
    return {name.partition("@")[0] for _, kind, name in lines if kind != "A"}


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_program_of_the_first_release_runs(installed, tmp_path, is_rebuilt):
    graph = Graph()
    state = graph.input([1], "sum", onnx.TensorProto.INT64)
    tokens = graph.input([1, "length"], "tokens", onnx.TensorProto.INT64)
    total = graph.op("ReduceSum", tokens, np.int64([1]), keepdims=0)
    graph.output(
        graph.op("Add", tokens, tokens, name="doubled"), graph.op("Add", state, total, name="next")
    )
    onnx.save(graph.model, tmp_path / "model.onnx")
    flags = ("--dim", "length=1..8", "--state", "next=sum")
    Quench(tmp_path)("compile", "model.onnx", "-o", "model.qm", *flags)
    headers = installed.prefix / "include" if is_rebuilt else FROZEN
    printed = build_and_run(
        installed, tmp_path, FROZEN / "client.c", headers, tmp_path / "model.qm"
    )
    assert printed == [
        "sum: element 9, 1..1 long, 8 bytes, scale 0, state from 1",
        "tokens: element 9, 1..8 long, 64 bytes, scale 0, state from -1",
        "doubled: element 9, 1..8 long, 64 bytes, scale 0, state from -1",
        "next: element 9, 1..1 long, 8 bytes, scale 0, state from -1",
        "last 2, sum 1",
        "last 40, sum 22",
        "last 600, sum 343",
    ]


def fixed_expressions(header):
    """The constants of a header, and the layouts of its structs."""
    code = code_of(header)
    expressions = re.findall(r"^  (QUENCH_\w+) = ", code, re.M)
    expressions += re.findall(r"^#define (QUENCH_(?!VERSION)\w+) \d", code, re.M)
    for struct, body in re.findall(r"^typedef struct (\w+) \{(.*?)^\}", code, re.M | re.S):
        for member in body.split(";")[:-1]:
            name = "".join(re.search(r"\(\*(\w+)\)|(\w+)(?:\[\w+\])?$", member).groups(""))
            expressions += [f"offsetof({struct}, {name})", f"sizeof((({struct}*)0)->{name})"]
        # Firmware builds the micro runtime from source, so any of its structs may grow.
        if "struct_size" not in body and "micro" not in struct:
            expressions.append(f"sizeof({struct})")
    return expressions


@pytest.mark.parametrize(
    ("frozen", "current", "example"),
    [
        (FROZEN / "quench.h", "runtime", "offsetof(quench_port, state_from)"),
        (FROZEN / "quench_micro.h", "micro", "QUENCH_MICRO_BAD_VALUE"),
        (FROZEN_PLUGIN / "quench_plugin.h", "plugin", "offsetof(quench_plugin, compile)"),
    ],
)
def test_a_header_keeps_its_constants_layouts_and_functions(
    installed, tmp_path, frozen, current, example
):
    expressions = fixed_expressions(frozen)
    assert example in expressions
    functions = prototypes_of(frozen)
    assert functions.keys() <= prototypes_of(REPOSITORY / current / frozen.name).keys()
    source = tmp_path / "layouts.c"
    # Declaring a function again is an error if its type has changed.
    lines = [f"#include <{frozen.name}>", "#include <stdio.h>", *functions.values()]
    lines += ["int main(void) {", *(f'printf("{e} %d\\n", (int){e});' for e in expressions), "}\n"]
    source.write_text("\n".join(lines))
    now = build_and_run(installed, tmp_path, source, REPOSITORY / current)
    assert now == build_and_run(installed, tmp_path, source, frozen.parent)


def test_the_headers_go_together_and_state_the_version_of_the_library(installed, tmp_path):
    headers = sorted(path.name for path in (installed.prefix / "include").iterdir())
    assert headers == ["quench.h", "quench_plugin.h", "quench_region.h"]
    source = tmp_path / "version.c"
    source.write_text(
        "".join(f"#include <{name}>\n" for name in headers)
        + 'int main(void) { printf("%d.%d.%d\\n%s\\n", QUENCH_VERSION_MAJOR, QUENCH_VERSION_MINOR,'
        " QUENCH_VERSION_PATCH, quench_version()); }\n"
    )
    printed = build_and_run(installed, tmp_path, source, installed.prefix / "include")
    assert printed == [cache_of(BUILD)["CMAKE_PROJECT_VERSION"]] * 2
    assert f"[{SONAME}]" in installed.run("readelf", "--dynamic", tmp_path / "program")


def test_the_library_exports_its_header_and_the_first_functions_keep_their_version(installed):
    library = installed.prefix / "lib" / SONAME
    declared = prototypes_of(installed.prefix / "include" / "quench.h")
    assert exports_of(installed, library) == declared.keys()
    symbols = installed.run("nm", "--dynamic", "--defined-only", library)
    first = re.findall(r" (quench_\w+)@+QUENCH_0\.1$", symbols, re.M)
    assert set(first) == prototypes_of(FROZEN / "quench.h").keys()


def test_a_bundled_plugin_exports_only_its_entry(installed):
    plugins = list((installed.prefix / "lib" / "quench").glob("*.so"))
    if not plugins:
        pytest.skip("no target is built")
    for plugin in plugins:
        assert exports_of(installed, plugin) == {"quench_plugin_entry"}
