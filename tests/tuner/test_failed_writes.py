"""Searches on a full disk, in a read-only folder, killed as they write, and sharing a cache."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import quench

from tests.support.command import Quench
from tests.support.mishaps import KILLED, bound_by_permissions, contents_of, disk_full_at, killed_at


def python(prefix, source):
    """Python ignores the signal of a file that is too large, unless it is told otherwise."""
    kills = "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
    source = f"{kills if prefix[0] == 'prlimit' else ''}import quench\n{source}"
    command = [*prefix, sys.executable, "-B", "-c", source]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def figures(trials):
    return [(trial["parameters"], trial["metrics"], trial["sha256"]) for trial in trials]


@pytest.mark.parametrize(("mishap", "status"), [(disk_full_at, 1), (killed_at, KILLED)])
def test_a_save_that_fails_leaves_the_old_file_and_no_other(project, mishap, status):
    quench.compile("model.onnx").save("new.qm")
    (project.folder / "old.qm").write_text("old")
    before = contents_of(project.folder)
    done = python(mishap(100), "quench.Artifact(open('new.qm', 'rb').read()).save('old.qm')")
    assert done.returncode == status, done.stderr
    assert status == KILLED or "File too large: 'old.qm'" in done.stderr
    assert contents_of(project.folder) == before


@pytest.mark.parametrize("mishap", [disk_full_at, killed_at])
def test_a_search_that_cannot_write_leaves_whole_files_and_no_wrong_entry(project, mishap):
    search = f"quench.tune({project.write()!r}, 'tuned')"
    quench.tune("recipe.json", "tuned")
    expected, cache = figures(project.trials()), contents_of(project.folder / "cache")
    first_line = (project.folder / "tuned" / "trials.jsonl").read_text().index("\n")

    # The cache is warm, so the journal is all that grows.
    assert python(mishap(first_line * 3 // 2), search).returncode != 0
    assert list(contents_of(project.folder / "tuned")) == ["trials.jsonl"]
    assert figures(project.trials()) == expected[:1]

    shutil.rmtree(project.folder / "cache")
    smallest = min(len(contents) for name, contents in cache.items() if name.endswith(".qm"))
    assert python(mishap(smallest), search).returncode in (0, 1, KILLED)
    assert contents_of(project.folder / "cache").keys() < cache.keys()
    quench.tune("recipe.json", "tuned")
    assert figures(project.trials()) == expected


@pytest.mark.parametrize("name", ["tuned", "cache"])
def test_a_read_only_folder_is_refused(project, name):
    (project.folder / name).mkdir(0o555)
    bound = Quench(project.folder, bound_by_permissions())
    assert f"{name}: cannot be written" in bound.refusal("tune", project.write(), "-o", "tuned")


def test_searches_that_share_a_cache_give_the_figures_of_one_alone(project):
    def search(output):
        project("tune", "recipe.json", "-o", output)
        return figures(project.trials(output))

    quench.tune(project.recipe(cache_dir="own"), "alone")
    project.write()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(search, "ab")) == [figures(project.trials("alone"))] * 2
    assert (
        contents_of(project.folder / "cache").keys() == contents_of(project.folder / "own").keys()
    )
