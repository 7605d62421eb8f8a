"""The package keeps the interface of its first release, and shows nothing else.

interface-0.1.txt holds a line for each class, base, attribute and parameter of that release. It
must never change. `python -m tests.python.test_interface` prints the present lines.
"""

import dataclasses
import inspect
import pickle
import re
import subprocess
from pathlib import Path

import pytest
import quench
from quench import _native

FROZEN = Path(__file__).with_name("interface-0.1.txt")


def is_public(name):
    return not name.startswith("_")


def parameters_of(name, function):
    """A line changes if the parameter moves, or changes its kind or its default."""
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if is_public(each.name):
            place = position if each.kind == each.POSITIONAL_OR_KEYWORD else each.kind.name.lower()
            default = "" if each.default is each.empty else f" = {each.default!r}"
            yield f"{name}({place}: {each.name}{default})"


def members_of(name, cls):
    yield from (f"{name} is a {base.__name__}" for base in cls.__mro__[1:-1])
    if "__init__" in vars(cls):
        yield from parameters_of(name, cls)
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    assigned = re.findall(r"self\.(\w+)", " ".join(assignments_of(cls)))
    for member in filter(is_public, {*vars(cls), *(each.name for each in fields), *assigned}):
        is_method = inspect.isfunction(vars(cls).get(member))
        yield f"{name}.{member}{'()' if is_method else ''}"
        if is_method:
            yield from parameters_of(f"{name}.{member}", vars(cls)[member])


def assignments_of(cls):
    """The left sides of those in its methods."""
    for method in filter(inspect.isfunction, vars(cls).values()):
        if Path(method.__code__.co_filename).is_relative_to(Path(quench.__file__).parent):
            yield from re.findall(r"^ +(self\.[\w., ]+) = ", inspect.getsource(method), re.M)


def interface():
    lines = set()
    for name in quench.__all__:
        value = getattr(quench, name)
        describe = members_of if inspect.isclass(value) else parameters_of
        lines |= {name, *describe(name, value)}
    return lines


def test_all_of_the_first_release_is_there():
    assert set(FROZEN.read_text().splitlines()) - interface() == set()


def test_a_new_parameter_of_an_old_function_is_an_optional_keyword():
    frozen = set(FROZEN.read_text().splitlines())
    for line in interface() - frozen:
        name, _, parameter = line.partition("(")
        if parameter and {name, f"{name}()"} & frozen:
            assert re.match(r"keyword_only: \w+ = ", parameter), line


def test_the_package_shows_only_its_public_names():
    assert set(filter(is_public, vars(quench))) <= set(quench.__all__)
    assert set(filter(is_public, dir(quench))) == set(quench.__all__)
    modules = Path(quench.__file__).parent.glob("*.py")
    assert [path.name for path in modules if is_public(path.name)] == []


def test_a_pickle_names_no_private_module(int8):
    classes = filter(inspect.isclass, (getattr(quench, name) for name in quench.__all__))
    assert {each.__module__ for each in classes} == {"quench"}
    assert pickle.loads(pickle.dumps(int8)) == int8


def test_the_native_module_exports_only_its_entry():
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", _native.__file__]
    assert subprocess.check_output(command, text=True).split() == ["PyInit__native"]


def test_an_artifact_is_not_made_from_a_path():
    with pytest.raises(quench.InputError, match="made from bytes, not from a str"):
        quench.Artifact("model.qm")


if __name__ == "__main__":
    print("\n".join(sorted(interface())))
