"""The helpers that other tests trust: preprocessing, SQNR and ONNX Runtime's quantizer."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from benchmarks import catalog, peer

FASHION = Path(__file__).parents[2] / "examples" / "fashion"
MODEL = catalog.Model(
    "fashion", FASHION / "model.onnx", "image", (1, 1, 28, 28), "NCHW", (0,), (1,), "gray", "crop"
)


def test_a_letterbox_is_anchored_top_left_and_normalized_in_color_order():
    model = dataclasses.replace(
        MODEL, shape=(1, 3, 4, 4), mean=(1, 2, 3), std=(2,), color="bgr", resize="letterbox"
    )
    values = catalog.preprocess(model, Image.new("RGB", (16, 8), (13, 22, 31)))
    assert values[:, 1, 3].tolist() == [15, 10, 5]
    assert values[:, 2, 0].tolist() == [56.5, 56, 55.5]


def test_a_crop_takes_the_centre():
    model = dataclasses.replace(MODEL, shape=(1, 1, 2, 1), layout="NHWC")
    strip = Image.fromarray(np.arange(6, dtype=np.uint8).reshape(1, 6))
    assert catalog.preprocess(model, strip).tolist() == [[[2], [3]]]


def test_text_lines_repeat_within_a_split_and_differ_between_splits():
    assert catalog.text_lines("calibration") == catalog.text_lines("calibration")
    assert catalog.text_lines("calibration")[0] != catalog.text_lines("evaluation")[0]


def test_the_data_folder_must_be_named(monkeypatch):
    monkeypatch.delenv(catalog.DATA_VARIABLE, raising=False)
    with pytest.raises(FileNotFoundError, match=catalog.DATA_VARIABLE):
        catalog.six_cnns()


def test_sqnr_is_in_decibels_and_needs_equal_shapes():
    reference = np.full(4, 100, np.uint8)
    assert peer.sqnr_db(reference, reference + 1) == pytest.approx(40)
    assert peer.sqnr_db(reference, reference) == math.inf
    with pytest.raises(ValueError, match="shapes differ"):
        peer.sqnr_db(reference, reference[:1])


def test_the_bundled_model_is_accurate_in_float_and_in_the_peers_int8(tmp_path):
    images = np.load(FASHION / "test.npy").astype(np.float32)
    logits = peer.run(MODEL.path, MODEL, images)["logits"]
    assert np.mean(logits.argmax(-1).ravel() == np.loadtxt(FASHION / "labels.txt")) > 0.9

    path = tmp_path / "int8.onnx"
    peer.quantize(MODEL, np.load(FASHION / "calibration.npy").astype(np.float32), path)
    assert "BatchNormalization" not in {node.op_type for node in onnx.load(path).graph.node}
    assert 25 < peer.sqnr_db(logits, peer.run(path, MODEL, images)["logits"]) < 60
