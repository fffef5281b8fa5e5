"""How large an input may be. Each is well above what people bring, and is refused within 4 GB of memory."""

MESSAGE_CHARACTERS = 50_000_000
"""In one message or document."""

RECORD_CHARACTERS = 100_000_000
"""In one record of a file, such as a conversation or a row. The file itself may be of any size."""

JSON_DEPTH = 100
"""Levels of lists and objects, in a message's content, tool calls or metadata."""

ZIP_BYTES = 100_000_000
ZIP_RATIO = 100
"""What is read from a ZIP file may expand to `ZIP_BYTES`, or to `ZIP_RATIO` times the file's size if that is more."""

ZIP_DEPTH = 3
"""ZIP files inside one another, the outermost included."""

MARKUP_BYTES = 50_000_000
"""In one DOCX or EPUB document, unpacked. Its parsed tree takes many times as much."""
