"""The samples that the benchmarks feed to models: photos, sentences and seeded noise."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import catalog
from benchmarks.catalog import Split
from benchmarks.engines import Array

CALIBRATION_SAMPLES = 100
IMAGENET_CLASSES = 1000
IMAGENET_SIDE = 224
TOKENS = 128
PADDING_TOKEN = 0
NOISE_SAMPLES = 16
NOISE_DEVIATION = 0.1
PRINTABLE_BYTES = (32, 127)

Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Feed:
    """`make` gives an array for each input, in order, with the samples on a new leading axis."""

    # All that the arrays depend on, for the work folder's keys.
    ingredients: tuple[object, ...]
    make: Callable[[Split], list[Array]]
    # The class of each evaluation sample.
    labels: Callable[[], list[int]] | None = None


def pictures(model: catalog.Model, data: Path, element: str) -> Feed:
    """The test data's photos, or lines of text for a model that reads them."""

    def make(split: Split) -> list[Array]:
        return [catalog.samples(model, data, split).reshape(-1, *model.shape).astype(element)]

    form = (model.shape, model.layout, model.mean, model.std, model.color, model.resize)
    return Feed(("pictures", data / "photos", model.name, form, element), make)


def imagenet_classes(split: Split) -> list[int]:
    """Every tenth class calibrates. The order is shuffled, so that any first few are varied."""
    step = IMAGENET_CLASSES // CALIBRATION_SAMPLES
    calibrating = split == "calibration"
    classes = [index for index in range(IMAGENET_CLASSES) if (index % step == 0) == calibrating]
    random.Random(split).shuffle(classes)
    return classes


def imagenet_photos(folder: Path, split: Split) -> list[Path]:
    """The folder has one photo for each class, whose index is the rank of the file's name."""
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg"))
    if len(paths) != IMAGENET_CLASSES:
        raise FileNotFoundError(f"{folder} holds {len(paths)} photos, not one for each class")
    return [paths[index] for index in imagenet_classes(split)]


def fit(image: Image.Image, crop: float | None) -> Image.Image:
    """timm's bicubic centre crop of this share of the shorter side, or ViT's bilinear stretch."""
    if crop is None:
        return image.resize((IMAGENET_SIDE, IMAGENET_SIDE), Image.Resampling.BILINEAR)
    shorter = int(IMAGENET_SIDE / crop)
    width, height = (side * shorter // min(image.size) for side in image.size)
    left, top = (round((side - IMAGENET_SIDE) / 2) for side in (width, height))
    scaled = image.resize((width, height), Image.Resampling.BICUBIC)
    return scaled.crop((left, top, left + IMAGENET_SIDE, top + IMAGENET_SIDE))


def imagenet(
    folder: Path, mean: tuple[float, ...], std: tuple[float, ...], crop: float | None
) -> Feed:
    def load(path: Path) -> Array:
        with Image.open(path) as image:
            pixels = np.asarray(fit(image.convert("RGB"), crop), np.float32)
        values = (pixels - np.array(mean, np.float32)) / np.array(std, np.float32)
        return np.ascontiguousarray(values.transpose(2, 0, 1)[None])

    return Feed(
        ("imagenet", folder, mean, std, crop),
        lambda split: [np.stack([load(path) for path in imagenet_photos(folder, split)])],
        lambda: imagenet_classes("evaluation"),
    )


def sst2_rows(folder: Path, split: Split) -> list[tuple[str, int]]:
    path = folder / ("train.tsv" if split == "calibration" else "test.tsv")
    lines = path.read_text(encoding="utf-8").splitlines()[1:]
    rows = [(text.strip(), int(label)) for text, label in (line.split("\t") for line in lines)]
    if split == "evaluation":
        return rows
    # Most training rows are fragments of a few words, unlike what the model will see.
    whole = [row for row in rows if row[0].endswith(" .")]
    return random.Random(split).sample(whole, CALIBRATION_SAMPLES)


def sentences(folder: Path, tokenizer_path: Path, inputs: list[str]) -> Feed:
    """SST-2's, padded to a fixed length."""

    def make(split: Split) -> list[Array]:
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_path))
        rows = sst2_rows(folder, split)
        ids = np.full((len(rows), 1, TOKENS), PADDING_TOKEN, np.int64)
        for padded, (text, _) in zip(ids, rows, strict=True):
            tokens = tokenizer.encode(text).ids[:TOKENS]
            padded[0, : len(tokens)] = tokens
        columns = {
            "input_ids": ids,
            "attention_mask": (ids != PADDING_TOKEN).astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
        }
        return [columns[name] for name in inputs]

    return Feed(
        ("sentences", folder, tokenizer_path, inputs),
        make,
        lambda: [label for _, label in sst2_rows(folder, "evaluation")],
    )


def noise(shapes: Shapes, elements: list[str]) -> Feed:
    """For models that are only timed. Integer inputs get the bytes of printable text."""

    def make(split: Split) -> list[Array]:
        generator = np.random.default_rng(list(split.encode()))

        def values(shape: tuple[int, ...], element: str) -> Array:
            size = (NOISE_SAMPLES, *shape)
            if np.dtype(element).kind == "f":
                return generator.normal(0, NOISE_DEVIATION, size).astype(element)
            return generator.integers(*PRINTABLE_BYTES, size).astype(element)

        return [values(*port) for port in zip(shapes.values(), elements, strict=True)]

    return Feed(("noise", shapes, elements), make)
