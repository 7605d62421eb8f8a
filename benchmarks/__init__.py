"""Benchmarks, and the test models that they share with the real-model tests."""
