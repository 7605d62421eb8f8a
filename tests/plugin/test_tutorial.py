"""docs/plugins.md, in an empty folder and with nothing installed but the `quench` command."""

from benchmarks.product import REPOSITORY
from tests.support.command import Quench
from tests.support.installation import Installation
from tests.support.manual import follow


def test_the_tutorial_leads_to_a_plugin_that_passes_and_runs_a_model(tmp_path):
    installation = Installation(tmp_path, "compiler")
    folder = tmp_path / "empty"
    folder.mkdir()
    strict = "-Wall -Wextra -Wpedantic -Werror"
    fashion = REPOSITORY / "examples" / "fashion"
    follow("docs/plugins.md", installation, folder, FASHION=fashion, CFLAGS=strict)

    plugins = str(folder / "my-npu" / "build")
    ops = Quench(folder).json("inspect", "model.qm", QUENCH_PLUGIN_PATH=plugins)["ops"]
    assert {op["target"] for op in ops} == {"my-npu", "cpu"}

    installation.run("cmake", "--install", plugins, "--prefix", installation.prefix)
    assert "passes" in installation.run(
        installation.prefix / "bin/quench", "plugin", "check", "my-npu"
    )
