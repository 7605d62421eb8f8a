"""Writes small models as seeds of the onnx target: `python -m tests.fuzz.collect_models FOLDER`.

They are ONNX's node tests, with the inputs that decide shapes as constants, and the models of our
own tests.
"""

import contextlib
import re
import sys
from pathlib import Path

import onnx

from tests.frontend import test_operators, test_quantized
from tests.frontend.cases import Case, Fixed
from tests.frontend.node_tests import NodeTest, names_in_scope

MOST_BYTES = 8192


def node_test(name):
    test = NodeTest.load(name)
    model = onnx.load(test.model)
    model.graph.initializer.extend(Fixed(x).tensor(key) for key, x in test.constants.items())
    return model


def written_graphs():
    """Those that tests spell out in ONNX's text format, with branches, loops and functions."""
    for path in sorted(Path(__file__).parents[1].glob("*/test_*.py")):
        for index, source in enumerate(
            re.findall(r'(?<!f)"""(g \(.*?)"""', path.read_text(), re.S)
        ):
            # Some are templates.
            with contextlib.suppress(onnx.parser.ParseError):
                yield f"{path.stem}-{index}", Case.parse(source).model


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    models = {name: node_test(name) for name in names_in_scope()}
    for cases in (test_operators.CASES, test_quantized.ROUNDED, test_quantized.EXACT):
        models |= {name: case.model for name, case in cases.items()}
    models |= dict(written_graphs())
    for name, model in models.items():
        if model.ByteSize() <= MOST_BYTES:
            onnx.save(model, folder / f"{name}.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
