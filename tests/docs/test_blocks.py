"""Each page's fenced blocks, followed in order in a folder of stand-ins."""

import contextlib
import shutil
import sys

import pytest

from benchmarks.product import REPOSITORY, has_package
from tests.docs import stand_ins
from tests.docs.exceptions import EXCEPTIONS, PREPARATIONS, TUTORIALS, File, TestedBy
from tests.support.installation import BUILD, Installation
from tests.support.manual import PAGES, Reader, blocks_of
from tests.support.opencl import use_pocl

EXCERPTS = ("cpp", "mlir", "tablegen")
CC = 'cc -std=c11 -Wall -Werror -Wno-unused -I"$SOURCES/plugin" -I"$SOURCES/micro" block.c'


class Programmer(Reader):
    """A reader who also tries the code."""

    def __init__(self, installation, folder):
        path = f"{installation.environment['PATH']}:{BUILD / 'bin'}"
        super().__init__(installation, folder, PATH=path, SOURCES=REPOSITORY, PYTHON=sys.executable)
        self._variables = {}

    def python(self, code):
        if not has_package():
            pytest.skip("this build has no Python package")
        with contextlib.chdir(self.folder):
            exec(code, self._variables)

    def c(self, code):
        """A whole program is run too. A block that includes no header is a function's body."""
        if "#include" not in code:
            headers = "".join(f"#include <{name}.h>\n" for name in ("quench", "quench_plugin"))
            code = f"{headers}void function(void) {{\n{code}}}\n"
        (self.folder / "block.c").write_text(code)
        if "int main(" in code:
            library = '-Wl,-rpath,"$(pkg-config --variable=libdir quench)"'
            self.sh(f"{CC} $(pkg-config --cflags --libs quench) {library} -lm && ./a.out")
        else:
            self.sh(f"{CC} $(pkg-config --cflags quench) -fsyntax-only")


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("installation"), "runtime", "development")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    stand_ins.write(folder)
    return folder


@pytest.fixture
def reader(installation, files, tmp_path, monkeypatch):
    folder = shutil.copytree(files, tmp_path / "root")
    (folder / "build").mkdir()
    (folder / "build/bin").symlink_to(BUILD / "bin")
    use_pocl(monkeypatch, tmp_path)
    return Programmer(installation, folder)


def exception_for(page, block):
    return next((how for part, how in EXCEPTIONS.get(page, {}).items() if part in block.text), None)


def is_synopsis(block):
    """test_names.py checks its options."""
    return block.language == "text" and block.text.startswith("quench ")


def is_excerpt(text, sources):
    """Whether one file has these lines in this order, whatever their indentation."""
    wanted = [line.strip() for line in text.splitlines() if line.strip() not in ("", "...")]

    def has_them(source):
        lines = map(str.strip, source.splitlines())
        return all(line in lines for line in wanted)

    return any(wanted[0] in source and has_them(source) for source in sources.values())


@pytest.mark.parametrize(
    "page", [each for each in PAGES if blocks_of(each) and each not in TUTORIALS]
)
def test_every_block_works_as_written(page, reader, sources):
    if page in PREPARATIONS:
        reader.sh(PREPARATIONS[page])
    for block in blocks_of(page):
        exception = exception_for(page, block)
        if isinstance(exception, File):
            (reader.folder / exception.name).write_text(block.text)
            reader.sh(exception.commands)
        elif exception or is_synopsis(block):
            continue
        elif block.language in EXCERPTS:
            assert is_excerpt(block.text, sources), f"no source file has this:\n{block.text}"
        else:
            reader.follow(block)


@pytest.mark.parametrize("page", PAGES)
def test_every_fence_is_found_and_has_a_language(page):
    blocks = blocks_of(page)
    assert (REPOSITORY / page).read_text().count("```") == 2 * len(blocks)
    assert all(block.language for block in blocks)


@pytest.mark.parametrize("page", EXCEPTIONS)
def test_each_exception_is_for_one_block(page):
    for part, how in EXCEPTIONS[page].items():
        assert sum(part in block.text for block in blocks_of(page)) == 1, part
        assert not isinstance(how, TestedBy) or (REPOSITORY / how.path).is_file()


@pytest.mark.parametrize(("page", "test"), TUTORIALS.items())
def test_each_tutorial_is_followed_by_its_test(page, test):
    assert f'"{page}"' in (REPOSITORY / test).read_text()
