"""Real models, cut everywhere. These run when QUENCH_TEST_DATA names their folder."""

import numpy as np
import pytest

from benchmarks import catalog
from tests.support import chains
from tests.support.chains import CHAIN, split
from tests.support.command import assert_same


@pytest.mark.parametrize("name", [*catalog.SIX_CNNS, "mobilenetv2-qdq"])
def test_a_chain_equals_the_whole_at_every_cut(quench, name):
    model = catalog.image_model(name)
    photos = np.stack(
        [catalog.preprocess(model, each) for each in catalog.photos(None, "evaluation")[:3]]
    )
    samples = {model.input_name: photos.reshape(-1, *model.shape)}
    flags = model.compile_flags()
    if name.endswith("qdq"):
        samples[model.input_name] = samples[model.input_name].astype(np.uint8)
    else:
        flags = (*flags, "--calib", quench.save("data.npz", samples), "--effort", "plain")
    quench("compile", model.path, *flags, "--save-after", "quantize", "-o", "model.mlirbc")
    quench("compile", "model.mlirbc", "-o", "model.qm")
    expected = quench.run(samples)
    for choice in (("--parts", 4), ("--all", "--onnx")):
        split(quench, *choice, model="model.mlirbc")
        assert_same(quench.run(samples, artifact=CHAIN), expected)
    # One layer at a time, since a flipped rounding spreads through the layers after it.
    chains.assert_onnx_parts_match(quench, {model.input_name: samples[model.input_name][0]})
