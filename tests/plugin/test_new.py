"""`quench plugin new`. test_tutorial.py builds what it writes."""

import json

import pytest

from benchmarks.product import REPOSITORY


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_writes_a_manifest_a_source_a_project_and_the_hosts_headers(quench, tmp_path):
    written = quench.json("plugin", "new", "deep/my-npu/")
    files = contents(tmp_path / "deep" / "my-npu")
    headers = {"quench_plugin.h", "quench_region.h"}
    assert set(files) == {"quench_my-npu.json", "plugin.c", "CMakeLists.txt", *headers}
    paths = [each["path"] for each in written["files"]]
    assert sorted(paths) == sorted(f"deep/my-npu/{name}" for name in files)
    assert written["target"] == json.loads(files["quench_my-npu.json"])["name"] == "my-npu"
    assert all(files[name] == (REPOSITORY / "plugin" / name).read_bytes() for name in headers)


@pytest.mark.parametrize(
    ("folder", "name"),
    [("My NPU (v2)", "my-npu-v2"), ('a"); ${b} @NAME@ */', "a-b-name"), ("é_1/x/..", "_1")],
)
def test_any_folder_gives_a_plain_name(quench, tmp_path, folder, name):
    assert quench.json("plugin", "new", folder)["target"] == name
    assert f'.name = "{name}",' in (tmp_path / folder / "plugin.c").read_text()


def test_the_commands_that_it_prints_quote_the_folder(quench):
    assert "cmake -S 'it'\\''s $HOME' -B " in quench("plugin", "new", "it's $HOME").stdout


@pytest.mark.parametrize(
    "arguments",
    [("x", '--name=a"b'), ("x", "--name=A"), ("x", "--name=-a"), ("cpu",), ("é",), ("",)],
)
def test_a_name_that_cannot_be_a_targets_is_refused(quench, tmp_path, arguments):
    assert "name" in quench.refusal("plugin", "new", *arguments)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("file", ["plugin.c", "quench_region.h"])
def test_it_writes_nothing_if_a_file_exists(quench, tmp_path, file):
    (tmp_path / file).write_text("mine")
    assert f"{file}: exists" in quench.refusal("plugin", "new", ".", "--name", "npu")
    assert contents(tmp_path) == {file: b"mine"}


def test_it_does_not_write_through_a_dangling_link(quench, tmp_path):
    (tmp_path / "plugin.c").symlink_to("elsewhere")
    assert "plugin.c: exists" in quench.refusal("plugin", "new", ".", "--name", "npu")
    assert not (tmp_path / "elsewhere").exists()
