"""Time and peak memory of `add_file` on large and oversized files: python tests/ingest/measure.py [CASE...]

Each file is generated in a temporary folder and added by a process of its own, with 4 GB of address space.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from memreattn import InputError, Memory

MB = 1_000_000
WORDS = [f"{random.Random(seed).getrandbits(28):x}" for seed in range(5000)]


def export(file, size):
    """ChatGPT's layout: conversations of 20 messages of 100 words."""
    choose = random.Random(0).choices
    file.write(b"[")
    while (at := file.tell()) < size:
        mapping = {
            f"n{n}": {
                "parent": f"n{n - 1}",
                "message": {
                    "author": {"role": ("user", "assistant")[n % 2]},
                    "create_time": 1.7e9 + at / 1000 + n,
                    "content": {"content_type": "text", "parts": [" ".join(choose(WORDS, k=100))]},
                },
            }
            for n in range(20)
        }
        file.write(b"," * (at > 1) + json.dumps({"id": str(at), "mapping": mapping, "current_node": "n19"}).encode())
    file.write(b"]")


def lines(file, size):
    choose = random.Random(0).choices
    while file.tell() < size:
        file.write(b'{"role": "user", "content": "%s"}\n' % " ".join(choose(WORDS, k=25)).encode())


def repeated(start, piece, end=b""):
    def write(file, size):
        file.write(start)
        for _ in range(size // MB):
            file.write(piece * (MB // len(piece)))
        file.write(end)

    return write


def zipped(file, size):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("conversations.json", "w") as member:
        repeated(b"[", b" ", b"]")(member, size)


message = repeated(b'[{"role": "user", "content": "', b"x", b'"}]')
CASES = {
    "message-1MB": (message, MB),
    "message-10MB": (message, 10 * MB),
    "export-100MB": (export, 100 * MB),
    "export-1GB": (export, 1000 * MB),
    "lines-10MB": (lines, 10 * MB),
    "lines-100MB": (lines, 100 * MB),
    "too-long-message": (message, 500 * MB),
    "too-long-text": (repeated(b"", b"x"), 500 * MB),
    "too-long-row": (repeated(b"role,text\nuser,", b"x"), 500 * MB),
    "too-many-values": (repeated(b'[{"content": [', b"[],", b"0]}]"), 500 * MB),
    "too-deep": (repeated(b"", b"["), 100 * MB),
    "too-packed": (zipped, 1000 * MB),
}


def add(path):
    resource.setrlimit(resource.RLIMIT_AS, (4000 * MB, 4000 * MB))
    start = time.process_time()
    try:
        with Memory(path.with_name("memory.db")) as memory:
            outcome = f"{memory.add_file(path).added:,} added"
    except InputError as error:
        outcome = str(error).removeprefix(f"Cannot add {path}: ")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / MB
    print(f"{time.process_time() - start:.1f} s of CPU, {peak:.0f} MB: {outcome}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--add"]:
        add(Path(sys.argv[2]))
    else:
        for name in sys.argv[1:] or CASES:
            with tempfile.TemporaryDirectory() as folder:
                write, size = CASES[name]
                with (path := Path(folder, "input")).open("wb") as file:
                    write(file, size)
                print(name, end=": ", flush=True)
                subprocess.run([sys.executable, __file__, "--add", path], check=False)
