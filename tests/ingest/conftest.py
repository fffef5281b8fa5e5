import json
import zipfile

import pytest

from memreattn.ingest import FileImport


@pytest.fixture
def save(tmp_path):
    """Writes bytes, text, JSON values, or for a name ending in .zip, .docx or .epub a dict of those."""

    def write(name, content):
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".zip", ".docx", ".epub") and isinstance(content, dict):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for member, inner in content.items():
                    archive.writestr(member, _bytes(inner))
        else:
            path.write_bytes(_bytes(content))
        return path

    return write


@pytest.fixture
def read(save):
    """Saves a file, and returns its messages and what was left out."""

    def messages_and_skipped(name, content):
        file = FileImport(save(name, content), progress=False)
        return list(file), file.skipped

    return messages_and_skipped


def _bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()
