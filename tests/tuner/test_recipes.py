"""A mistake in a recipe is named by its key, before any trial runs."""

import json
import re

import pytest
import quench
from quench import _options
from quench._tuner import settings

from benchmarks.product import REPOSITORY

PERCENTILES = {"method": ["minmax", "percentile"]}
MISTAKES = [
    ({"metric": {}}, "metric: is not a key here; the nearest is 'metrics'"),
    ({"quench_recipe": 2, "later": 1}, "is a recipe of version 2, but this Quench reads version 1"),
    ({"quench_recipe": True}, "quench_recipe: expected a whole number"),
    ({"sha256": "12ab"}, "sha256: expected 64 hexadecimal digits"),
    ({"model": None}, "model: is missing"),
    ({"model": "absent.onnx"}, "model: .*absent.onnx: No such file"),
    ({"model": "calib.npy"}, "model: .*calib.npy"),
    ({"calib": "absent"}, "calib: .*absent: No such file"),
    ({"target": ["absent"]}, "target: .*'absent'"),
    ({"options": {"precison": "int8"}}, "options.precison: .*the nearest is 'precision'"),
    ({"options": {"color": "cmyk"}}, "options.color: .*cmyk"),
    ({"options": {"autotune": True}}, "options.autotune: cannot be in a recipe"),
    ({"options": {"effort": "full"}}, "search.effort: effort is fixed elsewhere"),
    ({"search": {"precision": ["int8", "int9"]}}, "search.precision: .*int9"),
    ({"search": {"precision": ["int8", "int8"]}}, r"search.precision\[1\]: is in the list twice"),
    ({"search": {"precision": []}}, "search.precision: expected a list"),
    ({"search": {"percentile": {"low": 99}}}, "search.percentile: expected either"),
    ({"search": {"percentile": {"low": 99, "high": 98}}}, "search.percentile.high: is below"),
    ({"search": {"percentile": {"low": 98.5, "high": 99}}}, "search.percentile: a grid needs"),
    ({"search": {"percentile": [99]}}, "search.percentile: .*no effect without --method"),
    (
        {"options": {"method": "percentile"}, "search": {"percentile": {"low": 99, "high": 101}}},
        "search.percentile: .*101",
    ),
    (
        {"search": {**PERCENTILES, "percentile": {"values": [99], "when": {"metod": "kl"}}}},
        "search.percentile.when.metod: .*the nearest is 'method'",
    ),
    (
        {"search": {**PERCENTILES, "percentile": {"values": [99], "when": {"method": "kl"}}}},
        "search.percentile.when.method: is not among",
    ),
    (
        {"search": {"method": {"values": ["kl"], "when": {"method": "kl"}}}},
        "search.method: depends on itself",
    ),
    (
        {
            "options": {"precision": "int8"},
            "search": {"method": {"values": ["kl"], "when": {"precision": "i8"}}},
        },
        "search.method.when.precision: never holds",
    ),
    ({"options": {"rules": "[]"}}, "options.rules: .*No such file"),
    (
        {"search": {"rules": [None, [{"node": "frst", "precision": "int16"}]]}},
        "search.rules: .*lacks the node 'frst'; the nearest are 'first'",
    ),
    ({"options": {"rules": [{"op": "Conv", "precison": "f32"}]}}, "options.rules: .*unknown key"),
    (
        {"target": ["opencl"], "options": {"placement": [{"node": "frst", "target": "cpu"}]}},
        "options.placement: .*lacks the node 'frst'",
    ),
    ({"sampler": "best"}, "sampler: expected one of grid, random, tpe"),
    ({"metrics": {"snr": {}}}, "metrics.snr: .*the nearest is 'sqnr_db'"),
    ({"metrics": {"sqnr_db": {"at_least": "high"}}}, "metrics.sqnr_db.at_least: expected a number"),
    ({"metrics": {"sqnr_db": {"max_loss": 1}}}, "metrics.sqnr_db.max_loss: .*use at_least"),
    ({"metrics": {"sqnr_db": {"output": "z"}}}, "metrics.sqnr_db: there is no output 'z'"),
    ({"metrics": {"top1_agreement": {"at_least": 95}}}, "metrics.top1_agreement.at_least: .*0..1"),
    ({"metrics": {"top1": {}}}, "metrics.top1: needs `labels`"),
    ({"metrics": {"top3": {}}}, "metrics.top3: .*labels"),
    (
        {"metrics": {"sqnr_db": {"priority": 1}, "p50_ms": {"priority": 1}}},
        "metrics.p50_ms.priority: is that of sqnr_db too",
    ),
    ({"metrics": {"own": {"function": "absent.py:f"}}}, "metrics.own.function: .*absent.py"),
    (
        {"search": {"color": ["bgr", "rgb"]}, "metrics": {"top1": {"max_loss": 0.01}}},
        "metrics.top1.max_loss: .*changes with search.color",
    ),
    ({"search": {}, "options": {"scheme": "calib.npy"}}, "options.scheme: .*is not JSON"),
    ({"labels": "labels.npy"}, "labels: has no effect"),
    ({"timing": {"threads": 2}}, "timing: has no effect"),
    (
        {"metrics": {"p50_ms": {}}, "timing": {"prefix": ["./absent"]}},
        "timing.prefix: there is no program",
    ),
    ({"limits": {"trials": 0}}, "limits.trials: expected at least 1"),
    ({"limits": {"minutes": 1}}, "limits.minutes: is not a key here"),
]


