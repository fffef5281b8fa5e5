"""Which format a file is in. Its content decides; its name only says what it was meant to be, if that is broken."""

import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from memreattn.errors import InputError
from memreattn.ingest import documents
from memreattn.ingest.archives import Allowance, open_archive
from memreattn.ingest.drafts import Draft, Entry
from memreattn.ingest.records import json_entries
from memreattn.ingest.tables import NO_HEADER, find_header, table_entries
from memreattn.ingest.text import decoded
from memreattn.types import DOCUMENT, Skipped

WHOLE_FILE = "the file"
EXPORT_FILE = re.compile(r"conversations(-\d+)?\.json")

_JSON = re.compile(r'\s*((\[\s*)*\{\s*"[^"\n]*"\s*:|\[\s*"[^\n]*"\s*(,\s*"|\]\s*\Z)|\[\s*\]\s*\Z|(\[\s*){50})')
_HTML = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--(?s:.*?)-->\s*)?<(!doctype html|html|head|body)\b", re.IGNORECASE)
_OTHER_OFFICE = {"[Content_Types].xml", "mimetype"}
_START_CHARACTERS = 1 << 16
_TITLE_ROWS = 20
_FORMATS = "Give JSON, JSON Lines, CSV, TSV, text, Markdown, HTML, PDF, DOCX, EPUB, or a ZIP or folder of them."


class Member(NamedTuple):
    """A file inside a ZIP file."""

    archive: ZipFile
    info: ZipInfo


def contents(data: IO[bytes], name: str, allowance: Allowance, depth: int) -> Iterator[Entry] | list[Member | Skipped]:
    """A file's entries or, for a ZIP file that is not itself a document, its members."""
    signature = data.read(5)
    data.seek(0)
    if signature == b"%PDF-":
        return _document(documents.pdf_document(data), name)
    if signature[:4] not in (b"PK\3\4", b"PK\5\6"):
        return _text_entries(decoded(data), name)
    archive = open_archive(data)
    names = set(archive.namelist())
    if documents.DOCX_PART in names:
        allowance.spend(archive.infolist(), depth)
        return _document(documents.docx_document(data, archive), name)
    if documents.EPUB_INDEX in names:
        allowance.spend(archive.infolist(), depth)
        return _document(documents.epub_document(archive), name)
    if names & _OTHER_OFFICE:
        raise InputError("It is an office file other than DOCX. Save a spreadsheet as CSV, and anything else as PDF.")
    members = _members(archive)
    allowance.spend([member.info for member in members if isinstance(member, Member)], depth + 1)
    return members


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


@contextmanager
def seekable(data: IO[bytes]) -> Iterator[IO[bytes]]:
    """A private copy of a pipe, or of a ZIP file's member, in which every step back would unpack it anew."""
    with SpooledTemporaryFile(16 << 20) as copy:
        shutil.copyfileobj(data, copy)
        copy.seek(0)
        yield copy


@contextmanager
def reading() -> Iterator[None]:
    """Turns what reading bytes can raise into an `InputError`."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"It is not text in any one encoding. {_FORMATS} Save text as UTF-8.") from error
    except (BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"It is a damaged or incomplete ZIP file ({error}). Download it again.") from error
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Check the path, and that you may read it.") from error


def _members(archive: ZipFile) -> list[Member | Skipped]:
    files = sorted((info for info in archive.infolist() if not info.is_dir()), key=lambda info: info.filename)
    paths = [PurePath(info.filename) for info in files]
    is_export = any(EXPORT_FILE.fullmatch(path.name) for path in paths)
    members: list[Member | Skipped] = []
    for info, path in zip(files, paths, strict=True):
        if any(map(is_hidden, path.parts)):
            members.append(Skipped(info.filename, "It is a hidden file."))
        elif is_export and not EXPORT_FILE.fullmatch(path.name) and path.suffix != ".zip":
            members.append(Skipped(info.filename, "Only the conversations of an export are read."))
        else:
            members.append(Member(archive, info))
    return members


def _text_entries(text: IO[str], name: str) -> Iterator[Entry]:
    start = text.read(_START_CHARACTERS)
    text.seek(0)
    suffix = PurePath(name).suffix.lower()
    if not start.strip() and len(start) < _START_CHARACTERS:
        yield Skipped(WHOLE_FILE, "It is empty.")
    elif _JSON.match(start):
        yield from json_entries(text)
    elif _HTML.match(start):
        yield from _document(documents.html_document(documents.text_document(text).text), name)
    elif header := find_header(start, 1 if suffix in (".md", ".markdown", ".rst") else _TITLE_ROWS):
        yield from table_entries(text, header)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        yield from json_entries(text)
    elif suffix in (".csv", ".tsv"):
        raise InputError(NO_HEADER)
    elif suffix in (".html", ".htm", ".xhtml"):
        yield from _document(documents.html_document(documents.text_document(text).text), name)
    elif start.startswith("{\\rtf"):
        raise InputError("It is an RTF file. Save it as DOCX or plain text.")
    else:
        yield from _document(documents.text_document(text), name)


def _document(document: documents.Document, name: str) -> Iterator[Entry]:
    if not document.text.replace("\0", "").strip():
        yield Skipped(WHOLE_FILE, "It has no text.")
        return
    title = document.title or PurePath(name).stem
    yield Draft(WHOLE_FILE, {"role": DOCUMENT, "content": document.text, "title": title, "id": DOCUMENT})
