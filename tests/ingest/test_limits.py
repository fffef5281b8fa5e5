"""Past each limit the refusal names it, and below it all is kept."""

import json
import zipfile

import pytest

from memreattn import InputError, limits


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def test_message_size(memory, read):
    longest = "x" * limits.MESSAGE_CHARACTERS
    assert read("long.txt", longest)[0][0].content == longest
    with pytest.raises(InputError, match="50,000,000"):
        memory.add(longest + "x")
    with pytest.raises(InputError, match="50,000,000"):
        read("long.txt", longest + "x")


def test_a_record_that_is_too_long_costs_only_its_line(read):
    line = '{"role": "user", "content": "%s"}\n'
    messages, (skipped,) = read("chat.jsonl", line % "a" + line % ("x" * limits.RECORD_CHARACTERS) + line % "b")
    assert [message.content for message in messages] == ["a", "b"]
    assert (skipped.position, "100,000,000" in skipped.reason) == ("line 2", True)


def test_json_nesting(memory, read):
    memory.add({"role": "user", "content": "x", "metadata": nested(limits.JSON_DEPTH)})
    assert memory.messages()[0].metadata == nested(limits.JSON_DEPTH)
    for field in ("metadata", "content"):
        with pytest.raises(InputError, match="100 levels"):
            memory.add({"role": "user", "content": "x", field: nested(limits.JSON_DEPTH + 1)})
    with pytest.raises(InputError, match="100 levels"):
        read("deep.json", "[" * 1_000_000)


def test_zip_expansion_counts_every_level(read, save):
    inner = save("inner.zip", {"a.txt": "a" * 30_000_000, "b.txt": "b" * 30_000_000}).read_bytes()
    with pytest.raises(InputError, match="expands to more than 100,000,000"):
        read("outer.zip", {"1.zip": inner, "2.zip": inner})


def test_zip_depth(read, save):
    content = {"a.txt": "Hello"}
    for _ in range(limits.ZIP_DEPTH - 1):
        content = {"inner.zip": save("inner.zip", content).read_bytes()}
    assert read("outer.zip", content)[0][0].content == "Hello"
    with pytest.raises(InputError, match="more than 3 deep"):
        read("outer.zip", {"inner.zip": save("inner.zip", content).read_bytes()})


def test_a_packing_method_that_cannot_be_bounded_is_refused(memory, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.txt", "Hello")
    with pytest.raises(InputError, match="Unpack it"):
        memory.add_file(tmp_path / "a.zip")


def test_markup_size(read):
    with pytest.raises(InputError, match="markup unpacks to more than 50,000,000"):
        read("long.docx", {"word/document.xml": " " * (limits.MARKUP_BYTES + 1)})
