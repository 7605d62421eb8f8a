"""Folders depend on each other in one direction, and heavy libraries stay where they belong."""

import graphlib
import re

import pytest

from benchmarks.product import REPOSITORY

# The kernels that the compiler and the simulator may use, as against the tuned ones.
REFERENCE = "kernels/reference"
MLIR = {"mlir", "llvm"}

# What each folder may include besides itself, base/ and the system's headers.
ALLOWED = {
    "base": set(),
    "ops": set(),
    "artifact": {"ops", "flatbuffers"},
    "kernels": {"ops"},
    "plugin": set(),
    "runtime": {"ops", "artifact", "kernels", "plugin"},
    "golden": {"ops", "artifact", "runtime", "flatbuffers"},
    "micro": {"ops", "artifact", REFERENCE},
    "simulator": {"ops", REFERENCE, "Eigen"},
    "data": {"ops", "onnx"},
    "ir": {"ops", *MLIR},
    "frontend": {"ops", "data", "ir", REFERENCE, "onnx", "google", *MLIR},
    "transforms": {"ops", "ir", "simulator", *MLIR},
    "quantization": {"ops", "ir", "simulator", "transforms", *MLIR},
    "codegen": {"ops", "artifact", "ir", "kernels/packing.h", "micro/capacities.h", *MLIR},
    "targets": {"ops", "artifact", "plugin", "runtime", "ir", "quantization", "codegen", *MLIR},
    "driver": {
        *("ops", "artifact", "runtime", "golden", "micro", "simulator", "data", REFERENCE),
        *("ir", "frontend", "transforms", "quantization", "codegen", "targets", "plugin"),
        *("CLI", "nlohmann", *MLIR),
    },
    "python": {"ops", "artifact", "kernels/pages.h", "runtime", "simulator", "nanobind"},
}
# From the bottom up.
DRIVER_LAYERS = [
    {"text"},
    {"options"},
    {"execution"},
    {"inspect"},
    {"formats"},
    {"compare"},
    {"compile", "quantize"},
    {"plugin_check", "plugin_template"},
    {"commands", "split", "report"},
    {"cli", "opt"},
]
SYSTEM = {"sys"}
NOT_THE_PRODUCT = {"tests", "benchmarks", "examples"}
# These stand apart from the folder that they lie in.
PLUGINS = {"targets/opencl": {"CL"}}


def includes(folder):
    """Each file of the folder with each header that it names by a path."""
    for source in sorted((REPOSITORY / folder).rglob("*")):
        is_apart = any(
            source.is_relative_to(REPOSITORY / each) for each in PLUGINS.keys() - {folder}
        )
        if source.suffix in (".h", ".c", ".cpp") and not is_apart:
            for header in re.findall(r'^#\s*include ["<](\S+/\S+)[">]', source.read_text(), re.M):
                yield source.relative_to(REPOSITORY), header


def test_the_table_has_every_folder_and_no_cycle():
    folders = {path.parent.name for path in REPOSITORY.glob("*/CMakeLists.txt")}
    assert folders - NOT_THE_PRODUCT == set(ALLOWED)
    uses = {folder: {each.split("/")[0] for each in ALLOWED[folder]} for folder in ALLOWED}
    graphlib.TopologicalSorter(uses).prepare()


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_includes_only_what_the_table_allows(folder):
    allowed = tuple(f"{each}/" for each in (folder, "base", *SYSTEM, *ALLOWED[folder]))
    found = list(includes(folder))
    assert found or not ALLOWED[folder]
    strays = [f"{file}: {header}" for file, header in found if not f"{header}/".startswith(allowed)]
    assert strays == []


@pytest.mark.parametrize("folder", PLUGINS)
def test_a_bundled_plugin_uses_nothing_that_a_vendor_could_not(folder):
    allowed = tuple(f"{each}/" for each in (folder, *PLUGINS[folder]))
    found = list(includes(folder))
    assert found
    assert [f"{file}: {header}" for file, header in found if not header.startswith(allowed)] == []


def test_the_reference_kernels_use_no_tuned_ones():
    headers = {header for _, header in includes(REFERENCE) if header.startswith("kernels/")}
    shared = {header for header in headers if not header.startswith(REFERENCE)}
    names = ("elementary", "fixed_point", "interleaved_sum", "resize_taps")
    assert shared == {f"kernels/{name}.h" for name in names}


def test_the_drivers_folders_include_only_their_own_layer_and_those_below():
    layers = {folder: index for index, layer in enumerate(DRIVER_LAYERS) for folder in layer}
    assert {path.name for path in (REPOSITORY / "driver").iterdir() if path.is_dir()} == set(layers)
    strays = [
        f"{file}: {header}"
        for file, header in includes("driver")
        if header.startswith("driver/") and layers[header.split("/")[1]] > layers[file.parts[1]]
    ]
    assert strays == []
