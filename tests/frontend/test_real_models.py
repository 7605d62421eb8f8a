"""Each published model compiles as it is, and gives what ONNX Runtime gives."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from benchmarks import catalog
from benchmarks.peer import sqnr_db
from tests.frontend.cases import ENGINES, session

pytestmark = pytest.mark.skipif(
    not os.environ.get(catalog.DATA_VARIABLE), reason=f"{catalog.DATA_VARIABLE} is not set"
)

MIN_SQNR_DB = 70
FRAMES = 200
SAMPLE_RATE = 16000
FLOAT_IMAGE_MODELS = [*catalog.SIX_CNNS, "openseeface-landmarks", "cct-xs-plate"]


class Published:
    """A model of the test data, compiled to model.qm."""

    def __init__(self, quench, name, *flags):
        folder = catalog.data_folder().resolve() / "models"
        self.entry = json.loads((folder / "models.json").read_text(encoding="utf-8-sig"))[name]
        self.path = folder / f"{name}.onnx"
        self.session = session(self.path)
        for each in self.entry["inputs"]:
            if each["shape"]:
                flags = (*flags, "--shape", f"{each['name']}={'x'.join(map(str, each['shape']))}")
        quench("compile", self.path, "-o", "model.qm", *flags)

    def expected(self, inputs):
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, inputs), strict=True))

    def photos(self):
        (port,) = self.entry["inputs"]
        image = self.entry["image"]
        levels = (tuple(np.ravel(image[key])) for key in ("mean", "std"))
        form = (tuple(port["shape"]), image["layout"], *levels, image["colour"], image["resize"])
        model = catalog.Model(self.path.stem, self.path, port["name"], *form)
        samples = catalog.samples(model, None, "evaluation").astype(port["dtype"])
        return [{port["name"]: sample[None]} for sample in samples]


def assert_matches(actual, expected):
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        assert sqnr_db(array, actual[name]) >= MIN_SQNR_DB, name


@pytest.mark.parametrize("name", FLOAT_IMAGE_MODELS)
def test_a_float_model_matches_on_a_photo(quench, name):
    model = Published(quench, name)
    photo = model.photos()[-3]
    for engine in ENGINES:
        assert_matches(quench.run(photo, "--engine", engine), model.expected(photo))


@pytest.mark.parametrize("name", ["squeezenet-fp16", "mobilenetv2-qdq"])
def test_a_classifier_of_low_precision_agrees_on_clear_photos(quench, name):
    model = Published(quench, name)
    clear = 0
    for photo in model.photos():
        ((output, scores),) = model.expected(photo).items()
        second, first = np.sort(scores, axis=None)[-2:]
        if first > 2 * second:
            clear += 1
            assert quench.run(photo)[output].argmax() == scores.argmax()
    assert clear >= 5


def test_magika_matches_on_source_code(quench):
    model = Published(quench, "magika")
    source = Path(__file__).read_bytes().strip()
    ends = {"bytes": np.array([list(source[:1024] + source[-1024:])], np.int32)}
    for engine in ENGINES:
        assert_matches(quench.run(ends, "--engine", engine), model.expected(ends))


def voice(length):
    """Bursts of harmonics with a wandering pitch, over faint noise."""
    time = np.arange(length) / SAMPLE_RATE
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(5 * time)) / SAMPLE_RATE
    harmonics = sum(np.sin(k * phase) / k for k in range(1, 20))
    noise = np.random.default_rng(0).normal(size=length)
    return (0.2 * harmonics * np.maximum(np.sin(9 * time), 0) + 0.01 * noise).astype(np.float32)


def assert_streams_alike(quench, model, frames, feedback, fixed):
    """`feedback` names the output that each state comes from. Each side feeds back its own."""
    shapes = {each["name"]: each["shape"] for each in model.entry["inputs"]}

    def stream(step):
        state = {name: np.zeros(shapes[name], np.float32) for name in feedback}
        history = []
        for frame in frames:
            history.append(step(frame | state))
            state = {name: history[-1][output] for name, output in feedback.items()}
        return {name: np.stack([each[name] for each in history]) for name in history[0]}

    assert len(frames) == FRAMES
    assert_matches(stream(quench.run), stream(lambda inputs: model.expected(inputs | fixed)))


def test_silero_matches_with_its_state_fed_back(quench):
    rate = np.array(SAMPLE_RATE)
    np.save(quench.folder / "rate.npy", rate)
    model = Published(quench, "silero-vad", "--const", "sr=rate.npy")
    windows = np.lib.stride_tricks.sliding_window_view(voice(64 + 512 * FRAMES), 576)[::512]
    frames = [{"input": window[None]} for window in windows]
    assert_streams_alike(quench, model, frames, {"state": "stateN"}, {"sr": rate})


def test_silero_takes_its_sample_rate_at_run_time(quench):
    model = Published(quench, "silero-vad")
    state = np.zeros((2, 1, 128), np.float32)
    inputs = {"input": voice(2000)[None, -576:], "state": state, "sr": np.array(SAMPLE_RATE)}
    for engine in ENGINES:
        assert_matches(quench.run(inputs, "--engine", engine), model.expected(inputs))


def test_gtcrn_matches_with_its_caches_fed_back(quench):
    model = Published(quench, "gtcrn")
    windows = np.lib.stride_tricks.sliding_window_view(voice(256 * (FRAMES + 1)), 512)[::256]
    spectra = np.fft.rfft(windows * np.sqrt(np.hanning(513)[:-1])).astype(np.complex64)
    frames = [{"mix": spectrum.view(np.float32).reshape(1, 257, 1, 2)} for spectrum in spectra]
    feedback = {f"{kind}_cache": f"{kind}_cache_out" for kind in ("conv", "tra", "inter")}
    assert_streams_alike(quench, model, frames, feedback, {})
