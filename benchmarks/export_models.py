"""Downloads pretrained timm classifiers and exports them to ONNX.

    pip install -r benchmarks/requirements-export.txt
    python -m benchmarks.export_models FOLDER [NAME...] [--exporter dynamo]

PyTorch is imported only to export, so the table of models can be read without it.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

INPUT_NAME = "input"


@dataclass(frozen=True)
class Source:
    """A model on the Hugging Face hub, and the normalization it was trained with (0..255)."""

    repository: str
    mean: tuple[float, ...] = (123.675, 116.28, 103.53)
    std: tuple[float, ...] = (58.395, 57.12, 57.375)
    shape: tuple[int, ...] = (1, 3, 224, 224)


SOURCES = {
    "resnet18": Source("timm/resnet18.a1_in1k"),
    "resnet50": Source("timm/resnet50.a1_in1k"),
    "mobilenetv2": Source("timm/mobilenetv2_100.ra_in1k"),
    "mobilenetv3": Source("timm/mobilenetv3_large_100.ra_in1k"),
    "efficientnet-lite0": Source("timm/tf_efficientnet_lite0.in1k", (127.5,), (127.5,)),
}
DEFAULT_NAMES = ["resnet18", "resnet50"]
# PyTorch's two exporters write different graphs for one model. Each maps to its file name suffix.
EXPORTERS = {"legacy": "", "dynamo": "-dynamo"}


def export(source: Source, exporter: str, path: Path) -> None:
    import timm
    import torch

    model = timm.create_model(f"hf-hub:{source.repository}", pretrained=True).eval()
    unfinished = path.with_suffix(".partial")
    torch.onnx.export(
        model,
        (torch.zeros(source.shape),),
        unfinished,
        input_names=[INPUT_NAME],
        output_names=["logits"],
        dynamo=exporter == "dynamo",
        external_data=False,
    )
    unfinished.replace(path)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the ONNX files go")
    parser.add_argument("names", nargs="*", default=DEFAULT_NAMES, help=", ".join(SOURCES))
    parser.add_argument("--exporter", choices=EXPORTERS, default="legacy")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in SOURCES:
            parser.error(f"'{name}' is not one of {', '.join(SOURCES)}")

    arguments.folder.mkdir(parents=True, exist_ok=True)
    status = 0
    for name in arguments.names:
        path = arguments.folder / f"{name}{EXPORTERS[arguments.exporter]}.onnx"
        try:
            export(SOURCES[name], arguments.exporter, path)
            print(path)
        except ModuleNotFoundError as error:
            parser.error(f"{error}; run: pip install -r benchmarks/requirements-export.txt")
        except OSError as error:
            print(f"error: {SOURCES[name].repository}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
