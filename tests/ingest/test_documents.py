"""Documents, and folders of them."""

import io
import subprocess
import sys

import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from memreattn import InputError

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
EPUB = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book/all.opf"/></rootfiles></container>',
    "book/all.opf": """<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">
        <metadata><dc:title>The Gate</dc:title></metadata>
        <manifest><item id="a" href="a.xhtml"/><item id="b" href="b%20b.xhtml"/></manifest>
        <spine><itemref idref="b"/><itemref idref="a"/></spine></package>""",
    "book/a.xhtml": '<?xml version="1.0" encoding="utf-8"?><html><head><title/></head><body><p>Après.</p>',
    "book/b b.xhtml": '<html><head><script src="x.js"/></head><body><p><span>F</span>irst.</p></body></html>',
}


def pdf(*pages):
    data = io.BytesIO()
    with PdfPages(data) as file:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text)
            file.savefig(figure)
    return data.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


@pytest.mark.parametrize(
    "text",
    [
        "# Notes\n\n  Café in Genève\n",
        "[A link](https://example.com) opens it",
        "[2024-05-08 14:30] Ana: hello",
        "{{ template }}",
        "A table:\n\n```\nrole,text\nuser,hi\n```\n",
        "\x1b[31mred\x07",
        "今天玩成语接龙游戏",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_one_undated_document(read, text, encoding):
    (document,), _ = read("My notes.md", text.replace("\n", "\r\n").encode(encoding))
    assert (document.role, document.content, document.title, document.time) == ("document", text, "My notes", None)


def test_html_gives_its_visible_text_and_title(read):
    page = """<!DOCTYPE html><title>Tea &amp; cake</title><style>p {}</style><h1>Menu</h1><script>hidden()</script>
        <p>Un<b>usual</b>   tea</p><table><tr><td>Scone</td><td>3</td></tr></table>"""
    (document,), _ = read("saved", page)
    assert [line for line in document.content.split("\n") if line] == ["Menu", "Unusual tea", "Scone 3"]
    assert document.title == "Tea & cake"


def test_a_pdf_ends_each_page_even_an_empty_one(read):
    (document,), _ = read("report.bin", pdf("One", "", "Three"))
    assert (document.content, document.title) == ("One\f\fThree\f", "report")


def test_docx_gives_paragraphs_and_tables_in_order(read):
    body = (
        f"{paragraph('Tea &amp; cake')}<w:tbl><w:tr><w:tc>{paragraph('Scone')}</w:tc></w:tr></w:tbl>{paragraph('End')}"
    )
    (document,), _ = read(
        "menu.docx", {"word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>"}
    )
    assert [line for line in document.content.split("\n") if line] == ["Tea & cake", "Scone", "End"]


def test_epub_gives_chapters_in_reading_order(read):
    (document,), _ = read("book.epub", EPUB)
    assert (document.content, document.title) == ("First.\n\nAprès.", "The Gate")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", lambda: pdf(""), "OCR"),
        ("cut.pdf", lambda: pdf("One")[:200], "damaged"),
        ("bad.docx", lambda: {"word/document.xml": "<w:doc"}, "damaged"),
        ("sheet.zip", lambda: {"[Content_Types].xml": "", "xl/workbook.xml": ""}, "as CSV"),
        ("drm.epub", lambda: EPUB | {"META-INF/encryption.xml": '<e><CipherReference URI="book/a.xhtml"/></e>'}, "DRM"),
    ],
)
def test_an_unreadable_document_names_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content())


def test_a_missing_extra_names_its_install_command(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(InputError, match=r'pip install "\.\[documents\]"'):
        read("report.pdf", b"%PDF-1.7")


def test_a_folder_gives_what_can_be_read_and_names_the_rest(memory, save, tmp_path):
    files = {
        "a.md": "A",
        "copy.md": "A",
        "deep/b.txt": "B",
        ".env": "KEY=1",
        "empty.txt": "",
        "logo.png": b"\x89PNG\0\xff",
    }
    for name, content in (files | {"cut.json": '[{"role": "user", "content": "C"}, {"ro'}).items():
        save(name, content)
    (tmp_path / "files/loop").symlink_to(tmp_path)
    added = memory.add_file(tmp_path)
    assert [(m.content, m.source) for m in memory.messages()] == [
        ("A", str(tmp_path / "files/a.md")),
        ("B", str(tmp_path / "files/deep/b.txt")),
    ]
    reasons = {one.position: one.reason for one in added.skipped}
    assert reasons.keys() >= {
        f"files/{name}" for name in (".env", "copy.md", "cut.json", "empty.txt", "logo.png", "loop")
    }
    assert "open database" in reasons["memory.db"]
    assert memory.add_file(tmp_path).unchanged == 2


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, memreattn; print(*{'torch', 'chardet', 'lxml', 'mammoth', 'pypdfium2'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_pdf_hit_knows_its_page_and_a_tool_call_is_found(memory, save):
    memory.add_file(save("report.pdf", pdf("The roof was mended in May.", "", "The beagle is called Biscuit.")))
    memory.add({"role": "assistant", "tool_calls": [{"function": {"name": "weather", "arguments": "Oslo"}}]})
    (hit,) = memory.search("What is the beagle called?", k=1)
    assert (hit.page, hit.title) == (3, "report")
    assert memory.search("What is the weather in Oslo?", k=1)[0].text == "weather(Oslo)"
