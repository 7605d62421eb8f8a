"""The cache, and searches that are interrupted or whose trials fail."""

import contextlib
import logging
import os
import signal
import subprocess
import time
import types
from pathlib import Path

import numpy as np
import onnx
import pytest
import quench
from quench import _executable, _processes
from quench._tuner import cache

from benchmarks.product import program
from tests.support.onnx_graph import Graph


@pytest.fixture
def commands(monkeypatch):
    """The compiler's command lines that do work."""
    seen, run = [], _executable.run

    def watching(arguments, **options):
        if not {"--help", "--dry-run"} & set(arguments):
            seen.append([str(each) for each in arguments])
        return run(arguments, **options)

    monkeypatch.setattr(_executable, "run", watching)
    return seen


def figures(result):
    return [(trial.parameters, trial.metrics, trial.sha256) for trial in result.trials]


def test_a_second_search_runs_nothing_and_the_first_calibrates_once(project, commands):
    recipe = project.recipe(metrics={"sqnr_db": {}, "p50_ms": {}}, timing={"seconds": 0.01})
    first = quench.tune(recipe, "tuned")
    assert sum(any(word.startswith("--stats=") for word in each) for each in commands) == 4
    assert sum(any(word.startswith("--save-stats=") for word in each) for each in commands) == 1
    commands.clear()
    # Contents are the key, and not names.
    (project.folder / "calib.npy").rename("renamed.npy")
    second = quench.tune(recipe | {"calib": "renamed.npy"}, "other")
    assert commands == []
    assert (first.summary["compiled"], second.summary["compiled"]) == (4, 0)
    assert figures(second) == figures(first)


def test_shared_statistics_give_the_results_of_the_samples(project):
    result = quench.tune(project.recipe(), "tuned")
    for trial in result.trials:
        artifact = quench.compile("model.onnx", calib="calib.npy", **trial.parameters)
        comparison = quench.compare("model.onnx", artifact, "calib.npy")
        assert comparison["outputs"][0]["sqnr_db"] == trial.metrics["sqnr_db"]


def flip_a_bit(path):
    """The lowest of the last float."""
    contents = bytearray(path.read_bytes())
    contents[-4] ^= 1
    path.write_bytes(contents)


@pytest.mark.parametrize("change", ["calib.npy", "folder/3.npy", "weights", "compiler"])
def test_any_change_to_an_input_misses_the_cache(project, monkeypatch, change):
    model = onnx.load("model.onnx")
    onnx.save(model, "model.onnx", save_as_external_data=True, location="weights")
    (project.folder / "folder").mkdir()
    for index, sample in enumerate(np.load("calib.npy")):
        np.save(f"folder/{index}.npy", sample)
    recipe = project.recipe(search={}, calib="folder" if "/" in change else "calib.npy")
    assert [quench.tune(recipe, "tuned").best.compiled for _ in range(2)] == [True, False]
    if change == "compiler":
        monkeypatch.setattr(_executable, "fingerprint", lambda: "another")
    else:
        flip_a_bit(project.folder / change)
    assert quench.tune(recipe, "tuned").best.compiled


@pytest.mark.parametrize("suffix", [".json", ".qm", ".npz"])
def test_a_damaged_entry_is_a_miss(project, suffix):
    first = quench.tune(project.recipe(), "tuned")
    entries = list((project.folder / "cache").glob(f"*{suffix}"))
    assert entries
    for entry in entries:
        flip_a_bit(entry)
    second = quench.tune(project.recipe(), "tuned")
    assert figures(second) == figures(first)
    assert bytes(second.artifact) == bytes(first.artifact)


