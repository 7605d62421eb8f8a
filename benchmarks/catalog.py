"""The real models that tests and benchmarks run, and the samples that they are fed."""

import json
import os
import random
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.export_models import EXPORTERS, INPUT_NAME, SOURCES

DATA_VARIABLE = "QUENCH_TEST_DATA"
SIX_CNNS = (
    "ultraface-rfb-320",
    "yunet-n-320",
    "yolox-nano",
    "deeplabv3-257",
    "espcn-x3",
    "ppocr-cls",
)
TEXT_MODELS = {"ppocr-cls"}
# The classifier is sure of most lines, so its SQNR rests on the few that it doubts.
TEXT_LINES = {"calibration": 32, "evaluation": 256}
LETTERBOX_GRAY = (114, 114, 114)

Split = Literal["calibration", "evaluation"]
Samples = npt.NDArray[np.float32]


@dataclass(frozen=True)
class Model:
    """An ONNX model with one image input, whose values are (pixel - mean) / std."""

    name: str
    path: Path
    input_name: str
    shape: tuple[int, ...]
    layout: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    color: str
    resize: str

    @property
    def image_size(self) -> tuple[int, int]:
        """Width and height."""
        return self.shape[self.layout.index("W")], self.shape[self.layout.index("H")]

    def compile_flags(self) -> list[str]:
        """What `quench compile` needs to fix the input's shape and read images for it."""
        return [
            *("--shape", f"{self.input_name}={'x'.join(map(str, self.shape))}"),
            *("--mean", ",".join(map(str, self.mean))),
            *("--std", ",".join(map(str, self.std))),
            *("--color", self.color),
            *("--resize", self.resize),
        ]


def data_folder(data_dir: Path | None = None) -> Path:
    """The folder with models/ and photos/: `data_dir`, or else what QUENCH_TEST_DATA names."""
    folder = data_dir or os.environ.get(DATA_VARIABLE)
    if not folder:
        raise FileNotFoundError(f"set {DATA_VARIABLE} to the folder with models/ and photos/")
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"the test data folder {folder} does not exist")
    return Path(folder)


def image_model(name: str, data_dir: Path | None = None) -> Model:
    """As models.json describes it."""
    folder = data_folder(data_dir) / "models"
    entry = json.loads((folder / "models.json").read_text(encoding="utf-8-sig"))[name]
    (model_input,) = entry["inputs"]
    image = entry["image"]
    return Model(
        name=name,
        path=folder / f"{name}.onnx",
        input_name=model_input["name"],
        shape=tuple(model_input["shape"]),
        layout=image["layout"],
        mean=tuple(np.ravel(image["mean"]).tolist()),
        std=tuple(np.ravel(image["std"]).tolist()),
        color=image["colour"],
        resize=image["resize"],
    )


def six_cnns(data_dir: Path | None = None) -> list[Model]:
    return [image_model(name, data_dir) for name in SIX_CNNS]


def exported(models_dir: Path) -> list[Model]:
    """Those of export_models.py's models that the folder holds, named after their files."""
    return [
        Model(path.stem, path, INPUT_NAME, of.shape, "NCHW", of.mean, of.std, "rgb", "crop")
        for name, of in SOURCES.items()
        for suffix in EXPORTERS.values()
        if (path := models_dir / f"{name}{suffix}.onnx").is_file()
    ]


def samples(model: Model, data_dir: Path | None, split: Split) -> Samples:
    """Inputs for the model, stacked in place of its batch axis."""
    images = text_lines(split) if model.name in TEXT_MODELS else photos(data_dir, split)
    return np.stack([preprocess(model, image) for image in images])


def photos(data_dir: Path | None, split: Split) -> list[Image.Image]:
    folder = data_folder(data_dir) / "photos" / split
    images = []
    for path in sorted(folder.glob("*.jpg")):
        with Image.open(path) as image:
            images.append(ImageOps.exif_transpose(image).convert("RGB"))
    if not images:
        raise FileNotFoundError(f"{folder} holds no .jpg photos")
    return images


def text_lines(split: Split) -> list[Image.Image]:
    """Dark words on light paper. Every second line is upside down."""
    generator = random.Random(split)

    def word() -> str:
        letters = "".join(generator.choices(string.ascii_lowercase, k=generator.randint(3, 7)))
        return generator.choice([letters, letters.title(), str(generator.randrange(10000))])

    def color(low: int, high: int) -> tuple[int, ...]:
        return tuple(generator.randint(low, high) for _ in range(3))

    lines = []
    for index in range(TEXT_LINES[split]):
        words = f"{word()} {word()}"
        font = ImageFont.load_default(generator.randint(22, 40))
        left, top, right, bottom = map(int, font.getbbox(words))
        margin = generator.randint(3, 8)
        size = (right - left + 2 * margin, bottom - top + 2 * margin)
        line = Image.new("RGB", size, color(190, 255))
        ImageDraw.Draw(line).text((margin - left, margin - top), words, color(0, 80), font)
        lines.append(line.rotate(180 * (index % 2)))
    return lines


def preprocess(model: Model, image: Image.Image) -> Samples:
    """One input without its batch axis, made as docs/data.md describes but with Pillow."""
    converted = image.convert("L" if model.color == "gray" else "RGB")
    pixels = np.atleast_3d(np.asarray(_fit(converted, model.image_size, model.resize), np.float32))
    if model.color == "bgr":
        pixels = pixels[..., ::-1]
    values = (pixels - np.array(model.mean, np.float32)) / np.array(model.std, np.float32)
    axes = ["HWC".index(axis) for axis in model.layout.removeprefix("N")]
    return np.ascontiguousarray(values.transpose(axes), np.float32)


def _fit(image: Image.Image, size: tuple[int, int], resize: str) -> Image.Image:
    if resize == "stretch":
        return image.resize(size, Image.Resampling.BILINEAR)
    width, height = size
    candidates = [
        (max(image.width * height // image.height, 1), height),
        (width, max(image.height * width // image.width, 1)),
    ]
    # One candidate covers the input, and the other fits inside it.
    inside, covering = sorted(candidates)
    if resize == "letterbox":
        canvas = Image.new("RGB", size, LETTERBOX_GRAY).convert(image.mode)
        canvas.paste(image.resize(inside, Image.Resampling.BILINEAR))
        return canvas
    left, top = (covering[0] - width) // 2, (covering[1] - height) // 2
    scaled = image.resize(covering, Image.Resampling.BILINEAR)
    return scaled.crop((left, top, left + width, top + height))
