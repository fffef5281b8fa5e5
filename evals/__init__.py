"""Benchmarks for memreattn and the systems that it is compared with. docs/evaluation.md explains how to run them."""
