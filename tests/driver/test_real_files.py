"""Files as people really have them give the clean file's result, or a message with the cause."""

import json
import zipfile

import numpy as np
import onnx
import pytest
from PIL import ExifTags, Image

from benchmarks.product import has_package
from tests.support.onnx_graph import Graph, identity

FAILED_DOWNLOADS = {
    "a Git LFS pointer": (
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 12345\n"
    ),
    "a web page": '\n\n\n<!DOCTYPE html>\n<html lang="en">\n<head><title>model · main</title>\n',
}
SHAPE = (1, 3, 8, 16)


@pytest.fixture
def echo(quench):
    """Gives the values that a file of data feeds to a model."""
    quench.compile(identity(SHAPE))

    def read(name):
        quench("run", "model.qm", name, "-o", "result.npz")
        return quench.load("result.npz")["y"].reshape(SHAPE)

    return read


def test_every_form_of_image_in_a_folder_gives_its_pixels(quench, echo):
    # Two flat blocks, which JPEG and a palette both keep.
    blocks = np.array([[[200, 40, 90], [10, 120, 250]]], np.uint8)
    colour = Image.fromarray(blocks.repeat(8, 0).repeat(8, 1))
    gray = colour.convert("L")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    jpeg = {"format": "JPEG", "quality": 100, "subsampling": 0}
    forms = {
        "gray.png": (gray, {}),
        "gray 16-bit.png": (Image.fromarray(np.asarray(gray).astype(np.uint16) * 257), {}),
        "palette.png": (colour.quantize(2), {}),
        "alpha.png": (colour.convert("RGBA"), {}),
        "cmyk.jpg": (colour.convert("CMYK"), jpeg),
        "progressive.jpeg": (colour, jpeg | {"progressive": True}),
        "turned.jpg": (colour.rotate(90, expand=True), jpeg | {"exif": exif}),
        "plain.bmp": (colour, {}),
        "with alpha.bmp": (colour.convert("RGBA"), {}),
        "UPPER.JPG": (colour, jpeg),
        "wrong.jpg": (colour, {"format": "PNG"}),
        "été/写真/猫.png": (colour, {}),
    }
    folder = quench.folder / "photos"
    (folder / "été/写真").mkdir(parents=True)
    for name, (image, options) in forms.items():
        image.save(folder / name, **options)
    for stray in (".DS_Store", "._plain.bmp", "Thumbs.db", "été/notes.txt"):
        (folder / stray).write_bytes(b"\0\0\0\1Bud1")
    quench("run", "model.qm", "photos", "-o", "results")

    assert len(list((quench.folder / "results").rglob("*.npz"))) == len(forms)
    for name, (_, options) in forms.items():
        pixels = np.asarray((gray if name.startswith("gray") else colour).convert("RGB"))
        result = quench.load((quench.folder / "results" / name).with_suffix(".npz"))["y"]
        loss = 2 if "quality" in options else 0
        np.testing.assert_allclose(result[0].transpose(1, 2, 0), pixels, atol=loss, err_msg=name)
    assert echo("photos/wrong.jpg")[0, :, 0, 0].tolist() == [200, 40, 90]


def test_every_form_of_array_gives_its_values(quench, echo, monkeypatch):
    clean = np.random.default_rng(0).normal(size=SHAPE).astype(np.float32)
    # Makes every size and offset of an archive take its ZIP64 form.
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    for array in (
        clean[0],
        np.asfortranarray(clean),
        clean.astype(">f4"),
        clean.astype(np.float64),
        np.asfortranarray(clean[0].astype(">f8")),
    ):
        np.save(quench.folder / "x.npy", array)
        np.savez(quench.folder / "stored.npz", x=array)
        np.savez_compressed(quench.folder / "compressed.npz", x=array)
        assert b"PK\6\6" in (quench.folder / "stored.npz").read_bytes()
        for name in ("x.npy", "stored.npz", "compressed.npz"):
            np.testing.assert_array_equal(echo(name), clean)

    np.savez(quench.folder / "objects.npz", x=clean.astype(object))
    assert "pickle" in quench.refusal("run", "model.qm", "objects.npz", "-o", "result.npz")


# Each kind of JSON file: the command that writes it, one that reads it, and a key to misspell.
COMPILE = "compile model.onnx --calib calibration.npz -o out"
JSON_FILES = {
    "rules.json": (None, f"{COMPILE} --rules rules.json", "precision"),
    "scheme.json": (
        f"{COMPILE} --save-scheme scheme.json",
        "compile model.onnx -o out --scheme scheme.json",
        "tensors",
    ),
    "tuning.json": (
        f"{COMPILE} --autotune --tuning tuning.json",
        f"{COMPILE} --tuning tuning.json",
        "processors",
    ),
    "parts/split.json": (
        "split model.onnx --parts 2 -o parts",
        "run parts/split.json calibration.npz -o out",
        "states",
    ),
}


@pytest.mark.usefixtures("classifier")
@pytest.mark.parametrize("name", JSON_FILES)
def test_json_is_read_as_editors_save_it(quench, name):
    write, read, key = JSON_FILES[name]
    file, result = quench.folder / name, quench.folder / "out"
    if write:
        quench(*write.split())
    else:
        file.write_text(json.dumps([{"node": "first", "precision": "f32"}], indent=1))
    clean = file.read_text()
    quench(*read.split())
    expected = result.read_bytes()

    for encoding in ("utf-8-sig", "utf-16"):
        file.write_text(clean, encoding, newline="\r\n")
        result.unlink()
        quench(*read.split())
        assert result.read_bytes() == expected
    file.write_text(clean.replace(f'"{key}"', f'"{key[:-1]}"'))
    assert f"the nearest is '{key}'" in quench.refusal(*read.split())


@pytest.mark.usefixtures("classifier")
@pytest.mark.parametrize("kind", FAILED_DOWNLOADS)
def test_a_failed_download_is_called_what_it_is(quench, kind):
    for name, command in [
        ("bad.onnx", "compile {} -o out"),
        ("bad.qm", "inspect {}"),
        ("bad.npy", "run model.qm {} -o out"),
        ("bad.npz", "run model.qm {} -o out"),
        ("bad.jpg", "run model.qm {} -o out"),
        ("bad.csv", "compare model.onnx model.qm --data calibration.npz --labels {}"),
        ("bad.json", COMPILE + " --rules {}"),
        ("bad.json", COMPILE + " --tuning {}"),
        ("bad.json", "compile model.onnx -o out --scheme {}"),
        ("bad.json", "run {} calibration.npz -o out"),
        *([("bad.json", "tune {} -o out")] if has_package() else []),
    ]:
        (quench.folder / name).write_text(FAILED_DOWNLOADS[kind], "utf-8")
        assert f"{name}: is {kind}" in quench.refusal(*command.format(name).split()), command


@pytest.mark.parametrize("kind", FAILED_DOWNLOADS)
@pytest.mark.parametrize("elements", [4, 4000])
def test_a_failed_download_is_not_taken_for_weights(quench, kind, elements):
    graph = Graph()
    graph.output(graph.op("Mul", graph.input([elements]), graph.weights(elements)))
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(graph.model, quench.folder / "model.onnx", **external)
    (quench.folder / "weights").write_text(FAILED_DOWNLOADS[kind], "utf-8")
    assert f"weights is {kind}" in quench.refusal("compile", "model.onnx", "-o", "out")
