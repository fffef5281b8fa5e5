"""Chunks, pages and the shortlist. docs/method.md describes each."""

from memreattn.index.bm25 import BM25
from memreattn.index.embedder import Embedder, load_embedder
from memreattn.index.index import Index
from memreattn.index.indexer import Derived, Indexer
from memreattn.index.pages import fill_pages, pick_pages

__all__ = ["BM25", "Derived", "Embedder", "Index", "Indexer", "fill_pages", "load_embedder", "pick_pages"]
