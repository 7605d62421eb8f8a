"""The functions and classes that the architecture page names are where it says."""

import re

from benchmarks.product import REPOSITORY
from tests.support.manual import prose_of


def test_each_name_before_a_path_is_in_that_file():
    places = re.findall(r"`([\w:]+)`\s+\(`([\w/]+\.\w+)`\)", prose_of("docs/architecture.md"))
    assert places
    missing = [
        f"{name} in {path}"
        for name, path in places
        if not re.search(rf"\b{name}\b", (REPOSITORY / path).read_text())
    ]
    assert missing == []
