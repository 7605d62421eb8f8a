"""Relative links, and their anchors as GitHub makes them from headings."""

import re

import pytest

from benchmarks.product import REPOSITORY
from tests.support.manual import PAGES, prose_of


def links_of(page):
    """The file and the anchor of each."""
    path = REPOSITORY / page
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        file, _, anchor = target.partition("#")
        yield (path.parent / file).resolve() if file else path, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_resolves(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert not broken


def test_the_readme_leads_to_every_page_of_the_docs():
    assert set(REPOSITORY.glob("docs/*.md")) <= {path for path, _ in links_of("README.md")}
