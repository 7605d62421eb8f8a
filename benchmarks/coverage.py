"""Compiles the exported transformers unedited, and checks them against ONNX Runtime.

    python -m benchmarks.coverage FOLDER [NAME...]

FOLDER is one that export_models.py filled. The status is 1 unless every output reaches 70 dB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks import peer, product
from benchmarks.engines import Array
from benchmarks.export_models import EXPORTERS, PUBLISHED, TRANSFORMERS

GOAL_DB = 70
# The models that leave their sizes open: each name's range, and the sizes to try.
RANGES = {"minilm": {"batch_size": "1..8", "sequence_length": "1..512"}}
SIZES = {"minilm": [(1, 1), (1, 512), (3, 77), (8, 128)]}
# Ordinary words in BERT's vocabulary.
TOKENS = (1000, 30000)


def sample(session: onnxruntime.InferenceSession, size: tuple[int, ...]) -> dict[str, Array]:
    """Seeded noise or tokens, of `size` if there is one. The last quarter of a text is padding."""
    random = np.random.default_rng(0)
    inputs: dict[str, Array] = {}
    for value in session.get_inputs():
        shape = size or tuple(value.shape)
        if value.name == "attention_mask":
            kept = np.arange(shape[1]) < shape[1] - shape[1] // 4
            inputs[value.name] = np.broadcast_to(kept, shape).astype(np.int64)
        elif value.type == "tensor(int64)":
            low, high = TOKENS if value.name == "input_ids" else (0, 2)
            inputs[value.name] = random.integers(low, high, shape)
        else:
            inputs[value.name] = random.normal(size=shape).astype(np.float32)
    return inputs


def worst_sqnr_db(name: str, path: Path, folder: Path) -> float:
    """Over all outputs and sizes, with one artifact."""
    artifact, data, result = folder / "model.qm", folder / "data.npz", folder / "result.npz"
    flags = [f"--dim={symbol}={sizes}" for symbol, sizes in RANGES.get(name, {}).items()]
    product.quench("compile", path, "-o", artifact, *flags)
    session = peer.open_session(path)
    figures = []
    for size in SIZES.get(name, [()]):
        inputs = sample(session, size)
        np.savez(data, allow_pickle=False, **inputs)
        product.quench("run", artifact, data, "-o", result)
        with np.load(result) as actual:
            for output, expected in zip(
                session.get_outputs(), session.run(None, inputs), strict=True
            ):
                figures.append(peer.sqnr_db(expected, actual[output.name]))
    return float(np.min(figures))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = [*PUBLISHED, *TRANSFORMERS]
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=names, help=", ".join(names))
    arguments = parser.parse_args()
    status = 0
    for name in arguments.names:
        for suffix in [""] if name in PUBLISHED else EXPORTERS.values():
            path = arguments.folder / f"{name}{suffix}.onnx"
            try:
                with tempfile.TemporaryDirectory() as folder:
                    figure = worst_sqnr_db(name, path, Path(folder))
                print(f"{path.stem:30} {figure:6.1f} dB", flush=True)
                status |= not figure >= GOAL_DB
            except RuntimeError as error:
                print(f"{path.stem:30} failed: {error}", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
