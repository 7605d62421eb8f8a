"""Others' code that is compiled into Quench, or copied beside it, brings its licence."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks.product import REPOSITORY, has_package
from tests.support.installation import BUILD, Installation, cache_of
from tests.support.plugins import cc

LICENSES = "share/licenses/quench"
# The headers of the compiler, the system and the interpreter, which ask for no notice.
TOOLCHAIN = re.compile(r"(libc6|linux-libc|lib(stdc\+\+-|gcc-|clang-common-|python)[\d.]+)-dev")
# These headers only declare shared libraries, which stay the system's unless a wheel holds them.
DECLARATIONS = re.compile(r"(libjpeg.*|libpng|libzip|zlib1g)-dev")

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-query"), reason="it asks Debian's packages")
needs_module = pytest.mark.skipif(not has_package(), reason="no Python module is built")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def headers_of_others():
    """All that the compiler read for the product's objects, from outside the project."""
    ninja = (cache_of(BUILD)["CMAKE_MAKE_PROGRAM"], "-C", BUILD, "-n", "-t")
    targets = re.findall(r"^(\S+\.(?:o|pch)):", output_of(*ninja, "targets", "all"), re.M)
    objects = [each for each in targets if not each.startswith(("tests/", "benchmarks/"))]
    lines = set(output_of(*ninja, "deps", *objects).splitlines())
    paths = {(BUILD / line.strip()).resolve() for line in lines if line.startswith(" ")}
    return {
        str(path)
        for path in paths
        if "site-packages" in path.parts
        or not (path.is_relative_to(REPOSITORY) or path.is_relative_to(BUILD))
    }


def licenses_of(headers):
    """The files in which the headers' packages state their licences."""
    python = {re.match(r"(.*/site-packages)/([^/]+)", each) for each in headers} - {None}
    files = set()
    for folder, package in {match.groups() for match in python}:
        texts = set(Path(folder).glob(f"{package}-*.dist-info/licenses/*"))
        assert texts, package
        files |= texts
    owners = output_of("dpkg-query", "--search", *(headers - {match.string for match in python}))
    for package in set(re.findall(r"^[^:,]+", owners, re.M)):
        if not TOOLCHAIN.fullmatch(package) and not DECLARATIONS.fullmatch(package):
            files.add(Path("/usr/share/doc", package, "copyright"))
    return files


def installed_texts(installation):
    return {path.read_bytes() for path in (installation.prefix / LICENSES).glob("*/*")}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The components that pyproject.toml names."""
    return Installation(tmp_path_factory.mktemp("wheel"), "python", "compiler", "targets")


@needs_module
def test_every_package_whose_code_is_compiled_in_has_its_licence(wheel):
    wanted = licenses_of(headers_of_others())
    assert {"libeigen3-dev", "llvm-22-dev", "licenses"} <= {path.parent.name for path in wanted}
    texts = installed_texts(wheel)
    assert [path for path in wanted if path.read_bytes() not in texts] == []
    assert "Thibaut" in (wheel.prefix / LICENSES / "robin-map/LICENSE").read_text()


@needs_module
def test_every_shared_library_in_a_wheel_has_its_licence(wheel):
    names = {path.name.split(".")[0] for path in (wheel.prefix / "lib/vendored").iterdir()}
    assert {"libjpeg", "libzip"} <= names
    for name in names:
        assert (wheel.prefix / LICENSES / name / "copyright").stat().st_size > 0, name


@pytest.mark.parametrize("component", ["runtime", "development", "replay", "compiler"])
def test_a_component_with_the_runtime_in_it_has_whole_texts(tmp_path, component):
    folder = Installation(tmp_path, component).prefix / LICENSES
    assert (folder / "LICENSE").read_bytes() == (REPOSITORY / "LICENSE").read_bytes()
    assert "Google" in (folder / "flatbuffers/copyright").read_text()
    assert "END OF TERMS AND CONDITIONS" in (folder / "flatbuffers/Apache-2.0").read_text()


def test_a_library_without_a_licence_stops_a_wheel_until_one_is_given(tmp_path):
    (tmp_path / "stray.c").write_text("int stray(void) { return 0; }\n")
    (tmp_path / "main.c").write_text("int stray(void);\nint main(void) { return stray(); }\n")
    cc("-shared", tmp_path / "stray.c", "-o", tmp_path / "libstray.so")
    link = (f"-L{tmp_path}", "-lstray", f"-Wl,-rpath,{tmp_path}")
    cc(tmp_path / "main.c", *link, "-o", tmp_path / "main")
    script = tmp_path / "vendor.cmake"
    script.write_text(
        f"include([[{REPOSITORY}/cmake/Vendor.cmake]])\n"
        f"quench_vendor([[{tmp_path}/main]] [[{tmp_path}/wheel]])\n"
    )

    def vendor(*flags):
        command = ["cmake", "-DQUENCH_REQUIRE_LICENSES=ON", *flags, "-P", script]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    refused = vendor()
    assert refused.returncode == 1
    assert "No licence text was found for libstray" in " ".join(refused.stderr.split())
    assert not (tmp_path / "wheel").exists()

    (tmp_path / "texts/libstray").mkdir(parents=True)
    (tmp_path / "texts/libstray/COPYING").write_text("Anyone may use it.")
    assert vendor(f"-DQUENCH_LICENSE_DIR={tmp_path}/texts").returncode == 0
    assert (tmp_path / "wheel" / LICENSES / "libstray/COPYING").read_text() == "Anyone may use it."
    assert (tmp_path / "wheel/lib/vendored/libstray.so").is_file()
