"""Writing files so that a crash never leaves half of one, and the array format built on that."""

import csv
import io
import json
import os
import re
import uuid
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from gat.errors import GatBenchError, InputError

PARTIAL_SUFFIX = ".partial"
MAX_GROWTH = 2**31


class WriteError(GatBenchError):
    """The disk is full, or the folder is not writable."""


class DamagedFileError(InputError):
    """A file of ours is cut short, is unsound or is something else."""


@contextmanager
def atomic_writer(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_writer(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table in which a spreadsheet will not take text for a formula."""
    with atomic_writer(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(_guard_formula, header))
        writer.writerows(map(_guard_formula, row) for row in rows)
        text.detach()


_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?![\d.]+$))")


def _guard_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard_formula(cell: str) -> str:
    """Undo what `write_csv` did to a cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def check_format(path: Path, header: Any, kind: str, version: int) -> None:
    """Refuse a file of another kind, or of a format newer than `version`."""
    if not isinstance(header, dict) or header.get("format") != kind or type(header.get("version")) is not int:
        raise DamagedFileError(f"{path} is not a gat-bench {kind} file.")
    if header["version"] < 1:
        raise DamagedFileError(f"{path} is damaged: there is no {kind} format {header['version']}.")
    if header["version"] > version:
        raise InputError(f"{path} has {kind} format {header['version']}: upgrade gat-bench to read it.")


def save_arrays(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write an .npz with a JSON header: no pickle, and the same bytes for the same content."""
    with atomic_writer(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, where np.savez would record the time.
        archive.writestr(
            zipfile.ZipInfo("header.json"), json.dumps({"format": kind, "version": version, **header})
        )
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), allow_pickle=False)


def load_arrays(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with zipfile.ZipFile(path) as archive:
            # Our own files are not compressed, so only one that was packed again can grow.
            if sum(member.file_size for member in archive.infolist()) > path.stat().st_size + MAX_GROWTH:
                raise DamagedFileError(f"{path} is damaged: unpacking would add over {MAX_GROWTH:,} bytes.")
            header = json.loads(archive.read("header.json"))
            check_format(path, header, kind, version)
            # Reading a member whole is what checks its CRC.
            return header, {
                name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
                if name != "header.json"
            }
    except InputError:
        raise
    except OSError as error:
        raise DamagedFileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # zipfile, its decompressors and NumPy raise a dozen kinds between them
        raise DamagedFileError(f"{path} is damaged, or is not a gat-bench {kind} file.") from error


def frozen(value: Any) -> Any:
    """A value from a header as it was saved, since JSON turns tuples into lists."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value


@contextmanager
def damage_in(path: Path) -> Iterator[None]:
    """Blame `path` for a missing entry or a fault that is found in what `load_arrays` returned."""
    try:
        yield
    except KeyError as error:
        raise DamagedFileError(f"{path} is damaged: it lacks {error}.") from None
    except InputError as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from None
