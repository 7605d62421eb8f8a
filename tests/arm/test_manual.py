"""The commands of docs/arm.md that need a cross build, on the one that the tests have made."""

from benchmarks.product import REPOSITORY
from tests.support.installation import BUILD, Installation
from tests.support.manual import Reader, blocks_of


def test_the_manual_checks_the_bundled_model_under_qemu(tmp_path):
    links = {"examples": REPOSITORY / "examples", "build": BUILD, "build-arm": BUILD / "aarch64"}
    for name, folder in links.items():
        (tmp_path / name).symlink_to(folder)
    (block,) = (each for each in blocks_of("docs/arm.md") if "qemu-aarch64" in each.text)
    Reader(Installation(tmp_path, "runtime"), tmp_path).follow(block)