def test_an_interrupted_search_goes_on_as_if_it_had_not_been(project, caplog):
    class Interrupt(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("trial 10 "):
                raise KeyboardInterrupt

    # From its eleventh trial on, TPE depends on the figures before.
    search = {"method": ["percentile"], "percentile": {"low": 90.0, "high": 100.0}}
    recipe = project.recipe(search=search, sampler="tpe", limits={"trials": 13})
    caplog.set_level(logging.INFO, "quench")
    logging.getLogger("quench").addHandler(handler := Interrupt())
    try:
        with pytest.raises(KeyboardInterrupt):
            quench.tune(recipe, "tuned")
    finally:
        logging.getLogger("quench").removeHandler(handler)
    assert len(project.trials()) == 11
    resumed = quench.tune(recipe, "tuned")
    assert [trial.compiled for trial in resumed.trials] == [False] * 11 + [True] * 2
    assert figures(resumed) == figures(quench.tune(recipe | {"cache_dir": "fresh"}, "whole"))


SCORE = """
import os, pathlib, time

def score(artifact):
    with open("calls", "a") as calls:
        calls.write("x")
    if len(pathlib.Path("calls").read_text()) == 3:
        {}
    return artifact.stat().st_size
"""
OWN = {"own": {"function": "score.py:score", "better": "lower"}}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("os.abort()", f"ended with status -{signal.SIGABRT}"),
        ("raise ValueError('no boxes')", "ValueError: no boxes"),
        ("return float('nan')", "the figure is nan"),
    ],
)
def test_a_trial_that_fails_is_recorded_and_the_search_goes_on(project, fault, message):
    (project.folder / "score.py").write_text(SCORE.format(fault))
    result = quench.tune(project.recipe(metrics=OWN), "tuned")
    errors = [trial["error"] for trial in project.trials()]
    assert errors[0] is errors[2] is errors[3] is None
    assert errors[1].startswith("metrics.own: ")
    assert message in errors[1]
    assert result.best.number != 1


