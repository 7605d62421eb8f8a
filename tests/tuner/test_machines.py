"""Trials on a Dask cluster, and latency through a command."""

import os
import threading
import time

import distributed
import pytest
import quench

from benchmarks.product import program

SEARCH = {"precision": ["int4", "int8"], "method": ["minmax", "kl", "mse"]}


def accuracy(result):
    return {
        trial.label: (trial.metrics["sqnr_db"], trial.metrics["top1"], trial.sha256)
        for trial in result.trials
    }


def test_two_dask_workers_give_the_local_figures_even_if_one_stops(project):
    folder = project.folder

    def hold_one_job(artifact):
        """The job of the fourth call never ends, so the test stops its worker in the middle."""
        with (folder / "pids").open("a") as pids:
            print(os.getpid(), file=pids)
        if len((folder / "pids").read_text().split()) >= 4:
            try:
                (folder / "held").symlink_to(str(os.getpid()))
                time.sleep(600)
            except FileExistsError:
                pass
        return 0

    def stop_its_worker(cluster, ended):
        while not ended.wait(0.05):
            if (folder / "held").is_symlink():
                pid = int(str((folder / "held").readlink()))
                (nanny,) = (each for each in cluster.workers.values() if each.pid == pid)
                cluster.sync(lambda: nanny.close(timeout=2))  # noqa: B023
                return

    metrics = {"sqnr_db": {}, "top1": {}}
    recipe = project.recipe(search=SEARCH, data="data.npy", labels="labels.npy", metrics=metrics)
    local = quench.tune(recipe, "local")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        ended = threading.Event()
        stopper = threading.Thread(target=stop_its_worker, args=(cluster, ended))
        stopper.start()
        held = {"held": {"function": hold_one_job, "better": "lower"}}
        changes = {
            "cluster": cluster.scheduler_address,
            "cache_dir": "other",
            "metrics": metrics | held,
        }
        try:
            remote = quench.tune(recipe | changes, "remote")
        finally:
            ended.set()
            stopper.join()
        assert len(cluster.scheduler.workers) == 1
    assert len(set((folder / "pids").read_text().split()) - {str(os.getpid())}) == 2
    assert len(remote.trials) == 6
    assert accuracy(remote) == accuracy(local)
    assert bytes(remote.artifact) == bytes(local.artifact)


def test_a_prefix_times_on_its_own_while_no_other_trial_runs(project):
    log = project.folder / "log"
    board = project.folder / "board"
    board.write_text('#!/bin/sh\necho Welcome\necho timing >>log\n"$@"\necho timed >>log\n')
    board.chmod(0o755)

    def busy(artifact):
        for word in ("working", "worked"):
            with log.open("a") as file:
                print(word, file=file)
            time.sleep(0.05)
        return 0

    timing = {"prefix": ["./board"], "runner": str(program("quench-replay")), "seconds": 0.02}
    metrics = {"p50_ms": {}, "busy": {"function": busy, "better": "lower"}}
    result = quench.tune(project.recipe(metrics=metrics, timing=timing, jobs=2), "tuned")
    assert all(trial.metrics["p50_ms"] > 0 for trial in result.trials)
    events = log.read_text().split()
    starts = [index for index, event in enumerate(events) if event == "timing"]
    assert len(starts) == 1 + len({trial.sha256 for trial in result.trials})
    for start in starts:
        assert events[:start].count("working") == events[:start].count("worked")
        assert events[start + 1] == "timed"


def test_a_device_that_gives_no_time_is_reported_before_any_trial(project):
    timing = {"prefix": ["sh", "-c", "echo no route to board >&2; exit 255", "sh"]}
    with pytest.raises(quench.InputError, match=r"^timing: .*\(status 255\): no route to board"):
        quench.tune(project.recipe(metrics={"p50_ms": {}}, timing=timing), "tuned")


def test_a_time_holds_only_for_the_script_and_instruction_set_that_gave_it(project, monkeypatch):
    board = project.folder / "board"
    recipe = project.recipe(search={}, metrics={"p50_ms": {}}, timing={"prefix": ["./board"]})
    for time_ms in (3, 5):
        board.write_text(f"#!/bin/sh\necho >>calls\necho '{{\"p50_ms\": {time_ms}}}'\n")
        board.chmod(0o755)
        assert quench.tune(recipe, "tuned").best.metrics == {"p50_ms": time_ms}
    (project.folder / "calls").unlink()
    quench.tune(recipe, "tuned")
    assert not (project.folder / "calls").exists()
    monkeypatch.setenv("QUENCH_ISA", "scalar")
    quench.tune(recipe, "tuned")
    assert (project.folder / "calls").exists()
