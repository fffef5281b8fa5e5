"""The text of a PDF, DOCX, EPUB or HTML document."""

import importlib
import posixpath
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile, ZipInfo

from memreattn.errors import InputError
from memreattn.ingest.text import clean_text, decoded
from memreattn.limits import MARKUP_BYTES, MESSAGE_CHARACTERS
from memreattn.types import PAGE_END

DOCX_PART = "word/document.xml"
EPUB_INDEX = "META-INF/container.xml"

_TOO_LONG = f"Its text is longer than {MESSAGE_CHARACTERS:,} characters. Split it into several files."
_PDFIUM = threading.Lock()  # PDFium must not be entered by two threads, even for two documents.


class Document(NamedTuple):
    text: str
    title: str | None = None


def text_document(text: IO[str]) -> Document:
    if len(whole := text.read(MESSAGE_CHARACTERS + 1)) > MESSAGE_CHARACTERS:
        raise InputError(_TOO_LONG)
    return Document(whole)


def pdf_document(data: IO[bytes]) -> Document:
    pdfium = _library("pypdfium2", "PDF")
    pages: list[str] = []
    length = 0
    with _PDFIUM, _parsing("PDF"), closing(pdfium.PdfDocument(data)) as pdf:
        for page in pdf:
            with closing(page), closing(page.get_textpage()) as layer:
                pages.append(layer.get_text_range())
            if (length := length + len(pages[-1])) > MESSAGE_CHARACTERS:
                raise InputError(_TOO_LONG)
    if not any(map(str.strip, pages)):
        raise InputError("It has no text, as when pages are scanned. Run OCR on it first.")
    # PDFium writes U+FFFE for the hyphen of a word that was broken at a line's end.
    tidied = (page.replace("\r\n", "\n").replace("\ufffe", "").replace(PAGE_END, "\n") for page in pages)
    return Document("".join(page + PAGE_END for page in tidied))


def html_document(markup: str) -> Document:
    inscriptis, html = _library("inscriptis", "HTML"), _library("lxml.html", "HTML")
    # Without huge_tree, libxml2 drops long or deeply nested text in silence.
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    styles = _library("inscriptis.css_profiles", "HTML").CSS_PROFILES["strict"]  # The default splits words at <span>.
    config = _library("inscriptis.model.config", "HTML").ParserConfig(css=styles)
    with _parsing("HTML"):
        tree = html.document_fromstring(clean_text(markup).encode() + b"<p>", parser)  # Never an empty tree.
        lines = inscriptis.Inscriptis(tree, config).get_text().split("\n")
    # What is left of the layout is padding, which would only cost tokens.
    text = "\n".join(" ".join(line.split()) for line in lines).strip()
    return Document(text, " ".join(tree.findtext("head/title", "").split()))


def docx_document(data: IO[bytes], archive: ZipFile) -> Document:
    mammoth = _library("mammoth", "DOCX")
    _check_size([part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))])
    with _parsing("DOCX"):
        converted = mammoth.convert_to_html(data, convert_image=lambda _: [], include_embedded_style_map=False)
    return Document(html_document(converted.value).text)


def epub_document(archive: ZipFile) -> Document:
    with _parsing("EPUB"):
        package_path = _xml(archive, EPUB_INDEX).findall(".//{*}rootfile")[0].attrib["full-path"]
        package = _xml(archive, package_path)
        links = {item.get("id"): unquote(item.attrib["href"]) for item in package.iterfind("{*}manifest/{*}item")}
        folder = posixpath.dirname(package_path)
        chapters = [
            archive.getinfo(posixpath.normpath(posixpath.join(folder, links[entry.get("idref")])))
            for entry in package.iterfind("{*}spine/{*}itemref")
        ]
        if "META-INF/encryption.xml" in archive.namelist():
            locked = _xml(archive, "META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            if {unquote(part.get("URI", "")) for part in locked} & {chapter.filename for chapter in chapters}:
                raise InputError("Its chapters are encrypted (DRM). Add a copy that is not.")
        _check_size(chapters)
        texts = [_chapter_text(archive, chapter) for chapter in chapters]
    return Document("\n\n".join(filter(None, texts)), package.findtext(".//{*}title"))


def _chapter_text(archive: ZipFile, chapter: ZipInfo) -> str:
    with archive.open(chapter) as data:
        return html_document(decoded(data).read()).text


def _xml(archive: ZipFile, name: str) -> ElementTree.Element:
    _check_size([archive.getinfo(name)])
    return ElementTree.fromstring(archive.read(name))


def _check_size(parts: list[ZipInfo]) -> None:
    if sum(part.file_size for part in parts) > MARKUP_BYTES:
        raise InputError(f"Its markup unpacks to more than {MARKUP_BYTES:,} bytes. Split it, or save it as text.")


def _library(module: str, kind: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f'Reading {kind} needs the documents extra: pip install ".[documents]"') from None


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    """A parser may raise anything at all on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"It is a damaged or protected {kind} file ({error!r:.120}). Save it again.") from error
