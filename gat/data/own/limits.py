"""Bounds far above real use, so that a wrong file or an archive bomb is refused before it fills memory."""

FILE_BYTES = 512 * 2**20  # an archive, or a table inside or outside one
UNPACKED_BYTES = 2**30  # all the members of an archive
MEMBERS = 10_000
LINES = 50_000_000
LINE_LENGTH = 10_000_000
CLASSES = 10_000
