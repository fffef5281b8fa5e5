"""Whatever callers and files bring, as `Message`s."""

from memreattn.ingest.export import export_line
from memreattn.ingest.files import FileImport
from memreattn.ingest.messages import MessageLike, to_document, to_messages
from memreattn.ingest.text import clean_text

__all__ = ["FileImport", "MessageLike", "clean_text", "export_line", "to_document", "to_messages"]
