"""From bytes to lines of text, in the encodings that editors and spreadsheets save."""

import codecs
import io
import unicodedata
from collections.abc import Iterator
from pathlib import PurePath

from gat.data.own import limits
from gat.data.own.archives import RawFile
from gat.errors import InputError

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}


def line_error(file: str, line: int, cause: str) -> InputError:
    return InputError(f"{file}, line {line}: {cause}")


def quote(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


class TextFile:
    def __init__(self, file: RawFile, notes: list[str]) -> None:
        self.name, self._data = file.name, file.data
        self.short_name = PurePath(file.name).name  # notes are saved with the graph, so they hold no folder
        if max(file.data.count(b"\n"), file.data.count(b"\r")) > limits.LINES:
            raise InputError(f"{file.name} has more than the limit of {limits.LINES:,} lines.")
        self._encoding = _find_encoding(file)
        if self._encoding == "cp1252":
            notes.append(f"{self.short_name} is not UTF-8, so it was read as Windows-1252.")

    def lines(self) -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(self._data), self._encoding)
        for number, line in enumerate(iter(lambda: stream.readline(limits.LINE_LENGTH + 1), ""), 1):
            if len(line) > limits.LINE_LENGTH:
                cause = f"the line is longer than the limit of {limits.LINE_LENGTH:,} characters."
                raise line_error(self.name, number, cause)
            if "\0" in line:
                raise line_error(self.name, number, "this is binary data, not text. Save it as UTF-8 CSV.")
            if not line.isascii():
                # Ids that look the same must match: drop invisible marks and spell accents one way.
                line = unicodedata.normalize("NFC", line.replace("\ufeff", "").replace("\u200b", ""))
            yield line


def _find_encoding(file: RawFile) -> str:
    start = file.data[:200]
    candidates = [name for name, marks in _BYTE_ORDER_MARKS.items() if start.startswith(marks)][:1]
    if not candidates and start.count(0) > len(start) / 4:  # UTF-16 pads each ASCII character with a zero
        candidates = ["utf-16-be" if start[0::2].count(0) > start[1::2].count(0) else "utf-16-le"]
    for encoding in candidates or ["utf-8", "cp1252"]:
        try:
            file.data.decode(encoding)
            return encoding
        except UnicodeDecodeError as error:
            line = file.data.count(b"\n", 0, error.start) + 1
    raise line_error(file.name, line, "this is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8 CSV.")
