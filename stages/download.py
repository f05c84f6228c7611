"""Fetch a public data set, and put its checked files in data/raw/NAME."""

import sys
from pathlib import Path

from gat.data.download import download
from gat.data.public import dataset_named
from gat.exits import plain_exits
from gat.files import write_bytes, write_text

with plain_exits():
    name = sys.argv[1]
    downloaded, raw = download(name), Path("data/raw") / name
    for source in dataset_named(name).sources:
        write_bytes(raw / Path(source.path).name, (downloaded / Path(source.path).name).read_bytes())
    # Where they came from. For a data set without files, this is all that DVC has to track.
    write_text(raw / "urls.txt", "".join(f"{source.url}\n" for source in dataset_named(name).sources))
