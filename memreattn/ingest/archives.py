"""ZIP files, unpacked only as far as their size justifies."""

from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from memreattn.errors import InputError
from memreattn.limits import ZIP_BYTES, ZIP_DEPTH, ZIP_RATIO

_ENCRYPTED = 1


class ExpansionError(InputError):
    """It stops the import of the whole ZIP file, and not only of one member."""


class Allowance:
    """How much more may be unpacked from one file on disk. `zipfile` holds each member to its stated size."""

    def __init__(self, packed_bytes: int) -> None:
        self._limit = self._left = max(ZIP_BYTES, ZIP_RATIO * packed_bytes)

    def spend(self, members: list[ZipInfo], depth: int) -> None:
        if depth > ZIP_DEPTH:
            raise ExpansionError(f"It has ZIP files more than {ZIP_DEPTH} deep. Unpack it, and add the folder.")
        self._left -= sum(member.file_size for member in members)
        if self._left < 0:
            raise ExpansionError(
                f"It expands to more than {self._limit:,} bytes, the limit for a ZIP file of its size. "
                "If you trust it, unpack it and add the folder."
            )


def open_archive(data: IO[bytes]) -> ZipFile:
    archive = ZipFile(data)
    if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
        raise InputError("It is protected by a password. Unpack it, and add the folder.")
    # zipfile unpacks bzip2 and LZMA with no bound on the size of one step.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise InputError("It is packed by a method other than Deflate. Unpack it, and add the folder.")
    return archive
