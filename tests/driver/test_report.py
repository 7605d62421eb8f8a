"""`compare --report`: the page, as a parser sees it."""

import base64
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest

from tests.support.onnx_graph import Graph

REPORT = ("compare", "model.onnx", "model.qm", "--data", "calibration.npz", "--report")
HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "\" onmouseover='alert(1)' x=\"",
    "</title></svg></pre><script>alert(1)</script><!--",
    "{{>histogram}} &amp; \\ 层",
]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    def rules(self):
        (link,) = (each for each in self.values("href") if each.startswith("data:"))
        return base64.b64decode(link.split(",")[1]).decode()


def test_the_page_holds_the_figures_and_needs_nothing_else(quench, classifier):
    (quench.folder / "labels.txt").write_text("0\n" * 16)
    report = quench.json(*REPORT, "page.html", "--labels", "labels.txt")
    page = Page(quench.folder / "page.html")
    figures = [each["sqnr_db"] for each in report["outputs"] + report["layers"]]
    figures += [each["own_sqnr_db"] for each in report["layers"] if each["kind"] == "conv"]
    assert {f"{figure:.1f} dB" for figure in figures} <= set(page.texts)
    assert {"Top-1", f"{report['top1']['artifact']:.1%}"} <= set(page.texts)
    assert json.loads(page.rules()) == {"rules": [each["rule"] for each in report["blamed"]]}
    assert page.rules().strip() in page.texts

    rows = [each for each in page.values("id") if each.startswith("layer-")]
    assert len(rows) == len(report["layers"])
    assert page.values("class").count("histogram") == len(rows) + 1 + len(report["blamed"])
    assert all(re.fullmatch(r"[-\d. MLVh]+", path) for path in page.values("d"))
    assert not {"script", "link", "img"} & {tag for tag, _ in page.tags}
    links = {each[1:] for each in page.values("href") if not each.startswith("data:")}
    assert links <= set(page.values("id"))


@pytest.mark.parametrize("name", [*(each.encode() for each in HOSTILE), b"bad \xff\xc3 \x00\x1b"])
def test_names_stay_text(quench, name):
    def page_for(name):
        # Protobuf's Python takes only UTF-8, so the name goes into the bytes of the file.
        graph = Graph()
        stand_in = "@" * len(name)
        graph.output(graph.conv(graph.input([1, 4, 4, 4]), 4, name=stand_in))
        model = graph.model.SerializeToString().replace(stand_in.encode(), name)
        (quench.folder / "model.onnx").write_bytes(model)
        data = quench.save("calibration.npz", graph.samples(2))
        quench.json("compile", "model.onnx", "-o", "model.qm", "--calib", data)
        quench.json(*REPORT, "page.html")
        return Page(quench.folder / "page.html")

    def structure(page):
        return [(tag, list(attributes)) for tag, attributes in page.tags]

    page = page_for(name)
    (quench.folder / "rules.json").write_text(page.rules(), encoding="utf-8")
    flags = ("--calib", "calibration.npz", "--rules", "rules.json")
    quench.json("compile", "model.onnx", "-o", "model.qm", *flags)
    assert structure(page) == structure(page_for(b"plain"))
    shown = name.decode(errors="replace").replace("\0", r"\x00").replace("\x1b", r"\x1b")
    assert page.texts.count(shown) == 3


def test_a_float_model_has_no_layer_to_blame_and_may_hold_infinities(quench):
    graph = Graph()
    quench.compile(graph.output(graph.op("Log", graph.op("Relu", graph.input([1, 8])))))
    quench.save("calibration.npz", {"x": np.float32([[-1, 0, 1, 2, 3e38, np.nan, 5, 6]])})
    assert quench.json(*REPORT, "page.html")["blamed"] == []
    page = Page(quench.folder / "page.html")
    assert "identical" in page.texts
    assert any("No single layer stands out" in each for each in page.texts)
    assert all(re.fullmatch(r"[-\d. MLVh]+", path) for path in page.values("d"))


def test_the_page_says_why_it_looked_for_no_layer_to_blame(quench, classifier):
    quench("export", "model.onnx", "-o", "qdq.onnx", "--calib", "calibration.npz")
    (quench.folder / "qdq.onnx").replace(quench.folder / "model.onnx")
    quench("compile", "model.onnx", "-o", "model.qm")
    quench(*REPORT, "page.html")
    assert any(
        "the model came quantized" in each for each in Page(quench.folder / "page.html").texts
    )


def test_the_page_repeats_the_warnings(quench, classifier):
    quench.save("calibration.npz", {"x": 255 * classifier.samples(2)["x"]})
    quench(*REPORT, "page.html")
    assert any("far outside" in each for each in Page(quench.folder / "page.html").texts)


@pytest.mark.parametrize("path", ["model.onnx", "model.qm", "calibration.npz"])
def test_the_page_does_not_overwrite_an_input(quench, classifier, path):
    assert "would overwrite this input" in quench.refusal(*REPORT, path)