def test_a_compiler_that_crashes_or_refuses_costs_one_trial(project, monkeypatch):
    wrapper = project.folder / "crashing"
    wrapper.write_text(
        '#!/bin/sh\ncase "$*" in *--dry-run*) ;; *=int4*) kill -SEGV $$ ;; esac\n'
        f'exec "{program().resolve()}" "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setattr(_executable, "path", lambda: wrapper)
    search = {"precision": ["int4", "int8", "f16"], "method": [None, "kl"]}
    errors = {
        tuple(trial.parameters.values()): trial.error
        for trial in quench.tune(project.recipe(search=search), "tuned").trials
    }
    assert "ended by signal 11" in errors["int4", None]
    assert "--method" in errors["f16", "kl"]
    assert errors["int8", None] is errors["int8", "kl"] is errors["f16", None] is None


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_command_resumes_after_a_signal(project, stop):
    (project.folder / "score.py").write_text(SCORE.format("open('stuck', 'w'); time.sleep(600)"))
    arguments = ["tune", project.write(metrics=OWN), "-o", "tuned"]
    with subprocess.Popen([program().resolve(), *arguments], start_new_session=True) as search:
        while not (project.folder / "stuck").exists():
            assert search.poll() is None
            time.sleep(0.05)
        os.killpg(search.pid, stop)
    assert search.returncode in (128 + stop, -stop)
    assert len(project.trials()) == 1
    summary = project.json(*arguments)
    assert (summary["trials"], summary["compiled"], summary["failed"]) == (4, 2, 0)


STUCK = """
import os, pathlib, time

def score(artifact):
    if pathlib.Path("float").exists():
        pathlib.Path(f"{os.getpid()}.stuck").touch()
        time.sleep(600)
    pathlib.Path("float").touch()
    return 0
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_search_alone_ends_all_its_jobs(project, stop):
    """As a notebook or a service manager sends it."""
    (project.folder / "score.py").write_text(STUCK)
    command = [program().resolve(), "tune", project.write(metrics=OWN, jobs=2), "-o", "tuned"]
    with subprocess.Popen(command, start_new_session=True) as search:
        try:
            while len(list(project.folder.glob("*.stuck"))) < 2:
                assert search.poll() is None
                time.sleep(0.05)
            search.send_signal(stop)
            assert search.wait(60) == 128 + signal.SIGINT
            with pytest.raises(ProcessLookupError):
                os.killpg(search.pid, 0)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(search.pid, signal.SIGKILL)


def test_a_step_that_runs_out_of_time_is_named(project):
    (project.folder / "score.py").write_text(STUCK)
    recipe = project.recipe(metrics=OWN, jobs=2, search={"precision": ["int8", "f16"]})
    # The float model and the artifacts come from the cache, so only the function is hurried.
    quench.tune(recipe | {"metrics": {"file_bytes": {}}}, "tuned")
    quench.tune(recipe | {"search": {"precision": ["f32"]}}, "tuned")
    with pytest.raises(quench.GoalError, match=r"metrics\.own: score\.py:score took over 0\.2 s$"):
        quench.tune(recipe | {"limits": {"trial_seconds": 0.2}}, "tuned")


PARENT = """
import os, subprocess, time

def score(artifact):
    # One child, and one that its own parent leaves behind.
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    os.system("sleep 600 &")
    open("started", "w")
    time.sleep(600)
"""


def test_running_out_of_time_ends_the_functions_children_too(project, monkeypatch):
    def working_here():
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_here = (process / "cwd").samefile(project.folder)
                if is_here and (process / "comm").read_text() == "sleep\n":
                    found.append(int(process.name))
        return found

    def now():
        """Time is up as soon as the children are there."""
        if (project.folder / "started").exists() and len(children := working_here()) == 2:
            seen.extend(children)
        return 1000 if seen else 0

    seen = []
    (project.folder / "score.py").write_text(PARENT)
    monkeypatch.setattr(_processes, "time", types.SimpleNamespace(monotonic=now))
    with pytest.raises(quench.InputError, match="took over 60 s"):
        quench.tune(project.recipe(metrics=OWN, limits={"trial_seconds": 60}), "tuned")
    for _ in range(600):
        if not (survivors := working_here()):
            break
        time.sleep(0.05)
    for each in survivors:
        os.kill(each, signal.SIGKILL)
    assert survivors == []


def test_a_record_of_another_version_is_a_miss(project, monkeypatch):
    quench.tune(project.recipe(search={}), "tuned")
    monkeypatch.setattr(cache, "_VERSION", 2)
    assert quench.tune(project.recipe(search={}), "tuned").best.compiled


def test_a_file_that_is_edited_during_a_search_leaves_no_wrong_entry(project):
    calib = project.folder / "calib.npy"
    original = calib.read_bytes()

    def edit(artifact):
        calib.write_bytes((project.folder / "data.npy").read_bytes())
        return 0

    metrics = {"sqnr_db": {}, "edit": {"function": edit, "better": "lower"}}
    with pytest.raises(quench.GoalError, match=r"calib\.npy: has other contents"):
        quench.tune(project.recipe(metrics=metrics), "tuned")
    calib.write_bytes(original)
    fresh = quench.tune(project.recipe(cache_dir="fresh"), "fresh-tuned")
    assert figures(quench.tune(project.recipe(), "tuned")) == figures(fresh)


def test_the_order_of_options_is_no_part_of_a_key_but_that_of_states_is(project):
    graph = Graph()
    x, a, b = (graph.input([1, 4], name=name) for name in "xab")
    graph.output(graph.op("Add", x, a, name="p"))
    graph.output(graph.op("Mul", x, b, name="q"))
    onnx.save(graph.model, "model.onnx")
    recipe = project.recipe(calib=None, search={}, metrics={"file_bytes": {}})
    for state in ({"p": "a", "q": "b"}, {"q": "b", "p": "a"}):
        options = {"state": state, "precision": "f16"}
        result = quench.tune(recipe | {"options": options}, "tuned")
        assert bytes(result.artifact) == bytes(quench.compile("model.onnx", **options))
    swapped = dict(reversed(options.items()))
    assert not quench.tune(recipe | {"options": swapped}, "tuned").best.compiled
