"""The models of the accuracy and speed benchmarks, each with its samples."""

import enum
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks import catalog, export_models, feeds
from benchmarks.catalog import Split
from benchmarks.engines import Sample
from benchmarks.feeds import Feed, Shapes
from benchmarks.work import Work

MOBILE_CLASSIFIERS = ("mobilenetv2", "mobilenetv3", "efficientnet-lite0")
# The accuracy benchmark's, with the costliest last.
QUANTIZED = (
    *catalog.SIX_CNNS,
    *MOBILE_CLASSIFIERS,
    *("resnet18", "resnet50", "minilm", "distilbert", "vit-base"),
)
# The speed benchmark's.
MAIN = (
    *catalog.SIX_CNNS,
    *("resnet18", "resnet50", "mobilenetv2", "mobilenetv2-qdq"),
    *("cct-xs-plate", "magika", "gtcrn", "silero-vad", "minilm", "vit-base"),
)
# No kernel was written for these, so they show whether gains carry over. docs/benchmarks.md says
# which of them the AVX2 kernels were tuned on.
HELD_OUT = ("mobilenetv3", "efficientnet-lite0", "openseeface-landmarks", "distilbert")
NAMES = (*MAIN, *HELD_OUT)
VIT_LEVELS = (127.5,)
SILERO_CONSTANTS = {"sr": 16000}


class Int8(enum.Enum):
    """Where a model's int8 form comes from."""

    NONE = enum.auto()
    CALIBRATED = enum.auto()
    # The file is quantized already, so there is no f32 form.
    IMPORTED = enum.auto()


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    shapes: Shapes
    feed: Feed
    int8: Int8 = Int8.CALIBRATED
    transformer: bool = False
    # Its result is the mean of its tokens' vectors.
    embedding: bool = False
    # Integer inputs that every engine gets as constants.
    constants: dict[str, int] = field(default_factory=dict)

    @property
    def precisions(self) -> list[str]:
        if self.int8 is Int8.CALIBRATED:
            return ["f32", "int8"]
        return ["f32" if self.int8 is Int8.NONE else "int8"]

    @property
    def classifier(self) -> bool:
        """Whether its samples have labels. Those of a model with random weights have none."""
        return self.feed.labels is not None and not self.embedding

    def samples(self, work: Work, split: Split) -> Path:
        """A file that `quench` takes as DATA. It is also linked as samples/NAME/SPLIT."""
        name = f"{split}.npy" if len(self.shapes) == 1 else f"{split}.npz"

        def write(path: Path) -> None:
            arrays = self.feed.make(split)
            if len(arrays) == 1:
                np.save(path, arrays[0])
            else:
                np.savez(path, allow_pickle=False, **dict(zip(self.shapes, arrays, strict=True)))

        path = work.file(name, self.feed.ingredients, write)
        work.link(f"samples/{self.name}/{name}", path)
        return path

    def read(self, work: Work, split: Split) -> list[Sample]:
        path = self.samples(work, split)
        if len(self.shapes) == 1:
            arrays = [np.load(path, mmap_mode="c")]
        else:
            with np.load(path) as archive:
                arrays = [archive[name] for name in self.shapes]
        rows = zip(*map(np.asarray, arrays), strict=True)
        return [dict(zip(self.shapes, row, strict=True)) for row in rows]

    def labels(self, work: Work) -> Path | None:
        """The classes of the evaluation samples, for a trained classifier."""
        labels = self.feed.labels
        if labels is None or not self.classifier:
            return None
        path = work.file("labels.npy", self.feed.ingredients, lambda out: np.save(out, labels()))
        work.link(f"samples/{self.name}/labels.npy", path)
        return path


@dataclass(frozen=True)
class Folders:
    """Where models and data are, under the names of the options that give them."""

    data: Path | None = None
    models: Path | None = None
    imagenet: Path | None = None
    sst2: Path | None = None

    def need(self, option: str) -> Path:
        folder: Path | None = getattr(self, option)
        if folder is None:
            raise FileNotFoundError(f"it needs --{option}")
        return _existing(folder)


def workload(name: str, folders: Folders) -> Workload:
    """Raises FileNotFoundError if the model or its data is missing."""
    if name not in export_models.NAMES:
        return _published(name, catalog.data_folder(folders.data))
    path = _existing(folders.need("models") / f"{name}.onnx")
    if name in export_models.SOURCES:
        return _timm_classifier(name, path, folders)
    if name == "vit-base":
        feed = feeds.imagenet(folders.need("imagenet"), VIT_LEVELS, VIT_LEVELS, None)
        return Workload(name, path, export_models.TRANSFORMERS[name].inputs, feed, transformer=True)
    embedding = name == "minilm"
    inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if embedding else [])]
    tokenizer = _existing(path.with_name(export_models.TOKENIZER_FILE))
    feed = feeds.sentences(folders.need("sst2"), tokenizer, inputs)
    shapes: Shapes = dict.fromkeys(inputs, (1, feeds.TOKENS))
    return Workload(name, path, shapes, feed, transformer=True, embedding=embedding)


def _existing(path: Path) -> Path:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    return path


def _timm_classifier(name: str, path: Path, folders: Folders) -> Workload:
    source = export_models.SOURCES[name]
    if export_models.is_untrained(path):
        (model,) = (each for each in catalog.exported(path.parent) if each.name == name)
        feed = feeds.pictures(model, catalog.data_folder(folders.data), "float32")
    else:
        feed = feeds.imagenet(folders.need("imagenet"), source.mean, source.std, source.crop)
    return Workload(name, path, {export_models.INPUT_NAME: source.shape}, feed)


def _published(name: str, data: Path) -> Workload:
    entry = json.loads((data / "models" / "models.json").read_text(encoding="utf-8-sig"))[name]
    constants = SILERO_CONSTANTS if name == "silero-vad" else {}
    ports = [port for port in entry["inputs"] if port["name"] not in constants]
    shapes = {port["name"]: tuple(port["shape"]) for port in ports}
    elements = [port["dtype"] for port in ports]
    if "image" in entry:
        feed = feeds.pictures(catalog.image_model(name, data), data, elements[0])
    else:
        feed = feeds.noise(shapes, elements)
    int8 = Int8.CALIBRATED if name in catalog.SIX_CNNS else Int8.NONE
    if name == "mobilenetv2-qdq":
        int8 = Int8.IMPORTED
    path = _existing(data / "models" / f"{name}.onnx")
    return Workload(name, path, shapes, feed, int8, constants=constants)
