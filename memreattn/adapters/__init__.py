"""Thin layers over `Memory` and `Reranker`: a module, and an extra, for each framework."""
