"""The messages in a file, a ZIP file or a folder."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from memreattn.errors import InputError
from memreattn.ingest.archives import Allowance, ExpansionError
from memreattn.ingest.drafts import Entry, finished
from memreattn.ingest.formats import EXPORT_FILE, WHOLE_FILE, Member, contents, is_hidden, reading, seekable
from memreattn.ingest.identity import Lookup, ScopedFile
from memreattn.ingest.messages import to_label
from memreattn.ingest.text import clean_text
from memreattn.progress import progress_bar
from memreattn.types import Message, Skipped

_DATABASE_JOURNALS = ("-wal", "-shm", "-journal")
_CACHE = "-cache"
_BATCH_CHARACTERS = 1 << 18
_ENTRIES_BETWEEN_UPDATES = 50


@dataclass(frozen=True)
class _Place:
    """Where a file is."""

    on_disk: str
    path: str
    """The same, followed by its path inside any ZIP files."""
    label: str
    """Its path within the import. Empty for the file that was given."""
    depth: int = 0

    def inside(self, name: str) -> "_Place":
        return _Place(self.on_disk, f"{self.path}/{name}", f"{self.label}/{name}".lstrip("/"), self.depth + 1)

    def position(self, within: str) -> str:
        return self.label if self.label and within == WHOLE_FILE else f"{self.label}, {within}".removeprefix(", ")


class FileImport:
    """Iterates over the messages at a path. `skipped` is complete once the iteration has ended.

    With `stored`, a copy or a later version of a file is told from a different file. Without it, only the path tells.
    """

    def __init__(
        self, path: Path, *, session: str | None = None, progress: bool = True, stored: Lookup | None = None
    ) -> None:
        self._path = path.expanduser()
        self.source = clean_text(os.path.realpath(self._path))
        self.skipped: list[Skipped] = []
        self._session, self._progress, self._stored = to_label(session, "session"), progress, stored
        self._labels_by_digest: dict[str, str] = {}

    def __iter__(self) -> Iterator[Message]:
        self.skipped.clear()
        self._labels_by_digest.clear()
        try:
            with reading():
                yield from self._all_files()
        except InputError as error:
            raise InputError(f"Cannot add {self._path}: {error}") from error.__cause__

    def _all_files(self) -> Iterator[Message]:
        files = dict(self._files_in(self._path, "")) if self._path.is_dir() else {"": self._path}
        sizes = {label: path.stat().st_size for label, path in files.items()}
        self._bytes_done = 0
        with progress_bar("Reading", sum(sizes.values()), "B", enabled=self._progress) as self._bar:
            for label, path in files.items():
                source = f"{self.source}/{label}" if label else self.source
                place = _Place(source, source, label)
                yield from self._whole_or_skipped(self._on_disk(path, place), place)
                self._bytes_done += sizes[label]

    def _files_in(self, folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
        for path in sorted(folder.iterdir()):
            label = prefix + clean_text(path.name)
            if is_hidden(path.name):
                self.skipped.append(Skipped(label, "It is hidden."))
            elif path.is_symlink() or not (path.is_dir() or path.is_file()):
                self.skipped.append(Skipped(label, "It is a link or a special file. Add it by its own path."))
            elif path.is_file():
                yield label, path
            elif path.name.endswith(_CACHE) and Path(str(path).removesuffix(_CACHE)).is_file():
                self.skipped.append(Skipped(label, "It is named like the cache of a store. Add it by its own path."))
            elif os.access(path, os.R_OK | os.X_OK):
                yield from self._files_in(path, label + "/")
            else:
                self.skipped.append(Skipped(label, "You may not read this folder."))

    def _whole_or_skipped(self, messages: Iterator[Message], place: _Place) -> Iterator[Message]:
        """One unreadable file among many is left out. The import stops if it is an export's, or was partly read."""
        has_begun = False
        try:
            with reading():
                for message in messages:
                    has_begun = True
                    yield message
        except InputError as error:
            if not place.label or (place.depth and isinstance(error, ExpansionError)):
                raise
            if has_begun or (place.depth and EXPORT_FILE.fullmatch(Path(place.path).name)):
                raise InputError(f"In {Path(place.label).name}: {error}") from error.__cause__
            self.skipped.append(Skipped(place.label, str(error)))

    def _on_disk(self, path: Path, place: _Place) -> Iterator[Message]:
        # Closing a second handle on an open SQLite file, such as the store, would release this process's locks on it.
        if path.name.endswith(_DATABASE_JOURNALS) or os.path.exists(f"{path}-wal"):  # noqa: PTH110
            raise InputError("It is part of an open database. To copy a store, export it and add the export.")
        with ExitStack() as stack:
            data: IO[bytes] = stack.enter_context(path.open("rb"))
            if not data.seekable():
                data = stack.enter_context(seekable(data))
            self._open_file = data
            allowance = Allowance(data.seek(0, os.SEEK_END))
            data.seek(0)
            yield from self._file(data, place, allowance)

    def _member(self, member: Member, place: _Place, allowance: Allowance) -> Iterator[Message]:
        with ExitStack() as stack:
            data = stack.enter_context(member.archive.open(member.info))
            if not place.path.endswith((".json", ".jsonl")):  # Those are large, and are read from start to end.
                data = stack.enter_context(seekable(data))
            yield from self._file(data, place, allowance)

    def _file(self, data: IO[bytes], place: _Place, allowance: Allowance) -> Iterator[Message]:
        found = contents(data, place.path, allowance, place.depth)
        if not isinstance(found, list):
            yield from self._messages(found, place)
            return
        for member in found:
            if isinstance(member, Skipped):
                self.skipped.append(replace(member, position=place.inside(member.position).label))
            else:
                inner = place.inside(clean_text(member.info.filename))
                yield from self._whole_or_skipped(self._member(member, inner, allowance), inner)

    def _messages(self, entries: Iterator[Entry], place: _Place) -> Iterator[Message]:
        """An export streams through. Any other file is held, since its ids depend on all of it."""
        held: list[Message] = []
        batch: list[Message] = []
        characters = 0
        skipped: list[Skipped] = []
        for message, draft in finished(self._with_progress(entries), skipped.append):
            if draft.ids == "local":
                held.append(message)
            elif draft.ids == "exact":
                yield message if message.session else replace(message, session=self._session)
            else:
                batch.append(message)
                if (characters := characters + len(message.content) + 100) > _BATCH_CHARACTERS:
                    yield from self._with_first_source(batch, place.on_disk)
                    batch, characters = [], 0
        yield from self._with_first_source(batch, place.on_disk)
        self.skipped += (replace(one, position=place.position(one.position)) for one in skipped)
        if held:
            file = ScopedFile(held, place.path, self._stored)
            if (original := self._labels_by_digest.setdefault(file.digest, place.label)) == place.label:
                yield from file.named(self._session)
            else:
                self.skipped.append(Skipped(place.label, f"It is a copy of {original}."))

    def _with_progress(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        for number, entry in enumerate(entries):
            if not number % _ENTRIES_BETWEEN_UPDATES:
                self._bar.update(max(0, self._bytes_done + self._open_file.tell() - self._bar.n))
            yield entry

    def _with_first_source(self, batch: list[Message], source: str) -> Iterator[Message]:
        """A message stays with the export that first brought it, so a newer one changes only what is new."""
        known = self._stored(ids=[message.id or "" for message in batch]) if self._stored and batch else []
        sources = {message.id: message.source for message in known}
        return (replace(message, source=sources.get(message.id, source)) for message in batch)
