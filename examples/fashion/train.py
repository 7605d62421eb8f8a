"""Trains the bundled Fashion-MNIST classifier, and writes it with its sample data.

Needs PyTorch and Debian's dataset-fashion-mnist. It takes under two minutes on one core.
"""

import argparse
import gzip
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import torch
from torch import nn

EPOCHS = 4
BATCH = 100
PEAK_LEARNING_RATE = 0.01
CALIBRATION_IMAGES = 100
TEST_IMAGES = 300

Bytes = npt.NDArray[np.uint8]


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    """The images, as N x 1 x 28 x 28, and the labels of "train" or "t10k"."""

    def read_idx(name: str, header_bytes: int) -> Bytes:
        contents = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(contents, np.uint8, offset=header_bytes)

    return read_idx("images-idx3", 16).reshape(-1, 1, 28, 28), read_idx("labels-idx1", 8)


def convolution(inputs: int, outputs: int, size: int, groups: int = 1) -> Any:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    )


class Classifier(nn.Module):  # type: ignore[misc]
    """Takes pixels in 0..255. The first batch norm absorbs their scale."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(1, 16, 3)
        self.widen = convolution(16, 48, 3)
        self.depthwise = convolution(48, 48, 3, groups=48)
        self.pointwise = convolution(48, 48, 1)
        self.last = convolution(48, 64, 3)
        self.head = nn.Linear(64 * 3 * 3, 10)

    def forward(self, image: Any) -> Any:
        features = nn.functional.max_pool2d(self.stem(image).relu(), 2)
        features = nn.functional.max_pool2d(self.widen(features).relu(), 2)
        features = (features + self.pointwise(self.depthwise(features).relu())).relu()
        features = nn.functional.avg_pool2d(self.last(features).relu(), 3, stride=2)
        return self.head(features.flatten(1))


def train(model: Classifier, images: Bytes, labels: Bytes) -> None:
    inputs = torch.tensor(images).float()
    targets = torch.tensor(labels).long()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, PEAK_LEARNING_RATE, total_steps=EPOCHS * len(inputs) // BATCH
    )
    for epoch in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            loss = nn.functional.cross_entropy(model(inputs[batch]), targets[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1} of {EPOCHS}: loss {loss.item():.3f}", flush=True)
    model.eval()


def accuracy(model: Classifier, images: Bytes, labels: Bytes) -> float:
    with torch.no_grad():
        logits = torch.cat([model(batch) for batch in torch.tensor(images).float().split(BATCH)])
    return float(np.mean(logits.argmax(1).numpy() == labels))


def export(model: Classifier, path: Path) -> None:
    # Without constant folding the batch norms stay, which leaves the compiler something to fold.
    torch.onnx.export(
        model.to(memory_format=torch.contiguous_format),
        (torch.zeros(1, 1, 28, 28),),
        path,
        input_names=["image"],
        output_names=["logits"],
        opset_version=17,
        do_constant_folding=False,
        dynamo=False,
    )
    onnx.checker.check_model(path, full_check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--output", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is missing: sudo apt-get install dataset-fashion-mnist")

    torch.manual_seed(0)
    torch.set_num_threads(1)
    train_images, train_labels = read_split(arguments.data, "train")
    test_images, test_labels = read_split(arguments.data, "t10k")
    model = Classifier().to(memory_format=torch.channels_last)
    train(model, train_images, train_labels)
    print(f"top-1 on the whole test set: {accuracy(model, test_images, test_labels):.1%}")

    folder = arguments.output
    folder.mkdir(parents=True, exist_ok=True)
    export(model, folder / "model.onnx")
    np.save(folder / "calibration.npy", train_images[:CALIBRATION_IMAGES])
    np.save(folder / "test.npy", test_images[:TEST_IMAGES])
    np.savetxt(folder / "labels.txt", test_labels[:TEST_IMAGES], fmt="%d")


if __name__ == "__main__":
    main()
