"""One line of a table, as a spreadsheet or a script may have saved it."""

import csv
from contextlib import suppress

DELIMITERS = "\t;,"


def split_cells(text: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):  # a title need not be valid CSV
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
    return [text]


def column_names(text: str, delimiter: str) -> list[str]:
    # numpy.savetxt puts "# " before the header.
    names = [" ".join(cell.lower().split()) for cell in split_cells(text.removeprefix("# "), delimiter)]
    while names and not names[-1]:
        names.pop()
    return names
