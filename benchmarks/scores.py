"""The arithmetic of the accuracy figures. Samples are on the leading axis."""

import math

import numpy as np

from benchmarks.engines import Array
from benchmarks.peer import sqnr_db

# What equal arrays score, as in `quench compare`. JSON has no infinity.
EQUAL_DB = 200.0


def worst_sqnr_db(expected: list[Array], actual: list[Array]) -> float:
    """Over a model's outputs. Results that are not finite, or of other sizes, score the least."""
    if [each.size for each in expected] != [each.size for each in actual]:
        return -EQUAL_DB
    pairs = zip(expected, actual, strict=True)
    figures = [sqnr_db(wanted, got.reshape(wanted.shape)) for wanted, got in pairs]
    return float(np.clip(np.nan_to_num(figures, nan=-EQUAL_DB), -EQUAL_DB, EQUAL_DB).min())


def hits(logits: Array, labels: Array) -> Array:
    """100 for each sample whose top class is its label, and 0 for the others."""
    return np.where(logits.reshape(len(labels), -1).argmax(axis=1) == labels, 100.0, 0.0)


def paired_drop(expected_hits: Array, actual_hits: Array) -> tuple[float, float]:
    """The top-1 points lost, and their standard error, which only changed answers add to."""
    losses = expected_hits - actual_hits
    return float(losses.mean()), float(losses.std(ddof=1)) / math.sqrt(len(losses))


def mean_pooled(vectors: Array, mask: Array) -> Array:
    """The mean of the tokens' vectors, without those of the padding."""
    weights = mask[..., None].astype(vectors.dtype)
    return np.asarray((vectors * weights).sum(axis=-2) / weights.sum(axis=-2))


def mean_cosine(expected: Array, actual: Array) -> float:
    left, right = (each.reshape(len(each), -1).astype(np.float64) for each in (expected, actual))
    lengths = np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1)
    return float(np.mean((left * right).sum(axis=1) / lengths))
