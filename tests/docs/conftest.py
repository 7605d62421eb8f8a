import pytest

from benchmarks.product import REPOSITORY

SOURCE_FOLDERS = {
    *(path.parent for path in REPOSITORY.glob("*/CMakeLists.txt")),
    *(REPOSITORY / name for name in (".ci", "benchmarks", "cmake", "examples", "scripts")),
}


@pytest.fixture(scope="session")
def sources():
    """The text of each source file, by its path from the root."""
    paths = [*REPOSITORY.glob("CMake*.*"), REPOSITORY / "pyproject.toml"]
    paths += [path for folder in SOURCE_FOLDERS for path in folder.rglob("*") if path.is_file()]
    return {
        str(path.relative_to(REPOSITORY)): contents.decode(errors="replace")
        for path in paths
        if path.suffix != ".md" and b"\0" not in (contents := path.read_bytes())
    }
