"""Reads the pages of the manual, and follows them as a reader would."""

import re
from dataclasses import dataclass

from benchmarks.product import REPOSITORY
from tests.support.plugins import replace

PAGES = [
    str(path.relative_to(REPOSITORY))
    for pattern in ("README.md", "docs/*.md", "examples/*/README.md")
    for path in sorted(REPOSITORY.glob(pattern))
]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    language: str
    text: str


def blocks_of(page):
    """A block in a list loses the list's indentation."""
    return [
        Block(language, re.sub(f"(?m)^{indent}", "", text))
        for indent, language, text in FENCE.findall((REPOSITORY / page).read_text())
    ]


def prose_of(page):
    return FENCE.sub("", (REPOSITORY / page).read_text())


class Reader:
    """Takes blocks in order, in one folder. Each language that it knows has a method."""

    def __init__(self, installation, folder, **environment):
        self.installation = installation
        self.folder = folder
        self.environment = environment
        self._exports = ""
        self._printed = None

    def follow(self, block):
        assert hasattr(self, block.language), f"this block cannot be followed:\n{block.text}"
        getattr(self, block.language)(block.text)

    def sh(self, script):
        """It installs no system package: scripts/setup has done that."""
        script = re.sub(r"(?m)^sudo apt-get install .*\n", "", script)
        command = ("bash", "-eo", "pipefail", "-c", self._exports + script)
        self._printed = self.installation.run(*command, folder=self.folder, **self.environment)
        self._exports += "".join(re.findall(r"^export .*\n", script, re.M))

    def text(self, output):
        """Each line must be in what the last commands printed. `...` stands for anything."""
        assert self._printed is not None, f"no commands come before this output:\n{output}"
        for line in output.splitlines():
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(pattern, self._printed), f"{line!r} is not in:\n{self._printed}"

    def diff(self, diff):
        """One hunk after a line `--- PATH`. It needs no line numbers: its old text is unique."""
        header, *lines = diff.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        replace(self.folder / header.removeprefix("--- ").strip(), old, new)


def follow(page, installation, folder, **environment):
    reader = Reader(installation, folder, **environment)
    blocks = blocks_of(page)
    assert blocks
    for block in blocks:
        reader.follow(block)
