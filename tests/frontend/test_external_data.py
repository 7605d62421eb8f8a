"""Weights in other files are read only from beneath the model's folder."""

import numpy as np
import onnx
import pytest

from tests.frontend.cases import Case, Fixed, normal

X = normal(2, 3)
W = normal(3)


@pytest.fixture
def folder(quench):
    (quench.folder / "model").mkdir()
    return quench.folder / "model"


def save(path, location, **fields):
    model = Case.node("Add", X, Fixed(W)).model
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **fields}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())


def assert_loads(quench):
    quench("compile", "model/m.onnx", "-o", "model.qm")
    np.testing.assert_array_equal(quench.run({"x0": X})["y0"], X + W)


def refusal(quench):
    return quench.refusal("compile", "model/m.onnx", "-o", "model.qm")


def test_reads_from_a_subfolder(quench, folder):
    (folder / "data").mkdir()
    (folder / "data/w").write_bytes(W.tobytes())
    save(folder / "m.onnx", "data/w")
    assert_loads(quench)


def test_reads_from_an_offset_beyond_4_gib(quench, folder):
    offset = 2**32 + 1
    with (folder / "w").open("wb") as sparse:
        sparse.seek(offset)
        sparse.write(W.tobytes())
    save(folder / "m.onnx", "w", offset=offset, length=W.nbytes)
    assert_loads(quench)


def test_follows_links_into_the_folder_that_the_model_links_to(quench, folder):
    blobs = quench.folder / "blobs"
    blobs.mkdir()
    save(blobs / "1f", "w")
    (blobs / "2e").write_bytes(W.tobytes())
    (folder / "m.onnx").symlink_to("../blobs/1f")
    (folder / "w").symlink_to("../blobs/2e")
    assert_loads(quench)


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "sibling"])
def test_refuses_a_path_out_of_the_folder(quench, folder, way):
    outside = quench.folder / ("model-2/w" if way == "sibling" else "w")
    outside.parent.mkdir(exist_ok=True)
    outside.write_bytes(W.tobytes())
    (folder / "link").symlink_to(outside)
    save(folder / "m.onnx", {"parent": "a/../../w", "absolute": outside}.get(way, "link"))
    assert "is outside the model's folder" in refusal(quench)


@pytest.mark.parametrize(
    ("location", "fields", "cause"),
    [
        ("absent", {}, "'absent' is missing"),
        (".", {}, "is not a file"),
        ("w", {"offset": 4}, "is truncated"),
        ("w", {"offset": -4}, "has the offset '-4'"),
        ("w", {"length": 8}, "needs 12 bytes"),
    ],
)
def test_says_what_is_wrong_with_the_data(quench, folder, location, fields, cause):
    (folder / "w").write_bytes(W.tobytes())
    save(folder / "m.onnx", location, **fields)
    message = refusal(quench)
    assert "tensor 'x1'" in message
    assert cause in message
