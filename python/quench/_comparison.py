"""The result of `compare`, and how it shows in a terminal and in a notebook."""

import html
import re
from collections.abc import Mapping
from typing import Any

from ._text import printable

# As many as can be taken in at a glance. The dict and the report have them all.
_LAYERS_SHOWN = 10


class Comparison(dict[str, Any]):
    """What `quench compare --json` prints, as a dict: `outputs`, `layers`, `top1` and so on.

    `print` and a notebook show the outputs and the least accurate layers. If `compare` wrote a
    report, a notebook shows that page instead.
    """

    __module__ = "quench"

    def __init__(self, figures: Mapping[str, Any], *, _page: str | None = None) -> None:
        super().__init__(figures)
        self._page = _page

    def __str__(self) -> str:
        blocks = [self._headline()]
        for rows in self._tables():
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines = [
                "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
                for name, *cells in rows
            ]
            blocks.append("\n".join(lines))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        if self._page is not None:
            return in_frame(self._page, "Accuracy report")
        tables = (
            f"<table><thead>{_row('th', heading)}</thead>"
            f"<tbody>{''.join(_row('td', row) for row in rows)}</tbody></table>"
            for heading, *rows in self._tables()
        )
        return f"<p>{self._headline()}</p>{''.join(tables)}"

    def _headline(self) -> str:
        facts = [f"{self['samples']} sample{'' if self['samples'] == 1 else 's'}"]
        if self["top1_agreement"] is not None:
            facts.append(f"top-1 agreement {self['top1_agreement']:.1%}")
        for key, hits in self.items():
            if hits and (top := re.fullmatch(r"top(\d+)", key)):
                facts.append(f"top-{top[1]} {hits['artifact']:.1%} (float {hits['float']:.1%})")
        return ", ".join(facts)

    def _tables(self) -> list[list[list[str]]]:
        """Each starts with its heading."""
        layers = sorted(self["layers"], key=lambda layer: layer["sqnr_db"] or 0)[:_LAYERS_SHOWN]
        return [
            [[title, "SQNR", "Cosine", "Max error"], *map(_cells, tensors)]
            for title, tensors in (("Output", self["outputs"]), ("Least accurate layer", layers))
            if tensors
        ]


def in_frame(page: str, title: str) -> str:
    """A frame keeps the page's styles and the notebook's apart."""
    return (
        f'<iframe title="{title}" sandbox="allow-downloads" '
        f'style="width: 100%; height: 45em; border: 0" srcdoc="{html.escape(page)}"></iframe>'
    )


def _cells(tensor: Mapping[str, Any]) -> list[str]:
    """JSON has null for a figure that is not finite."""
    forms = {"sqnr_db": "{:.1f} dB", "cosine": "{:.6f}", "max_error": "{:.3g}"}
    figures = ("-" if tensor[key] is None else forms[key].format(tensor[key]) for key in forms)
    return [printable(tensor["name"]), *figures]


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"