@pytest.mark.parametrize(("keys", "message"), MISTAKES, ids=[each[1][:40] for each in MISTAKES])
def test_a_mistake_is_named_by_its_key(project, keys, message):
    with pytest.raises(quench.InputError, match=f"^{message}"):
        quench.tune(project.recipe(**keys), "tuned")
    assert not (project.folder / "tuned" / "trials.jsonl").exists()


def test_the_command_names_the_file_too(project):
    message = project.refusal("tune", project.write(seed=-1), "-o", "tuned")
    assert "error: recipe.json: seed: expected 0.." in message


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ('{"model": 1,}', "is not JSON: .* at line 1, column"),
        ('{"seed": 1, "seed": 2}', "the key 'seed' is given twice"),
        ("[]", "expected an object"),
    ],
)
def test_a_file_that_is_no_recipe_is_refused(project, contents, message):
    (project.folder / "recipe.json").write_text(contents)
    with pytest.raises(quench.InputError, match=f"^recipe.json: {message}"):
        quench.tune("recipe.json", "tuned")


def test_a_file_from_windows_is_read_and_its_paths_start_beside_it(project, monkeypatch):
    text = json.dumps(project.recipe(search={}), indent=2).replace("\n", "\r\n")
    (project.folder / "recipe.json").write_bytes(text.encode("utf-8-sig"))
    (project.folder / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert len(quench.tune("../recipe.json", "tuned").trials) == 1


def test_results_never_go_over_an_input(project):
    (project.folder / "pinned.json").write_text(json.dumps(project.recipe()))
    with pytest.raises(quench.InputError, match="would go over"):
        quench.tune("pinned.json", ".")
    assert json.loads((project.folder / "pinned.json").read_text()) == project.recipe()


def test_the_options_that_the_tuner_knows_by_name_exist():
    names = settings._NOT_FOR_FLOAT | settings.CHANGING_FLOAT_RESULTS | settings.REFUSED.keys()
    assert names <= _options.table().keys()


def test_the_recipe_in_the_manual_runs(project):
    manual = (REPOSITORY / "docs" / "tuning.md").read_text()
    example = REPOSITORY / "examples" / "fashion" / "recipe.json"
    assert json.loads(re.search(r"```json\n(.*?)```", manual, re.S)[1]) == json.loads(
        example.read_text()
    )
    summary = project.json("tune", example, "-o", "tuned")
    assert summary["failed"] == 0
    assert summary["best"]["metrics"]["top1"] >= summary["baseline"]["top1"] - 0.01


def test_the_cache_never_goes_among_the_samples(project):
    (project.folder / "samples").mkdir()
    (project.folder / "calib.npy").rename("samples/calib.npy")
    with pytest.raises(quench.InputError, match=r"^cache_dir: would be among the samples"):
        quench.tune(project.recipe(calib="samples", cache_dir="samples/cache"), "tuned")
    assert [path.name for path in (project.folder / "samples").iterdir()] == ["calib.npy"]


def test_a_recipe_may_have_comments_as_other_files_may(project):
    recipe = project.folder / "recipe.json"
    text = '// "a\r\n{"model": ".//model.onnx", /* b,\r\n c */ "search": {}%s, // d\r\n'
    text += '"metrics": {"/* \\" */": {"kind": "file_bytes"}}}'
    recipe.write_bytes((text % "").encode("utf-16"))
    assert list(quench.tune(recipe, "tuned").best.metrics) == ['/* " */']
    recipe.write_bytes((text % "}").encode())
    with pytest.raises(quench.InputError, match="at line 3, column 20"):
        quench.tune(recipe, "tuned")
