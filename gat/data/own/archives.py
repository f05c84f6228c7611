"""Reading files and the members of archives into memory, within limits. Nothing is unpacked to disk."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import IO, cast

from gat.data.own import limits
from gat.errors import InputError

# What the standard library raises on a damaged or encrypted archive.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class RawFile:
    name: str  # as messages show it
    data: bytes


def read_file(path: Path) -> RawFile:
    _check_size(path, path.stat().st_size)
    return RawFile(str(path), path.read_bytes())


def read_members(path: Path, wanted: Callable[[str], bool]) -> dict[str, RawFile]:
    """The wanted members of a zip, tgz or tar file, by their names inside it."""
    _check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(2)
        file.seek(0)
        try:
            if start == b"PK":
                members = list(_zip_members(path, file, wanted))
            else:
                stream = gzip.GzipFile(fileobj=file) if start == b"\x1f\x8b" else file
                members = list(_tar_members(path, stream, wanted))
        except InputError:
            raise
        except (*_DAMAGE, OverflowError, IndexError) as error:
            raise InputError(f"{path} is not a readable zip, tgz or tar archive ({error}).") from None
    if len(dict(members)) < len(members):
        raise InputError(f"{path} holds two versions of one file. Pack the graph again.")
    return {name: RawFile(f"{path}/{name}", data) for name, data in members}


def _zip_members(path: Path, file: IO[bytes], wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        _check_totals(path, len(members), sum(member.file_size for member in members))
        for member in members:
            name = member.filename.replace("\\", "/")
            if member.is_dir() or not wanted(name):
                continue
            _check_size(path / name, member.file_size)
            # zipfile inflates the other methods without a bound, whatever size the member declares.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{path}/{name} is not compressed with Deflate. Pack it as a plain zip.")
            with archive.open(member.filename) as content:
                yield name, content.read(member.file_size + 1)


def _tar_members(
    path: Path, file: BufferedIOBase, wanted: Callable[[str], bool]
) -> Iterator[tuple[str, bytes]]:
    stream, size = _BoundedStream(path, file), 0
    with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as archive:
        for count, member in enumerate(archive, 1):
            size += max(member.size, 0)
            _check_totals(path, count, size)
            if member.isfile() and wanted(member.name) and (content := archive.extractfile(member)):
                _check_size(path / member.name, member.size)
                yield member.name, content.read()
    while stream.read(2**20):  # gzip compares its checksum only at the very end
        pass


@dataclass
class _BoundedStream:
    """Counts what is really unpacked: a tar's headers and padding are in no member's size."""

    path: Path
    file: BufferedIOBase
    size: int = 0

    def read(self, count: int) -> bytes:
        data = self.file.read(count)
        self.size += len(data)
        _check_totals(self.path, 0, self.size)
        return data


def _check_size(path: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 20} MiB for one file.")


def _check_totals(path: Path, members: int, size: int) -> None:
    if members > limits.MEMBERS:
        raise InputError(f"{path} has more than the limit of {limits.MEMBERS:,} members.")
    if size > limits.UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {limits.UNPACKED_BYTES >> 20} MiB.")
