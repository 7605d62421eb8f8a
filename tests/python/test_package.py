"""The package as a whole: its names, stubs and command."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import quench
from quench import _native

from benchmarks.product import REPOSITORY


def test_type_checkers_see_the_names_that_exist_and_all_are_documented():
    tree = ast.parse(Path(quench.__file__).read_text())
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    declared = {alias.asname for node in imports for alias in node.names}
    assert declared == set(quench.__all__)
    for name in declared:
        assert inspect.getdoc(getattr(quench, name)), name


def public_names(scope):
    return {name for name in vars(scope) if not name.startswith("_")}


def test_the_stub_has_the_native_modules_classes_methods_and_parameters():
    tree = ast.parse((REPOSITORY / "python" / "quench" / "_native.pyi").read_text())
    stubs = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    assert {stub.name for stub in (*stubs, *functions)} == public_names(_native)
    for stub in stubs:
        actual = getattr(_native, stub.name)
        assert {method.name for method in stub.body} == {"__init__", *public_names(actual)}
        for method in stub.body:
            named = re.findall(r"(\w+): ", getattr(actual, method.name).__doc__)
            expected = [each.arg for each in method.args.args if each.arg != "self"]
            assert [name for name in named if name != "arg"] == expected


def test_the_command_is_the_executable(command):
    def run(*arguments):
        words = [sys.executable, "-m", "quench", *arguments]
        return subprocess.run(words, capture_output=True, text=True, check=False)

    assert run("--version").stdout == f"quench {quench.__version__}\n"
    refused = run("inspect", "missing.qm")
    assert (refused.returncode, refused.stderr) == (2, command.refusal("inspect", "missing.qm"))
