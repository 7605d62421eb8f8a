"""Every one of ONNX's node tests that is in scope, through the command line on both engines."""

import fnmatch
import tomllib
from pathlib import Path

import pytest

from tests.frontend.cases import ENGINES, assert_close
from tests.frontend.node_tests import NodeTest, names_in_scope, pytorch_exports

NAMES = names_in_scope()
EXPECTED_FAILURES = tomllib.loads(Path(__file__).with_name("expected_failures.toml").read_text())


def failure_of(name):
    matches = (entry for key, entry in EXPECTED_FAILURES.items() if fnmatch.fnmatch(name, key))
    return next(matches, None)


def test_the_scope_and_the_list_of_failures_are_current():
    assert len(NAMES) == 1502
    assert len(pytorch_exports()) == 117
    assert [key for key in EXPECTED_FAILURES if not fnmatch.filter(NAMES, key)] == []


@pytest.mark.parametrize("name", NAMES + pytorch_exports())
def test_node(quench, name, request):
    case = NodeTest.load(name)
    command = ("compile", case.model, "-o", "model.qm", *case.compile_flags(quench.folder))
    if failure := failure_of(name):
        if "refusal" in failure:
            assert failure["refusal"] in quench.refusal(*command)
            pytest.xfail(failure["reason"])
        request.applymarker(pytest.mark.xfail(reason=failure["reason"], strict=True))
    quench(*command)
    for engine in ENGINES:
        assert_close(quench.run(case.inputs, "--engine", engine), case.outputs)
