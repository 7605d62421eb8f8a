"""examples/classify, against the installed runtime."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from tests.support.installation import is_sanitized
from tests.support.manual import follow


@pytest.fixture(scope="module")
def built(installation, root):
    follow("examples/classify/README.md", installation, root)
    return root / "build-classify"


@pytest.mark.parametrize("program", ["classify", "classify_static", "plain"])
def test_it_gives_onnx_runtimes_class_for_photos_of_any_size(installation, root, built, program):
    peer = onnxruntime.InferenceSession(root / "examples/fashion/model.onnx")
    for index, image in enumerate(np.load(root / "examples/fashion/test.npy")[:4]):
        [scores] = peer.run(None, {"image": image.reshape(1, 1, 28, 28).astype(np.float32)})
        photo = Image.fromarray(image.reshape(28, 28)).resize((28 * (index + 1), 56))
        photo.convert("RGB").save(built / "photo.jpg", quality=95)
        printed = installation.run(built / program, built / "fashion.qm", built / "photo.jpg")
        assert printed.startswith(f"class {scores.argmax()},")


def test_only_the_static_program_does_without_the_shared_library(installation, built):
    assert "libquench_runtime" in installation.run("readelf", "-d", built / "classify")
    assert "libquench_runtime" not in installation.run("readelf", "-d", built / "classify_static")


@pytest.mark.skipif(is_sanitized(), reason="these link dynamically")
def test_pkg_config_has_all_that_a_static_link_needs(installation, root, built):
    flags = installation.run("pkg-config", "--static", "--cflags", "--libs", "quench").split()
    source = root / "examples/classify/classify.c"
    installation.run("cc", "-static", source, "-o", built / "alone", *flags)
    photo = root / "examples/classify/boot.png"
    assert installation.run(built / "alone", built / "fashion.qm", photo).startswith("class 9,")


def test_it_says_what_is_wrong_with_its_input(installation, root, built):
    classify, photo = built / "classify", root / "examples/classify/boot.png"
    installation.run(
        "quench", "compile", root / "examples/fashion/model.onnx", "-o", built / "f.qm"
    )
    assert "--frame" in installation.run(classify, built / "f.qm", photo, status=2)
    assert "none.png" in installation.run(classify, built / "fashion.qm", "none.png", status=2)
    assert "boot.png" in installation.run(classify, photo, photo, status=2)
