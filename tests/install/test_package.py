"""What `cmake --install` gives, and what the runtime needs to be built."""

import pytest

from benchmarks.product import REPOSITORY
from tests.support.installation import BUILD, Installation, cache_of


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        ("runtime", {"lib/libquench_runtime.so.0"}),
        ("compiler", {"bin/quench"}),
        (
            "development",
            {
                "include/quench.h",
                "lib/libquench_runtime.a",
                "lib/libquench_runtime.so",
                "lib/pkgconfig/quench.pc",
            },
        ),
    ],
)
def test_a_component_holds_only_its_own_files(tmp_path, component, expected):
    files = Installation(tmp_path, component).files()
    assert {file for file in files if not file.startswith(("lib/cmake/", "share/"))} == expected


def test_no_text_file_names_the_place_where_it_was_built_or_installed(tmp_path):
    installation = Installation(tmp_path, "development", "plugin_development")
    for file in installation.files():
        if file.endswith((".cmake", ".pc", ".h")):
            text = (installation.prefix / file).read_text()
            assert not any(f"{place}/" in text for place in (REPOSITORY, BUILD, tmp_path)), file


def test_asking_for_a_part_that_is_not_installed_says_which_component_has_it(tmp_path):
    installation = Installation(tmp_path, "plugin_development")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        "project(Client NONE)\n"
        "find_package(Quench REQUIRED COMPONENTS ${PART})\n"
    )
    configure = ("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    installation.run(*configure, "-DPART=plugin")
    assert "has no 'runtime'" in installation.run(*configure, "-DPART=runtime", status=1)


def test_a_project_finds_any_later_release_and_no_earlier_one(tmp_path):
    installation = Installation(tmp_path, "plugin_development")
    file = installation.prefix / "lib/cmake/Quench/QuenchConfigVersion.cmake"
    file.write_text(file.read_text().replace(cache_of(BUILD)["CMAKE_PROJECT_VERSION"], "7.0.0"))
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        "project(Client NONE)\n"
        "find_package(Quench ${WANTED} REQUIRED)\n"
    )
    configure = ("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    installation.run(*configure, "-DWANTED=0.1")
    assert "version: 7.0.0" in installation.run(*configure, "-DWANTED=7.1", status=1)


def test_the_runtime_alone_looks_for_nothing_but_flatbuffers(tmp_path):
    build = tmp_path / "build"
    Installation(tmp_path, "runtime").run(
        *("cmake", "-S", REPOSITORY, "-B", build, "-DQUENCH_BUILD_COMPILER=OFF"),
        CXX=cache_of(BUILD)["CMAKE_CXX_COMPILER"],
    )
    words = ("llvm", "mlir", "onnx", "proto", "python", "gtest", "eigen", "json", "jpeg", "simde")

    def sought(folder):
        return {word for word in words for name in cache_of(folder) if word in name.lower()}

    assert sought(BUILD) == set(words)
    assert sought(build) == set()
