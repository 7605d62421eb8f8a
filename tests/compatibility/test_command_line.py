"""A script that was written for a release keeps working."""

import pytest

from benchmarks.product import has_package
from tests.compatibility.command_line import copy_files, options_of, outcome_of
from tests.compatibility.frozen import RELEASES, read_json

pytestmark = pytest.mark.parametrize(
    "release", sorted(RELEASES.iterdir()), ids=lambda path: path.name
)


def test_every_option_is_still_there(release, tmp_path):
    for command, options in read_json(release / "commands.json")["options"].items():
        assert set(options) - options_of(command, tmp_path) == set(), command


def test_every_command_still_gives_its_status_and_each_of_its_keys(release, tmp_path):
    copy_files(tmp_path)
    for command, keys in read_json(release / "commands.json")["keys"].items():
        if has_package() or "tuned" not in command:
            assert set(keys) - outcome_of(command, tmp_path) == set(), command
