"""Downloads pretrained classifiers and transformers, and exports them to ONNX.

    pip install -r benchmarks/requirements-export.txt
    python -m benchmarks.export_models FOLDER [NAME...] [--exporter dynamo] [--untrained]

PyTorch is imported only to export, so the table of models can be read without it.
"""

import argparse
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

INPUT_NAME = "input"


@dataclass(frozen=True)
class Source:
    """A timm model on the Hugging Face hub, and the normalization it was trained with (0..255)."""

    repository: str
    mean: tuple[float, ...] = (123.675, 116.28, 103.53)
    std: tuple[float, ...] = (58.395, 57.12, 57.375)
    shape: tuple[int, ...] = (1, 3, 224, 224)
    # The share of a photo's shorter side that the model sees, from its published configuration.
    crop: float = 0.875


SOURCES = {
    "resnet18": Source("timm/resnet18.a1_in1k", crop=0.95),
    "resnet50": Source("timm/resnet50.a1_in1k", crop=0.95),
    "mobilenetv2": Source("timm/mobilenetv2_100.ra_in1k"),
    "mobilenetv3": Source("timm/mobilenetv3_large_100.ra_in1k"),
    "efficientnet-lite0": Source("timm/tf_efficientnet_lite0.in1k", (127.5,), (127.5,)),
}
# With this key in its metadata, a model has seeded random weights: it has a speed, but no accuracy.
UNTRAINED_KEY = "untrained"


@dataclass(frozen=True)
class Transformer:
    """A model of the transformers library. Inputs of rank 2 are integers, and the rest floats."""

    repository: str
    class_name: str
    inputs: dict[str, tuple[int, ...]]
    outputs: tuple[str, ...]
    # The part to export, as a path of attributes. Empty for the whole model.
    part: str = ""


TRANSFORMERS = {
    "distilbert": Transformer(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "DistilBertForSequenceClassification",
        {"input_ids": (1, 128), "attention_mask": (1, 128)},
        ("logits",),
    ),
    "vit-base": Transformer(
        "google/vit-base-patch16-224",
        "ViTForImageClassification",
        {"pixel_values": (1, 3, 224, 224)},
        ("logits",),
    ),
    "whisper-tiny-encoder": Transformer(
        "openai/whisper-tiny",
        "WhisperModel",
        {"input_features": (1, 80, 3000)},
        ("last_hidden_state",),
        part="encoder",
    ),
    "detr": Transformer(
        "facebook/detr-resnet-50",
        "DetrForObjectDetection",
        {"pixel_values": (1, 3, 480, 640)},
        ("logits", "pred_boxes"),
    ),
}
# Models that are published as ONNX: the repository, and the file in it.
PUBLISHED = {"minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")}
# Both text models use BERT's uncased vocabulary, so one tokenizer serves them.
TOKENIZER_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TOKENIZER_FILE = "tokenizer.json"
TEXT_MODELS = ("distilbert", "minilm")
NAMES = [*SOURCES, *TRANSFORMERS, *PUBLISHED]
DEFAULT_NAMES = ["resnet18", "resnet50"]
# PyTorch's two exporters write different graphs for one model. Each maps to its file name suffix.
EXPORTERS = {"legacy": "", "dynamo": "-dynamo"}


def export(
    model: Any, inputs: dict[str, Any], outputs: tuple[str, ...], exporter: str, path: Path
) -> None:
    import torch

    unfinished = path.with_suffix(".partial")
    with torch.no_grad():
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            unfinished,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamo=exporter == "dynamo",
            external_data=False,
        )
    unfinished.replace(path)


def export_classifier(source: Source, exporter: str, path: Path) -> None:
    import timm
    import torch

    model = timm.create_model(f"hf-hub:{source.repository}", pretrained=True)
    export(model, {INPUT_NAME: torch.zeros(source.shape)}, ("logits",), exporter, path)


def export_untrained(source: Source, exporter: str, path: Path) -> None:
    """Batch norms get the statistics of smooth noise, so that activations neither die nor grow."""
    import timm
    import torch

    torch.manual_seed(0)
    model = timm.create_model(Path(source.repository).stem, pretrained=False)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.uniform_(module.weight, 0.5, 1.0)
            torch.nn.init.uniform_(module.bias, 0.5, 1.5)
    _, channels, *size = source.shape
    noise = sum(
        torch.nn.functional.interpolate(torch.randn(8, channels, side, side), size, mode="bilinear")
        for side in (2, 8, 32, 128)
    )
    with torch.no_grad():
        model.train()(noise)
    export(model, {INPUT_NAME: torch.zeros(source.shape)}, ("logits",), exporter, path)
    proto = onnx.load(path)
    proto.metadata_props.add(key=UNTRAINED_KEY, value="true")
    onnx.save(proto, path)


def is_untrained(path: Path) -> bool:
    return any(entry.key == UNTRAINED_KEY for entry in onnx.load(path).metadata_props)


def export_transformer(source: Transformer, exporter: str, path: Path) -> None:
    import torch
    import transformers

    class Positional(torch.nn.Module):  # type: ignore[misc]
        """Takes and gives tuples, which both exporters understand."""

        def __init__(self) -> None:
            super().__init__()
            whole = getattr(transformers, source.class_name).from_pretrained(source.repository)
            self.model = whole.get_submodule(source.part)

        def forward(self, *values: Any) -> tuple[Any, ...]:
            results = self.model(**dict(zip(source.inputs, values, strict=True)))
            return tuple(results[name] for name in source.outputs)

    inputs = {
        name: torch.ones(shape, dtype=torch.int64 if len(shape) == 2 else torch.float32)
        for name, shape in source.inputs.items()
    }
    # Tracing with a mask of all ones would take the branch that ignores the mask.
    if "attention_mask" in inputs:
        inputs["attention_mask"][:, -1] = 0
    export(Positional(), inputs, source.outputs, exporter, path)


def download(repository: str, file: str, path: Path) -> Path:
    import huggingface_hub

    return Path(shutil.copyfile(huggingface_hub.hf_hub_download(repository, file), path))


def obtain(name: str, exporter: str, folder: Path, untrained: bool) -> Path:
    if name in TEXT_MODELS:
        download(TOKENIZER_REPOSITORY, TOKENIZER_FILE, folder / TOKENIZER_FILE)
    if name in PUBLISHED:
        return download(*PUBLISHED[name], folder / f"{name}.onnx")
    path = folder / f"{name}{EXPORTERS[exporter]}.onnx"
    if name in TRANSFORMERS:
        export_transformer(TRANSFORMERS[name], exporter, path)
    elif untrained:
        export_untrained(SOURCES[name], exporter, path)
    else:
        export_classifier(SOURCES[name], exporter, path)
    return path


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the ONNX files go")
    parser.add_argument("names", nargs="*", default=DEFAULT_NAMES, help=", ".join(NAMES))
    parser.add_argument("--exporter", choices=EXPORTERS, default="legacy")
    parser.add_argument(
        "--untrained", action="store_true", help="random weights, for timm's models"
    )
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in NAMES:
            parser.error(f"'{name}' is not one of {', '.join(NAMES)}")
        if arguments.untrained and name not in SOURCES:
            parser.error(f"--untrained applies only to {', '.join(SOURCES)}")

    arguments.folder.mkdir(parents=True, exist_ok=True)
    status = 0
    for name in arguments.names:
        try:
            print(obtain(name, arguments.exporter, arguments.folder, arguments.untrained))
        except ModuleNotFoundError as error:
            parser.error(f"{error}; run: pip install -r benchmarks/requirements-export.txt")
        except OSError as error:
            print(f"error: {name}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
