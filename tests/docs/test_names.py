"""The options, files and identifiers that the manual names exist, also where nothing runs them."""

import re

import pytest

from benchmarks.product import REPOSITORY
from tests.support.command import Quench
from tests.support.manual import PAGES, blocks_of, prose_of
from tests.support.replay import Replay

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z\d-]*")
# Of CMake and pkg-config.
FOREIGN_OPTIONS = {"--component", "--strip", "--static"}
# Its tables hold the names of other tools.
FOREIGN_PAGE = "docs/migration.md"
# TOSA's, those that are put together from a name, and those that a reader would choose.
MADE_UP = re.compile(
    "apply_scale_32|SINGLE_ROUND|MODEL_|test_|fuzz_|manylinux_|npu_entry|quench_my"
)


def spans_of(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def commands_of(page):
    """A line goes on after a backslash, and in a synopsis also where the next is indented."""
    blocks = [each.text for each in blocks_of(page) if each.language in ("sh", "text")]
    lines = re.sub(r"\\?\n +", " ", "".join(blocks)).splitlines()
    return [part for line in lines + spans_of(page) for part in re.split(r" && | \| ", line)]


@pytest.fixture(scope="module")
def options(tmp_path_factory, sources):
    """By what starts each program or subcommand."""
    quench = Quench(tmp_path_factory.mktemp("help"))
    found = {}

    def visit(*words):
        described, _, subcommands = quench(*words, "--help").stdout.partition("Subcommands:")
        found[" ".join(["quench", *words])] = set(re.findall(r"(?m)^  (?:-\w,)?(--\S+)", described))
        for name in re.findall(r"(?m)^  (\w+)  ", subcommands):
            visit(*words, name)

    visit()
    found["quench-replay"] = set(OPTION.findall(Replay(quench.folder)("--help")))
    # Some benchmarks cannot start without the peers.
    for path in REPOSITORY.glob("benchmarks/*.py"):
        source = path.read_text()
        source += (
            sources["benchmarks/report.py"] if re.search(r"report\.\w+_parser", source) else ""
        )
        found[f"-m benchmarks.{path.stem}"] = set(
            re.findall(r'add_argument\(\s*"(--[\w-]+)', source)
        )
    return found


@pytest.mark.parametrize("page", PAGES)
def test_each_command_has_the_options_that_it_is_given(page, options):
    for command in commands_of(page):
        command = re.sub(
            r"^(?=(compile|run|compare|bench|inspect|export|split) --)", "quench ", command
        )
        start = re.search(
            r"(?:^|bin/)(quench-replay|quench(?: plugin)? [a-z]+)\b|(-m benchmarks\.\w+)", command
        )
        if start:
            name = start[1] or start[2]
            assert name in options, command
            assert set(OPTION.findall(command[start.end() :])) <= options[name], command


@pytest.mark.parametrize("page", PAGES)
def test_each_option_that_stands_alone_belongs_to_some_command(page, options):
    alone = " ".join(span for span in spans_of(page) if span.startswith("--"))
    assert not set(OPTION.findall(alone)).difference(FOREIGN_OPTIONS, *options.values())


@pytest.mark.parametrize("page", PAGES)
def test_each_path_in_the_sources_exists(page, sources):
    folders = "|".join({re.escape(path.split("/")[0]) for path in sources if "/" in path})
    paths = re.findall(rf"(?<![\w./-])(?:{folders})/[\w./*-]*", " ".join(commands_of(page)))
    assert not [path for path in paths if not any(REPOSITORY.glob(path))]


@pytest.fixture(scope="module")
def words(sources):
    own = (text for path, text in sources.items() if not path.startswith("tests/docs/"))
    return set(re.findall(r"\w+", " ".join(own)))


@pytest.mark.parametrize("page", [page for page in PAGES if page != FOREIGN_PAGE])
def test_each_key_variable_and_function_is_in_the_sources(page, words):
    identifiers = re.findall(r"(?<![\w/-])[A-Za-z]+_\w+", " ".join(spans_of(page)))
    unknown = [each for each in identifiers if each not in words and not MADE_UP.match(each)]
    assert not unknown
