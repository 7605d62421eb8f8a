"""Real models keep the layers and tensors that saved schemes, statistics and rules name.

The digests are those of the first release, and stay as they are. docs/architecture.md says how to
change a pass that they depend on.
"""

import json

import numpy as np
import pytest

from benchmarks import catalog

DIGESTS = {
    "cct-xs-plate": "dd245dc8c5801d72",
    "deeplabv3-257": "a65901584dc2da41",
    "espcn-x3": "7928cdc0dcb0db76",
    "gtcrn": "80e2f08fe8499529",
    "magika": "99dcdb9224011f51",
    "openseeface-landmarks": "b4b999e13946bef2",
    "ppocr-cls": "f6d0e568a9cd8947",
    "silero-vad": "a6eca6e57e72abf9",
    "squeezenet-fp16": "0ed35b5d07c33bef",
    "ultraface-rfb-320": "e88923f1bbaba087",
    "yolox-nano": "45e26694092ff718",
    "yunet-n-320": "a2b0b0da7e770d00",
}


@pytest.mark.parametrize("name", DIGESTS)
def test_the_graph_that_is_quantized_has_not_changed(quench, name):
    folder = catalog.data_folder() / "models"
    flags = ["--precision", "int8_weights", "--save-scheme", "scheme.json"]
    for port in json.loads((folder / "models.json").read_text("utf-8-sig"))[name]["inputs"]:
        if port["name"] == "sr":
            np.save(quench.folder / "rate.npy", np.int64(16000))
            flags += ["--const", "sr=rate.npy"]
        else:
            flags += ["--shape", f"{port['name']}={'x'.join(map(str, port['shape']))}"]
    quench("compile", folder / f"{name}.onnx", "--save-after", "quantize", "-o", "m.mlirbc", *flags)
    assert json.loads((quench.folder / "scheme.json").read_text())["graph"] == DIGESTS[name]
