"""Searches over targets and the options of their plugins."""

import pytest
import quench

from tests.targets.conftest import install  # noqa: F401

OPTIONS = {
    "tile": {"type": "integer", "default": 4, "min": 1, "max": 8, "help": "A tile's side"},
    "unroll": {"type": "integer", "default": 1, "help": "Passes in one"},
}


@pytest.fixture
def manifest(install):  # noqa: F811
    return install("npu", options=OPTIONS)


def test_a_plugin_option_is_searched_where_its_target_is(project, manifest):
    tiles = {"values": [1, 8], "when": {"target": "npu"}}
    recipe = project.recipe(search={"target": ["npu", "cpu"], "target_option.npu.tile": tiles})
    trials = quench.tune(recipe, "tuned").trials
    assert [trial.error for trial in trials] == [None] * 3
    assert len({trial.sha256 for trial in trials}) == 3

    manifest.write_text(manifest.read_text().replace("A tile's", "Its"))
    again = quench.tune(recipe, "tuned").trials
    assert [t.compiled for t in again] == [t.parameters["target"] == "npu" for t in again]


@pytest.mark.parametrize(
    ("name", "values", "message"), [("tile", [4, 9], "9"), ("tiles", [4], "'tiles'")]
)
def test_a_plugin_option_is_checked_before_any_trial(project, manifest, name, values, message):
    search = {f"target_option.{name}": values, "target_option.unroll": [1, 2]}
    recipe = project.recipe(target=["npu"], search=search)
    with pytest.raises(quench.InputError, match=f"^search.target_option.{name}: .*{message}"):
        quench.tune(recipe, "tuned")


@pytest.mark.parametrize("targets", [["npu"], ["npu", "cpu"], "npu,cpu"])
def test_a_condition_holds_for_each_of_the_targets(project, manifest, targets):
    search = {"target_option.tile": {"values": [1, 8], "when": {"target": "npu"}}}
    trials = quench.tune(project.recipe(target=targets, search=search), "tuned").trials
    assert sorted(trial.parameters["target_option.tile"] for trial in trials) == [1, 8]
